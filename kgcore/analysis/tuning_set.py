"""Held-out figures under any weights, fast enough to follow a slider."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgcore.data.graph import Ints, Split
from kgcore.data.lots import scrambled
from kgcore.metrics.ranks import Ranks
from kgcore.metrics.summary import query_ids, sample_queries
from kgcore.rerank.margins import RankMargins, rank_margins
from kgcore.rerank.tuning import POOL, TUNING_QUERIES, Tuner, blocks, grid, tune
from kgcore.rerank.weights import ZERO, Weights
from kgcore.signals.signal import Weight
from kgcore.workspace.model import Model, held_out_rows

# Rows × entities that exact figures may span. Beyond it they are of a sample.
EXACT_SCORES = 16_000_000
SURFACE_ROWS = 400
FEW_ROWS = 100


@dataclass(frozen=True, eq=False)
class Surface:
    """MRR at each point of a block's grid, over the rows that its weights can move."""

    block: tuple[Weight, ...]
    mrr: np.ndarray
    rows: int


def _some(rows: Ints, most: int) -> Ints:
    """At most that many rows, the same each time."""
    return rows[np.sort(np.argsort(scrambled(query_ids(rows) + (rows[:, 2] << 40)))[:most])]


class TuningSet:
    """One relation's rows of a split, or with None every relation's."""

    def __init__(self, model: Model, relation: int | None, split: Split) -> None:
        self.model = model
        self.relation = relation
        self.split = split
        graph = model.graph

        def in_scope(rows: Ints) -> Ints:
            return rows if relation is None else rows[graph.undirected(rows[:, 1]) == relation]

        self.of = len(in_scope(graph.evaluation_rows(split)))
        self._all = in_scope(held_out_rows(graph, split, model.entry.sample))
        self.rows = _some(self._all, max(50, EXACT_SCORES // len(model.graph.entities)))
        self._exact = list(rank_margins(model.reranker, self.rows, split))
        self.before = self.ranks(ZERO)

    def ranks(self, weights: Weights) -> Ranks:
        ranks = np.empty(len(self.rows))
        for margins in self._exact:
            ranks[margins.rows] = margins.ranks(self.model.reranker.values(weights, margins.relation))[0]
        return ranks

    @cached_property
    def _rough(self) -> list[RankMargins]:
        return list(rank_margins(self.model.reranker, _some(self._all, SURFACE_ROWS), self.split, POOL // 2))

    def surfaces(self, weights: Weights) -> list[Surface]:
        """Each block varied with the others held. Only an answer's nearer rivals are moved, so these are a guide."""
        found = []
        for block in blocks(self.model.entry.signals):
            if own := [margins for margins in self._rough if block[0].key in margins.keys]:
                points = grid(block)
                ranks = np.hstack([c.ranks(self.model.reranker.values(weights, c.relation), points) for c in own])
                found.append(Surface(block, (1 / ranks).mean(1).reshape([len(w.grid) for w in block]), ranks.shape[1]))
        return found

    def auto_tuned(self, weights: Weights, tuner: Tuner) -> Weights:
        """Edits to `weights`: all of them anew, or for one relation its own with the shared ones held."""
        assert self.split == "valid"
        graph = self.model.graph
        rows = sample_queries(self.model.reranker.base.to_learn_from(self._all), TUNING_QUERIES)
        pooled: Sequence[RankMargins] = list(rank_margins(self.model.reranker, rows, "valid", POOL))
        if self.relation is None:
            references = self.model.reranker.references.values()
            return tune(graph, rows, pooled, self.model.entry.signals, tuner, references=references)
        id_ = graph.relations.ids[self.relation]
        own = [b for b in blocks(self.model.entry.signals) if b[0].side]
        tuned = tune(graph, rows, pooled, self.model.entry.signals, tuner, held=weights).of(id_)
        return Weights(relations={id_: {w.key: tuned.get(w.key, 0) for block in own for w in block}})
