"""The board with no server behind it, as `web/standalone.js` takes it. It carries its candidates' reasons along."""

import json
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

from kgcore.analysis.asking import RankingConfig
from kgcore.display.board import MOST_CANDIDATES, Display, board_data, candidates_of
from kgcore.display.bundle import WEB, bundle
from kgcore.display.sketches import REASONS, reasons_drawing
from kgcore.display.sliders import SliderPanel, ZeroReason, idle_sliders
from kgcore.display.text import query_title, shortened
from kgcore.rerank.prediction import Prediction
from kgcore.rerank.probability import MEANING
from kgcore.signals.explanation import Explanation, Reason
from kgcore.signals.registry import SIGNALS, WEIGHTS

MOST_EXPLAINED = 60
DESCRIPTION_LENGTH = 600


@cache
def script() -> str:
    """A module that makes every `<rerank-board>` of a page live."""
    frame = (WEB / "standalone.css").read_text("utf-8")
    styles = {"board": bundle("board").css, "sketch": bundle("sketch").css, "frame": frame}
    return f"{bundle('standalone').js}\ndefineBoard({json.dumps(styles)});\n"


def _likely_shown(prediction: Prediction, rows: int) -> list[int]:
    """The leading candidates under the present weights, under none, and with each slider at either end."""
    present = prediction.weights
    settings = [present, {}]
    for key in prediction.signal_scores:
        settings += [present | {key: 0}, present | {key: WEIGHTS[key].most}, {key: WEIGHTS[key].most}]
    orders = [replace(prediction, weights=weights).order(rows).tolist() for weights in settings]
    return list(dict.fromkeys(entity for order in orders for entity in order))[: max(MOST_EXPLAINED, 2 * rows)]


def _pieces(reason: Reason) -> list[str]:
    """Its text, plain and highlighted in turn. The browser counts characters differently, so it is cut here."""
    cuts = [0, *(end for mark in reason.marks for end in mark), len(reason.text)]
    return [reason.text[start:stop] for start, stop in pairwise(cuts)]


def _explanation(prediction: Prediction, entity: int, signal: str, explanation: Explanation) -> dict[str, Any]:
    reasons = explanation.reasons[:REASONS]
    drawing = reasons_drawing(prediction.base.graph, prediction.scored.query.entity, entity, reasons)
    return {
        "title": SIGNALS[signal].title,
        "quote": "\n".join(explanation.quote),
        "summary": explanation.summary,
        "reasons": list(map(_pieces, reasons)),
        "drawing": drawing if drawing["edges"] else None,
    }


def _details(prediction: Prediction, entity: int) -> dict[str, Any]:
    graph = prediction.base.graph
    query = prediction.scored.query
    explained = prediction.reranker.explain(prediction.scored, entity)
    return {
        "title": query_title(graph, query.entity, query.relation, graph.entities.names[entity]),
        "id": graph.entities.ids[entity],
        "description": shortened(graph.entities.descriptions[entity], DESCRIPTION_LENGTH),
        "signals": [_explanation(prediction, entity, *each) for each in explained.items()],
    }


def _sliders(config: RankingConfig, prediction: Prediction) -> SliderPanel:
    """With no offer of another method, which only the app can fetch."""
    graph = prediction.base.graph
    relation = graph.relations.ids[graph.undirected(prediction.scored.query.relation)]
    panel = SliderPanel.of_model(config.model, config.weights, relation, idle=idle_sliders(prediction))
    return replace(panel, zero_reasons={name: ZeroReason(why.text) for name, why in panel.zero_reasons.items()})


def standalone_board(
    config: RankingConfig, entity: int, relation: int, answer: int | None = None, *, rows: int
) -> dict[str, Any]:
    """A query of `config.graph`. Its `answer` is ranked only if the measured view holds it out."""
    held_out = config.what_if is None and config.model.held_out(entity, relation, answer) is not None
    view, scored = config.score(entity, relation, answer if held_out else None)
    prediction = view.predict(scored, config.weights)
    probabilities = view.probabilities(scored, config.weights, prediction.order(rows))
    display = Display(rows, probabilities=probabilities.by_entity or None)
    candidates = candidates_of(prediction, rows)
    board = board_data(prediction, display, candidates) | {"groups": _sliders(config, prediction).groups()}
    known = [chip["entity"] for chip in board["known"]]
    explained = [*scored.query.targets.tolist(), *_likely_shown(prediction, rows), *known]
    notes = [view.provenance, probabilities.why_none or f"Probability: {MEANING}"]
    notes += [f"{why} The ranking goes without it." for why in scored.missing.values()]
    if len(board["entities"]) >= MOST_CANDIDATES:
        notes.append(f"It holds the likeliest {MOST_CANDIDATES:,} candidates, so extreme weights may miss another.")
    return {
        "title": query_title(view.graph, scored.query.entity, scored.query.relation),
        "about": shortened(view.graph.entities.descriptions[entity], DESCRIPTION_LENGTH),
        "notes": " ".join(notes),
        "board": board,
        "details": {candidate: _details(prediction, candidate) for candidate in dict.fromkeys(explained)},
    }
