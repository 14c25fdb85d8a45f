"""The evidence ranker's inputs from a scorer of all entities, such as the base model."""

import numpy as np

from kgcore.data.graph import Floats, Ints

# Ranks beyond this are not told apart.
RANKED = 1024
LEAST_LOG_PROBABILITY = -20.0

Named = dict[str, Floats | float]
"""Features by name: a value for each candidate, or one for all."""


class NormalisedLogits:
    """One row of logits, renormalised without the training answers."""

    def __init__(self, logits: Floats, known: Ints) -> None:
        self.logits = logits
        others = logits.copy()
        others[known] = -np.inf
        self.best = float(others.max(initial=-1e30))
        self.probability = np.exp(others - np.float32(self.best))
        mass = max(float(self.probability.sum()), 1e-30)
        self.probability /= np.float32(mass)
        self.total = self.best + np.log(mass)
        self.highest = np.sort(np.partition(others, -RANKED)[-RANKED:] if len(others) > RANKED else others)
        known_total = np.logaddexp.reduce(logits[known], initial=self.total + LEAST_LOG_PROBABILITY)
        self.known_share = float(known_total) - self.total

    def log_probability(self, candidates: Ints) -> Floats:
        return self.logits[candidates] - np.float32(self.total)

    def features(self, prefix: str, candidates: Ints) -> Named:
        own = self.logits[candidates]
        ahead = len(self.highest) - self.highest.searchsorted(own, "right")
        return {
            f"{prefix}.log_probability": self.log_probability(candidates).clip(min=LEAST_LOG_PROBABILITY),
            f"{prefix}.rank": np.log1p(ahead),
            f"{prefix}.score": own,
            f"{prefix}.top": self.best - self.total,
            f"{prefix}.known_share": self.known_share,
        }
