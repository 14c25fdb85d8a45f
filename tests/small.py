"""Graphs and models small enough to work out by hand."""

import numpy as np

from benchmarks.families import families
from kgcore.data.graph import Graph, Labels
from kgcore.models.embeddings import Embeddings
from kgcore.models.registry import MODELS
from kgcore.signals.signal import Base


def graph_of(train, valid=(), test=(), entities=None, relations=None):
    splits = [np.array(facts, np.int64).reshape(-1, 3) for facts in (train, valid, test)]
    facts = np.concatenate(splits)
    entities, relations = entities or facts[:, ::2].max() + 1, relations or facts[:, 1].max() + 1
    return Graph(
        "small",
        Labels.bare([f"e{i}" for i in range(entities)]),
        Labels.bare([f"r{i}" for i in range(relations)]),
        *splits,
    )


def base_of(graph, model, entities, relations):
    function, relations = MODELS[model], np.array(relations, np.float32)
    directed = np.concatenate([relations, function.reverse(relations)])
    return Base(graph, Embeddings(function, np.array(entities, np.float32), directed))


FAMILIES = families(70)
QUICK = {"dimensions": 64, "epochs": 12, "n3": 0.05, "batch": 128, "evidence.folds": 2, "evidence.k": 30}
