"""Why a candidate stands where it does."""

from typing import TYPE_CHECKING

from kgcore.data.graph import Mask
from kgcore.rerank.discovery import Suggestion
from kgcore.rerank.prediction import Prediction
from kgcore.rerank.weights import Weights
from kgcore.signals.evidence import Evidence
from kgcore.signals.text import TextSignal
from kgcore.signals.text.inputs import Pair
from kgcore.workspace.model import Model

if TYPE_CHECKING:
    from kgcore.signals.evidence.reasons import Reason


def reasons_for(model: Model, prediction: Prediction, candidate: int) -> list["Reason"]:
    """Graph evidence's reasons. At μ = 0 it played no part, and so has none."""
    from kgcore.signals.evidence.reasons import reasons

    evidence = model.reranker.signals.get("evidence")
    if (
        not isinstance(evidence, Evidence)
        or not prediction.weights.get("mu")
        or not prediction.signal_scores["mu"][candidate]
    ):
        return []
    return reasons(evidence, prediction.scored, candidate)


def best_reason(model: Model, suggestion: Suggestion, weights: Weights, allowed: Mask | None = None) -> str:
    """In a line, or "" where the embeddings alone suggest it."""
    scored = model.score_query(
        suggestion.entity, suggestion.relation, allowed=allowed, only=weights.signals() - {"text"}
    )
    found = reasons_for(model, model.predict(scored, weights), suggestion.candidate)
    return found[0].text if found else ""


def text_read(model: Model, prediction: Prediction, candidate: int) -> tuple[Pair, float] | None:
    """The cross-encoder's input and its output p, if the candidate was on its shortlist."""
    text, query = model.reranker.signals.get("text"), prediction.scored.query
    if not isinstance(text, TextSignal) or "lambda" not in prediction.scored.signal_scores:
        return None
    listed = prediction.scored.signal_scores["lambda"].given(prediction.answer).entities
    if listed is None or candidate not in listed:
        return None
    pair = text.pair(query.entity, query.relation, candidate, query.descriptions)
    return pair, float(prediction.signal_scores["lambda"][candidate]) / prediction.base.temperature
