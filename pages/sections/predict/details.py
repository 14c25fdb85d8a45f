"""A close look at one candidate."""

import numpy as np
import streamlit as st

from kgcore.data.change import facts_by_id
from kgcore.data.graph import Graph
from kgcore.display.sketches import REASONS, reasons_drawing
from kgcore.display.text import query_title
from kgcore.rerank.prediction import Prediction
from kgcore.signals.explanation import Explanation
from kgcore.signals.registry import SIGNALS
from pages.sections.predict import movement, seeds, sketches
from pages.sections.predict.comparison import pin_button
from pages.sections.predict.controls import marked_description
from pages.session import what_if
from pages.session.state import Session
from pages.widgets.chips import chip_row, fact_chips
from pages.widgets.components import SKETCH
from pages.widgets.layout import revealed, row, wide
from pages.widgets.ranked import Baseline
from pages.widgets.text import marked_list, say

STATUS = {"known": "", "held out": "This is a held-out fact. ", "new": "This is not a known fact. "}


def details(session: Session, prediction: Prediction, before: Baseline | None, show_answer: bool) -> None:
    graph = prediction.base.graph
    entity = graph.entities.position.get(session.focus or "")
    if entity is None:
        say("Click a candidate to see why it stands where it does.", "info")
    else:
        _candidate(session, prediction, entity, before, show_answer=show_answer)
    seeds.across_seeds(session, prediction, entity)


def _candidate(
    session: Session, prediction: Prediction, entity: int, before: Baseline | None, *, show_answer: bool
) -> None:
    graph = prediction.base.graph
    with revealed("details", entity):
        _header(session, prediction, entity, show_answer, earlier=movement.earlier_standing(before, entity))
        with st.spinner("Looking for reasons…"):
            explained = prediction.reranker.explain(prediction.scored, entity)
        left, right = st.columns([3, 2], gap="large")
        for name, explanation in explained.items():
            with left if explanation.reasons else right:
                _explanation(prediction, entity, name, explanation)
                _cited_facts(session, graph, name, explanation)
        if graph.has_text:
            with right:
                _edit_descriptions(session, graph, prediction.scored.query.entity, entity)
        with left:
            say("Its neighbourhood", "heading")
            count = sketches.neighbourhood(graph, entity, prediction.scored.query.entity)
            say(f"{min(count, sketches.NEIGHBOURS)} of its {count:,} known facts.", "quiet")


def _header(session: Session, prediction: Prediction, entity: int, show_answer: bool, *, earlier: str) -> None:
    graph = prediction.base.graph
    query = prediction.scored.query
    found = prediction.candidate(entity)
    status = STATUS[found.status] if show_answer else ""
    allowed = query.allowed is None or query.allowed[entity]
    standing = found.standing() if allowed else "It is not among the allowed candidates."
    unlisted = "" if found.status == "known" else prediction.base.why_last(query, entity)
    facts = facts_by_id(graph, np.array([graph.triple(query.entity, query.relation, entity)]))
    with row():
        with wide("candidate"):
            say(query_title(graph, query.entity, query.relation, found.name), "heading")
            say(" ".join(filter(None, [f"{status}{standing}", unlisted, earlier, f"Id: {found.id}"])), "quiet")
        if found.status == "known":
            st.button("Switch this fact off", on_click=session.switch_off, args=(facts,))
        else:
            st.button("Assume this fact", on_click=session.assume, args=(facts,))
        pin_button(session, prediction, entity)
        st.button("Close", on_click=setattr, args=(session, "focus", None))
    say(marked_description(session, graph, entity) or "It has no description.")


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
        SKETCH(f"reasons.{name}", reasons_drawing(prediction.base.graph, query_entity, entity, reasons))
        say("Solid lines are known facts; dashed ones come from text or similar vectors.", "quiet")


def _cited_facts(session: Session, graph: Graph, name: str, explanation: Explanation) -> None:
    edges = [edge for reason in explanation.reasons[:REASONS] for edge in reason.edges]
    cited = [(edge.head, edge.relation, edge.tail) for edge in edges if edge.relation is not None]
    if cited:
        facts = facts_by_id(graph, np.array(list(dict.fromkeys(cited))))
        chips = fact_chips(graph, facts, lambda fact: session.switch_off([fact]))
        chip_row(f"cited.{name}", chips, "Switch off", "switch off")


def _edit_descriptions(session: Session, graph: Graph, query_entity: int, candidate: int) -> None:
    labels = graph.entities
    ends = {query_entity: "The query entity's description", candidate: "The candidate's description"}
    shown = {end: labels.descriptions[end][: what_if.LONGEST_DESCRIPTION] for end in ends}
    with st.expander("Edit a description and rescore"), st.form(f"edit.{query_entity}.{candidate}", border=False):
        typed = {end: st.text_area(ends[end], shown[end], max_chars=what_if.LONGEST_DESCRIPTION) for end in ends}
        st.caption("It joins your what-if, and every signal that reads text follows. Empty a box to take an edit back.")
        if st.form_submit_button("Rescore"):
            for end in ends:
                if typed[end] != shown[end]:
                    session.suppose(what_if.described(session.what_if, labels.ids[end], typed[end], session.graph))
            st.rerun()
