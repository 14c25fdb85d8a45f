"""Fitting the probability that a fact is true, though no fact is known to be false.

This is positive-unlabelled learning (Elkan and Noto 2008). A candidate outside train is held out with probability
`recorded` × P(true), where `recorded` is the share of the true facts outside train that the held-out splits hold. The
surest candidates show that share, and it says how complete the graph is: on a complete graph all of them are held out,
and whatever is left is false.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import minimize

from kgcore.data.graph import Floats, Graph, Ints, Mask, Split, among
from kgcore.data.lots import LOTS, scrambled
from kgcore.metrics.ranks import top
from kgcore.metrics.summary import query_ids
from kgcore.progress import Progress, silent
from kgcore.rerank.probability import GAP_FEATURES, candidate_features, sigmoid, summarise_query
from kgcore.rerank.reranker import Reranker
from kgcore.rerank.roles import Roles
from kgcore.rerank.weights import Weights
from kgcore.signals.scores import QueryScores
from kgcore.signals.signal import Arrays

# How many queries of each kind a calibration scores, without and with signals that are slow to score.
QUERIES = 3000
SLOW_QUERIES = 1000
FEWEST_QUERIES = 1000
TOP_K = 10
ENTITIES = 20_000
# Queries that are likelier to lack an answer are drawn more often, but any can be.
LEAST_PROMISE = 0.1
# Without this many held-out facts that are this sure, a weak model cannot be told from an incomplete graph.
FEWEST_SURE = 20
SURE = 2 / 3
RIDGE = 0.05
BINS = 10
UNCOVERED = "uncovered"


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The top candidates of a sample of the plausible queries, and which of them are held out."""

    features: Floats
    is_first: Mask
    held_out: dict[Split, Mask]
    weights: dict[Split, np.ndarray]
    """How many queries each stands for, in the sample that knows of the splits up to this one. 0 outside it."""


@dataclass(frozen=True, eq=False)
class Fit:
    """P(labelled) = recorded × P(true), and P(true) = sigmoid(features · coefficients)."""

    coefficients: np.ndarray
    recorded: float


def ample_queries(graph: Graph) -> int:
    """Where few facts are held out, they limit what a fit can tell, and more of the other queries add little."""
    held_out = len(graph.evaluation_triples("valid")) + len(graph.evaluation_triples("test"))
    return int(np.clip(held_out, FEWEST_QUERIES, QUERIES))


def calibrate(reranker: Reranker, weights: Weights, most: int, progress: Progress = silent) -> Arrays:
    """Coefficients for a fact outside `train` and for one outside `all` splits, and each split's reliability.

    Only the second reads test, and no reported figure comes from it. Each is absent where it cannot be
    estimated. About `most` queries are scored of those with a held-out answer in each split, and of all the others.
    """
    graph = reranker.base.graph
    queries, stands_for = calibration_sample(graph, reranker.roles, most)
    if not len(queries):
        return {}
    # Scores from elsewhere often cover just the queries that have a held-out answer, which would then give it away.
    if not reranker.covers(queries, weights.signals()).all():
        return {UNCOVERED: np.ones(1, bool)}
    seen = outcomes(reranker, weights, queries, stands_for, progress)
    valid = seen.held_out["valid"]
    test = seen.held_out["test"]
    arrays = {}
    if fitted := fit_positive_unlabelled(seen.features, valid, seen.weights["valid"]):
        arrays["train"] = fitted.coefficients
        # Only a held-out fact can be seen to be true, so that is the event which is checked.
        stated = fitted.recorded * sigmoid(seen.features @ fitted.coefficients)
        for split, happened in seen.held_out.items():
            if size := len(graph.evaluation_triples(split)):
                scaled = (stated * size / len(graph.evaluation_triples("valid"))).clip(max=1)
                arrays[f"reliability.{split}"] = reliability(scaled, happened, seen.weights[split] * seen.is_first)
    if fitted := fit_positive_unlabelled(seen.features, valid | test, seen.weights["test"]):
        # Not being held out either makes a fact less likely, by Bayes' rule.
        arrays["all"] = np.append(fitted.coefficients[:-1], fitted.coefficients[-1] + np.log1p(-fitted.recorded))
    return arrays


def outcomes(
    reranker: Reranker, weights: Weights, queries: Ints, stands_for: dict[Split, np.ndarray], progress: Progress
) -> Outcomes:
    """Only train is filtered, as for a user's own query. Held-out facts are read only to mark the outcome."""
    base = reranker.base
    valid = reranker.known("valid")
    known = reranker.known("test")

    def top_candidates(scored: QueryScores, rows: Ints) -> tuple[np.ndarray, ...]:
        query = scored.query
        values = reranker.values(weights, query.relation)
        scores = scored.scores(values)
        scores[query.filtered] = -np.inf
        best = top(scores, TOP_K)
        features = candidate_features(
            summarise_query(base, reranker.roles, scored, values), scores[best], base.temperature
        )
        in_valid = among(best, valid.answers(query.entity, query.relation))
        in_test = among(best, known.answers(query.entity, query.relation)) & ~in_valid
        return features, np.arange(len(best)) == 0, in_valid, in_test, np.repeat(rows[:1], len(best))

    found = reranker.each(
        top_candidates, queries, "train", only=weights.signals(), progress=progress, stage="Calibrating"
    )
    features, is_first, in_valid, in_test, row = map(np.concatenate, zip(*found, strict=True))
    return Outcomes(
        features=features,
        is_first=is_first,
        held_out={"valid": in_valid, "test": in_test},
        weights={split: counts[row] for split, counts in stands_for.items()},
    )


