"""Training the evidence ranker on shortlists. The steps are so small that a CPU does them fastest."""

from dataclasses import replace

import numpy as np
import torch

from kgcore.data.graph import Ints
from kgcore.errors import UserError
from kgcore.metrics.summary import fold_of, query_ids
from kgcore.progress import Progress, Step
from kgcore.signals.evidence import EvidenceSettings
from kgcore.signals.evidence.examples import ANSWERS, Examples
from kgcore.signals.evidence.network import LAYERS, forward, standardised
from kgcore.signals.evidence.prior import Prior
from kgcore.signals.signal import Arrays

HIDDEN = (96, 48)
RELATION_DIMENSIONS = 12
BATCH = 48
FEWEST_STEPS = 60
AMPLE_QUERIES = 3000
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
    nets = []
    for fold in range(settings.folds):
        progress(Step("Fitting the evidence ranker", fold, settings.folds))
        queries = np.flatnonzero(folds != fold)
        ampleness = min(1, len(queries) / AMPLE_QUERIES)
        start = _perturbed(pretrained, _initial(len(examples.names), relations, random), ampleness**2)
        # A few queries can say little against all that the prior has seen, so they take small steps.
        rate = settings.learning_rate * ampleness**0.5
        gentler = settings.model_copy(update={"learning_rate": rate})
        nets.append(_train(start, scale, examples, queries=queries, settings=gentler, random=random))
    return {name: np.stack([net[name] for net in nets]) for name in LAYERS} | scale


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
    queries = np.arange(len(filled))
    net = _train(start, scale, replace(examples, features=filled), queries=queries, settings=settings, random=random)
    return Prior(examples.names, net | scale)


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
    start: Arrays,
    scale: Arrays,
    examples: Examples,
    *,
    queries: Ints,
    settings: EvidenceSettings,
    random: np.random.Generator,
) -> Arrays:
    """One network, on the given queries. What is learned is its change from `start`, so weight decay pulls there."""
    if not len(queries):
        return start
    origin = {name: torch.tensor(array) for name, array in start.items()}
    change = {name: torch.zeros_like(tensor, requires_grad=True) for name, tensor in origin.items()}
    steps = max(FEWEST_STEPS, settings.epochs * len(queries) // BATCH)
    shuffled = np.concatenate([random.permutation(queries) for _ in range(settings.epochs)])
    optimizer = torch.optim.AdamW(change.values(), weight_decay=settings.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, settings.learning_rate, total_steps=steps, pct_start=0.15)
    for picked in np.resize(shuffled, (steps, BATCH)):
        features, weights = _batch(examples, picked, scale, random)
        net = {name: origin[name] + change[name] for name in LAYERS}
        loss = _loss(forward(net, features, torch.as_tensor(examples.queries[picked, 1])), weights)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(change.values(), 2.0, foreach=True)
        optimizer.step()
        schedule.step()
    if not loss < DIVERGED_LOSS:
        raise UserError(
            "The evidence ranker diverged. Lower its learning rate, for example with "
            f"--set evidence.learning_rate={EvidenceSettings().learning_rate:g}."
        )
    return {name: (origin[name] + change[name]).detach().numpy() for name in LAYERS}


def _batch(examples: Examples, picked: Ints, scale: Arrays, random: np.random.Generator) -> tuple[torch.Tensor, ...]:
    """The standardised features of some slots of the picked queries, and how many candidates each stands for."""
    later = max(0, examples.used.shape[1] - ANSWERS - FIRST_RIVALS)
    always = examples.used.shape[1] - later
    drawn = always + random.permutation(later)[:DRAWN_RIVALS]
    stands_for = torch.tensor([1.0] * always + [later / max(1, len(drawn))] * len(drawn))
    rows = torch.tensor(picked)[:, None]
    slots = torch.tensor(np.r_[:always, drawn])
    features = torch.as_tensor(examples.features)[rows, slots].float()
    standard = standardised(features, {name: torch.tensor(array) for name, array in scale.items()})
    return standard, torch.as_tensor(examples.used)[rows, slots] * stands_for


def _loss(logits: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Each answer's cross-entropy against the rivals alone, so that a query's answers do not compete."""
    counted = logits + (weights + 1e-30).log()
    rivals = counted[:, ANSWERS:].logsumexp(1, keepdim=True)
    misses = torch.nn.functional.softplus(rivals - logits[:, :ANSWERS]) * weights[:, :ANSWERS]
    level = counted.logsumexp(1)
    return misses.sum(1).mean() + LEVEL_PENALTY * level.square().mean()
