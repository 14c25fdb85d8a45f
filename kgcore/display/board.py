"""One ranking, before and after, as `web/board.js` takes it."""

import base64
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from kgcore.display import colours
from kgcore.display.query_map import query_map
from kgcore.display.text import shortened
from kgcore.metrics.ranks import ranks_of
from kgcore.rerank.prediction import Prediction
from kgcore.signals.registry import SIGNAL_OF, SIGNALS, WEIGHTS
from kgcore.signals.scores import QueryScores

MOST_CANDIDATES = 3000
DESCRIBED = 250
CHIPS = 3
DESCRIPTION_LENGTH = 130


@dataclass(frozen=True)
class Formula:
    """The answer's score worked out under one weight. What the weight multiplies is `scale` × `term`."""

    key: str
    term: str
    scale: float = 1


@dataclass(frozen=True)
class Display:
    rows: int = 10
    focus: int | None = None
    show_known: bool = True
    show_answer: bool = True
    show_map: bool = False
    probabilities: Mapping[int, float] | None = None
    """None leaves out their column."""
    marks: Mapping[int, str] = field(default_factory=dict)
    """A word for each entity whose text is the visitor's."""
    earlier: Mapping[int, str] = field(default_factory=dict)
    """Where candidates stood without the what-if."""
    note: str = ""
    """Said where no held-out answer is ranked."""
    formula: Formula | None = None


@dataclass(frozen=True)
class Candidates:
    """Everything that does not depend on the weights."""

    scored: QueryScores
    rows: int
    data: dict[str, Any]
    held_out: list[int]
    map: dict[str, Any] | None


def _packed(values: np.ndarray) -> str:
    """Exact fp32 values, so that the browser's sum rounds as the engine's does."""
    return base64.b64encode(values.astype("<f4").tobytes()).decode()


def is_ranked(prediction: Prediction, entity: int) -> bool:
    """Known answers and those that a restriction excludes have no place in the ranking."""
    return entity not in prediction.unranked and bool(prediction.base_scores[entity] > -np.inf)


def _ranked_answer(prediction: Prediction) -> int | None:
    answer = prediction.answer
    return answer if answer is not None and is_ranked(prediction, answer) else None


def candidates_of(prediction: Prediction, rows: int) -> Candidates:
    labels = prediction.base.graph.entities
    answer = _ranked_answer(prediction)
    entities = prediction.reachable(rows, MOST_CANDIDATES, always=[] if answer is None else [answer])
    leading = entities[np.argsort(-prediction.scores[entities])[:DESCRIBED]]
    described = np.union1d(leading, prediction.order(rows, before=True))
    signal_scores = [
        {
            "key": key,
            "signal": SIGNALS[SIGNAL_OF[key]].title,
            "colour": colours.of_signal(SIGNAL_OF[key]),
            "values": _packed(values[entities]),
        }
        for key, values in prediction.signal_scores.items()
    ]
    data = {
        "entities": entities.tolist(),
        "names": [shortened(labels.names[entity], 80) for entity in entities.tolist()],
        "about": {entity: shortened(labels.descriptions[entity], DESCRIPTION_LENGTH) for entity in described.tolist()},
        "base": _packed(prediction.base_scores[entities]),
        "baseColour": colours.BASE,
        "before": ranks_of(prediction.base_scores, entities, prediction.unranked).tolist(),
        "signalScores": signal_scores,
        "temperature": prediction.base.temperature,
    }
    held_out = entities[np.equal(prediction.statuses(entities), "held out")].tolist()
    return Candidates(prediction.scored, rows, data=data, held_out=held_out, map=query_map(prediction, entities))


def _known(prediction: Prediction, display: Display) -> dict[str, Any]:
    """The answers that take no place in the ranking, best first."""
    names = prediction.base.graph.entities.names
    known = prediction.unranked[np.argsort(-prediction.scored.base[prediction.unranked])]
    chips = [
        {"entity": entity, "name": shortened(names[entity], 28), "status": status}
        for entity, status in zip(known.tolist(), prediction.statuses(known), strict=True)
        if display.show_known and (display.show_answer or status == "known")
    ]
    return {"known": chips[:CHIPS], "moreKnown": len(chips[CHIPS:])}


def _verdict(prediction: Prediction, display: Display) -> dict[str, Any]:
    answer = _ranked_answer(prediction)
    if prediction.answer is None:
        return {"answer": None, "note": display.note}
    if not display.show_answer:
        return {"answer": None, "note": "The answer is hidden."}
    if answer is None:
        return {"answer": None, "note": "The held-out answer is not among the allowed candidates."}
    found = prediction.candidate(answer)
    return {"answer": {"entity": answer, "name": found.name, "before": found.base_rank, "after": found.rank}}


def board_data(prediction: Prediction, display: Display, candidates: Candidates) -> dict[str, Any]:
    """All but the sliders."""
    formula = display.formula
    data = candidates.data | _known(prediction, display) | _verdict(prediction, display)
    return data | {
        "rows": display.rows,
        "weights": prediction.weights,
        "confirmed": prediction.order(display.rows).tolist(),
        "focus": display.focus,
        "map": candidates.map if display.show_map else None,
        "marks": dict(display.marks),
        "earlier": dict(display.earlier),
        "badges": dict.fromkeys(candidates.held_out, "held out") if display.show_answer else {},
        "defaultBadge": "new" if display.show_answer else "",
        "calibrated": display.probabilities is not None,
        "probabilities": dict(display.probabilities or {}),
        "formula": asdict(formula) | {"symbol": WEIGHTS[formula.key].symbol} if formula else None,
    }
