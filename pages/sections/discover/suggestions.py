"""Discover's suggestions, a page at a time, and the visitor's decisions on them."""

from collections.abc import Callable, Mapping
from math import ceil
from typing import Any

import pandas as pd
import streamlit as st

from kgcore.analysis import exports
from kgcore.analysis.asking import RankingConfig
from kgcore.analysis.discovery import Suggestion
from kgcore.data.export import to_csv_bytes
from kgcore.data.wording import counted
from kgcore.errors import UserError
from kgcore.storage.notes import Decision
from kgcore.workspace.model import Model
from pages.session import server
from pages.session.state import Session
from pages.widgets.controls import bound
from pages.widgets.frame import open_query
from pages.widgets.layout import row, wide
from pages.widgets.text import marked_list, query_title, say

SHOWN = 20
VERBS: dict[Decision, str] = {"accepted": "Accept", "rejected": "Reject"}
Fact = tuple[str, str, str]
Marked = tuple[str, tuple[tuple[int, int], ...]]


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


def _read_decisions(session: Session) -> Mapping[Fact, Decision] | None:
    """None where their file is damaged, which must not take the suggestions with it."""
    try:
        return session.workspace.reviews.all()
    except UserError as error:
        say(f"Decisions cannot be shown or saved. {error}", "warning")
        return None


def _page_picker(session: Session, count: int) -> int:
    pages = max(1, ceil(count / SHOWN))
    page = int(session.option("page", [str(number) for number in range(1, pages + 1)], "1"))

    def turn(new: int) -> None:
        session.set_option("page", None if new == 1 else str(new))

    bound(
        st.number_input,
        "Page",
        "page",
        page,
        turn,
        min_value=1,
        max_value=pages,
        label_visibility="collapsed",
        width=120,
    )
    return page


def _download(label: str, name: str, table: Callable[[], pd.DataFrame]) -> None:
    options: dict[str, Any] = {"mime": "text/csv", "icon": ":material/download:", "on_click": "ignore"}
    st.download_button(label, lambda: to_csv_bytes(table()), f"{name}.csv", **options)


def suggestion_list(session: Session, found: list[Suggestion]) -> None:
    workspace = session.workspace
    config = RankingConfig(session.model, session.weights, session.allowed)
    decisions = _read_decisions(session)
    with row():
        page = _page_picker(session, len(found))
        shown = found[(page - 1) * SHOWN : page * SHOWN]
        if decisions is not None:
            _download("These suggestions", "suggestions", lambda: exports.suggestions(workspace, config, shown))
            _download(counted(len(decisions), "decision"), "decisions", lambda: exports.reviews(workspace))
        if server.read_only():
            say("This app is shared, so decisions cannot be saved.", "quiet")
    if not found:
        say("Nothing to suggest here.", "info")
    for suggestion in shown:
        _suggestion(session, config, suggestion, decisions)


def _suggestion(
    session: Session, config: RankingConfig, suggestion: Suggestion, decisions: Mapping[Fact, Decision] | None
) -> None:
    graph = config.model.graph
    asked = suggestion.entity, suggestion.relation
    key = ".".join(map(str, (*asked, suggestion.candidate)))
    head, relation, tail = graph.triple(*asked, suggestion.candidate)
    fact = graph.entities.ids[head], graph.relations.ids[relation], graph.entities.ids[tail]
    with row(border=True):
        if suggestion.probability is not None:
            with st.container(width=52):
                say(percent(suggestion.probability), "heading")
        with wide(f"suggestion-{key}"):
            say(query_title(graph, *asked, graph.entities.names[suggestion.candidate]), "heading")
            limits = session.types, session.listed
            marked_list([_why(config.model, (*asked, suggestion.candidate), config.allowed, limits)], "quiet")
        for decision, verb in VERBS.items():
            taken = decisions is not None and decisions.get(fact) == decision
            st.button(
                decision.capitalize() if taken else verb,
                key=f"{decision}.{key}",
                type="primary" if taken else "secondary",
                disabled=decisions is None or server.read_only(),
                on_click=_decide,
                args=(session, fact, None if taken else decision),
            )
        if st.button("Inspect", key=f"inspect.{key}", type="tertiary"):
            open_query(asked, focus=suggestion.candidate)


def _decide(session: Session, fact: Fact, decision: Decision | None) -> None:
    if server.read_only():
        return
    try:
        session.workspace.reviews.decide(fact, decision)
    except UserError as error:
        session.problems.append(f"The decision was not saved. {error}")
