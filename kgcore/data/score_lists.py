"""Scores that were computed elsewhere: for each of some queries, some of its candidates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from kgcore.data.graph import Floats, Graph, Ints, Mask, among, spread

RELATION_BITS = 24


def query_keys(graph: Graph, queries: Ints) -> Ints:
    """One number for each (entity, directed relation, …), which stays the same when the graph gains relations."""
    relations = queries[:, 1]
    return queries[:, 0] << RELATION_BITS | graph.undirected(relations) << 1 | graph.asks_head(relations)


@dataclass(frozen=True, eq=False)
class ScoreLists:
    """The lists lie end to end, in the order of their `keys`, and each runs from its best candidate down."""

    keys: Ints
    """[lists] sorted `query_keys`."""
    starts: Ints
    """[lists + 1]"""
    entities: np.ndarray
    values: Floats
    rest: Floats
    """[lists] the score of every candidate that a list leaves out."""
    intact: Mask
    """[lists] false where a list bears a trace of the held-out answers, so that nothing may learn from it."""

    @classmethod
    def of(cls, keys: Ints, entities: Ints, values: np.ndarray) -> ScoreLists:
        """From one (query key, candidate, finite score) a row, in any order. Unlisted candidates score −∞."""
        distinct, owners = np.unique(keys, return_inverse=True)
        rounded = values.astype(np.float32) + np.float32(0)  # −0 becomes 0
        places = descending_keys(owners, rounded)
        order = np.argsort(places, kind="stable")
        exact = values[order]
        if ((np.diff(places[order]) == 0) & (np.diff(exact) != 0)).any():
            order = np.lexsort((-values, owners))
            ordered = _kept_apart(owners[order], values[order], rounded[order])
        else:
            ordered = rounded[order]
        return cls(
            keys=distinct,
            starts=_starts(np.bincount(owners)),
            entities=entities[order].astype(np.min_scalar_type(entities.max(initial=0))),
            values=ordered,
            rest=np.full(len(distinct), -np.inf, np.float32),
            intact=np.ones(len(distinct), bool),
        )

    @classmethod
    def joined(cls, parts: Sequence[ScoreLists]) -> ScoreLists:
        """Of parts whose keys follow one another."""
        names = [field.name for field in fields(cls) if field.name != "starts"]
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(starts=_starts(np.concatenate([part.lengths for part in parts])), **columns)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> ScoreLists:
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    @classmethod
    def are_sound(cls, arrays: Mapping[str, np.ndarray], entities: int) -> bool:
        """Whether saved arrays make lists over that many entities."""
        if not arrays.keys() >= {field.name for field in fields(cls)}:
            return False
        lists = cls.from_arrays(arrays)
        return bool(
            len(lists.keys) == len(lists.lengths) == len(lists.rest) == len(lists.intact)
            and lists.lengths.clip(min=0).sum() == lists.starts[-1] == len(lists.entities) == len(lists.values)
            and lists.entities.max(initial=0) < entities
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def owners(self) -> Ints:
        """For each entry, the index of its list."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def queries(self, graph: Graph) -> Ints:
        """[lists, 2] the entity and the directed relation."""
        entities, relations = np.divmod(self.keys, 1 << RELATION_BITS)
        return np.column_stack([entities, np.where(relations & 1, graph.inverse(relations >> 1), relations >> 1)])

    def index(self, graph: Graph, queries: Ints) -> Ints:
        """Of each query's list, or −1 where it has none."""
        keys = query_keys(graph, queries)
        return np.where(among(keys, self.keys), self.keys.searchsorted(keys), -1)

    def covers(self, graph: Graph, queries: Ints, intact: bool = False) -> Mask:
        return among(query_keys(graph, queries), self.keys[self.intact] if intact else self.keys)

    def dense(self, graph: Graph, queries: Ints) -> Floats:
        """[queries, entities]. A query that has no list gets zeros."""
        index = self.index(graph, queries)
        covered = np.flatnonzero(index >= 0)
        index = index[covered]
        rest = np.zeros(len(queries), np.float32)
        rest[covered] = self.rest[index]
        scores = np.repeat(rest[:, None], len(graph.entities), axis=1)
        rows, entries = spread(self.starts[index], self.lengths[index])
        scores[covered[rows], self.entities[entries]] = self.values[entries]
        return scores

    def listed(self, graph: Graph, query: tuple[int, int]) -> Ints:
        """The candidates of one query, best first."""
        (index,) = self.index(graph, np.array([query]))
        return self.entities[slice(*self.starts[index : index + 2]) if index >= 0 else slice(0)].astype(np.int64)

    def where(self, kept: Mask) -> ScoreLists:
        """With those entries alone. A list that loses all of its own goes."""
        lengths = np.bincount(self.owners()[kept], minlength=len(self))
        left = lengths > 0
        return ScoreLists(
            keys=self.keys[left],
            starts=_starts(lengths[left]),
            entities=self.entities[kept],
            values=self.values[kept],
            rest=self.rest[left],
            intact=self.intact[left],
        )

    def are_facts(self, graph: Graph, facts: Ints) -> Mask:
        """For each entry, whether it is one of these facts."""
        rows = graph.directed(facts)
        index = self.index(graph, rows)
        count = len(graph.entities)
        return among(self.owners() * count + self.entities, np.sort((index * count + rows[:, 2])[index >= 0]))


def descending_keys(owners: Ints, values: Floats) -> Ints:
    """One number for each entry, which sorts by list and then from the highest value down."""
    return (owners << 32) - _steps(values)


def _steps(values: Floats) -> Ints:
    """How many fp32 numbers lie between zero and each value, with its sign."""
    return abs(values).view(np.int32).astype(np.int64) * np.where(values < 0, -1, 1)


def _kept_apart(owners: Ints, exact: np.ndarray, rounded: Floats) -> Floats:
    """Of sorted lists. Where rounding to fp32 would tie two scores, the lower moves down by the least step."""
    falls = np.cumsum(np.diff(exact, prepend=exact[0]) != 0)
    apart = falls - (owners << 36)
    steps = np.minimum.accumulate(_steps(rounded) + apart) - apart
    return np.copysign(abs(steps).astype(np.int32).view(np.float32), steps.astype(np.float32))


def _starts(lengths: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
