"""Who is on a shortlist: a candidate is in when fewer than k unfiltered rivals precede it in a reference order."""

from dataclasses import dataclass

import numpy as np

from kgcore.data.graph import Floats, Ints, among
from kgcore.metrics.ranks import top
from kgcore.signals.scores import Query


def reference_order(scores: Floats, query: Query, train: Ints, k: int) -> Ints:
    """Enough of the best allowed entities to hold k rivals. Training answers need no predicting and are left out.

    It overwrites `scores`.
    """
    scores[train] = -np.inf
    if query.allowed is not None:
        scores[~query.allowed] = -np.inf
    return top(scores, k + len(query.filtered) - len(train))


@dataclass(frozen=True, eq=False)
class Admitted:
    """Positions in a reference order. `last` is set when the list is full, and is then its final position."""

    positions: Ints
    last: int | None


def admit(order: Ints, query: Query, k: int) -> Admitted:
    """The first k rivals, and the wanted answers that precede the kth. No answer is slipped in."""
    rival = ~among(order, query.filtered)
    competing = rival | among(order, query.targets)
    if query.allowed is not None:
        rival &= query.allowed[order]
        competing &= query.allowed[order]
    so_far = np.cumsum(rival)
    positions = np.flatnonzero(competing & (so_far - rival < k))
    return Admitted(positions, len(positions) - 1 if len(order) and so_far[-1] >= k else None)
