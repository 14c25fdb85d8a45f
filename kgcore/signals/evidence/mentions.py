"""Links read off the text: whose description or name holds another entity's name."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from kgcore.data.graph import Graph, among

FIRST, LATER, IN_NAME, SAME_START = range(4)
NAMESAKES = 16
DESCRIPTION_WORDS = 60
STEM = 5
# A name met this often, and hardly ever between linked entities, is an everyday word such as "a" or "in".
OFTEN, HARDLY_EVER = 30, 0.01

Words = tuple[str, ...]


def _words(text: str) -> Words:
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in re.findall(r"[^\W_]+", text.casefold()))


def find_mentions(graph: Graph) -> np.ndarray:
    """Rows of (entity, kind, named entity), with kinds as in `links.TEXT_LINKS`."""
    names = [_words(name) for name in graph.entities.names] if graph.has_text else []
    bearers: dict[Words, list[int]] = defaultdict(list)
    stems: dict[str, list[int]] = defaultdict(list)
    for entity in np.argsort(-graph.degrees[: len(names)], kind="stable").tolist():
        if (name := names[entity]) and len(bearers[name]) < NAMESAKES:
            bearers[name].append(entity)
        if len(name) == 1:
            stems[name[0][:STEM]].append(entity)
    openings = {name[:length] for name in bearers for length in range(1, len(name) + 1)}

    def named(words: Words, own: Words) -> Iterator[Words]:
        """The names in a text, left to right and longest first."""
        for start in range(len(words)):
            stop = start
            while stop < len(words) and words[start : stop + 1] in openings:
                stop += 1
            yield from (name for end in range(stop, start, -1) if (name := words[start:end]) in bearers and name != own)

    described = [
        list(dict.fromkeys(named(_words(text)[:DESCRIPTION_WORDS], own)))
        for text, own in zip(graph.entities.descriptions, names, strict=False)
    ]
    everyday = _everyday(graph, described, bearers)
    rows: list[tuple[int, int, int]] = []
    for entity, (own, found) in enumerate(zip(names, described, strict=True)):
        in_name = list(dict.fromkeys(named(own, own)))
        telling = [name for name in found if name not in everyday and name not in in_name]
        for kind, listed in ((FIRST, telling[:1]), (LATER, telling[1:]), (IN_NAME, in_name)):
            rows += [(entity, kind, other) for name in listed for other in bearers[name]]
    for family in stems.values():
        if len(family) <= NAMESAKES:
            rows += [(one, SAME_START, other) for one in family for other in family if one != other]
    return np.array(rows, np.int32).reshape(-1, 3)


def _everyday(graph: Graph, described: list[list[Words]], bearers: dict[Words, list[int]]) -> set[Words]:
    readers: dict[Words, list[int]] = defaultdict(list)
    for entity, found in enumerate(described):
        for name in found:
            readers[name].append(entity)
    often = {name: entities for name, entities in readers.items() if len(entities) >= OFTEN}
    if not often:
        return set()
    count, ends = len(graph.entities), graph.directed(graph.train)
    linked = np.sort(ends[:, 0] * count + ends[:, 2])

    def share_linked(name: Words) -> float:
        pairs = np.array(often[name])[:, None] * count + bearers[name]
        return float(among(pairs, linked).any(1).mean())

    return {name for name in often if share_linked(name) < HARDLY_EVER}
