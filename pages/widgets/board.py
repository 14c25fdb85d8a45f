"""The ranking board: before and after, with sliders that re-sort it while they are held."""

from collections.abc import Callable

import streamlit as st

from kgcore.display.board import Candidates, Display, board_data, candidates_of
from kgcore.rerank.prediction import Prediction
from pages.widgets.components import BOARD
from pages.widgets.sliders import Sliders

NO_SLIDERS = Sliders((), {}, {}, move=lambda values: None, reset=lambda: None)


def _kept_candidates(key: str, prediction: Prediction, rows: int) -> Candidates:
    """Made anew when the weights lift a candidate that the cap left out, or left without its description."""
    kept: Candidates | None = st.session_state.get(f"{key}.candidates")
    same_query = kept is not None and kept.scored is prediction.scored and kept.rows == rows
    if kept is None or not same_query or not set(prediction.order(rows).tolist()) <= kept.data["about"].keys():
        kept = candidates_of(prediction, rows)
        st.session_state[f"{key}.candidates"] = kept
    return kept


def board(
    key: str,
    prediction: Prediction,
    display: Display,
    sliders: Sliders = NO_SLIDERS,
    *,
    pick: Callable[[int], None] = lambda entity: None,
) -> None:
    candidates = _kept_candidates(key, prediction, display.rows)
    data = board_data(prediction, display, candidates) | sliders.data(key)

    def picked(entity: int) -> None:
        if entity in range(len(prediction.base.graph.entities)):
            pick(entity)

    BOARD(key, data, picked=picked, **sliders.handlers(key))
