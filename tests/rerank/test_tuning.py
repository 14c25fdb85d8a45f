import numpy as np
import pytest
from small import graph_of

from kgcore.errors import UserError
from kgcore.metrics.summary import summarise
from kgcore.rerank.baselines import popularity, shared_neighbours
from kgcore.rerank.margins import RankMargins, rank_margins
from kgcore.rerank.tuning import POOL, tune
from kgcore.rerank.weights import Weights


def duels(sizes, advantage, seed=0):
    """For each relation, rows with one rival. β's column favours the answer by `advantage[relation]`, under noise."""
    random, found, rows = np.random.default_rng(seed), [], []
    for relation, size in enumerate(sizes):
        leads = np.zeros((3, 2 * size), np.float32)
        leads[0, ::2], leads[:, 1::2] = -1, random.normal(size=(3, size))
        leads[1, 1::2] -= advantage[relation]
        found.append(
            RankMargins(
                relation,
                ("beta", "gamma"),
                len(rows) + np.arange(size),
                np.zeros(size, int),
                np.full(size, 2),
                leads,
            )
        )
        rows += [(entity, relation, 0) for entity in range(size)]
    return graph_of([(0, 0, 1)], relations=len(sizes)), np.array(rows), found, ["prototypes"]


def test_on_noise_the_cautious_tuner_mostly_keeps_zero_and_the_papers_grid_does_not():
    cases = [duels([20] * 30, [0] * 30, seed) for seed in range(10)]
    assert sum(bool(tune(*case).signals()) for case in cases) <= 2
    assert all(len(tune(*case, "paper").relations) > 15 for case in cases)


def test_large_relations_get_their_own_weights_and_small_ones_the_shared():
    weights = tune(*duels([3000, 1500, 4], [3, -3, -3]))
    assert weights.of("r0")["beta"] >= 0.9
    assert weights.of("r1")["beta"] == 0
    assert weights.of("r2") == weights.of("r0")


def test_the_tuners_pool_follows_the_true_mrr(demo):
    model, results = demo.model(), demo.model().results("valid")
    pooled = rank_margins(model.reranker, results.rows, "valid", POOL)
    ranks = np.concatenate(
        [margins.ranks(model.reranker.values(model.tuned, margins.relation))[0] for margins in pooled]
    )
    assert summarise(ranks)["mrr"] == pytest.approx(summarise(results.ranks["reranked"])["mrr"], abs=0.003)


def test_a_shared_edit_replaces_each_relations_own_value():
    tuned = Weights(shared={"beta": 0.1, "mu": 1}, relations={"a": {"beta": 0.5, "gamma": 0.3}})
    edited = tuned.edited(Weights(shared={"beta": 0.2}, relations={"b": {"beta": 0.9}}))
    assert (edited.of("a"), edited.of("b")) == ({"beta": 0.2, "gamma": 0.3, "mu": 1}, {"beta": 0.9, "mu": 1})


@pytest.mark.parametrize(
    "text",
    [
        '{"shared": {"delta": 1}}',
        '{"shared": {"mu": -1}}',
        '{"shared": {"mu": 99}}',
        '{"shared": {"mu": NaN}}',
        "[",
        '{"mu": 1}',
    ],
)
def test_unusable_weights_are_refused(text):
    with pytest.raises(UserError, match="cannot be used"):
        Weights.read(text)


def test_baselines_by_hand():
    graph, query = graph_of([(0, 0, 2), (1, 0, 2), (1, 0, 3), (0, 1, 3)]), (np.array([0]), np.array([0]))
    assert popularity(graph)(*query).tolist() == [[0, 0, 2, 1]]
    assert shared_neighbours(graph)(*query).tolist() == [[0, 2, 0, 0]]
