"""Links read off the text: whose description or name holds another entity's name."""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from weakref import WeakKeyDictionary

import numpy as np

from kgcore.data.change import Difference
from kgcore.data.graph import Graph, Labels, among
from kgcore.data.languages import WORD

FIRST, LATER, IN_NAME, SAME_START = range(4)
NAMESAKES = 16
DESCRIPTION_WORDS = 60
STEM = 5
FEW_NEW = 100
# A name met this often, and hardly ever between linked entities, is an everyday word such as "a" or "in".
OFTEN, HARDLY_EVER = 30, 0.01

Words = tuple[str, ...]


def stemmed_words(text: str) -> Words:
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in WORD.findall(text.casefold()))


def _folded(labels: Labels, entity: int) -> str:
    return f"{labels.names[entity]} {labels.descriptions[entity]}".casefold()


class _Names:
    """Who bears each name, best linked first, and what the descriptions say of them."""

    def __init__(self, graph: Graph) -> None:
        self.names = [stemmed_words(name) for name in graph.entities.names]
        self.bearers: dict[Words, list[int]] = {}
        self.stems: dict[str, list[int]] = {}
        self.openings: set[Words] = set()
        for entity in np.argsort(-graph.degrees, kind="stable").tolist():
            self._enter(entity)
        self.described = [self._in_description(entity, text) for entity, text in enumerate(graph.entities.descriptions)]
        self.texts = [_folded(graph.entities, entity) for entity in range(len(graph.entities))]
        self.everyday = _everyday(graph, self.described, self.bearers)

    def _enter(self, entity: int) -> None:
        """Lists are replaced and never changed, so that a copy can share them."""
        name = self.names[entity]
        if name and len(bearers := self.bearers.get(name, [])) < NAMESAKES:
            self.bearers[name] = [*bearers, entity]
        if len(name) == 1 and len(family := self.stems.get(name[0][:STEM], [])) <= NAMESAKES:
            self.stems[name[0][:STEM]] = [*family, entity]
        self.openings.update(name[:length] for length in range(1, len(name) + 1))

    def _named(self, words: Words, own: Words) -> list[Words]:
        """The distinct names in a text, left to right and longest first."""
        found: list[Words] = []
        for start in range(len(words)):
            stop = start
            while stop < len(words) and words[start : stop + 1] in self.openings:
                stop += 1
            found += (name for end in range(stop, start, -1) if (name := words[start:end]) in self.bearers)
        return [name for name in dict.fromkeys(found) if name != own]

    def _in_description(self, entity: int, text: str) -> list[Words]:
        return self._named(stemmed_words(text)[:DESCRIPTION_WORDS], self.names[entity])

    def _family(self, entity: int) -> list[int]:
        name = self.names[entity]
        return self.stems[name[0][:STEM]] if len(name) == 1 else []

    def links_from(self, entities: Iterable[int]) -> np.ndarray:
        rows: list[tuple[int, int, int]] = []
        for entity in entities:
            in_name = self._named(self.names[entity], self.names[entity])
            telling = [name for name in self.described[entity] if name not in self.everyday and name not in in_name]
            for kind, listed in ((FIRST, telling[:1]), (LATER, telling[1:]), (IN_NAME, in_name)):
                rows += [(entity, kind, other) for name in listed for other in self.bearers[name]]
            if len(family := self._family(entity)) <= NAMESAKES:
                rows += [(entity, SAME_START, other) for other in family if other != entity]
        return np.array(rows, np.int32).reshape(-1, 3)

    def with_text(self, difference: Difference) -> tuple[_Names, list[int]]:
        """A copy that knows new entities and descriptions, and the entities whose links may differ in it."""
        labels = difference.after.entities
        new = difference.new_entities.tolist()
        after = copy(self)
        after.names = self.names + [stemmed_words(labels.names[entity]) for entity in new]
        after.described = self.described + [[]] * len(new)
        after.texts = self.texts + [""] * len(new)
        after.bearers = dict(self.bearers)
        after.stems = dict(self.stems)
        after.openings = set(self.openings)
        for entity in new:
            after._enter(entity)
        touched = {*difference.reworded.tolist(), *(other for entity in new for other in after._family(entity))}
        for word in {max(after.names[entity], key=len) for entity in new if after.names[entity]}:
            touched.update(entity for entity, text in enumerate(after.texts) if word in text)
        for entity in touched:
            after.texts[entity] = _folded(labels, entity)
            after.described[entity] = after._in_description(entity, labels.descriptions[entity])
        return after, sorted(touched)


_NAMES: WeakKeyDictionary[Labels, _Names] = WeakKeyDictionary()


def find_mentions(graph: Graph) -> np.ndarray:
    """Rows of (entity, kind, named entity), with kinds as in `adjacency.TEXT_LINKS`."""
    return _Names(graph).links_from(range(len(graph.entities))) if graph.has_text else np.empty((0, 3), np.int32)


def mentions_after(difference: Difference, mentions: np.ndarray) -> np.ndarray:
    """Only what a few new entities or descriptions touch is read again."""
    before = difference.before
    if not len(difference.reworded):
        return mentions
    renamed = any(
        before.entities.names[entity] != difference.after.entities.names[entity] for entity in difference.edited
    )
    if renamed or len(difference.new_entities) > FEW_NEW or not before.has_text:
        return find_mentions(difference.after)
    if before.entities not in _NAMES:
        _NAMES[before.entities] = _Names(before)
    names, touched = _NAMES[before.entities].with_text(difference)
    _NAMES[difference.after.entities] = names
    return np.concatenate([mentions[~np.isin(mentions[:, 0], touched)], names.links_from(touched)])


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
