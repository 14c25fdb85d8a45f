"""Choosing weights on validation queries: cautiously by default, or by the prototype paper's grid."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Literal

import numpy as np

from kgcore.data.graph import Graph, Ints
from kgcore.metrics.ranks import Ranks
from kgcore.metrics.summary import Z95, credit, estimate, fold_of, query_ids
from kgcore.rerank.margins import RankMargins
from kgcore.rerank.weights import ZERO, Weights
from kgcore.signals.registry import SIGNALS
from kgcore.signals.signal import Weight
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
    """Every combination, in the order of the sliders."""
    points = np.array(list(product(*(weight.grid for weight in block))), float)
    return {weight.key: values for weight, values in zip(block, points.T, strict=True)}


def defaults(signals: Collection[str]) -> Weights:
    return Weights(shared={weight.key: weight.default for block in blocks(signals) for weight in block})


def _settled(references: Iterable[Weights]) -> Weights:
    by_relation = {name for name, kind in SIGNALS.items() if all(weight.side for weight in kind.weights)}
    return reduce(Weights.edited, references, ZERO).only(by_relation)


def tune(
    graph: Graph,
    rows: Ints,
    margins: Sequence[RankMargins],
    signals: Collection[str],
    tuner: Tuner = "cautious",
    *,
    held: Weights | None = None,
    references: Iterable[Weights] = (),
) -> Weights:
    """Search each block in turn with the others held, then again while that still moves the shared weights.

    Given `held` weights, only those that each relation has its own of are searched. `references` are the rankings
    that shortlists come from. The cautious rule leaves their relations' own weights, so the two rankings agree.
    """
    settled = _settled(references).only(signals) if tuner == "cautious" else ZERO
    order = [block for block in blocks(set(signals) - settled.signals()) if held is None or block[0].side]
    shared = [block for block in order if block[0].side is None]
    # A shared weight is searched again once another block has moved, and once more if shared blocks can trade off.
    rounds = order + shared * ((len(order) > 1) + (len(shared) > 1))
    metric, choose = ("hits@1", _choose_as_the_paper) if tuner == "paper" else ("mrr", _choose_cautiously)
    weights = held or defaults(signals).edited(settled)
    for block in rounds:
        if movable := [own for own in margins if block[0].key in own.keys]:
            search = _GridSearch.run(graph, rows, movable, block=block, held=weights, metric=metric)
            weights = weights.edited(choose(search))
    return weights


@dataclass(frozen=True, eq=False)
class _GridSearch:
    """What each point of a block's grid gains over its default, on each row that the block can move."""

    points: dict[str, np.ndarray]
    default: int
    gains: Ranks
    """[points, rows]"""
    queries: Ints
    """[rows]"""
    group: Ints
    """[rows] the index in `relation_ids`, or 0 throughout where all relations share the block's weights."""
    relation_ids: list[str]

    @classmethod
    def run(
        cls,
        graph: Graph,
        rows: Ints,
        margins: Sequence[RankMargins],
        *,
        block: Sequence[Weight],
        held: Weights,
        metric: str,
    ) -> _GridSearch:
        points = grid(block)
        default = int(np.all([points[weight.key] == weight.default for weight in block], axis=0).argmax())
        ids = [graph.relations.ids[graph.undirected(own.relation)] for own in margins]

        def gains_of(index: int) -> Ranks:
            credits = credit(margins[index].ranks(held.of(ids[index]), points), metric)
            return credits - credits[default]

        by_relation = block[0].side is not None
        return cls(
            points=points,
            default=default,
            gains=np.concatenate(list(in_threads(gains_of, range(len(margins)))), axis=1),
            queries=query_ids(rows[np.concatenate([own.rows for own in margins])]),
            group=np.repeat(np.arange(len(margins)) * by_relation, [len(own.rows) for own in margins]),
            relation_ids=ids if by_relation else [],
        )

    @property
    def best_overall(self) -> int:
        return int(self.gains.sum(1).argmax())

    def at(self, point: int) -> dict[str, float]:
        return {key: float(values[point]) for key, values in self.points.items()}

    def weights(self, shared: int, shrinkage: float) -> Weights:
        """The point `shared`, and beside it each relation's own best point where that differs."""
        best = _best(self.gains, self.group, np.ones(len(self.group), bool), shrinkage)
        own = {id_: self.at(point) for id_, point in zip(self.relation_ids, best, strict=False) if point != shared}
        return Weights(shared=self.at(shared), relations=own)


def _choose_as_the_paper(search: _GridSearch) -> Weights:
    """Each relation takes its own best point, and one with no validation query keeps the default."""
    return search.weights(search.default if search.relation_ids else search.best_overall, shrinkage=0)


def _choose_cautiously(search: _GridSearch) -> Weights:
    shrinkage = _shrinkage(search.gains, search.group, search.queries)
    return (
        Weights(shared=search.at(search.default))
        if shrinkage is None
        else search.weights(search.best_overall, shrinkage)
    )


def _best(gains: Ranks, group: Ints, used: np.ndarray, shrinkage: float) -> Ints:
    """Each group's best point, judged on the `used` rows. Ties go to the earlier point, which is nearer zero."""
    sums = np.add.reduceat(gains * used, np.flatnonzero(np.diff(group, prepend=-1)), axis=1)
    overall = sums.sum(1, keepdims=True) / max(1, used.sum())
    return (np.broadcast_to(overall, sums.shape) if shrinkage == np.inf else sums + shrinkage * overall).argmax(0)


def _shrinkage(gains: Ranks, group: Ints, queries: Ints) -> float | None:
    """The shrinkage that gains most on queries that it was not tuned on, or None if no gain is sure."""
    folds = fold_of(queries, FOLDS)
    chosen = None
    chosen_gain = np.zeros(len(group))
    for shrinkage in SHRINKAGE if group[-1] else SHRINKAGE[:1]:
        unseen = np.empty(len(group))
        for fold in range(FOLDS):
            held = np.flatnonzero(folds == fold)
            unseen[held] = gains[_best(gains, group, folds != fold, shrinkage)[group[held]], held]
        # A freer choice must beat the default surely, and the stricter one by a standard error.
        over_default = estimate(unseen, queries)
        over_chosen = estimate(unseen - chosen_gain, queries)
        if over_default.mean > SURE * over_default.margin / Z95 and over_chosen.mean > over_chosen.margin / Z95:
            chosen = shrinkage
            chosen_gain = unseen
    return chosen
