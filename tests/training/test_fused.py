from itertools import islice

import numpy as np
import pytest
import torch

from kgcore.models.distmult import DistMult
from kgcore.models.registry import MODELS
from kgcore.training import fused
from kgcore.training.batches import Batches
from kgcore.training.one_cycle import OneCycleAdamW
from kgcore.training.settings import TrainingConfig
from kgcore.training.trainer import EmbeddingTrainer

FUSED = [name for name, function in MODELS.items() if type(function) in fused.FUNCTIONS]
LOSSES = [{"loss": "logistic"}, {"loss": "margin", "margin": 0.3}]
SETTINGS = TrainingConfig(dimensions=22, epochs=1, batch=300, negatives=7, optimizer="adam", init_scale=0.4)


def first_gradients(graph, function, settings, *, is_fused):
    """After one step, Adam's mean is a tenth of the gradient."""
    trainer = EmbeddingTrainer(graph, function, settings, 0, "cpu")
    trainer.is_fused = is_fused
    trainer.step(next(Batches(graph, settings).epoch(np.random.default_rng(0))), 0.1)
    return 10 * torch.cat([trainer.state[f"{name}.mean"].flatten() for name in ("entities", "relations")])


@pytest.mark.parametrize("loss", LOSSES, ids=str)
@pytest.mark.parametrize("name", FUSED)
def test_the_kernels_give_autograds_gradients(graph, name, loss):
    settings = SETTINGS.model_copy(update=loss)
    compiled = first_gradients(graph, MODELS[name], settings, is_fused=True)
    plain = first_gradients(graph, MODELS[name], settings, is_fused=False)
    assert plain.abs().max() > 0.5
    np.testing.assert_allclose(compiled, plain, rtol=1e-3, atol=1e-4 * float(plain.abs().max()))


def test_a_subclass_and_another_device_are_left_to_autograd():
    class Doubled(DistMult):
        def scores(self, entities, relations, candidates):
            return 2 * super().scores(entities, relations, candidates)

    settings = SETTINGS.model_copy(update={"loss": "logistic"})
    assert fused.covers(DistMult(), settings, "cpu")
    assert not fused.covers(Doubled(), settings, "cpu")
    assert not fused.covers(DistMult(), settings, "cuda")


def test_a_step_follows_the_prototype_papers_equations(graph):
    """The logistic loss and an L2 penalty for each triple, with the mean gradient clipped."""
    settings = SETTINGS.model_copy(update={"loss": "logistic", "l2": 0.05, "clip": 0.01, "reciprocal": False})
    start = EmbeddingTrainer(graph, DistMult(), settings, 0, "cpu").state
    entities = start["entities"].requires_grad_()
    relations = start["relations"].requires_grad_()
    batch = next(Batches(graph, settings).epoch(np.random.default_rng(0)))
    heads = entities[batch.entities][:, None]
    asked = relations[graph.undirected(batch.relations)][:, None]
    tails = entities[batch.candidates]
    scores = (heads * asked * tails).sum(-1)
    loss = torch.log(1 + torch.exp(-scores[:, 0])).sum() / 2 + torch.log(1 + torch.exp(scores))[batch.false].sum()
    (loss + 0.05 * (heads**2 + asked**2 + tails**2).sum()).backward()
    plain = torch.cat([entities.grad.flatten(), relations.grad.flatten()])
    clipped = plain / plain.norm() * 0.01 * len(batch.answers) / 2
    np.testing.assert_allclose(first_gradients(graph, DistMult(), settings, is_fused=True), clipped, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"negatives": 20, "relation_loss": 0.3}], ids=str)
@pytest.mark.parametrize("name", ["complex", "distmult"])
def test_the_fused_softmax_takes_autograds_steps(graph, name, options):
    settings = TrainingConfig(dimensions=22, epochs=1, batch=64, n3=0.1, init_scale=0.4, precision="fp32", **options)
    compiled, plain = (EmbeddingTrainer(graph, MODELS[name], settings, 0, "cpu") for _ in range(2))
    start = plain.state["entities"].clone()
    assert compiled.is_fused_softmax
    plain.is_fused_softmax = False
    for batch in islice(Batches(graph, settings).epoch(np.random.default_rng(0)), 5):
        compiled.step(batch, 0.1)
        plain.step(batch, 0.1)
    assert (plain.state["entities"] - start).abs().max() > 0.2
    for table in ("entities", "relations", "entities.square", "relations.square"):
        np.testing.assert_allclose(compiled.state[table], plain.state[table], rtol=1e-3, atol=1e-3)


def test_the_one_cycle_optimiser_is_torchs():
    ours, theirs = (torch.linspace(-1, 2, 5).requires_grad_() for _ in range(2))
    optimizer = OneCycleAdamW([ours], 0.1, 0.3, steps=30, rising=0.2)
    adamw = torch.optim.AdamW([theirs], weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(adamw, 0.1, total_steps=30, pct_start=0.2)
    for _ in range(30):
        adamw.zero_grad()
        (ours.sin().sum() + theirs.sin().sum()).backward()
        for each in (optimizer, adamw, schedule):
            each.step()
    np.testing.assert_allclose(ours.detach(), theirs.detach(), atol=1e-5)
