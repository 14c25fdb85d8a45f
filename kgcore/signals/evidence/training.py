"""Training the evidence ranker on shortlists. The steps are so small that a CPU does them fastest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from kgcore.data.graph import Ints
from kgcore.progress import Progress, Step
from kgcore.signals.evidence import EvidenceSettings
from kgcore.signals.evidence.network import LAYERS, forward, standardised
from kgcore.signals.signal import Arrays

HIDDEN = (96, 48)
RELATION_DIMENSIONS = 12
BATCH = 48
FEWEST_STEPS = 60
ANSWERS = 6
# A step reads the first rivals of a shortlist and a sample of the rest.
FIRST_RIVALS = 24
DRAWN_RIVALS = 20
# A softmax ignores a query's level. This pins it, which makes the outputs log-probabilities.
LEVEL_PENALTY = 0.01


@dataclass(frozen=True, eq=False)
class Examples:
    """Validation queries with an answer on their shortlist. Slots hold up to `ANSWERS` answers, then the rivals."""

    features: np.ndarray
    """[queries, slots, features]"""
    used: np.ndarray
    """[queries, slots] how many answers each answer stands for, 1 for a rival, 0 for an empty slot."""
    relations: Ints
    folds: Ints


def fit(examples: Examples, relations: int, settings: EvidenceSettings, seed: int, progress: Progress) -> Arrays:
    """A network for each fold, trained on the queries of the others."""
    random = np.random.default_rng(seed)
    scale = standardisation(examples)
    nets = []
    for fold in range(settings.folds):
        start = initial(scale, relations, random)
        queries = np.flatnonzero(examples.folds != fold)

        def report(share: float, fold: int = fold) -> None:
            progress(Step("Fitting the evidence ranker", fold + share, settings.folds))

        nets.append(train(start, scale, examples, queries=queries, settings=settings, random=random, report=report))
    return {name: np.stack([net[name] for net in nets]) for name in LAYERS} | scale


def standardisation(examples: Examples) -> Arrays:
    """Each feature's mean and deviation. One that never varies gets an infinite deviation, and so reads as zero."""
    every = 1 + len(examples.used) // 2000
    sample = examples.features[::every][examples.used[::every] > 0].astype(np.float32)
    deviation = sample.std(0)
    return {"mean": sample.mean(0), "deviation": np.where(deviation > 1e-6, deviation, np.inf).astype(np.float32)}


def initial(scale: Arrays, relations: int, random: np.random.Generator) -> Arrays:
    wide, narrow = HIDDEN
    features = len(scale["mean"])
    drawn = {"context": (RELATION_DIMENSIONS, wide), "first": (features, wide), "second": (wide, narrow)}
    zeros = {
        "relation": (relations, RELATION_DIMENSIONS),
        "first_bias": (wide,),
        "second_bias": (narrow,),
        "last": (narrow,),
        "direct": (features,),
    }
    net = {name: random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for name, shape in drawn.items()}
    net |= {name: np.zeros(shape, np.float32) for name, shape in zeros.items()}
    # The first input is the base model's log-probability, so that the network starts out as the base model.
    net["direct"][0] = float(np.nan_to_num(scale["deviation"][0], posinf=0)) / 2
    return net


def train(
    start: Arrays,
    scale: Arrays,
    examples: Examples,
    *,
    queries: Ints,
    settings: EvidenceSettings,
    random: np.random.Generator,
    report: Callable[[float], None],
) -> Arrays:
    """One network, on the given queries of the examples."""
    net = {name: torch.tensor(array, requires_grad=True) for name, array in start.items()}
    steps = max(FEWEST_STEPS, settings.epochs * len(queries) // BATCH)
    shuffled = np.concatenate([random.permutation(queries) for _ in range(settings.epochs)])
    optimizer = torch.optim.AdamW(net.values(), weight_decay=settings.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, settings.learning_rate, total_steps=steps, pct_start=0.15)
    for step, picked in enumerate(np.resize(shuffled, (steps, BATCH))):
        features, weights = _batch(examples, picked, scale, random)
        logits = forward(net, features, torch.as_tensor(examples.relations[picked]))
        optimizer.zero_grad()
        _loss(logits, weights).backward()
        torch.nn.utils.clip_grad_norm_(net.values(), 2.0, foreach=True)
        optimizer.step()
        schedule.step()
        report(step / steps)
    return {name: tensor.detach().numpy() for name, tensor in net.items()}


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
