"""Choosing weights on validation queries: cautiously by default, or by the prototype paper's grid."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import Literal

import numpy as np

from kgcore.data.graph import Graph, Ints
from kgcore.metrics.ranks import Ranks
from kgcore.metrics.summary import Z95, credit, estimate, fold_of, query_ids
from kgcore.rerank.margins import RankMargins
from kgcore.rerank.weights import ZERO, Weights
from kgcore.signals import SIGNALS, Weight
from kgcore.threads import in_threads

Tuner = Literal["cautious", "paper"]
POOL = 48
TUNING_QUERIES = 30_000
FOLDS = 5
# A relation's own rows are mixed with this many rows' worth of the overall result. Infinity shares one value.
SHRINKAGE = (np.inf, 1000, 250, 60)
# A gain must be this many standard errors: one-sided, 95%.
SURE = 1.645


def blocks(signals: Collection[str]) -> list[tuple[Weight, ...]]:
    """Weights that are searched together: a signal's own, for one kind of query. Shared ones come first."""
    found = [
        block
        for name in SIGNALS
        for side in (None, "tail", "head")
        if name in signals and (block := tuple(weight for weight in SIGNALS[name].weights if weight.side == side))
    ]
    return sorted(found, key=lambda block: block[0].side is not None)


def grid(block: Sequence[Weight]) -> dict[str, np.ndarray]:
    """Every combination, starting at all zeros."""
    points = np.array(list(product(*(weight.grid for weight in block))), float)
    return {weight.key: values for weight, values in zip(block, points.T, strict=True)}


def tune(
    graph: Graph,
    rows: Ints,
    rank_margins: Sequence[RankMargins],
    signals: Collection[str],
    tuner: Tuner = "cautious",
    held: Weights | None = None,
) -> Weights:
    """Search each block in turn with the others held, then again while that still moves the shared weights.

    Given `held` weights, only those that each relation has its own of are searched.
    """
    weights, order = held or ZERO, [block for block in blocks(signals) if held is None or block[0].side]
    shared = [block for block in order if block[0].side is None]
    for block in order + (shared if len(order) > 1 else []) + (shared if len(shared) > 1 else []):
        weights = weights.edited(_search(graph, rows, rank_margins, block, weights, tuner))
    return weights


def _search(
    graph: Graph, rows: Ints, rank_margins: Sequence[RankMargins], block: Sequence[Weight], held: Weights, tuner: Tuner
) -> Weights:
    points, own = grid(block), [margins for margins in rank_margins if block[0].key in margins.keys]
    ids = [graph.relations.ids[margins.relation % len(graph.relations)] for margins in own]

    def gains_of(index: int) -> Ranks:
        credits = credit(own[index].ranks(held.of(ids[index]), points), "hits@1" if tuner == "paper" else "mrr")
        return credits - credits[0]

    def at(point: int) -> dict[str, float]:
        return {key: float(values[point]) for key, values in points.items()}

    if not own:
        return ZERO
    gains = np.concatenate(list(in_threads(gains_of, range(len(own)))), axis=1)
    group = np.repeat(np.arange(len(own)) if block[0].side else np.zeros(len(own), int), [len(c.rows) for c in own])
    queries = query_ids(rows[np.concatenate([margins.rows for margins in own])])
    shrinkage = 0.0 if tuner == "paper" else _shrinkage(gains, group, queries)
    if shrinkage is None:
        return Weights(shared=at(0))
    overall = 0 if tuner == "paper" and block[0].side else int(gains.sum(1).argmax())
    best = _best(gains, group, np.ones(len(group), bool), shrinkage)
    relations = {id_: at(point) for id_, point in zip(ids, best, strict=False) if block[0].side and point != overall}
    return Weights(shared=at(overall), relations=relations)


def _best(gains: Ranks, group: Ints, used: np.ndarray, shrinkage: float) -> Ints:
    """Each group's best point, judged on the `used` rows. Ties go to the earlier point, which is nearer zero."""
    sums = np.add.reduceat(gains * used, np.flatnonzero(np.diff(group, prepend=-1)), axis=1)
    overall = sums.sum(1, keepdims=True) / max(1, used.sum())
    return (np.broadcast_to(overall, sums.shape) if shrinkage == np.inf else sums + shrinkage * overall).argmax(0)


def _shrinkage(gains: Ranks, group: Ints, queries: Ints) -> float | None:
    """The shrinkage that gains most on queries that it was not tuned on, or None if no gain is sure."""
    folds, chosen, chosen_gain = fold_of(queries, FOLDS), None, np.zeros(len(group))
    for shrinkage in SHRINKAGE if group[-1] else SHRINKAGE[:1]:
        unseen = np.empty(len(group))
        for fold in range(FOLDS):
            held = np.flatnonzero(folds == fold)
            unseen[held] = gains[_best(gains, group, folds != fold, shrinkage)[group[held]], held]
        # A freer choice must beat zero surely, and the stricter one by a standard error.
        over_zero, over_chosen = estimate(unseen, queries), estimate(unseen - chosen_gain, queries)
        if over_zero.mean > SURE * over_zero.margin / Z95 and over_chosen.mean > over_chosen.margin / Z95:
            chosen, chosen_gain = shrinkage, unseen
    return chosen
