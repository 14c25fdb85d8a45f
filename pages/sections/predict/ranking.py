"""The Predict page's board, and the notes beneath it."""

from dataclasses import replace

import streamlit as st

from kgcore.rerank.prediction import Prediction
from kgcore.rerank.probability import MEANING
from kgcore.signals.registry import SIGNAL_OF, WEIGHTS
from pages.sections.predict.controls import Toolbar
from pages.session.state import QueryChoice, Session
from pages.widgets.board import Display, board
from pages.widgets.frame import missing_signals
from pages.widgets.pickers import entity_picker
from pages.widgets.querying import Ranking
from pages.widgets.sliders import Sliders
from pages.widgets.text import say


def _idle_sliders(query: QueryChoice, prediction: Prediction) -> dict[str, str]:
    idle = {}
    for key, weight in WEIGHTS.items():
        if SIGNAL_OF[key] in prediction.scored.missing:
            idle[key] = "not available for this query"
        elif weight.side not in (None, query.side):
            idle[key] = f"no effect on a {query.side} query"
    return idle


def ranking_board(session: Session, query: QueryChoice, ranked: Ranking, toolbar: Toolbar) -> None:
    labels = ranked.view.graph.entities
    prediction = ranked.prediction
    probabilities = ranked.view.probabilities(prediction.scored, session.weights, prediction.order(toolbar.rows))

    def look_at(candidate: int) -> None:
        """In a held-out example, another held-out answer becomes the one that is ranked."""
        session.focus = labels.ids[candidate]
        if (
            toolbar.show_answer
            and prediction.answer not in (None, candidate)
            and prediction.status(candidate) == "held out"
        ):
            session.query = replace(query, answer=labels.ids[candidate])
            session.example_kind = None

    display = Display(
        rows=toolbar.rows,
        focus=labels.position.get(session.focus or ""),
        show_known=toolbar.show_known,
        show_answer=toolbar.show_answer,
        show_map=True,
        probabilities=probabilities.by_entity if session.model.entry.calibrated else None,
        descriptions=session.edited_descriptions,
        note=ranked.view.provenance,
    )
    sliders = Sliders.of_session(session, query.relation, idle=_idle_sliders(query, prediction))
    board("board", prediction, display, sliders, pick=look_at)

    left, right = st.columns([3, 2], vertical_alignment="center")
    with left:
        say(probabilities.why_none or f"Probability: {MEANING}", "quiet")
        if prediction.answer is not None:
            say(ranked.view.provenance, "quiet")
            own = replace(query, answer=None)
            st.button("Ask it with no answer held out", type="tertiary", on_click=session.ask, args=(own,))
        missing_signals(session)
    with right:
        entity_picker("check", "Check any candidate", None, look_at, graph=ranked.view.graph)
