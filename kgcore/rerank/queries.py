"""The queries that a model or a signal from elsewhere is asked, since it cannot be asked later."""

import numpy as np

from kgcore.data.graph import Graph, Ints
from kgcore.metrics.summary import query_ids
from kgcore.rerank.calibration import QUERIES, calibration_sample
from kgcore.rerank.roles import Roles

# Where every query's every score makes no more than this, all are kept.
ALL_SCORES = 8_000_000
FURTHER_QUERIES = 20_000


def held_out_queries(graph: Graph) -> Ints:
    """What tuning and the metrics need, as distinct (entity, directed relation)."""
    return np.unique(np.concatenate([graph.evaluation_rows("valid"), graph.evaluation_rows("test")])[:, :2], axis=0)


def needed_queries(graph: Graph) -> Ints:
    """The `held_out_queries`, and after them the others that a calibration scores."""
    held_out = held_out_queries(graph)
    return np.concatenate([held_out, _besides(calibration_sample(graph, Roles(graph), QUERIES)[0], held_out)])


def are_all_asked(graph: Graph) -> bool:
    return len(graph.entities) ** 2 * graph.directed_count <= ALL_SCORES


def further_queries(graph: Graph, needed: Ints) -> Ints:
    """For a user's own questions: all others of a small graph, and else those that Discover would search first."""
    relations = np.arange(graph.directed_count)
    if are_all_asked(graph):
        return _besides(np.argwhere(np.ones((len(graph.entities), len(relations)), bool)), needed)
    queries, priors = Roles(graph).plausible(relations, np.ones(len(graph.entities), bool))
    likeliest = queries[np.argsort(-(priors + graph.is_measured(queries)), kind="stable")]
    return _besides(likeliest, needed)[:FURTHER_QUERIES]


def _besides(queries: Ints, others: Ints) -> Ints:
    return queries[~np.isin(query_ids(queries), query_ids(others))]
