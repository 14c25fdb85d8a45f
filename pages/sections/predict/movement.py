"""Where the candidates stood without the what-if."""

import numpy as np

from kgcore.data.graph import Ints
from kgcore.display.board import is_ranked
from kgcore.rerank.prediction import Prediction
from pages.widgets.ranked import Baseline


def _standing(prediction: Prediction, entity: int) -> str:
    return f"at rank {prediction.candidate(entity).rank:,g}" if is_ranked(prediction, entity) else "a known answer"


def earlier_ranks(prediction: Prediction, baseline: Baseline | None, entities: Ints) -> dict[int, str]:
    """In a word or two, for each of these whose place the what-if changed."""
    if baseline is None:
        return {}
    before = baseline.prediction
    old = entities[entities < len(before.scores)]
    labels = dict.fromkeys(np.setdiff1d(entities, old).tolist(), "was absent")
    for now, then in zip(prediction.candidates_of(old), before.candidates_of(old), strict=True):
        if not is_ranked(before, then.entity):
            labels[then.entity] = "was known"
        elif then.rank != now.rank:
            labels[then.entity] = f"was {then.rank:,g}"
    return labels


def earlier_standing(baseline: Baseline | None, entity: int) -> str:
    if baseline is None:
        return ""
    before = baseline.prediction
    if entity >= len(before.scores) or before.base_scores[entity] == -np.inf:
        return ""
    return f"Without {baseline.lacks} it is {_standing(before, entity)}."


def summary(prediction: Prediction, baseline: Baseline, show_answer: bool) -> str:
    before = baseline.prediction
    leaders = before.order(1).tolist()
    if not leaders:
        return ""
    (leader,) = leaders
    names = prediction.base.graph.entities.names
    if prediction.order(1).tolist() == leaders:
        sentences = [f"{names[leader]} leads with {baseline.lacks} and without it."]
    else:
        sentences = [f"Without {baseline.lacks}, {names[leader]} leads. Now it is {_standing(prediction, leader)}."]
    if show_answer and before.answer not in (None, leader) and is_ranked(before, before.answer):
        sentences.append(f"The held-out answer was {_standing(before, before.answer)}.")
    if prediction.scored.missing:
        sentences.append("Both are ranked by the same signals.")
    return " ".join(sentences)
