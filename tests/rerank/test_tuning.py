import numpy as np
import pytest
from small import graph_of

from kgcore.analysis.asking import RankingConfig
from kgcore.errors import UserError
from kgcore.metrics.summary import summarise
from kgcore.rerank import calibration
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
                2 * np.arange(size),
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


def test_calibration_error_by_hand():
    table = calibration.reliability(np.array([0.95, 0.95, 0.25, 0.25, 0.25, 0.25]), np.array([1, 0, 1, 0, 0, 0]))
    assert calibration.calibration_error(table) == pytest.approx(2 / 6 * 0.45)


def test_the_sampling_error_is_what_perfect_probabilities_show():
    rng = np.random.default_rng(0)
    probabilities = rng.beta(2, 1, 1200)
    tables = [calibration.reliability(probabilities, rng.random(1200) < probabilities) for _ in range(300)]
    shown = np.mean([calibration.calibration_error(table) for table in tables])
    assert calibration.sampling_error(tables[0]) == pytest.approx(shown, rel=0.06)


def test_chances_are_withheld_where_they_were_not_calibrated(model):
    entity, relation, _ = model.graph.valid[0].tolist()
    scored = model.score_query(entity, relation)
    assert len(model.probabilities(scored, model.tuned)) == calibration.LEADERS
    assert model.probabilities(scored, model.tuned.edited(Weights(shared={"alpha": 1.23})))
    assert not model.probabilities(scored, model.tuned.edited(Weights(shared={"beta": 1.23})))
    assert not model.probabilities(model.score_query(entity, relation, allowed=np.arange(300) > 9), model.tuned)


def test_the_chances_of_a_held_out_query_are_worked_out_once(model, monkeypatch):
    entity, relation, answer = model.graph.valid[0].tolist()
    scored, plain = model.score_query(entity, relation, "valid", answer), model.score_query(entity, relation)
    first = model.probabilities(scored, model.tuned)
    monkeypatch.delattr(type(model.reranker), "score_queries")
    assert model.probabilities(scored, model.tuned) == first == model.probabilities(plain, model.tuned)


def test_baselines_by_hand():
    graph, query = graph_of([(0, 0, 2), (1, 0, 2), (1, 0, 3), (0, 1, 3)]), (np.array([0]), np.array([0]))
    assert popularity(graph)(*query).tolist() == [[0, 0, 2, 1]]
    assert shared_neighbours(graph)(*query).tolist() == [[0, 2, 0, 0]]


def test_discovers_chances_stop_at_the_share_that_was_seen(demo):
    """Validation and test are equally large, so even a sure fact is a validation fact only half the time."""
    found = RankingConfig.of(demo).discover(relation=demo.graph.relations.position["place is a"], searched=400)[0]
    assert 0.2 < found[0].probability < 0.55
