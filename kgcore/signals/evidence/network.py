"""The evidence ranker: small networks that give each shortlisted candidate a log-probability.

There is one for each fold of the validation queries. A validation query is scored by the network that never saw it,
so that tuning and calibration meet honest scores. Any other query gets the mean of all.
"""

from typing import Any

import numpy as np

from kgcore.data.graph import Floats
from kgcore.models.function import Array, rows_of
from kgcore.signals.signal import Arrays

LAYERS = ("relation", "context", "first", "first_bias", "second", "second_bias", "last", "direct")


def standardised(features: Array, scale: dict[str, Any]) -> Array:
    return ((features - scale["mean"]) / scale["deviation"]).clip(-8, 8)


def forward(net: dict[str, Any], features: Array, relations: Array) -> Array:
    """Standardised [queries, candidates, features] → [queries, candidates]."""
    context = rows_of(net["relation"], relations) @ net["context"] + net["first_bias"]
    hidden = (features @ net["first"] + context[:, None]).clip(min=0)
    hidden = (hidden @ net["second"] + net["second_bias"]).clip(min=0)
    return hidden @ net["last"] + features @ net["direct"]


def log_probability(arrays: Arrays, features: Floats, relation: int, fold: int | None) -> Floats:
    """One query's candidates, by the network of `fold` or else by all."""
    standard = standardised(features, arrays)[None]
    folds = range(len(arrays["last"])) if fold is None else [fold]
    nets = [{name: arrays[name][index] for name in LAYERS} for index in folds]
    return np.mean([forward(net, standard, [relation])[0] for net in nets], axis=0)
