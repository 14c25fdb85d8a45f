from dataclasses import replace

import numpy as np
import pytest
import torch

from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import filtered_ranks
from kgcore.models.registry import MODELS
from kgcore.training import checkpoints, recipes
from kgcore.training.batches import Batches
from kgcore.training.checkpoints import Checkpoint
from kgcore.training.loop import train
from kgcore.training.settings import TrainingConfig
from kgcore.training.trainer import EmbeddingTrainer

SMALL = TrainingConfig(dimensions=16, epochs=4, batch=128, negatives=64, n3=0.02, learning_rate=0.3)


@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("name", MODELS)
def test_every_model_learns_under_every_recipe(graph, name, recipe):
    short = {"dimensions": 16, "epochs": 4, "batch": 256}
    if recipe == "paper":
        # DistMult's rate falls to zero, and its relations must have grown by then.
        short |= {"learning_rate": 0.05, "epochs": 20 if name == "distmult" else 4}
    settings = recipes.training(graph, MODELS[name], recipe).model_copy(update=short)
    model, _ = train(graph, MODELS[name], settings)
    ranks = filtered_ranks(model.scores, graph.directed(graph.train[:200]), FilterIndex.up_to(graph, "train"))
    assert np.median(ranks) < len(graph.entities) / 5


def test_a_grouped_step_is_the_plain_step_with_one_row_for_each_fact(graph):
    settings = TrainingConfig(dimensions=8, epochs=1, batch=10**6, n3=0.05, init_scale=0.3, precision="fp32")
    tables, function = EmbeddingTrainer(graph, MODELS["complex"], settings, 0, "cpu"), MODELS["complex"]
    entities, relations = (tables.state[name].clone().requires_grad_() for name in ("entities", "relations"))
    queries, asked, answers = torch.tensor(graph.directed(graph.train)).T
    loss = torch.nn.functional.cross_entropy(
        function.scores(entities[queries], relations[asked], entities), answers, reduction="sum"
    )
    factors = entities[queries], relations[asked], entities[answers]
    (loss + 0.05 * sum((torch.hypot(*factor.chunk(2, -1)) ** 3).sum() for factor in factors)).backward()
    (batch,) = Batches(graph, settings).epoch(np.random.default_rng(0))
    tables.step(batch, 0.1)
    assert len(batch.entities) < len(queries)
    for name, plain in {"entities": entities, "relations": relations}.items():
        np.testing.assert_allclose(tables.state[f"{name}.square"].sqrt(), plain.grad.abs(), rtol=1e-3, atol=1e-3)


def test_corruptions_that_are_training_facts_do_not_count(graph):
    facts = set(map(tuple, graph.directed(graph.train).tolist()))
    batch = next(Batches(graph, SMALL.model_copy(update={"loss": "logistic"})).epoch(np.random.default_rng(0)))
    expected = [
        [(e, r, c) not in facts for c in row]
        for e, r, row in zip(batch.entities, batch.relations, batch.candidates, strict=True)
    ]
    assert batch.false.tolist() == expected
    assert not batch.false[:, 1:].all()


def test_the_seed_decides_the_result(graph):
    first, again, other = (train(graph, MODELS["complex"], SMALL, seed)[0].entities for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_resumed_run_ends_as_an_unbroken_one(graph, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)

    def stop(step):
        if step.done > 2.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(graph, MODELS["complex"], SMALL, checkpoint=Checkpoint(tmp_path / "c"), progress=stop)
    steps = []
    resumed, _ = train(graph, MODELS["complex"], SMALL, checkpoint=Checkpoint(tmp_path / "c"), progress=steps.append)
    assert steps[0].done == 2
    assert np.array_equal(resumed.entities, train(graph, MODELS["complex"], SMALL)[0].entities)


def test_training_stops_early_and_returns_its_best_check(graph):
    settings = SMALL.model_copy(update={"epochs": 200, "check_every": 1, "patience": 2, "n3": 0, "decay": False})
    model, checks = train(graph, MODELS["complex"], settings)
    ranks = filtered_ranks(model.scores, graph.directed(graph.valid), FilterIndex.up_to(graph, "valid"))
    assert checks[-1].epoch < 200
    assert (1 / ranks).mean() == pytest.approx(max(check.mrr for check in checks))


def test_a_diverging_run_stops_with_a_message(graph):
    with pytest.raises(UserError, match="diverged"):
        train(graph, MODELS["complex"], SMALL.model_copy(update={"learning_rate": 1e20}))


def test_bernoulli_sides_keep_each_fact_twice_and_favour_the_end_with_fewer_answers(graph):
    facts = graph.train.copy()
    facts[facts[:, 1] == 0, 2] %= 10
    graph = replace(graph, train=np.unique(facts, axis=0))
    settings = SMALL.model_copy(update={"loss": "logistic", "negatives": 1, "sides": "bernoulli", "batch": 10**6})
    batches = Batches(graph, settings)
    epochs = [batch for seed in range(20) for batch in batches.epoch(np.random.default_rng(seed))]
    rows = zip(epochs[0].entities, epochs[0].relations, epochs[0].answers, strict=True)
    assert sorted(graph.triple(*row) for row in rows) == sorted(2 * list(map(tuple, graph.train.tolist())))

    asked = np.bincount(np.concatenate([batch.relations for batch in epochs]))
    expected = []
    for relation in range(len(graph.relations)):
        heads, _, tails = graph.train[graph.train[:, 1] == relation].T
        tails_a_head = len(heads) / len(set(heads))
        heads_a_tail = len(tails) / len(set(tails))
        expected.append(heads_a_tail / (heads_a_tail + tails_a_head))
    of_tails, of_heads = np.split(asked, 2)
    assert np.abs(np.array(expected) - 0.5).max() > 0.1
    np.testing.assert_allclose(of_tails / (of_tails + of_heads), expected, atol=0.03)
