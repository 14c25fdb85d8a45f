"""The evidence ranker's inputs from a scorer that is asked from the candidate's end."""

from collections.abc import Callable

import numpy as np

from kgcore.data.graph import Floats, Ints
from kgcore.signals.evidence.lists import Lists
from kgcore.signals.evidence.logits import LEAST_LOG_PROBABILITY, Named
from kgcore.signals.signal import Base

# Query entities of a relation that stand in for all of them, to normalise the reverse score.
ANCHORS = 192

Turned = Callable[[Ints, Ints], Floats]
"""(entities, candidates) → [entities, candidates] the logit of each entity as each candidate's answer."""


def turned_base(base: Base, relation: int) -> Turned:
    model = base.embeddings
    turned = model.function.reverse(model.relations[[base.graph.inverse(relation)]])

    def logits(entities: Ints, candidates: Ints) -> Floats:
        scores = model.function.scores(model.entities[entities], turned, model.entities[candidates])
        scores /= np.float32(base.vector_temperature)
        return scores

    return logits


class ReverseScores:
    """The logits of a relation's query entities as their candidates' answers, against a fixed sample of others."""

    def __init__(self, base: Base, relation: int, logits: Turned) -> None:
        self.logits = logits
        asking = np.sort(base.train.of_relation(base.graph.inverse(relation)))
        self.anchors = np.unique(asking[:: 1 + len(asking) // ANCHORS]) if len(asking) else np.zeros(1, np.int64)
        # Of the anchors' logits, for each candidate that has been met.
        self.best, self.total = np.full((2, base.train.stride), np.nan, np.float32)

    def features(self, prefix: str, entities: Ints, candidates: Lists) -> Named:
        distinct, columns = np.unique(candidates.entities, return_inverse=True)
        new = distinct[np.isnan(self.best[distinct])]
        of_anchors = self.logits(self.anchors, new)
        self.best[new] = of_anchors.max(0)
        of_anchors -= self.best[new]
        self.total[new] = self.best[new] + np.log(np.exp(of_anchors, out=of_anchors).sum(0))
        own = self.logits(entities, distinct)[candidates.owners, columns]
        return {
            f"{prefix}.log_probability": (own - self.total[candidates.entities]).clip(min=LEAST_LOG_PROBABILITY),
            f"{prefix}.score": own,
            f"{prefix}.top": own - self.best[candidates.entities],
        }
