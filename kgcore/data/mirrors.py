"""Facts that a graph stores twice: a symmetric relation both ways, or a relation beside its inverse.

Where nearly every fact of a relation has its mirror image, the two were recorded together and go missing together.
Where many lack it, they go missing one at a time, and the one that is there is the best evidence for the other.
"""

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from kgcore.data.graph import Ints, spread
from kgcore.data.lots import LOTS, lots

# With this share of its facts unmirrored, all of a relation's facts go missing singly. Below it, proportionally fewer.
UNMIRRORED = 0.05
# Entity pairs with more facts than this are not searched for mirrors, which bounds the work.
CROWDED = 64


def mirror_groups(facts: Ints, relations: int, seed: int) -> Ints:
    """For each fact, the index of the first of the facts that go missing together with it."""
    heads, tails = facts[:, 0], facts[:, 2]
    low = np.minimum(heads, tails)
    high = np.maximum(heads, tails)
    one, other = _sharing_a_pair(low << 32 | high)
    same_way = heads[one] == heads[other]
    kinds = (facts[one, 1] * relations + facts[other, 1]) * 2 + same_way
    _, kind, matches = np.unique(kinds, return_inverse=True, return_counts=True)
    sizes = np.bincount(facts[heads != tails, 1], minlength=relations)
    larger = np.maximum(sizes[facts[one, 1]], sizes[facts[other, 1]]).clip(min=1)
    unmirrored = 1 - matches[kind] / larger
    together = lots(seed, high[one], low[one]) / LOTS >= unmirrored / UNMIRRORED
    ties = coo_array((np.ones(together.sum(), bool), (one[together], other[together])), shape=(len(facts),) * 2)
    component = connected_components(ties, directed=False)[1]
    return np.unique(component, return_index=True)[1][component]


def _sharing_a_pair(pairs: Ints) -> tuple[Ints, Ints]:
    """The indices of every two different facts between the same two entities, in both orders."""
    order = np.argsort(pairs, kind="stable")
    _, starts, sizes = np.unique(pairs[order], return_index=True, return_counts=True)
    searched = (sizes > 1) & (sizes <= CROWDED)
    pair, members = spread(starts[searched], sizes[searched])
    member, partners = spread(starts[searched][pair], sizes[searched][pair])
    different = members[member] != partners
    return order[members[member][different]], order[partners[different]]
