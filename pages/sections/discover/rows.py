"""One fact on the review desk: what it says, why it was suggested, and its decision and note."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import streamlit as st

from kgcore.analysis.discovery import Suggestion
from kgcore.data.change import Fact
from kgcore.data.graph import Graph, Labels
from kgcore.display.text import shortened
from kgcore.signals.signal import digest
from kgcore.storage.notes import Decision, Review
from kgcore.workspace.model import Model
from pages.sections.discover import decisions
from pages.session import server
from pages.session.state import Session
from pages.widgets.controls import bound
from pages.widgets.frame import open_query
from pages.widgets.layout import wide
from pages.widgets.text import marked_list, say

VERBS: dict[Decision, str] = {"accepted": "Accept", "rejected": "Reject"}
DESCRIPTION_LENGTH = 180
Marked = tuple[str, tuple[tuple[int, int], ...]]


@dataclass(frozen=True)
class Item:
    fact: Fact
    suggestion: Suggestion | None
    """None for a decided fact that the search in view did not find."""
    review: Review | None

    @cached_property
    def key(self) -> str:
        return digest(self.fact)

    @property
    def decision(self) -> Decision | None:
        return self.review.decision if self.review else None

    def asked(self, graph: Graph) -> tuple[int, int, int] | None:
        """The query's entity, its directed relation and the candidate."""
        if self.suggestion is None:
            return decisions.positions(graph, self.fact)
        return self.suggestion.entity, self.suggestion.relation, self.suggestion.candidate


def percent(probability: float) -> str:
    if probability < 0.005:
        return "<1%"
    return ">99%" if probability > 0.995 else f"{probability:.0%}"


@st.cache_resource(max_entries=2000, hash_funcs=server.BY_MODEL, show_spinner=False)
def _why(model: Model, suggestion: tuple[int, int, int], _allowed: Any, limits: Any) -> Marked:
    """The strongest reason, whatever the weights. Failing one, what the signals do have to say."""
    entity, relation, candidate = suggestion
    view = model.answering
    scored = view.score_query(entity, relation, allowed=_allowed, only=view.quick_signals)
    explanations = view.reranker.explain(scored, candidate).values()
    if reasons := [reason for explanation in explanations for reason in explanation.reasons]:
        return reasons[0].text, reasons[0].marks
    return " ".join(explanation.summary for explanation in explanations).strip() or "The base model suggests it.", ()


def _name(labels: Labels, id_: str) -> str:
    return labels.distinct_names[labels.position[id_]] if id_ in labels.position else id_


def _describe(labels: Labels, id_: str) -> None:
    if (entity := labels.position.get(id_)) is None:
        return
    if about := " · ".join(filter(None, [labels.types[entity], labels.descriptions[entity]])):
        say(f"{labels.names[entity]}: {shortened(about, DESCRIPTION_LENGTH)}", "quiet")


def _reason(session: Session, item: Item) -> Marked | None:
    asked = item.asked(session.graph)
    if asked is None:
        return "The graph no longer has all that it names.", ()
    if item.suggestion is None:
        return ("It is in the graph.", ()) if decisions.is_known(session, item.fact) else None
    return _why(session.model, asked, session.allowed, (session.types, session.listed))


def show(session: Session, item: Item, *, locked: bool) -> None:
    graph = session.graph
    head, relation, tail = item.fact
    with st.container(horizontal=True, vertical_alignment="center", border=True, key=f"fact-{item.key}"):
        if item.suggestion and item.suggestion.probability is not None:
            with st.container(width=52):
                say(percent(item.suggestion.probability), "heading")
        with wide(f"suggestion-{item.key}"):
            names = _name(graph.entities, head), _name(graph.relations, relation), _name(graph.entities, tail)
            say(" → ".join(names), "heading")
            _describe(graph.entities, head)
            _describe(graph.entities, tail)
            if reason := _reason(session, item):
                marked_list([reason])
        with st.container(width=260, gap="xsmall"):
            with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
                _buttons(session, item, locked)
            _note(session, item, locked)


def _buttons(session: Session, item: Item, locked: bool) -> None:
    for decision, verb in VERBS.items():
        taken = item.decision == decision
        st.button(
            decision.capitalize() if taken else verb,
            key=f"{decision}.{item.key}",
            type="primary" if taken else "secondary",
            disabled=locked,
            on_click=decisions.save,
            args=(session, {item.fact: {"decision": None if taken else decision}}),
        )
    asked = item.asked(session.graph)
    if asked and st.button("Inspect", key=f"inspect-{item.key}", type="tertiary"):
        open_query(asked[:2], focus=asked[2])


def _note(session: Session, item: Item, locked: bool) -> None:
    def keep(note: str) -> None:
        decisions.save(session, {item.fact: {"note": note.strip()}})

    note = item.review.note if item.review else ""
    looks = {"placeholder": "Note", "label_visibility": "collapsed", "disabled": locked}
    if note or not locked:
        bound(st.text_input, "Note", f"note.{item.key}", note, keep, **looks)
