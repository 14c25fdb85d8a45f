"""The evidence ranker's inputs from the base model, asked from the candidate's end."""

import numpy as np

from kgcore.data.graph import Floats, Ints
from kgcore.signals.evidence.lists import Lists
from kgcore.signals.evidence.logits import LEAST_LOG_PROBABILITY, Named
from kgcore.signals.signal import Base

# Query entities of a relation that stand in for all of them, to normalise the reverse score.
ANCHORS = 192


class ReverseScores:
    """The base score of a relation's query entities as their candidates' answers, against a fixed sample of others."""

    def __init__(self, base: Base, relation: int) -> None:
        self.base = base
        inverse = base.graph.inverse(relation)
        self.turned = base.embeddings.function.reverse(base.embeddings.relations[[inverse]])
        asking = np.sort(base.train.of_relation(inverse))
        self.anchors = np.unique(asking[:: 1 + len(asking) // ANCHORS]) if len(asking) else np.zeros(1, np.int64)
        # Of the anchors' scores, for each candidate that has been met.
        self.best, self.total = np.full((2, base.train.stride), np.nan, np.float32)

    def _scores(self, entities: Ints, candidates: Ints) -> Floats:
        """[entities, candidates]"""
        model = self.base.embeddings
        scores = model.function.scores(model.entities[entities], self.turned, model.entities[candidates])
        scores /= np.float32(self.base.vector_temperature)
        return scores

    def features(self, entities: Ints, candidates: Lists) -> Named:
        distinct, columns = np.unique(candidates.entities, return_inverse=True)
        new = distinct[np.isnan(self.best[distinct])]
        of_anchors = self._scores(self.anchors, new)
        self.best[new] = of_anchors.max(0)
        of_anchors -= self.best[new]
        self.total[new] = self.best[new] + np.log(np.exp(of_anchors, out=of_anchors).sum(0))
        own = self._scores(entities, distinct)[candidates.owners, columns]
        return {
            "reverse.log_probability": (own - self.total[candidates.entities]).clip(min=LEAST_LOG_PROBABILITY),
            "reverse.score": own,
            "reverse.top": own - self.best[candidates.entities],
        }
