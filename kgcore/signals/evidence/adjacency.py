"""The training facts, and the links that the text suggests, laid out for walking."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgcore.data.graph import Graph, Ints
from kgcore.errors import UserError

# Each has two steps, forwards and backwards, numbered after the graph's directed relations.
TEXT_LINKS = ("first mentions", "mentions", "name contains", "name starts like")


class Adjacency(NamedTuple):
    """A group is all the entities that one step leads to from one entity. An entity's groups are sorted by step."""

    groups: Ints
    """[entities + 1] where each entity's groups start."""
    step: NDArray[np.int32]
    """[groups]"""
    first: Ints
    """[groups + 1] where each group's members start."""
    members: NDArray[np.int32]
    back: NDArray[np.int32]
    """[members] the group that leads from that member back again."""
    real: int
    """Steps below this are directed relations; the rest are text links."""
    steps: int

    def reached(self, entity: int, step: int) -> NDArray[np.int32]:
        start, stop = self.groups[entity : entity + 2]
        group = start + self.step[start:stop].searchsorted(step)
        found = group < stop and self.step[group] == step
        return self.members[self.first[group] : self.first[group + 1]] if found else self.members[:0]

    def neighbours(self, entity: int) -> NDArray[np.int32]:
        """Those that a training fact links it to, each once."""
        start, stop = self.groups[entity : entity + 2]
        stop = start + self.step[start:stop].searchsorted(self.real)
        return np.unique(self.members[self.first[start] : self.first[stop]])

    def owner(self, group: int) -> int:
        return int(self.groups.searchsorted(group, "right")) - 1

    def inverse(self, step: int) -> int:
        return (step + self.real // 2) % self.real if step < self.real else step ^ 1


def build_adjacency(graph: Graph, mentions: np.ndarray) -> Adjacency:
    """`mentions` holds rows of (entity, kind of text link, entity)."""
    count = len(graph.entities)
    real = graph.directed_count
    steps = real + 2 * len(TEXT_LINKS)
    # Compiled code trusts these positions, and they may come from a stranger's workspace.
    if ((mentions < 0) | (mentions >= [count, len(TEXT_LINKS), count])).any():
        raise UserError("The workspace is damaged: its text links name entities that the graph does not have.")
    text = mentions.astype(np.int64) * [1, 2, 1] + [0, real, 0]
    source, target = (np.concatenate([graph.train[:, end], text[:, end]]) for end in (0, 2))
    forward = source * steps + np.concatenate([graph.train[:, 1], text[:, 1]])
    backward = target * steps + np.concatenate([graph.train[:, 1] + real // 2, text[:, 1] + 1])
    keys = np.concatenate([forward, backward])
    others = np.concatenate([target, source])
    order = np.argsort(keys * count + others)
    opens = np.diff(keys[order], prepend=-1) > 0
    first = np.flatnonzero(opens)
    group_of = np.empty(len(keys), np.int32)
    group_of[order] = np.cumsum(opens) - 1
    owner, step = np.divmod(keys[order[first]], steps)
    groups = owner.searchsorted(np.arange(count + 1))
    back = np.roll(group_of, len(forward))[order]
    return Adjacency(
        groups, step.astype(np.int32), np.append(first, len(keys)), others[order].astype(np.int32), back, real, steps
    )
