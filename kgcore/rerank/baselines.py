"""Scorers that learn nothing. A model that cannot beat them has learned nothing either."""

import numpy as np

from kgcore.data.graph import Floats, Graph, Ints
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import Scorer


def popularity(graph: Graph) -> Scorer:
    """How often the candidate answers this relation in train, whoever asks."""
    train = FilterIndex.up_to(graph, "train")

    def scores(entities: Ints, relations: Ints) -> Floats:
        distinct, row = np.unique(relations, return_inverse=True)
        return np.array([np.bincount(train.of_relation(r), minlength=train.stride) for r in distinct], np.float32)[row]

    return scores


def shared_neighbours(graph: Graph) -> Scorer:
    """How many training neighbours the candidate shares with the query's entity, whatever the relation."""
    linked = graph.adjacency()

    def scores(entities: Ints, relations: Ints) -> Floats:
        shared = (linked[entities] @ linked).toarray()
        shared[np.arange(len(entities)), entities] = 0
        return shared

    return scores


BASELINES = {"Popularity": popularity, "Shared neighbours": shared_neighbours}
