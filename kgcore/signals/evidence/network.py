"""The evidence ranker: small networks that give each shortlisted candidate a log-probability.

There is one for each fold of the validation queries. A validation query is scored by the network that never saw it,
so that tuning and calibration meet honest scores. Any other query gets the mean of all.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kgcore.data.graph import Floats, Ints
from kgcore.models.function import Array
from kgcore.progress import Progress, Step
from kgcore.signals.signal import Arrays

if TYPE_CHECKING:
    from kgcore.signals.evidence import EvidenceSettings

HIDDEN, RELATION = (96, 48), 12
BATCH = 48
ANSWERS = 6
# A step reads the first rivals of a shortlist and a sample of the rest.
FIRST, DRAWN = 24, 20
LAYERS = ("relation", "context", "first", "first_bias", "second", "second_bias", "last", "direct")


@dataclass(frozen=True, eq=False)
class Examples:
    """Validation queries with an answer on their shortlist. Slots hold up to `ANSWERS` answers, then the rivals."""

    features: np.ndarray
    """[queries, slots, features]"""
    used: np.ndarray
    """[queries, slots] how many answers each answer stands for, 1 for a rival, 0 for an empty slot."""
    relations: Ints
    folds: Ints


def forward(net: dict[str, Any], features: Array, relations: Array) -> Array:
    """Standardised [queries, candidates, features] → [queries, candidates]."""
    context = net["relation"][relations] @ net["context"] + net["first_bias"]
    hidden = (features @ net["first"] + context[:, None]).clip(min=0)
    hidden = (hidden @ net["second"] + net["second_bias"]).clip(min=0)
    return hidden @ net["last"] + features @ net["direct"]


def log_probability(arrays: Arrays, features: Floats, relation: int, fold: int | None) -> Floats:
    """One query's candidates, by the network of `fold` or else by all."""
    standard = ((features - arrays["mean"]) / arrays["deviation"]).clip(-8, 8)[None]
    folds = range(len(arrays["last"])) if fold is None else [fold]
    nets = [{name: arrays[name][index] for name in LAYERS} for index in folds]
    return np.mean([forward(net, standard, [relation])[0] for net in nets], axis=0)


def fit(examples: Examples, relations: int, settings: "EvidenceSettings", seed: int, progress: Progress) -> Arrays:
    """The steps are so small that a CPU does them fastest."""
    import torch

    random, folds, epochs = np.random.default_rng(seed), settings.folds, settings.epochs
    every = 1 + len(examples.used) // 2000
    sample = examples.features[::every][examples.used[::every] > 0].astype(np.float32)
    mean, deviation = sample.mean(0), np.where(sample.std(0) > 1e-6, sample.std(0), np.inf).astype(np.float32)
    centre, spread = torch.tensor(mean), torch.tensor(deviation)
    features, used, asked = (torch.as_tensor(a) for a in (examples.features, examples.used, examples.relations))
    rest = max(0, used.shape[1] - ANSWERS - FIRST)
    kept, drawn, nets = used.shape[1] - rest, min(DRAWN, rest), []
    stands_for = torch.tensor([1.0] * kept + [rest / max(1, drawn)] * drawn)
    for fold in range(folds):
        net = _initial(len(mean), relations, random)
        # The first input is the base model's log-probability, so that each network starts out as the base model.
        net["direct"][0] = float(np.nan_to_num(deviation[0], posinf=0)) / 2
        tensors = {name: torch.tensor(array, requires_grad=True) for name, array in net.items()}
        own = np.flatnonzero(examples.folds != fold)
        steps = max(60, epochs * len(own) // BATCH)
        optimizer = torch.optim.AdamW(tensors.values(), weight_decay=settings.weight_decay, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, settings.learning_rate, total_steps=steps, pct_start=0.15
        )
        for step, picked in enumerate(
            np.resize(np.concatenate([random.permutation(own) for _ in range(epochs)]), (steps, BATCH))
        ):
            rows = torch.tensor(picked)[:, None]
            slots = torch.tensor(np.r_[:kept, kept + random.permutation(rest)[:drawn]])
            standard = ((features[rows, slots].float() - centre) / spread).clip(-8, 8)
            logits, weight = forward(tensors, standard, asked[rows[:, 0]]), used[rows, slots] * stands_for
            logits_counted = logits + (weight + 1e-30).log()
            rivals = logits_counted[:, ANSWERS:].logsumexp(1, keepdim=True)
            misses = (torch.nn.functional.softplus(rivals - logits[:, :ANSWERS]) * weight[:, :ANSWERS]).sum(1)
            # A softmax ignores a query's level. Pinning it makes the outputs log-probabilities.
            level = logits_counted.logsumexp(1)
            optimizer.zero_grad()
            (misses.mean() + 0.01 * level.square().mean()).backward()
            torch.nn.utils.clip_grad_norm_(tensors.values(), 2.0, foreach=True)
            optimizer.step()
            schedule.step()
            progress(Step("Fitting the evidence ranker", fold + step / steps, folds))
        nets.append({name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()})
    return {name: np.stack([net[name] for net in nets]) for name in LAYERS} | {"mean": mean, "deviation": deviation}


def _initial(features: int, relations: int, random: np.random.Generator) -> Arrays:
    wide, narrow = HIDDEN
    drawn = {"context": (RELATION, wide), "first": (features, wide), "second": (wide, narrow)}
    zeros = {"relation": (relations, RELATION), "first_bias": wide, "second_bias": narrow, "last": narrow}
    net = {name: random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for name, shape in drawn.items()}
    return net | {name: np.zeros(shape, np.float32) for name, shape in (zeros | {"direct": features}).items()}
