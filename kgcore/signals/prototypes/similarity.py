"""True similarities to a prototype, in the full space. A map bends distances; these do not."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgcore.data.graph import Floats, Ints
from kgcore.metrics.ranks import top
from kgcore.signals.signal import Base


@dataclass(frozen=True, eq=False)
class PrototypeSimilarity:
    """Every entity's similarity to the prototype of a directed relation's answers."""

    prototype: Floats
    values: Floats
    members: Ints
    counts: Ints

    @classmethod
    def to(cls, prototype: Floats, base: Base, relation: int) -> PrototypeSimilarity:
        values = base.embeddings.function.similarity(prototype[None], base.embeddings.entities)[0]
        return cls(prototype, values, *np.unique(base.train.of_relation(relation), return_counts=True))

    def nearest(self, count: int) -> Ints:
        return top(self.values, count)

    def outliers(self, count: int) -> Ints:
        """The members least like their prototype."""
        return self.members[top(-self.values[self.members], count)]

    @cached_property
    def others(self) -> Floats:
        return np.delete(self.values, self.members)

    def above(self, entity: int) -> tuple[float, float]:
        """The shares of the members, and of all other entities, that are less like the prototype than this one."""
        members, others = (
            np.count_nonzero(part < self.values[entity]) / max(1, len(part))
            for part in (self.values[self.members], self.others)
        )
        return members, others
