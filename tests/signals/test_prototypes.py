import numpy as np
import pytest
from small import base_of, graph_of

from kgcore.signals.prototypes import Prototypes, PrototypeSettings, diverse, prototypes
from kgcore.signals.signal import SignalState

# Heads are e0, e0 and e1; tails e2, e3 and e3. As complex numbers the prototypes are 2+1i and 3+2i.
GRAPH = graph_of([(0, 0, 2), (0, 0, 3), (1, 0, 3)])
ENTITIES, RELATION = [[3, 0], [0, 3], [1, 4], [4, 1]], [[2, 1]]


def terms(model, **settings):
    base = base_of(GRAPH, model, ENTITIES, RELATION)
    signal = Prototypes(base, PrototypeSettings(**settings), SignalState({"prototypes": prototypes(base, "all")}), None)
    of_tail, of_head = signal.terms(0), signal.terms(1)
    # For the triple (e1, r, e2).
    return {key: values[2] for key, values in of_tail.items()} | {key: values[1] for key, values in of_head.items()}


def test_prototypes_are_means_over_the_multiset():
    np.testing.assert_allclose(prototypes(base_of(GRAPH, "distmult", ENTITIES, RELATION), "all"), [[3, 2], [2, 1]])


def test_equation_10_for_distmult():
    # α: (0,3)·(2,1). β: (1,4)·(3,2). γ: (2·1, 1·4)·(2,1). ε: (2·0, 1·3)·(3,2).
    assert terms("distmult") == pytest.approx({"alpha": 3, "beta": 11, "gamma": 8, "epsilon": 6})


def test_equation_10_for_complex_in_both_readings():
    # r·conj(t) = 6−7i, times the head prototype: Re = 19, or as printed times its conjugate: Re = 5. r·h = −3+6i.
    assert terms("complex") == pytest.approx({"alpha": 3, "beta": 11, "gamma": 19, "epsilon": 3})
    assert terms("complex", conjugate=True) == pytest.approx({"alpha": 3, "beta": 11, "gamma": 5, "epsilon": 3})


def test_distance_models_use_negative_squared_distances():
    assert terms("transe") == pytest.approx({"alpha": -8, "beta": -8, "gamma": -13, "epsilon": -5})


def test_variant_d_takes_the_five_most_frequent_once_each():
    graph = graph_of([(head, 0, tail) for tail in range(7) for head in range(tail + 1)])
    base = base_of(graph, "distmult", np.arange(7)[:, None], [[1]])
    assert prototypes(base, "top5")[0, 0] == pytest.approx((2 + 3 + 4 + 5 + 6) / 5)


def test_diverse_selection_passes_over_a_near_copy():
    vectors = np.array([[1, 0, 0], [1, 0.01, 0], [0, 1, 0], [0, 0, 1]], np.float32)
    assert diverse(vectors, np.array([10, 9, 3, 2])) == [0, 2, 3]


def test_learned_prototypes_separate_members_better_than_means(model):
    base = model.reranker.base

    def separation(variant):
        similarity = prototypes(base, variant) @ base.embeddings.entities.T
        return np.mean([(row[base.train.of_relation(r)][:, None] > row).mean() for r, row in enumerate(similarity)])

    assert separation("learned") > separation("all")
