"""From scores to probabilities. Raw scores are none, so each probability is fitted to one stated event."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kgcore.data.graph import Floats, Graph, Ints, Split, among
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import log_softmax, top
from kgcore.metrics.summary import sample_queries
from kgcore.models.embeddings import Embeddings
from kgcore.progress import Progress, silent
from kgcore.rerank.reranker import Reranker
from kgcore.rerank.weights import Weights
from kgcore.signals.scores import QueryScores

EVENT = (
    "how likely a candidate is to be a held-out fact, for a query that is known to have at least one. "
    "True facts that the graph never recorded count as misses."
)
LEADERS = 10
QUERIES = 12_000
FEWEST_EACH = 20
BINS = 10
UNIT_SCORES = 8_000_000


def fit_temperature(graph: Graph, embeddings: Embeddings) -> float:
    """The softmax temperature that best explains validation answers: how many score points make a factor of e."""
    from scipy.optimize import minimize_scalar

    valid = graph.answerable_rows("valid")
    held_out = len(valid) > 0
    rows = np.random.default_rng(0).permutation(valid if held_out else graph.directed(graph.train))
    rows = rows[: int(np.clip(UNIT_SCORES // len(graph.entities), 40, 1000))]
    scores = embeddings.scores(rows[:, 0], rows[:, 1])
    spread, right = float(scores.std(1).mean()) or 1.0, (np.arange(len(rows)), rows[:, 2])
    if not held_out:
        return spread
    own = scores[right]
    scores[FilterIndex.up_to(graph, "valid").pairs(rows[:, 0], rows[:, 1])] = -np.inf
    scores[right] = own

    def surprise(log_unit: float) -> float:
        # Capped, so that a few hopeless answers do not flatten the scale.
        return float(-log_softmax(scores * np.float32(np.exp(-log_unit)))[right].clip(min=-20).mean())

    bounds = np.log(spread / 100), np.log(spread * 3)
    return float(np.exp(minimize_scalar(surprise, bounds=bounds, options={"xatol": 0.03}).x))


def leaders(reranker: Reranker, scored: QueryScores, weights: Mapping[str, float]) -> tuple[Ints, Floats]:
    """The best candidates that are not in train, and what a calibration reads of each.

    The sheet is filtered by train.
    """
    scores, known = scored.scores(weights) / np.float32(reranker.base.temperature), scored.query.filtered
    scores[known] = -np.inf
    best = top(scores, LEADERS)
    chance = log_softmax(scores)[best].clip(-20, -1e-4)
    behind, answers = chance - chance[:1], np.full(len(best), np.log1p(len(known)))
    first = np.arange(len(best)) == 0
    rest = np.log(-np.expm1(chance))
    return best, np.column_stack([chance, rest, behind, answers, answers > 0, first, first * chance, answers * chance])


def fit_logistic(features: Floats, happened: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray | None:
    """Coefficients, then the intercept. None where there is too little of either outcome to fit."""
    from sklearn.linear_model import LogisticRegression

    if min(happened.sum(), (~happened).sum()) < FEWEST_EACH:
        return None
    fitted = LogisticRegression(solver="newton-cholesky").fit(features.astype(float), happened, sample_weight=weights)
    return np.append(fitted.coef_[0], fitted.intercept_)


def probability(coefficients: np.ndarray, features: Floats) -> np.ndarray:
    return 1 / (1 + np.exp(-(features @ coefficients[:-1] + coefficients[-1]).clip(-30, 30)))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The leaders of a split's distinct queries, and whether each is a fact of that split."""

    queries: Ints
    """[leaders, 2]"""
    features: Floats
    happened: np.ndarray
    first: np.ndarray


def outcomes(reranker: Reranker, weights: Weights, rows: Ints, progress: Progress = silent) -> Outcomes:
    """Only train is filtered, as for a user's own query. The rows' answers are read only to mark the outcome."""

    def one(scored: QueryScores, askers: Ints) -> tuple[np.ndarray, ...]:
        best, features = leaders(reranker, scored, reranker.values(weights, scored.query.relation))
        queries = np.tile(rows[askers[0], :2], (len(best), 1))
        return queries, features, among(best, np.sort(rows[askers, 2])), np.arange(len(best)) == 0

    found = reranker.each(one, rows, "train", only=weights.signals(), progress=progress, stage="Calibrating")
    return Outcomes(*map(np.concatenate, zip(*found, strict=True)))


def calibration_rows(graph: Graph, split: Split, sample: int | None) -> Ints:
    return sample_queries(graph.evaluation_rows(split), min(QUERIES, sample or QUERIES))


def reliability(probabilities: np.ndarray, happened: np.ndarray) -> np.ndarray:
    """For each tenth of the scale that is used: the count, the mean probability and the share that happened."""
    bins = np.minimum((probabilities * BINS).astype(int), BINS - 1)
    counts, said, seen = (np.bincount(bins, values, BINS) for values in (None, probabilities, happened))
    return np.column_stack([counts, said / counts.clip(min=1), seen / counts.clip(min=1)])[counts > 0]


def calibration_error(table: np.ndarray) -> float:
    """The expected calibration error of a `reliability` table."""
    return float(np.average(abs(table[:, 1] - table[:, 2]), weights=table[:, 0]))


def sampling_error(table: np.ndarray) -> float:
    """The `calibration_error` that perfect probabilities would show on average, over this many answers."""
    counts, said = table[:, 0], table[:, 1]
    return float(np.average(np.sqrt(2 / np.pi * said * (1 - said) / counts), weights=counts))
