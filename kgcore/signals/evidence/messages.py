"""One round of relational message passing (Vashishth et al. 2020) over the entities' sentence vectors.

A neighbour sends its vector, scaled and shifted as the directed relation that leads to it has learned.
"""

from typing import NamedTuple

import numpy as np
lazy import torch

from kgcore.compiled import vectorised
from kgcore.data.graph import Floats, Ints, spread
from kgcore.models.function import Array, rows_of
from kgcore.signals.evidence.adjacency import Adjacency

NEIGHBOURS_A_RELATION = 4


class Edges(NamedTuple):
    """Some of the training facts of each of some entities."""

    owners: Ints
    """Positions among those entities, in order."""
    relations: Ints
    neighbours: Ints
    shares: Floats
    """[entities] what each one's sum of messages is multiplied by."""

    @classmethod
    def of(cls, adjacency: Adjacency, entities: Ints, left_out: Ints | None = None) -> Edges:
        """Without those that lead from an entity to its `left_out` one."""
        owners, groups = spread(adjacency.groups[entities], adjacency.groups[entities + 1] - adjacency.groups[entities])
        sizes = (adjacency.first[groups + 1] - adjacency.first[groups]) * (adjacency.step[groups] < adjacency.real)
        group, members = spread(adjacency.first[groups], sizes.clip(max=NEIGHBOURS_A_RELATION))
        edges = np.stack([owners[group], adjacency.step[groups[group]], adjacency.members[members]])
        if left_out is not None:
            edges = edges.compress(edges[2] != left_out[edges[0]], axis=1)
        counts = np.bincount(edges[0], minlength=len(entities))
        return cls(edges[0], edges[1], edges[2], counts.clip(min=1).astype(np.float32) ** np.float32(-0.5))


def received(gains: Array, shifts: Array, text: Array, edges: Edges) -> Array:
    """[entities, width]"""
    if isinstance(text, np.ndarray):
        total = np.zeros((len(edges.shares), text.shape[1]), np.float32)
        _add_messages(gains, shifts, text, edges, total)
        return total
    owners, relations, neighbours, shares = (torch.as_tensor(part, device=text.device) for part in edges)
    sent = torch.addcmul(rows_of(shifts, relations), rows_of(text, neighbours), rows_of(gains, relations))
    return text.new_zeros(len(shares), text.shape[1]).index_add(0, owners, sent) * shares[:, None]


@vectorised
def _add_messages(gains: Floats, shifts: Floats, text: Floats, edges: Edges, total: Floats) -> None:
    for edge in range(len(edges.owners)):
        owner = edges.owners[edge]
        relation = edges.relations[edge]
        neighbour = edges.neighbours[edge]
        for k in range(text.shape[1]):
            total[owner, k] += edges.shares[owner] * (text[neighbour, k] * gains[relation, k] + shifts[relation, k])
