"""The Predict page's board, and the notes beneath it."""

from dataclasses import replace

import streamlit as st

from kgcore.display.board import Display
from kgcore.display.sliders import idle_sliders
from kgcore.rerank.probability import MEANING
from pages.sections.predict import movement, resting
from pages.sections.predict.controls import Toolbar, text_mark
from pages.session.state import Session
from pages.widgets.board import board
from pages.widgets.frame import missing_signals
from pages.widgets.layout import row, wide
from pages.widgets.pickers import entity_picker
from pages.widgets.ranked import Baseline, Ranking
from pages.widgets.sliders import Sliders
from pages.widgets.text import say

NO_FACTS = (
    'has no facts here, so only its text can place it, if the model reads that. The button "What if?" gives it a fact.'
)


def say_what_changed(ranked: Ranking, before: Baseline | None, toolbar: Toolbar) -> None:
    graph = ranked.view.graph
    entity = ranked.prediction.scored.query.entity
    if ranked.view is not ranked.beneath and not graph.degrees[entity]:
        say(f"{graph.entities.names[entity]} {NO_FACTS}", "info")
    if before is not None:
        say(movement.summary(ranked.prediction, before, toolbar.show_answer))


def ranking_board(session: Session, ranked: Ranking, before: Baseline | None, toolbar: Toolbar) -> None:
    query = ranked.question.query
    labels = ranked.view.graph.entities
    prediction = ranked.prediction
    shown = prediction.order(toolbar.rows)
    probabilities = ranked.view.probabilities(prediction.scored, session.weights, shown)
    own_text = [id_ for id_ in session.what_if.entities if id_ in labels.position]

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
        marks={labels.position[id_]: text_mark(session, id_) for id_ in own_text},
        earlier=movement.earlier_ranks(prediction, before, shown),
        note=ranked.provenance,
    )
    sliders = Sliders.of_session(session, query.relation, idle=idle_sliders(prediction))
    board("board", prediction, display, sliders, pick=look_at)

    left, right = st.columns([1, 1], vertical_alignment="center")
    with left:
        say(probabilities.why_none or f"Probability: {MEANING}", "quiet")
        if prediction.answer is not None:
            say(ranked.provenance, "quiet")
            own = replace(query, answer=None)
            st.button("Ask it with no answer held out", type="tertiary", on_click=session.ask, args=(own,))
        missing_signals(session)
    with right, row():
        resting.button(session, ranked)
        with wide("check"):
            entity_picker("check", "Check any candidate", None, look_at, graph=ranked.view.graph)
