"""The ranking board: before and after, with sliders that re-sort it while they are held."""

import base64
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import streamlit as st

from kgcore.metrics.ranks import rank, ranks_of
from kgcore.rerank.prediction import Prediction
from kgcore.signals.registry import SIGNAL_OF, WEIGHTS
from pages.widgets import colours
from pages.widgets.components import BOARD
from pages.widgets.sliders import slider_data
from pages.widgets.text import shortened

MOST_CANDIDATES = 3000
DESCRIBED = 250
CHIPS = 3


def _packed(values: np.ndarray) -> str:
    """Exact fp32 values, so that the browser's sum rounds as the engine's does."""
    return base64.b64encode(values.astype("<f4").tobytes()).decode()


def _candidates(prediction: Prediction, rows: int) -> dict[str, Any]:
    """Everything that does not depend on the weights."""
    labels, answer = prediction.base.graph.entities, prediction.answer
    allowed = answer is not None and prediction.base_scores[answer] > -np.inf
    entities = prediction.reachable(rows, MOST_CANDIDATES, [answer] if allowed and answer is not None else [])
    own = prediction.base_scores[entities]
    likely = set(entities[np.argsort(-prediction.scores[entities])[:DESCRIBED]].tolist()) | set(
        prediction.order(rows, True).tolist()
    )
    return {
        "entities": entities.tolist(),
        "names": [shortened(labels.names[entity], 80) for entity in entities.tolist()],
        "about": {entity: shortened(labels.descriptions[entity], 130) for entity in likely},
        "base": _packed(own),
        "before": ranks_of(prediction.base_scores, entities, prediction.unranked).tolist(),
        "heldOut": entities[np.equal(prediction.statuses(entities), "held out")].tolist(),
        "columns": [[key, _packed(values[entities])] for key, values in prediction.signal_scores.items()],
        "unit": prediction.base.temperature,
    }


def board(
    key: str,
    prediction: Prediction,
    keys: Collection[str],
    tuned: Mapping[str, float],
    moved: Callable[[Any], None],
    picked: Callable[[int], None] = lambda entity: None,
    probabilities: Mapping[int, float] | None = None,
    rows: int = 10,
    focus: int | None = None,
    show_known: bool = True,
    show_answer: bool = True,
) -> None:
    scored, answer, names = prediction.scored, prediction.answer, prediction.base.graph.entities.names
    order = prediction.order(rows).tolist()
    kept = st.session_state.get(f"{key}.candidates")
    if kept is None or kept[0] is not scored or kept[1] != rows or not set(order) <= kept[2]["about"].keys():
        kept = st.session_state[f"{key}.candidates"] = scored, rows, _candidates(prediction, rows)
    side = prediction.base.graph.side(scored.query.relation)
    notes = {
        name: f"no effect on a {side} query" for name, weight in WEIGHTS.items() if weight.side not in (None, side)
    }
    notes |= {name: "not available for this query" for name in WEIGHTS if SIGNAL_OF[name] in scored.missing}
    known = prediction.unranked[np.argsort(-scored.base[prediction.unranked])].tolist() if show_known else []
    shown = [(entity, prediction.status(entity)) for entity in known[:CHIPS]]
    data = kept[2] | slider_data(key, keys, prediction.weights, tuned, notes)
    data |= {
        "rows": rows,
        "weights": prediction.weights,
        "confirmed": order,
        "focus": focus,
        "chances": dict(probabilities or {}),
        "baseColour": colours.BASE,
        "signals": {name: [SIGNAL_OF[name], colours.SIGNAL[SIGNAL_OF[name]]] for name in prediction.signal_scores},
        "known": [
            [entity, shortened(names[entity], 28), status]
            for entity, status in shown
            if show_answer or status == "known"
        ],
        "moreKnown": max(0, len(known) - CHIPS),
        "answer": None,
        "unmarked": not show_answer,
    }
    if answer is not None and show_answer:
        ranks = (rank(scores, answer, prediction.unranked) for scores in (prediction.base_scores, prediction.scores))
        data["answer"] = dict(zip(("before", "after"), ranks, strict=True)) | {"entity": answer, "name": names[answer]}
    BOARD(key, data, moved=moved, picked=lambda entity: picked(int(entity)) if 0 <= int(entity) < len(names) else None)
