import numpy as np
import pytest
import torch

from kgcore.models.distmult import DistMult
from kgcore.models.registry import MODELS
from kgcore.training import fused
from kgcore.training.batches import Batches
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
