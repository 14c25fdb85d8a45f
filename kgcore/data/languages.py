"""Text in any language: where its words are, and whether an English encoder can read it."""

import regex

from kgcore.data.graph import Graph

# Scripts that put no space between words. Each of their letters counts as a word, so a name is a run of them.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# A mark, such as a Devanagari vowel sign, belongs to the word that it is in.
WORD = regex.compile(rf"(?V1)[{UNSPACED}]\p{{M}}*|[\p{{L}}\p{{N}}][\p{{L}}\p{{N}}\p{{M}}--[{UNSPACED}]]*")
LATIN, LETTER = regex.compile(r"\p{Latin}"), regex.compile(r"\p{L}")
# The commonest words of English, and those of other languages in Latin letters that are rare in English text.
ENGLISH = "the of and in to is for by with from that or an was on at as which who its"
OTHER = (
    "der die das und ein eine einer im ist von mit für aus des den het een van en voor och av är som og er til "
    "le la les et un une du dans est pour au à de el los las y una del por con que es il di della è per da do em um "
    "uma na ve bir ile için i w z się jest je v dan yang dari của và là một și în ja és az egy"
)
ENGLISH_WORDS, OTHER_WORDS = frozenset(ENGLISH.split()), frozenset(OTHER.split())
SAMPLE = 1000
# From this share of entities on, an English encoder would fail on too many.
MULTILINGUAL_SHARE = 0.2


def foreign_share(graph: Graph) -> float:
    """The share of entities whose description, or else name, is not English. It is taken from a sample."""
    step = 1 + len(graph.entities) // SAMPLE
    pairs = zip(graph.entities.names[::step], graph.entities.descriptions[::step], strict=True)
    verdicts = [_is_foreign(description) if description else _in_other_script(name) for name, description in pairs]
    return sum(verdicts) / max(1, len(verdicts))


def is_multilingual(graph: Graph) -> bool:
    return graph.has_text and foreign_share(graph) >= MULTILINGUAL_SHARE


def _is_foreign(text: str) -> bool:
    # Only words in lower case count, since "De La Soul" or "vitamin I" say nothing of the sentence around them.
    words = WORD.findall(text)
    other = sum(word in OTHER_WORDS for word in words)
    return _in_other_script(text) or other > sum(word.lower() in ENGLISH_WORDS - {"in", "an"} for word in words)


def _in_other_script(text: str) -> bool:
    return not text.isascii() and 2 * len(LATIN.findall(text)) < len(LETTER.findall(text))
