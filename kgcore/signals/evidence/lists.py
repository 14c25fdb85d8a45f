"""A list of entities for each of some queries, laid end to end."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kgcore.data.graph import Ints


class Lists(NamedTuple):
    starts: Ints
    """[queries + 1]"""
    entities: Ints
    owners: Ints
    """Each entry's query."""

    @classmethod
    def of(cls, lists: Sequence[Ints]) -> Lists:
        lengths = [len(own) for own in lists]
        owners = np.repeat(np.arange(len(lists)), lengths)
        return cls(np.cumsum([0, *lengths]), np.concatenate(lists, dtype=np.int64), owners)

    @property
    def cells(self) -> tuple[Ints, Ints]:
        """The entries, as an index into [queries, entities]."""
        return self.owners, self.entities

    def spans(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.starts.tolist())]
