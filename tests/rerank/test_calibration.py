import numpy as np
import pytest
from small import graph_of

from kgcore.rerank import calibration
from kgcore.rerank.probability import sigmoid
from kgcore.rerank.roles import Roles


@pytest.mark.parametrize("recorded", [0.2, 0.6, 0.98])
def test_the_recorded_share_and_the_probability_come_back_from_positive_labels_alone(recorded):
    random = np.random.default_rng(0)
    features = np.column_stack([random.normal(size=(20_000, 3)), np.ones(20_000)]).astype(np.float32)
    truth = sigmoid(features @ [2, 1, -3, -2])
    labelled = random.random(20_000) < recorded * truth
    fitted = calibration.fit_positive_unlabelled(features, labelled, np.ones(20_000))
    assert fitted.recorded == pytest.approx(recorded, abs=0.03)
    assert abs(sigmoid(features @ fitted.coefficients) - truth).mean() < 0.02


def test_a_model_that_is_never_sure_cannot_tell_how_complete_a_graph_is():
    random = np.random.default_rng(0)
    features = np.column_stack([random.normal(size=(20_000, 3)), np.ones(20_000)]).astype(np.float32)
    labelled = random.random(20_000) < 0.6 * sigmoid(features @ [0.5, 0.2, -0.5, -3])
    assert calibration.fit_positive_unlabelled(features, labelled, np.ones(20_000)) is None


def test_calibration_error_by_hand():
    stated, happened = np.array([0.95, 0.95, 0.25, 0.25, 0.25]), np.array([1, 0, 1, 0, 1], bool)
    table = calibration.reliability(stated, happened, np.array([1, 1, 1, 3, 0]))
    assert calibration.calibration_error(table) == pytest.approx(2 / 4 * 0.45)


def test_the_sampling_error_is_what_perfect_probabilities_show():
    random = np.random.default_rng(0)
    stated = random.beta(2, 1, 1200)
    tables = [calibration.reliability(stated, random.random(1200) < stated, np.ones(1200)) for _ in range(300)]
    shown = np.mean([calibration.calibration_error(table) for table in tables])
    assert calibration.sampling_error(tables[0]) == pytest.approx(shown, rel=0.06)


def test_roles_by_hand():
    # People 0 to 2 were born in town 3, and the first two work for firm 4.
    roles = Roles(graph_of([(0, 0, 3), (1, 0, 3), (2, 0, 3), (0, 1, 4), (1, 1, 4)]))
    assert (roles.suits(2, 1), roles.suits(3, 1)) == (2 / (3 + 1), 0)
    assert [values.tolist() for values in roles.of_entity(2)] == [[0.75, 0.5, 0, 0], [1, 0, 0, 0]]
    queries, priors = roles.plausible(np.array([1]), np.ones(5, bool))
    assert (queries.tolist(), priors.tolist()) == ([[0, 1], [1, 1], [2, 1]], [0, 0, 0.25])


def test_the_probabilities_of_a_held_out_query_are_worked_out_once(demo, monkeypatch):
    model = demo.model()
    entity, relation, answer = model.graph.valid[0].tolist()
    scored = model.score_query(entity, relation, "valid", answer)
    first = model.probabilities(scored, model.tuned, np.array([answer]))
    monkeypatch.delattr(type(model.reranker), "score_queries")
    assert 0 < first.by_entity[answer] < 1
    assert model.probabilities(scored, model.tuned, np.array([answer])) == first
