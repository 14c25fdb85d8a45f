import math

import numpy as np
import pytest
import torch

from kgcore.models.registry import MODELS


def log_sigmoid(x):
    return -math.log(1 + math.exp(-x))


def typed(vector, *types):
    return [*vector, *(value for first in types for value in [first] + [0] * 18)]


# Each case is (head, relation, tail, score). ComplEx: (1+2i)(3+4i)·conj(5+6i) = 35+80i.
BY_HAND = {
    "distmult": ([1, 2], [3, 4], [5, 6], 63),
    "complex": ([1, 2], [3, 4], [5, 6], 35),
    "transe": ([1, 2], [3, 4], [1, 2], -25),
    "transe-l2": ([1, 2], [3, 4], [1, 2], -5),
    "transe-l1": ([1, 2], [3, 4], [1, 2], -7),
    # The normal is the second axis, so h and t project to (1, 0) and (5, 0): ‖(1+3−5, 4)‖² = 17.
    "transh": ([1, 2], [3, 4, 0, 2], [5, 6], -17),
    # Unscaled, h and t become (1, −6) and (5, −18): ‖(−1, 16)‖² = 257.
    "transh-free": ([1, 2], [3, 4, 0, 2], [5, 6], -257),
    "typedm": (
        typed([1, 2], 2),
        typed([0.1, -0.1], 0.5, -1),
        typed([5, 6], 3),
        log_sigmoid(-0.7) + log_sigmoid(1) + log_sigmoid(-3),
    ),
    "typecomplex": (
        typed([1, 2], 2),
        typed([0.03, 0.04], 0.5, -1),
        typed([5, 6], 3),
        log_sigmoid(0.35) + log_sigmoid(1) + log_sigmoid(-3),
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_score_by_hand(name):
    *vectors, expected = BY_HAND[name]
    assert MODELS[name].scores(*(np.array([v], np.float32) for v in vectors))[0, 0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_single_batched_reversed_and_torch_scores_agree(name):
    function, random = MODELS[name], np.random.default_rng(0)
    entity, relation = function.widths(8)
    heads, relations, tails = (
        random.normal(size=(5, width)).astype(np.float32) for width in (entity, relation, entity)
    )
    batched = function.scores(heads, relations, tails)
    single = [[function.scores(heads[[i]], relations[[i]], tails[[j]])[0, 0] for j in range(5)] for i in range(5)]
    close = {"rtol": 1e-4, "atol": 1e-4}
    np.testing.assert_allclose(single, batched, **close)
    np.testing.assert_allclose(function.scores(*map(torch.tensor, (heads, relations, tails))), batched, **close)
    np.testing.assert_allclose(
        function.scores(tails, function.reverse(relations), heads).diagonal(), batched.diagonal(), **close
    )
