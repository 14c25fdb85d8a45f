import numpy as np
import pytest

from kgcore.training import recipes
from kgcore.training.settings import Check, Training
from kgcore.workspace.plan import Request, plan
from tests.small import graph_of


@pytest.mark.parametrize(
    ("figures", "chosen", "runs"),
    [((0.3, 0.4, 0.2), 1, 2), ((0.3, 0.2, 0.4), 2, 3), ((0.3, 0.3, 0.2), 0, 3), ((0.3,), 0, 1)],
)
def test_validation_picks_a_trial_and_the_losing_side_is_not_run(figures, chosen, runs):
    trials, ran = [Training(dimensions=2, epochs=1, n3=index) for index in range(len(figures))], []

    def train(settings):
        ran.append(settings)
        return None, (Check(epoch=1, seconds=0, mrr=figures[int(settings.n3)], hits1=0),)

    assert recipes.best_trial(trials, train)[0] is trials[chosen]
    assert ran == trials[:runs]


@pytest.mark.parametrize(("held_out", "by_default", "k"), [(4000, True, 10), (8000, False, 5), (40_000, False, 3)])
def test_best_takes_the_cross_encoder_where_it_can_read_every_held_out_query(held_out, by_default, k):
    facts = np.random.default_rng(0).integers(500, size=(held_out + 1000, 3))
    graph = graph_of(facts[:1000], facts[1000:])
    assert ("text" in plan(graph, Request(recipe="best"), {}).signals) == by_default
    assert plan(graph, Request(recipe="best", signals=["text"]), {}).signals["text"].k == k
