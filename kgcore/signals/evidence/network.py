"""The evidence ranker: small networks that give each shortlisted candidate a log-probability.

There is one for each fold of the validation queries. A validation query is scored by the network that never saw it,
so that tuning and calibration meet honest scores. Any other query gets the mean of all.
"""

from typing import Any

import numpy as np

from kgcore.data.graph import Floats
from kgcore.models.function import Array, rectified
from kgcore.signals.signal import Arrays

LAYERS = ("relation", "context", "first", "first_bias", "second", "second_bias", "last", "direct")


def standardised(features: Array, scale: dict[str, Any]) -> Array:
    return ((features - scale["mean"]) / scale["deviation"]).clip(-8, 8)


def forward(nets: dict[str, Any], features: Array, relation_vectors: Array) -> Array:
    """Standardised [nets or 1, queries, candidates, features] and [nets, queries, ·] → [nets, queries, candidates]."""
    queries, candidates, width = features.shape[1:]
    count, _, wide = nets["first"].shape
    flat = features.reshape(len(features), queries * candidates, width)
    context = relation_vectors @ nets["context"] + nets["first_bias"][:, None]
    hidden = (flat @ nets["first"]).reshape(count, queries, candidates, wide) + context[:, :, None]
    hidden = rectified(hidden.reshape(count, queries * candidates, wide)) @ nets["second"]
    hidden = rectified(hidden + nets["second_bias"][:, None])
    outputs = nets["last"][:, None] @ hidden.mT + nets["direct"][:, None] @ flat.mT
    return outputs.reshape(count, queries, candidates)


def log_probability(arrays: Arrays, features: Floats, relation: int, fold: int | None) -> Floats:
    """One query's candidates, by the network of `fold` or else by all."""
    nets = arrays if fold is None else {name: arrays[name][fold : fold + 1] for name in LAYERS}
    outputs = forward(nets, standardised(features, arrays)[None, None], nets["relation"][:, relation, None])
    return outputs.sum(0)[0] / np.float32(len(outputs))
