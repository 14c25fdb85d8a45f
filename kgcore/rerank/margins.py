"""Ranks under any weights, with no model call: for each answer, only the rivals that weights can move past it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from kgcore.data.graph import Floats, Ints, Split
from kgcore.metrics.ranks import Ranks, rank_from, top
from kgcore.progress import Progress, silent
from kgcore.rerank.reranker import Reranker
from kgcore.signals.registry import WEIGHTS
from kgcore.signals.scores import QueryScores

GRID_VALUES = 1 << 23


@dataclass(frozen=True, eq=False)
class RankMargins:
    """The rows of one directed relation. Each row's movable rivals lie end to end, after one that is never ahead."""

    relation: int
    keys: tuple[str, ...]
    rows: Ints
    """Indices into the rows that it was made from."""
    settled: Ints
    """How many rivals are ahead of each row's answer under all weights."""
    lengths: Ints
    """How many columns of `leads` each row has."""
    leads: Floats
    """[1 + keys, rivals] each rival's lead over the answer, in the base score and then in each column."""

    def ranks(self, weights: Mapping[str, float], varied: Mapping[str, np.ndarray] | None = None) -> Ranks:
        """[points, rows], where `varied` gives some weights a value for each point."""
        given: dict[str, float | np.ndarray] = {**weights, **(varied or {})}
        points = max((len(values) for values in (varied or {}).values()), default=1)
        grid = np.ones((points, 1 + len(self.keys)), np.float32)
        for column, key in enumerate(self.keys, 1):
            grid[:, column] = given.get(key, 0)
        ranks = np.empty((points, len(self.rows)))
        size = max(1, GRID_VALUES // self.leads.shape[1])
        starts = np.cumsum(self.lengths) - self.lengths
        for first in range(0, points, size):
            leads = grid[first : first + size] @ self.leads
            ahead = np.add.reduceat((leads > 0).view(np.uint8), starts, axis=1, dtype=np.int32)
            level = leads == 0
            ties = np.add.reduceat(level.view(np.uint8), starts, axis=1, dtype=np.int32) if level.any() else 0
            ranks[first : first + size] = rank_from(self.settled + ahead, ties)
        return ranks


def rank_margins(
    reranker: Reranker, rows: Ints, last: Split, pool: int | None = None, progress: Progress = silent
) -> Iterator[RankMargins]:
    """Exact within the sliders' range.

    With a `pool`, rivals far down are left out, which flatters only ranks that count for little.
    """

    def of_query(scored: QueryScores, own_rows: Ints) -> RankMargins:
        settled, leads = zip(*_movable_rivals(scored, rows[own_rows, 2], pool), strict=True)
        return RankMargins(
            relation=scored.query.relation,
            keys=tuple(scored.signal_scores),
            rows=own_rows,
            settled=np.array(settled),
            lengths=np.array([own.shape[1] for own in leads]),
            leads=np.hstack(leads),
        )

    found = reranker.each(of_query, rows, last, progress=progress, stage="Scoring validation queries")
    for relation, run in groupby(found, lambda margins: margins.relation):
        parts = list(run)
        keys = tuple(dict.fromkeys(key for part in parts for key in part.keys))
        yield RankMargins(
            relation=relation,
            keys=keys,
            rows=np.concatenate([part.rows for part in parts]),
            settled=np.concatenate([part.settled for part in parts]),
            lengths=np.concatenate([part.lengths for part in parts]),
            leads=np.hstack([_leads_in(part, keys) for part in parts]),
        )


def _leads_in(margins: RankMargins, keys: tuple[str, ...]) -> Floats:
    """With zeros for a signal that does not cover the query."""
    if margins.keys == keys:
        return margins.leads
    leads = np.zeros((1 + len(keys), margins.leads.shape[1]), np.float32)
    leads[[0, *(1 + keys.index(key) for key in margins.keys)]] = margins.leads
    return leads


def _movable_rivals(scored: QueryScores, answers: Ints, pool: int | None) -> list[tuple[int, Floats]]:
    count = len(scored.base)
    filtered = scored.query.filtered
    most = np.array([WEIGHTS[key].most for key in scored.signal_scores], np.float32)
    inside = np.ones(count, bool) if pool is None else _pool(scored, pool)
    inside[filtered] = False
    rivals = np.flatnonzero(inside)
    table = np.vstack([scored.base, *(column.dense(count) for column in scored.signal_scores.values())])
    theirs = table.take(rivals, axis=1)
    never = np.zeros((len(table), 1), np.float32)
    never[0] = -1
    found = []
    for answer in answers.tolist():
        leads = theirs - table[:, answer, None]
        for row, column in enumerate(scored.signal_scores.values(), 1):
            if column.entities is not None and column.given(answer) is not column:
                leads[row, rivals.searchsorted(column.entities[-1])] = -table[row, answer]
        least = leads[0] + most @ leads[1:].clip(max=0)
        utmost = leads[0] + most @ leads[1:].clip(min=0)
        found.append((int(np.count_nonzero(least > 0)), np.hstack([never, leads[:, (least <= 0) & (utmost >= 0)]])))
    return found


def _pool(scored: QueryScores, size: int) -> np.ndarray:
    """The shortlists, and the top candidates with the other weights at zero and at half their range."""
    inside = np.zeros(len(scored.base), bool)
    lifted = scored.base.copy()
    lifted[scored.query.filtered] = -np.inf
    inside[top(lifted, size)] = True
    for key, column in scored.signal_scores.items():
        if column.entities is None:
            column.add_to(lifted, WEIGHTS[key].most / 2)
        else:
            inside[column.entities] = True
    inside[top(lifted, size)] = True
    return inside
