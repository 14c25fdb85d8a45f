"""Tables of scores, as honest and as careless evaluation code writes them."""

import numpy as np
import pandas as pd

from kgcore.metrics.filters import FilterIndex
from kgcore.rerank.queries import held_out_queries


def answers(graph, query, *splits):
    rows = graph.directed(np.concatenate([graph.facts(split) for split in splits]))
    return rows[(rows[:, :2] == query).all(1), 2]


def table_of(graph, rows, scores):
    """Of (entity, directed relation, candidate) rows."""
    heads, relations, tails = graph.triples(rows).T
    ids = np.array(graph.entities.ids)
    columns = {"head": ids[heads], "relation": np.array(graph.relations.ids)[relations], "tail": ids[tails]}
    return pd.DataFrame(columns | {"asked": np.where(graph.asks_head(rows[:, 1]), "head", "tail"), "score": scores})


def listed(graph, scorer, choose, queries=None):
    """`choose(query, order)` picks each list from the candidates outside train, which come best first."""
    queries = held_out_queries(graph) if queries is None else queries
    train = FilterIndex.up_to(graph, "train")
    rows, values = [], []
    for query, scores in zip(queries, scorer(queries[:, 0], queries[:, 1]), strict=True):
        order = np.argsort(-scores, kind="stable")
        chosen = np.asarray(choose(query, order[~np.isin(order, train.answers(*query))]), np.int64)
        rows.append(np.column_stack([np.tile(query, (len(chosen), 1)), chosen]))
        values.append(scores[chosen])
    return table_of(graph, np.concatenate(rows), np.concatenate(values))


def best(count):
    return lambda query, order: order[:count]
