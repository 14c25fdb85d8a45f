"""The evidence ranker's inputs from a scorer of all entities, such as the base model."""

import numpy as np

from kgcore.data.graph import Floats
from kgcore.signals.evidence.lists import Lists

# Ranks beyond this are not told apart.
RANKED = 1024
LEAST_LOG_PROBABILITY = -20.0

Named = dict[str, Floats | float]
"""Features by name: a value for each candidate, or one for all."""


class NormalisedLogits:
    """[queries, entities] logits, renormalised without each query's training answers. It overwrites them."""

    def __init__(self, logits: Floats, known: Lists) -> None:
        self.logits = logits
        of_known = logits[known.cells]
        logits[known.cells] = -np.inf
        self.best = logits.max(1, initial=np.float32(-1e30))
        work = np.partition(logits, -min(RANKED, logits.shape[1]))
        self.highest = np.sort(work[:, -RANKED:])
        np.exp(np.subtract(logits, self.best[:, None], out=work), out=work)
        mass = work.sum(1).clip(min=1e-30)
        self.probability = np.multiply(work, 1 / mass[:, None], out=work)
        self.total = self.best + np.log(mass)
        self.known_share = np.full(len(logits), LEAST_LOG_PROBABILITY)
        np.logaddexp.at(self.known_share, known.owners, (of_known - self.total[known.owners]).astype(float))
        logits[known.cells] = of_known

    def log_probability(self, candidates: Lists) -> Floats:
        return self.logits[candidates.cells] - self.total[candidates.owners]

    def features(self, prefix: str, candidates: Lists) -> Named:
        own = self.logits[candidates.cells]
        spans = zip(self.highest, candidates.spans(), strict=True)
        not_ahead = np.concatenate([highest.searchsorted(own[span], "right") for highest, span in spans])
        return {
            f"{prefix}.log_probability": self.log_probability(candidates).clip(min=LEAST_LOG_PROBABILITY),
            f"{prefix}.rank": np.log1p(self.highest.shape[1] - not_ahead, dtype=np.float32),
            f"{prefix}.score": own,
            f"{prefix}.top": (self.best - self.total)[candidates.owners],
            f"{prefix}.known_share": self.known_share[candidates.owners],
        }