def calibration_sample(graph: Graph, roles: Roles, most: int) -> tuple[Ints, dict[Split, np.ndarray]]:
    """Queries with a held-out answer are rare, so they are drawn at a higher rate and weighted back.

    A larger sample holds every smaller one.
    """
    if len(graph.answerable_rows("valid")) < FEWEST_SURE:
        return np.empty((0, 2), np.int64), {}
    entities = scrambled(np.arange(len(graph.entities))) / LOTS < ENTITIES / np.count_nonzero(graph.degrees)
    queries, priors = roles.plausible(_measured_relations(graph), entities)
    measured = graph.is_measured(queries)
    queries = queries[measured]
    ids = query_ids(queries)
    lot = scrambled(ids) / LOTS
    promise = priors[measured] + LEAST_PROMISE
    rate = most * promise / promise.sum()
    stands_for: dict[Split, np.ndarray] = {}
    for split in ("valid", "test"):
        has_answer = np.isin(ids, query_ids(graph.evaluation_rows(split)))
        rate = np.maximum(rate, has_answer * most / max(1, int(has_answer.sum()))).clip(max=1)
        stands_for[split] = (lot < rate) / rate
    drawn = stands_for["test"] > 0
    return queries[drawn], {split: counts[drawn] for split, counts in stands_for.items()}


def _measured_relations(graph: Graph) -> Ints:
    if graph.target is None:
        return np.arange(graph.directed_count)
    return np.array([graph.target, graph.inverse(graph.target)])


def fit_positive_unlabelled(features: Floats, labelled: Mask, weights: np.ndarray) -> Fit | None:
    """By maximum likelihood, or None where too few candidates are sure enough to show the recorded share."""
    used = weights > 0
    if labelled[used].sum() < FEWEST_SURE:
        return None
    weights = weights[used] / weights[used & labelled].mean()
    labelled = labelled[used]
    varying = features[used, :-1].astype(np.float64)
    mean = varying.mean(0)
    deviation = varying.std(0).clip(min=1e-3)
    standard = np.column_stack([(varying - mean) / deviation, np.ones(len(varying))])
    ridge = np.append(np.full(len(mean), RIDGE), 0)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = parameters[:-1]
        recorded = sigmoid(parameters[-1])
        true = sigmoid(standard @ coefficients)
        seen = (recorded * true).clip(1e-12, 1 - 1e-12)
        value = -weights @ np.log(np.where(labelled, seen, 1 - seen)) + ridge @ coefficients**2 / 2
        by_log_seen = weights * np.where(labelled, -1, seen / (1 - seen))
        by_coefficients = standard.T @ (by_log_seen * (1 - true)) + ridge * coefficients
        return value, np.append(by_coefficients, by_log_seen.sum() * (1 - recorded))

    rising = [(0.01, None)] * GAP_FEATURES
    bounds = [*rising, *[(None, None)] * (standard.shape[1] - GAP_FEATURES), (-7, 7)]
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, method="L-BFGS-B").x
    if (sigmoid(standard[labelled] @ fitted[:-1]) > SURE).sum() < FEWEST_SURE:
        return None
    slopes = fitted[:-2] / deviation
    return Fit(np.append(slopes, fitted[-2] - slopes @ mean), float(sigmoid(fitted[-1])))


def reliability(stated: np.ndarray, happened: Mask, weights: np.ndarray) -> np.ndarray:
    """For each tenth of the scale that is used: the count, the mean probability and the share that happened."""
    bins = np.minimum((stated * BINS).astype(int), BINS - 1)
    counts, total, said, seen = (
        np.bincount(bins, values, BINS) for values in (weights > 0, weights, weights * stated, weights * happened)
    )
    used = counts > 0
    return np.column_stack([counts[used], said[used] / total[used], seen[used] / total[used]])


def calibration_error(table: np.ndarray) -> float:
    """The expected calibration error of a `reliability` table."""
    return float(np.average(abs(table[:, 1] - table[:, 2]), weights=table[:, 0]))


def sampling_error(table: np.ndarray) -> float:
    """The `calibration_error` that perfect probabilities would show on average, over this many answers."""
    counts = table[:, 0]
    said = table[:, 1]
    return float(np.average(np.sqrt(2 / np.pi * said * (1 - said) / counts), weights=counts))
