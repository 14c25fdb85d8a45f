"""Training the evidence ranker on shortlists. The steps are so small that a CPU does them fastest."""

from dataclasses import replace

import numpy as np
import torch

from kgcore.data.graph import Ints
from kgcore.errors import UserError
from kgcore.metrics.summary import fold_of, query_ids
from kgcore.models.function import rows_of
from kgcore.progress import Progress, Step, silent
from kgcore.signals.evidence import EvidenceSettings
from kgcore.signals.evidence.examples import ANSWERS, Examples
from kgcore.signals.evidence.network import LAYERS, forward, standardised
from kgcore.signals.evidence.prior import Prior
from kgcore.signals.signal import Arrays
from kgcore.training.hardware import product_dtype
from kgcore.training.one_cycle import OneCycleAdamW

HIDDEN = (96, 48)
RELATION_DIMENSIONS = 12
BATCH = 48
FEWEST_STEPS = 60
AMPLE_QUERIES = 3000
LARGEST_GRADIENT = 2.0
# Guessing costs about 5 for each of a query's answers.
DIVERGED_LOSS = 1e3
# A step reads the first rivals of a shortlist and a sample of the rest.
FIRST_RIVALS = 24
DRAWN_RIVALS = 20
# A softmax ignores a query's level. This pins it, which makes the outputs log-probabilities.
LEVEL_PENALTY = 0.01


def fit(
    prior: Prior, examples: Examples, *, relations: int, settings: EvidenceSettings, seed: int, progress: Progress
) -> Arrays:
    """A network for each fold, trained from the prior on the queries of the other folds."""
    random = np.random.default_rng(seed)
    scale = _standardisation(examples)
    own = [column for column, name in enumerate(examples.names) if name in prior.names]
    theirs = [prior.names.index(examples.names[column]) for column in own]
    for name in scale:
        scale[name][own] = prior.arrays[name][theirs]
    pretrained = {name: prior.arrays[name] for name in ("first_bias", "second", "second_bias", "last")}
    for name in ("first", "direct"):
        pretrained[name] = np.zeros((len(examples.names), *prior.arrays[name].shape[1:]), np.float32)
        pretrained[name][own] = prior.arrays[name][theirs]
    folds = fold_of(query_ids(examples.queries), settings.folds)
    queries = [np.flatnonzero(folds != fold) for fold in range(settings.folds)]
    ampleness = min(1, len(folds) * (1 - 1 / settings.folds) / AMPLE_QUERIES)
    starts = [_perturbed(pretrained, _initial(len(examples.names), relations, random), ampleness**2) for _ in queries]
    # A few queries can say little against all that the prior has seen, so they take small steps.
    gentler = settings.model_copy(update={"learning_rate": settings.learning_rate * ampleness**0.5})
    return _train(starts, scale, examples, queries=queries, settings=gentler, random=random, progress=progress) | scale


def _perturbed(pretrained: Arrays, drawn: Arrays, amount: float) -> Arrays:
    """The prior's hidden layers, shrunk and with a random start added. Networks that start apart have a better mean."""
    mixed = {name: (1 - amount / 2) * array + amount * drawn[name] for name, array in pretrained.items()}
    return drawn | mixed | {"direct": pretrained["direct"]}


def pretrain(examples: Examples, settings: EvidenceSettings) -> Prior:
    """One network, from nothing. A feature that is NaN reads as its mean, as one that a graph lacks will."""
    random = np.random.default_rng(0)
    scale = _standardisation(examples)
    filled = np.where(np.isnan(examples.features), scale["mean"].astype(np.float16), examples.features)
    start = _initial(len(examples.names), 1, random)
    # With no way in for relations, it starts out as the base model.
    start["context"][:] = 0
    base = examples.names.index("base.log_probability")
    start["direct"][base] = scale["deviation"][base] / 2
    queries = [np.arange(len(filled))]
    nets = _train([start], scale, replace(examples, features=filled), queries=queries, settings=settings, random=random)
    return Prior(examples.names, {name: array[0] for name, array in nets.items()} | scale)


def _standardisation(examples: Examples) -> Arrays:
    """Each feature's mean and deviation. One that never varies gets an infinite deviation, and so reads as zero."""
    sample = examples.sample() if len(examples.used) else np.zeros((1, len(examples.names)), np.float32)
    deviation = np.nanstd(sample, 0)
    return {"mean": np.nanmean(sample, 0), "deviation": np.where(deviation > 1e-6, deviation, np.float32(np.inf))}


def _initial(features: int, relations: int, random: np.random.Generator) -> Arrays:
    wide, narrow = HIDDEN
    drawn = {"context": (RELATION_DIMENSIONS, wide), "first": (features, wide), "second": (wide, narrow)}
    zeros = {
        "relation": (relations, RELATION_DIMENSIONS),
        "first_bias": (wide,),
        "second_bias": (narrow,),
        "last": (narrow,),
        "direct": (features,),
    }
    net = {name: random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for name, shape in drawn.items()}
    return net | {name: np.zeros(shape, np.float32) for name, shape in zeros.items()}


