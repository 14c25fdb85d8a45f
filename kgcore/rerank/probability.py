"""The probability that a fact is true.

Its log-odds are those of the query's best candidate, which follow from `summarise_query`, less a falling function of
how far the candidate lies behind that one. So it follows the ranking, and can be low for every candidate of a query
that lacks nothing. `calibration.py` fits it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kgcore.data.graph import Floats
from kgcore.metrics.ranks import log_sum_exp
from kgcore.rerank.roles import Roles
from kgcore.signals.scores import QueryScores
from kgcore.signals.signal import Base

MEANING = "how likely the fact is to be true, allowing for the query to have no missing answer at all."
GAP_FEATURES = 2
# Finite, since a query may have no other candidate.
LEFT_OUT = -1e20


@dataclass(frozen=True, eq=False)
class QuerySummary:
    best: float
    """The highest score outside train."""
    features: Floats


def summarise_query(base: Base, roles: Roles, scored: QueryScores, weights: Mapping[str, float]) -> QuerySummary:
    """`scored` is filtered by train alone, and allows every candidate."""
    entity = scored.query.entity
    relation = scored.query.relation
    known = scored.query.filtered
    scores = scored.scores(weights)
    scores[known] = LEFT_OUT
    best = int(scores.argmax())
    logits = scores / np.float32(base.temperature)
    base_logits = scored.base / np.float32(base.temperature)
    known_logits = base_logits[known]
    base_logits[known] = LEFT_OUT

    share = min(float(logits[best] - log_sum_exp(logits)), -1e-4)
    base_total = log_sum_exp(base_logits)
    answered = len(known) > 0
    features = {
        "share of the best": share,
        "share of the rest": np.log(-np.expm1(share)),
        "lift of the best": logits[best] - base_logits[best],
        "base share of the best": base_logits[best] - base_total,
        "base score of the best": base_logits[best],
        "base against known answers": base_logits[best] - known_logits.mean() if answered else 0,
        "answered": answered,
        "answers": np.log1p(len(known)),
        "answers × share": np.log1p(len(known)) * share,
        "suits, if unanswered": 0 if answered else np.log(roles.suits(entity, relation) + 0.01),
        "relation takes several, if answered": np.log(roles.several[relation] + 0.01) if answered else 0,
        "relation's size": np.log1p(roles.holders[relation]),
        "degree": np.log1p(base.graph.degrees[entity]),
    }
    return QuerySummary(float(scores[best]), np.array(list(features.values()), np.float32))


def candidate_features(summary: QuerySummary, scores: Floats, temperature: float) -> Floats:
    """[candidates, features]. The first `GAP_FEATURES` rise with the score, and the last is the intercept's."""
    gap = ((scores - np.float32(summary.best)) / np.float32(temperature)).clip(min=-1e3)
    of_query = np.broadcast_to(summary.features, (len(scores), len(summary.features)))
    return np.column_stack([gap, np.arcsinh(gap), of_query, np.ones(len(scores), np.float32)])


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))
