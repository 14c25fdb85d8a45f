"""The known answers of each query, which a filtered rank leaves out."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from kgcore.data.graph import SPLITS, Graph, Ints, Split, spread


@dataclass(frozen=True, eq=False)
class FilterIndex:
    """Facts sorted by query, so that a query's answers are one sorted slice."""

    keys: Ints
    values: Ints
    stride: int

    @classmethod
    def up_to(cls, graph: Graph, last: Split) -> FilterIndex:
        """The facts of train and of each later split up to `last`."""
        made = _MADE.setdefault(graph, {})
        if last not in made:
            adds_nothing = last != "train" and not len(graph.facts(last))
            made[last] = cls.up_to(graph, SPLITS[SPLITS.index(last) - 1]) if adds_nothing else cls._sorted(graph, last)
        return made[last]

    @classmethod
    def _sorted(cls, graph: Graph, last: Split) -> FilterIndex:
        rows = graph.directed(np.concatenate([graph.facts(split) for split in SPLITS[: SPLITS.index(last) + 1]]))
        stride = len(graph.entities)
        keys, values = np.divmod(np.sort((rows[:, 1] * stride + rows[:, 0]) * stride + rows[:, 2]), stride)
        values.setflags(write=False)
        return cls(keys, values, stride)

    @classmethod
    def split_of(cls, graph: Graph, entity: int, relation: int, answer: int) -> Split | None:
        """The split that holds a fact, if any does."""
        return next((split for split in SPLITS if answer in cls.up_to(graph, split).answers(entity, relation)), None)

    def answers(self, entity: int, relation: int) -> Ints:
        key = relation * self.stride + entity
        return self.values[self.keys.searchsorted(key) : self.keys.searchsorted(key, "right")]

    def of_relation(self, relation: int) -> Ints:
        """The multiset of a directed relation's answers."""
        start, stop = self.keys.searchsorted([relation * self.stride, (relation + 1) * self.stride])
        return self.values[start:stop]

    def pairs(self, entities: Ints, relations: Ints) -> tuple[Ints, Ints]:
        """Every (index of a query, one of its answers) for a batch of queries."""
        keys = relations * self.stride + entities
        starts = self.keys.searchsorted(keys)
        owner, positions = spread(starts, self.keys.searchsorted(keys, "right") - starts)
        return owner, self.values[positions]


_MADE: WeakKeyDictionary[Graph, dict[Split, FilterIndex]] = WeakKeyDictionary()