def _train(
    starts: list[Arrays],
    scale: Arrays,
    examples: Examples,
    *,
    queries: list[Ints],
    settings: EvidenceSettings,
    random: np.random.Generator,
    progress: Progress = silent,
) -> Arrays:
    """A network from each start, on its own queries. They take their steps side by side, and share nothing else.

    What is learned is the change from the start, so weight decay pulls there.
    """
    stacked = {name: np.stack([start[name] for start in starts]) for name in LAYERS}
    if not all(map(len, queries)):
        return stacked
    origin = torch.cat([torch.tensor(array).flatten(1) for array in stacked.values()], 1)
    change = torch.zeros_like(origin, requires_grad=True)
    steps = max(FEWEST_STEPS, settings.epochs * sum(map(len, queries)) // (len(queries) * BATCH))
    shuffled = [np.concatenate([random.permutation(own) for _ in range(settings.epochs)]) for own in queries]
    optimizer = OneCycleAdamW([change], settings.learning_rate, settings.weight_decay, steps=steps, rising=0.15)
    batches = _Batches(examples, scale, relations=stacked["relation"].shape[1])
    for step, picked in enumerate(np.stack([np.resize(own, (steps, BATCH)) for own in shuffled], axis=1)):
        progress(Step("Fitting the evidence ranker", step, steps))
        features, relations, weights = batches.of(picked, random)
        nets = _layers((origin + change).to(features.dtype), stacked)
        vectors = rows_of(nets["relation"].flatten(0, 1), relations.flatten()).unflatten(0, picked.shape)
        losses = _losses(forward(nets, features, vectors).float(), weights)
        losses.sum().backward()
        assert change.grad is not None
        change.grad *= (LARGEST_GRADIENT / change.grad.norm(dim=1, keepdim=True)).clip(max=1)
        optimizer.step()
    if not losses.max() < DIVERGED_LOSS:
        raise UserError(
            "The evidence ranker diverged. Lower its learning rate, for example with "
            f"--set evidence.learning_rate={EvidenceSettings().learning_rate:g}."
        )
    return {name: layer.numpy().copy() for name, layer in _layers((origin + change).detach(), stacked).items()}


def _layers(numbers: torch.Tensor, like: Arrays) -> dict[str, torch.Tensor]:
    """[nets, all their numbers], cut into the shapes of `like`."""
    parts = torch.split(numbers, [array[0].size for array in like.values()], dim=1)
    return {name: part.reshape(like[name].shape) for name, part in zip(like, parts, strict=True)}


class _Batches:
    """The examples, standardised once and for all."""

    def __init__(self, examples: Examples, scale: Arrays, relations: int) -> None:
        self.examples = examples
        self.relations = relations
        self.dtype = product_dtype("cpu")
        kept_as = torch.bfloat16 if self.dtype == torch.bfloat16 else torch.float16
        tensors = {name: torch.tensor(array) for name, array in scale.items()}
        parts = torch.as_tensor(examples.features).split(BATCH)
        self.features = torch.empty(examples.features.shape, dtype=kept_as)
        for part, target in zip(parts, self.features.split(BATCH), strict=True):
            target.copy_(standardised(part.float(), tensors))

    def of(self, picked: Ints, random: np.random.Generator) -> tuple[torch.Tensor, ...]:
        """For [nets, queries]: the features of some slots, each query's row among all the nets' relation vectors,
        and how many candidates each slot stands for.
        """
        slots = self.examples.used.shape[1]
        later = max(0, slots - ANSWERS - FIRST_RIVALS)
        always = slots - later
        drawn = always + random.permutation(later)[:DRAWN_RIVALS]
        stands_for = np.array([1] * always + [later / max(1, len(drawn))] * len(drawn), np.float32)
        cells = picked[..., None] * slots + np.r_[:always, drawn]
        features = rows_of(self.features.flatten(0, 1), torch.as_tensor(cells.ravel())).unflatten(0, cells.shape)
        relations = self.examples.queries[picked, 1] + self.relations * np.arange(len(picked))[:, None]
        weights = self.examples.used.take(cells) * stands_for
        return features.to(self.dtype), torch.as_tensor(relations), torch.as_tensor(weights)


def _losses(logits: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """For each net: each answer's cross-entropy against the rivals alone, so that a query's answers do not compete."""
    counted = logits + (weights + 1e-30).log()
    rivals = counted[..., ANSWERS:].logsumexp(-1, keepdim=True)
    misses = torch.nn.functional.softplus(rivals - logits[..., :ANSWERS]) * weights[..., :ANSWERS]
    level = counted.logsumexp(-1)
    return (misses.sum(-1) + LEVEL_PENALTY * level.square()).mean(1)
