"""The scale of a base model's scores, by which every signal is multiplied."""

import numpy as np

from kgcore.data.graph import Graph
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import log_softmax
from kgcore.models.embeddings import Embeddings

MOST_SCORES = 8_000_000
FEWEST_ROWS = 20
# So that a few hopeless answers do not flatten the scale.
LEAST_LOG_PROBABILITY = -20


def fit_temperature(graph: Graph, embeddings: Embeddings, are_logits: bool = False) -> float:
    """The softmax temperature that best explains validation answers: how many score points make a factor of e.

    With too few of those, it is 1 for scores that were trained as logits, and otherwise the scores' spread.
    """
    from scipy.optimize import minimize_scalar

    valid = graph.answerable_rows("valid")
    enough = len(valid) >= FEWEST_ROWS
    if are_logits and not enough:
        return 1.0
    rows = np.random.default_rng(0).permutation(valid if enough else graph.directed(graph.train))
    rows = rows[: int(np.clip(MOST_SCORES // len(graph.entities), 40, 1000))]
    scores = embeddings.scores(rows[:, 0], rows[:, 1])
    spread = float(scores.std(1).mean()) or 1.0
    if not enough:
        return spread
    right = np.arange(len(rows)), rows[:, 2]
    own = scores[right]
    scores[FilterIndex.up_to(graph, "valid").pairs(rows[:, 0], rows[:, 1])] = -np.inf
    scores[right] = own

    def surprise(log_temperature: float) -> float:
        log_probabilities = log_softmax(scores * np.float32(np.exp(-log_temperature)))[right]
        return float(-log_probabilities.clip(min=LEAST_LOG_PROBABILITY).mean())

    bounds = np.log(spread / 100), np.log(spread * 3)
    return float(np.exp(minimize_scalar(surprise, bounds=bounds, options={"xatol": 0.03}).x))
