"""The scale of a model's scores. Every signal is multiplied by the base model's."""

from dataclasses import replace

import numpy as np
lazy from scipy.optimize import minimize_scalar

from kgcore.data.graph import Floats, Graph, Ints
from kgcore.data.score_lists import ScoreLists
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
    valid = graph.answerable_rows("valid")
    enough = len(valid) >= FEWEST_ROWS
    if are_logits and not enough:
        return 1.0
    rows = _some(graph, valid if enough else graph.directed(graph.train))
    scores = embeddings.scores(rows[:, 0], rows[:, 1])
    spread = float(scores.std(1).mean()) or 1.0
    if not enough:
        return spread
    return _likeliest(_without_known(graph, scores, rows), rows[:, 2], spread / 100, spread * 3)


def temperature_of_lists(graph: Graph, lists: ScoreLists) -> float:
    """The same, among the candidates that have a score. Known answers do not count, since a source may mask them."""
    valid = graph.answerable_rows("valid")
    rows = _some(graph, valid[lists.covers(graph, valid, intact=True)])
    scores = _without_known(graph, lists.dense(graph, rows), rows)
    scored = scores[np.arange(len(rows)), rows[:, 2]] > -np.inf
    if scored.sum() < FEWEST_ROWS:
        queries = _some(graph, lists.queries(graph))
        scores = np.ma.masked_invalid(_without_known(graph, lists.dense(graph, queries), queries))
        return float(np.ma.filled(scores.astype(np.float64).std(1), 0).mean()) or 1.0
    width = float(np.ma.masked_invalid(scores[scored]).ptp(1).mean()) or 1.0
    scores = scores[scored] - scores[scored].max(1, keepdims=True)
    # Lists are short, so each row's scores are packed into as few columns as the longest needs.
    order = np.argsort(scores == -np.inf, axis=1, kind="stable")[:, : (scores > -np.inf).sum(1).max()]
    answers = (order == rows[scored, 2:]).argmax(1)
    return _likeliest(np.take_along_axis(scores, order, 1), answers, width / 1000, width)


def with_unlisted_last(graph: Graph, lists: ScoreLists, temperature: float) -> ScoreLists:
    """Unlisted candidates tie below a list's last. Together they weigh what the list would, if all were its last."""
    told = lists.are_facts(graph, graph.train)
    lowest = np.minimum.reduceat(np.where(told, np.inf, lists.values), lists.starts[:-1])
    lowest = np.where(lowest < np.inf, lowest, lists.values[lists.starts[1:] - 1])
    # One gap for all lists, since a list's length may depend on how many held-out answers it has.
    gap = temperature * max(1.0, np.log(len(graph.entities) / np.median(lists.lengths)))
    rest = np.minimum(lowest - np.float32(gap), np.nextafter(lowest, np.float32(-np.inf))).astype(np.float32)
    return replace(lists, values=np.maximum(lists.values, np.repeat(rest, lists.lengths)), rest=rest)


def _some(graph: Graph, rows: Ints) -> Ints:
    return np.random.default_rng(0).permutation(rows)[: int(np.clip(MOST_SCORES // len(graph.entities), 40, 1000))]


def _without_known(graph: Graph, scores: Floats, rows: Ints) -> Floats:
    """With −∞ for the answers of train and valid, other than each row's own if it has one. It overwrites `scores`."""
    own = np.take_along_axis(scores, rows[:, 2:], 1)
    scores[FilterIndex.up_to(graph, "valid").pairs(rows[:, 0], rows[:, 1])] = -np.inf
    np.put_along_axis(scores, rows[:, 2:], own, 1)
    return scores


def _likeliest(scores: Floats, answers: Ints, least: float, most: float) -> float:
    right = np.arange(len(answers)), answers

    def surprise(log_temperature: float) -> float:
        log_probabilities = log_softmax(scores * np.float32(np.exp(-log_temperature)))[right]
        return float(-log_probabilities.clip(min=LEAST_LOG_PROBABILITY).mean())

    return float(np.exp(minimize_scalar(surprise, bounds=(np.log(least), np.log(most)), options={"xatol": 0.03}).x))
