"""The links of a reason as a person would say them, with the words that a text link rests on marked."""

from dataclasses import dataclass

from kgcore.data.graph import Labels
from kgcore.data.languages import WORD
from kgcore.signals.evidence.adjacency import TEXT_LINKS
from kgcore.signals.evidence.mentions import IN_NAME, SAME_START, stemmed_words
from kgcore.signals.explanation import Edge

# Words that are quoted on either side of a mention.
BEFORE = 4
AFTER = 2


@dataclass(frozen=True)
class Phrase:
    """Text with some (start, stop) spans marked. Phrases and strings join with +."""

    text: str = ""
    marks: tuple[tuple[int, int], ...] = ()

    def __add__(self, other: Phrase | str) -> Phrase:
        other = Phrase(other) if isinstance(other, str) else other
        shift = len(self.text)
        shifted = tuple((start + shift, stop + shift) for start, stop in other.marks)
        return Phrase(self.text + other.text, self.marks + shifted)


def marked(text: str) -> Phrase:
    return Phrase(text, ((0, len(text)),))


def percent(hits: int, total: int) -> str:
    """Never 100% of something that has an exception."""
    return f"{min(round(100 * hits / total), 100 if hits == total else 99)}%"


def quotation(text: str, name: str) -> tuple[Phrase, bool]:
    """The words around the first mention of `name`, and whether they open the text."""
    words = list(WORD.finditer(text))
    stems = [stemmed_words(word[0]) for word in words]
    sought = [(stem,) for stem in stemmed_words(name)]
    first = next((start for start in range(len(words)) if stems[start : start + len(sought)] == sought), None)
    if first is None or not sought:
        return Phrase("“") + marked(name) + "”", False
    last = first + len(sought) - 1
    opens = first <= BEFORE
    before = text[: words[first].start()] if opens else "…" + text[words[first - BEFORE].start() : words[first].start()]
    closes = last + AFTER >= len(words) - 1
    after = text[words[last].end() :] if closes else text[words[last].end() : words[last + AFTER].end()] + "…"
    mention = text[words[first].start() : words[last].end()]
    return Phrase(f"“{before}") + marked(mention) + f"{after}”", opens


def link(labels: Labels, edge: Edge) -> Phrase:
    head = labels.names[edge.head]
    tail = labels.names[edge.tail]
    if edge.relation is not None:
        return Phrase(f"{head} → {edge.label} → {tail}")
    if edge.label == TEXT_LINKS[SAME_START]:
        return Phrase(f"{head} and {tail} have names that start alike")
    if edge.label == TEXT_LINKS[IN_NAME]:
        return quotation(head, tail)[0] + f" has {tail} in its name"
    quoted, opens = quotation(labels.descriptions[edge.head], tail)
    return Phrase(f"{head}'s description {'begins' if opens else 'says'} ") + quoted


def chain(labels: Labels, edges: tuple[Edge, ...]) -> Phrase:
    said = link(labels, edges[0])
    for edge in edges[1:]:
        said = said + "; " + link(labels, edge)
    return said
