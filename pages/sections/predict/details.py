"""A close look at one candidate."""

import streamlit as st

from kgcore.rerank.prediction import Prediction
from kgcore.signals.explanation import Explanation
from kgcore.signals.registry import SIGNALS
from pages.sections.predict import sketches
from pages.sections.predict.comparison import pin_button
from pages.session.state import Session
from pages.widgets.components import SKETCH
from pages.widgets.layout import revealed, row, wide
from pages.widgets.text import marked_list, query_title, say

REASONS = 5
LONGEST_DESCRIPTION = 2000
STATUS = {"known": "", "held out": "This is a held-out fact. ", "new": "This is not a known fact. "}


def details(session: Session, prediction: Prediction, show_answer: bool) -> None:
    graph = prediction.base.graph
    entity = graph.entities.position.get(session.focus or "")
    if entity is None:
        return say("Click a candidate to see why it stands where it does.", "info")
    with revealed("details", entity):
        _header(session, prediction, entity, show_answer)
        with st.spinner("Looking for reasons…"):
            explained = prediction.reranker.explain(prediction.scored, entity)
        left, right = st.columns([3, 2], gap="large")
        for name, explanation in explained.items():
            with left if explanation.reasons else right:
                _explanation(prediction, entity, name, explanation)
                if SIGNALS[name].reads_descriptions:
                    _edit_descriptions(session, name, prediction.scored.query.entity, entity)
        with left:
            say("Its neighbourhood", "heading")
            count = sketches.neighbourhood(graph, entity, prediction.scored.query.entity)
            say(f"{min(count, sketches.NEIGHBOURS)} of its {count:,} known facts.", "quiet")


def _header(session: Session, prediction: Prediction, entity: int, show_answer: bool) -> None:
    graph = prediction.base.graph
    query = prediction.scored.query
    found = prediction.candidate(entity)
    status = STATUS[found.status] if show_answer else ""
    allowed = query.allowed is None or query.allowed[entity]
    standing = found.standing() if allowed else "It is not among the allowed candidates."
    with row():
        with wide("candidate"):
            say(query_title(graph, query.entity, query.relation, found.name), "heading")
            say(f"{status}{standing} Id: {found.id}", "quiet")
        pin_button(session, prediction, entity)
        st.button("Close", on_click=setattr, args=(session, "focus", None))
    if found.id in session.descriptions:
        say(f"Edited: {session.descriptions[found.id]}")
    else:
        say(graph.entities.descriptions[entity] or "It has no description.")


def _explanation(prediction: Prediction, entity: int, name: str, explanation: Explanation) -> None:
    say(SIGNALS[name].title, "heading")
    if explanation.quote:
        say("\n".join(explanation.quote), "quote")
    if explanation.summary:
        say(explanation.summary)
    reasons = explanation.reasons[:REASONS]
    if reasons:
        marked_list([(reason.text, reason.marks) for reason in reasons])
    if any(reason.edges for reason in reasons):
        query_entity = prediction.scored.query.entity
        SKETCH(f"reasons.{name}", sketches.reasons_drawing(prediction.base.graph, query_entity, entity, reasons))
        say("Solid lines are known facts; dashed ones come from text or similar vectors.", "quiet")


def _edit_descriptions(session: Session, signal: str, query_entity: int, candidate: int) -> None:
    labels = session.graph.entities
    ends = {query_entity: "The query entity's description", candidate: "The candidate's description"}
    originals = {labels.ids[end]: labels.descriptions[end][:LONGEST_DESCRIPTION] for end in ends}
    with st.expander("Edit a description and rescore"), st.form(f"edit.{signal}.{candidate}", border=False):
        typed = {
            id_: st.text_area(label, session.descriptions.get(id_, originals[id_]), max_chars=LONGEST_DESCRIPTION)
            for id_, label in zip(originals, ends.values(), strict=True)
        }
        st.caption("Only this signal reads the edit, and only for you.")
        if st.form_submit_button("Rescore"):
            edited = session.descriptions | typed
            session.descriptions = {id_: text for id_, text in edited.items() if text != originals.get(id_)}
            st.rerun()
