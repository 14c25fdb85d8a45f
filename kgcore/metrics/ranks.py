"""The one rank function, and the walk over queries that feeds it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgcore.data.graph import Floats, Ints
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.threads import in_threads

Ranks = NDArray[np.float64]
Scorer = Callable[[Ints, Ints], Floats]
"""(query entities [B], directed relations [B]) → scores [B, entities], higher being better."""

# No more scores than this are held at once, whatever the number of queries.
BATCH_SCORES = 1 << 23
BATCH_QUERIES = 256


def rank_from(ahead: Ints | int, level: Ints | int) -> Any:
    """The rank of an answer with that many rivals ahead of it and level with it. Ties take the mean rank."""
    return 1 + ahead + level / 2


def rank(scores: Floats, answer: int, filtered: Ints) -> float:
    """The answer's rank in one row of scores, with the distinct entities in `filtered` not counted as rivals."""
    own = scores[answer]
    ahead = int(np.count_nonzero(scores > own))
    behind = int(np.count_nonzero(scores < own))
    level = len(scores) - ahead - behind - 1
    # NaN is neither ahead nor behind, so it can only hide among the ties.
    if level:
        _refuse_nan(scores)
    if len(filtered) > 1 or (len(filtered) and filtered[0] != answer):
        others = scores[filtered[filtered != answer]]
        ahead -= int(np.count_nonzero(others > own))
        level -= int(np.count_nonzero(others == own))
    return float(rank_from(ahead, level))


def ranks_of(scores: Floats, entities: Ints, filtered: Ints) -> Ranks:
    """The `rank` of each of several entities, with one sort of the scores that matter to any of them."""
    _refuse_nan(scores)
    own = scores[entities]
    contending = scores >= own.min(initial=np.inf)
    contending[filtered] = False
    rivals = np.sort(scores[contending])
    behind = rivals.searchsorted(own)
    not_ahead = rivals.searchsorted(own, "right")
    return rank_from(len(rivals) - not_ahead, not_ahead - behind - contending[entities])


def _refuse_nan(scores: Floats) -> None:
    if np.isnan(scores).any():
        raise UserError("A score is NaN, so no rank exists. Train the model again, with a lower learning rate.")


@dataclass(frozen=True, eq=False)
class QueryBatch:
    """Distinct queries, and for each the indices of the rows that ask it."""

    entities: Ints
    relations: Ints
    rows: list[Ints]


def query_batches(rows: Ints, entity_count: int) -> Iterator[QueryBatch]:
    """Rows of (entity, directed relation, …) by distinct query, in order of relation, so that each is scored once."""
    keys = rows[:, 1] * entity_count + rows[:, 0]
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    own_rows = np.split(order, starts[1:])
    size = max(16, min(BATCH_QUERIES, BATCH_SCORES // entity_count))
    for start in range(0, len(distinct), size):
        relations, entities = np.divmod(distinct[start : start + size], entity_count)
        yield QueryBatch(entities, relations, own_rows[start : start + size])


def filtered_ranks(scorer: Scorer, rows: Ints, known: FilterIndex) -> Ranks:
    """The rank of each row's answer, for rows of (entity, directed relation, answer)."""
    ranks = np.empty(len(rows))
    answers = rows[:, 2].tolist()

    def rank_batch(batch: QueryBatch) -> None:
        scores = scorer(batch.entities, batch.relations)
        for row, entity, relation, own_rows in zip(
            scores, batch.entities.tolist(), batch.relations.tolist(), batch.rows, strict=True
        ):
            filtered = known.answers(entity, relation)
            for index in own_rows.tolist():
                ranks[index] = rank(row, answers[index], filtered)

    list(in_threads(rank_batch, query_batches(rows, known.stride)))
    return ranks


def top(scores: Floats, count: int) -> Ints:
    """The positions of the `count` highest scores above −∞, best first. Equal scores keep their order."""
    cut = len(scores) - count
    threshold = np.partition(scores, cut)[cut] if cut > 0 else -np.inf
    best = np.flatnonzero(scores >= threshold if threshold > -np.inf else scores > threshold)
    return best[np.argsort(-scores[best], kind="stable")[:count]]


def log_softmax(logits: Floats) -> Floats:
    """Along the last axis. A row that is all −∞ stays so."""
    shifted = logits - logits.max(-1, keepdims=True, initial=np.float32(-1e30))
    shifted -= np.log(np.exp(shifted).sum(-1, keepdims=True).clip(min=1e-30))
    return shifted


def log_sum_exp(logits: Floats) -> float:
    highest = logits.max(initial=np.float32(-1e30))
    return float(highest + np.log(np.exp(logits - highest).sum().clip(min=1e-30)))
