from dataclasses import replace

import numpy as np
import pytest
from small import graph_of

from benchmarks.synthetic import synthetic_graph
from kgcore.building import estimate
from kgcore.building.plan import plan
from kgcore.building.request import Request
from kgcore.signals import pretrained
from kgcore.signals.evidence import Evidence
from kgcore.training import recipes
from kgcore.training.settings import TrainingConfig, ValidationPoint


def best_signals(held_out):
    facts = np.random.default_rng(0).integers(500, size=(held_out + 1000, 3))
    return plan(graph_of(facts[:1000], facts[1000:]), Request(recipe="best"), {}).signals


@pytest.mark.parametrize(
    ("figures", "chosen", "runs"),
    [((0.3, 0.4, 0.2), 1, 2), ((0.3, 0.2, 0.4), 2, 3), ((0.3, 0.3, 0.2), 0, 3), ((0.3,), 0, 1)],
)
def test_validation_picks_a_trial_and_the_losing_side_is_not_run(figures, chosen, runs):
    trials, ran = [TrainingConfig(dimensions=2, epochs=1, n3=index) for index in range(len(figures))], []

    def train(settings):
        ran.append(settings)
        return None, (ValidationPoint(epoch=1, seconds=0, mrr=figures[int(settings.n3)], hits1=0),)

    assert recipes.best_trial(trials, train)[0] is trials[chosen]
    assert ran == trials[:runs]


@pytest.mark.parametrize(
    ("held_out", "k", "characters"), [(0, 10, 240), (4000, 10, 240), (8000, 5, 240), (20_000, 3, 120)]
)
def test_best_takes_every_signal_and_reads_less_where_much_is_held_out(held_out, k, characters):
    signals = best_signals(held_out)
    assert list(signals) == ["prototypes", "evidence", "text"]
    assert (signals["text"].k, signals["text"].characters) == (k, characters)


@pytest.mark.parametrize(("held_out", "decay"), [(0, 1), (2000, 1), (20_000, 0.1)])
def test_best_decays_the_ranker_less_where_it_has_more_to_learn_from(held_out, decay):
    assert best_signals(held_out)["evidence"].weight_decay == decay


@pytest.mark.parametrize(
    ("facts", "recipe", "trials", "messages", "encoder"),
    [
        (1500, "fast", 1, True, pretrained.SENTENCE_ENCODER),
        (1500, "best", 3, True, pretrained.STRONG_SENTENCE_ENCODER),
        (4000, "fast", 2, False, pretrained.SENTENCE_ENCODER),
        (4000, "best", 3, False, pretrained.SENTENCE_ENCODER),
    ],
)
def test_a_sparse_graph_spends_on_text_what_a_dense_one_spends_on_its_penalty(facts, recipe, trials, messages, encoder):
    todo = plan(synthetic_graph(400, 6, facts), Request(recipe=recipe), {})
    evidence = todo.signals["evidence"]
    assert (len(todo.trials), evidence.messages, evidence.encoder) == (trials, messages, encoder)


def test_a_signal_that_was_saved_before_a_setting_existed_is_kept_as_it_is(model):
    """The recipe would now pass messages on this graph."""
    graph = replace(model.graph, train=model.graph.train[:1000])
    saved = model.entry.signals["evidence"]
    older = {key: value for key, value in saved.settings.items() if key not in ("messages", "retrieve_back")}
    entry = model.entry.model_copy(update={"signals": {"evidence": saved.model_copy(update={"settings": older})}})
    assert Evidence.recipe(graph, "fast").messages
    assert plan(graph, Request(), {"complex": entry}).kept == ["evidence"]


def test_the_time_estimate_counts_the_relations():
    graphs = [synthetic_graph(2000, relations, 15_000) for relations in (10, 3000)]
    few, many = (sum(estimate.seconds(graph, plan(graph, Request(map="pca"), {})).values()) for graph in graphs)
    assert many > 2 * few


@pytest.mark.parametrize(("model", "epochs"), [("complex", 16), ("distmult", 16), ("transh", 40), ("typecomplex", 40)])
def test_only_the_product_models_get_the_short_run(graph, model, epochs):
    assert plan(graph, Request(model), {}).trials[0].epochs == epochs
