"""A close look at one candidate, and at two side by side."""

import streamlit as st

from kgcore.rerank.prediction import Prediction
from kgcore.signals.explanation import Explanation
from kgcore.signals.registry import SIGNALS
from pages.sections.predict import sketches
from pages.session.state import Session
from pages.widgets import colours
from pages.widgets.components import SKETCH
from pages.widgets.text import bars, marked_list, query_title, say

REASONS = 5
LONGEST_DESCRIPTION = 2000
STATUS = {"known": "", "held out": "This is a held-out fact. ", "new": "This is not a known fact. "}


def details(session: Session, prediction: Prediction, entity: int, show_answer: bool) -> None:
    graph, asked, found = session.workspace.graph, prediction.scored.query, prediction.candidate(entity)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            say(query_title(graph, asked.entity, asked.relation, found.name), "heading")
            status = STATUS[found.status] * show_answer
            barred = asked.allowed is not None and not asked.allowed[entity]
            ranks = "It is not among the allowed candidates." if barred else found.standing()
            say(f"{status}{ranks} Id: {found.id}", "quiet")
        st.button(
            "Unpin" if entity in session.pins else "Pin to compare",
            icon=":material/push_pin:",
            on_click=_pin,
            args=(session, entity),
        )
        st.button("Close", on_click=setattr, args=(session, "focus", None))
    say(session.descriptions.get(entity, graph.entities.descriptions[entity]) or "It has no description.")
    with st.spinner("Looking for reasons…"):
        explained = prediction.reranker.explain(prediction.scored, entity)
    left, right = st.columns([3, 2], gap="large")
    for name, explanation in explained.items():
        with left if explanation.reasons else right:
            _explanation(session, prediction, entity, name, explanation)
    with left:
        say("Its neighbourhood", "heading")
        count = sketches.neighbourhood(prediction.base.graph, entity, asked.entity)
        say(f"{min(count, sketches.NEIGHBOURS)} of its {count:,} known facts.", "quiet")


def _pin(session: Session, entity: int) -> None:
    session.pins = (
        [pin for pin in session.pins if pin != entity] if entity in session.pins else [*session.pins, entity][-2:]
    )


def _explanation(session: Session, prediction: Prediction, entity: int, name: str, explanation: Explanation) -> None:
    say(SIGNALS[name].title, "heading")
    if explanation.quote:
        say("\n".join(explanation.quote), "quote")
    if explanation.summary:
        say(explanation.summary)
    if reasons := explanation.reasons[:REASONS]:
        if any(reason.edges for reason in reasons):
            drawing = sketches.reasons_drawing(session.workspace.graph, prediction.scored.query.entity, entity, reasons)
            SKETCH(f"reasons.{name}", drawing)
        marked_list([(reason.text, reason.marks) for reason in reasons])
        say("Solid lines are known facts; dashed ones come from text or similar vectors.", "quiet")
    if SIGNALS[name].reads_descriptions:
        _edit_descriptions(session, prediction, entity)


def _edit_descriptions(session: Session, prediction: Prediction, entity: int) -> None:
    labels = session.workspace.graph.entities
    ends = {prediction.scored.query.entity: "The query entity's description"} | {entity: "The candidate's description"}
    with st.expander("Edit a description and rescore"), st.form(f"edit.{entity}", border=False):
        typed = {
            end: st.text_area(
                label,
                session.descriptions.get(end, labels.descriptions[end])[:LONGEST_DESCRIPTION],
                max_chars=LONGEST_DESCRIPTION,
            )
            for end, label in ends.items()
        }
        st.caption("Only the cross-encoder reads the edit, and only for you.")
        if st.form_submit_button("Rescore"):
            edited = session.descriptions | typed
            session.descriptions = {
                end: text for end, text in edited.items() if text != labels.descriptions[end][:LONGEST_DESCRIPTION]
            }
            st.rerun()
    if session.descriptions:
        st.button("Undo my edits", on_click=session.descriptions.clear)


def duel(session: Session, prediction: Prediction) -> None:
    if len(session.pins) < 2:
        return say(
            f"{session.workspace.graph.entities.names[session.pins[0]]} is pinned. Pin another to compare them.",
            "info",
        )
    winner, loser = sorted(map(prediction.candidate, session.pins), key=lambda found: -found.score)
    say(f"Why {winner.name} beats {loser.name}, by {winner.score - loser.score:.2f}", "heading")
    leads = [("Base model", winner.base_score - loser.base_score, colours.BASE)]
    leads += [
        (SIGNALS[name].title, value - loser.contributions[name], colours.SIGNAL[name])
        for name, value in winner.contributions.items()
    ]
    bars(leads, f"for {loser.name}", f"for {winner.name}")
    st.button("Unpin both", on_click=session.pins.clear)
