"""The tab that chooses what a report holds, and writes it."""

import streamlit as st

from kgcore.analysis.asking import RankingConfig
from kgcore.analysis.systems import systems
from kgcore.display.report import MOST_QUERIES, ChosenQuery, Report, ReportOptions
from kgcore.display.text import query_title
from pages.sections.evaluate.figures import Evaluation
from pages.session.query import QueryChoice
from pages.session.state import Session
from pages.widgets import querying
from pages.widgets.controls import choice
from pages.widgets.layout import row, wide
from pages.widgets.text import say

ABOUT = (
    "One HTML file that opens offline: the graph and its audit, the metrics, a comparison, predictions with their "
    "sliders and reasons, review decisions, caveats, and how it was made. It follows the choices above, and no what-if."
)
# No model's name is empty.
OWN_BASE = ""


def _chosen(session: Session) -> list[QueryChoice]:
    """The visitor's list for this workspace, less any query that the graph no longer has."""
    lists: dict[str, list[QueryChoice]] = st.session_state.setdefault("report.queries", {})
    chosen = lists.setdefault(session.workspace_name, [])
    chosen[:] = [query for query in chosen if query.absent(session.graph) is None]
    return chosen


def _choose_queries(session: Session) -> list[ChosenQuery]:
    graph = session.graph
    chosen = _chosen(session)
    query = querying.current_query(session)
    say("Predictions to show", "heading")
    querying.query_bar(session, query)
    with row():
        closed = query in chosen or query.absent(graph) is not None or len(chosen) >= MOST_QUERIES
        st.button("Add this query", icon=":material/add:", disabled=closed, on_click=chosen.append, args=(query,))
        querying.jump_buttons(session)
    if not chosen:
        say("With none added, the report shows a few held-out examples.", "quiet")
    queries = []
    for place, each in enumerate(chosen):
        answer = None if each.answer is None else graph.entities.position[each.answer]
        queries.append(ChosenQuery(*each.positions(graph), answer))
        held_out = "" if answer is None else f" (held out: {graph.entities.names[answer]})"
        with row():
            with wide(f"chosen{place}"):
                say(query_title(graph, *each.positions(graph)) + held_out)
            st.button("Remove", key=f"remove{place}", type="tertiary", on_click=chosen.remove, args=(each,))
    return queries


def _choose_rival(session: Session) -> str | None:
    known = systems(session.workspace, session.model, session.presets)
    titles = {OWN_BASE: "Its own base"} | {name: system.title for name, system in known.items()}
    return choice(st.selectbox, "Compare with", "rival", titles, label_visibility="visible", width=340) or None


def report(evaluation: Evaluation) -> None:
    session = evaluation.session
    measured = session.model.has_results(evaluation.split)
    say(ABOUT)
    with row():
        title = st.text_input("Title", placeholder=session.workspace.graph.name, key="report.title", width=340)
        against = _choose_rival(session) if measured else None
    queries = _choose_queries(session)
    # The file is made after the click, where no message can be shown, so all that can go wrong is met here.
    session.workspace.reviews.read()
    results = evaluation.results if measured else None
    if against is not None:
        evaluation.ranks_of(systems(session.workspace, session.model, session.presets)[against])
    options = ReportOptions(against=against, title=title.strip() or None, preset=session.choice.preset)
    config = RankingConfig(session.model, session.weights, session.allowed)
    st.download_button(
        "Write the report",
        Report(session.workspace, config, options, results, queries).html,
        file_name="report.html",
        mime="text/html",
        icon=":material/download:",
        type="primary",
        on_click="ignore",
    )
