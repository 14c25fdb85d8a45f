"""Where a query's candidates stand under each of a model's seeds."""

from collections.abc import Sequence

import numpy as np

from kgcore.data.graph import Ints
from kgcore.metrics.ranks import BATCH_QUERIES, Ranks, ranks_of
from kgcore.rerank.weights import Weights
from kgcore.signals.scores import Query
from kgcore.workspace.model import Model
from kgcore.workspace.view import View


def weights_for(twin: Model, model: Model, weights: Weights) -> Weights:
    """Tuned weights stand for the same tuning of each seed. Any others are used as they are."""
    if weights == model.tuned:
        return twin.tuned
    label = next((label for label, own in model.built_in_weights.items() if own == weights), "")
    return twin.built_in_weights.get(label, weights)


def ranks_by_seed(
    model: Model, view: View, weights: Weights, queries: Sequence[Query], candidates: Sequence[Ints]
) -> list[Ranks]:
    """For each query of one of the model's views, [seeds, its candidates]. Empty for one seed, or under a what-if."""
    if len(model.seeds) < 2 or view not in (model, model.answering):
        return []
    by_seed = []
    for twin in model.seeds:
        own = twin if view is model else twin.answering
        by_seed.append(_ranks(own, weights_for(twin, model, weights), queries, candidates))
    return [np.array(ranks) for ranks in zip(*by_seed, strict=True)]


def _ranks(view: View, weights: Weights, queries: Sequence[Query], candidates: Sequence[Ints]) -> list[Ranks]:
    found = []
    for start in range(0, len(queries), BATCH_QUERIES):
        batch = view.reranker.score_queries(queries[start : start + BATCH_QUERIES], weights.signals(), partial=True)
        for scored, entities in zip(batch, candidates[start:], strict=False):
            prediction = view.predict(scored, weights)
            found.append(ranks_of(prediction.scores, entities, prediction.unranked))
    return found
