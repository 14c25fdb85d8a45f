"""What surrounds every page: its style, its heading, its notices and its errors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import streamlit as st

from kgcore.data.graph import Graph
from kgcore.errors import UserError
from kgcore.signals.registry import INSTALLED
from kgcore.signals.signal import Unavailable
from kgcore.workspace.model import Model
from pages.session import server
from pages.session.link import arrive, write_link
from pages.session.query import QueryChoice
from pages.session.state import Session, current, switch_workspace
from pages.widgets.components import WEB
from pages.widgets.controls import bound
from pages.widgets.downloads import named_in, offer_downloads
from pages.widgets.layout import row, wide
from pages.widgets.pickers import method_switch
from pages.widgets.text import say
from pages.widgets.what_if_bar import what_if_bar
lazy from pages.widgets.watching import visible_jobs, watching

PICKER: dict[str, Any] = {"label_visibility": "collapsed", "width": 150}


def run(page: Any) -> None:
    st.set_page_config(f"{page.title} · Rerank Lab", "🔀", "wide")
    st.html(WEB / "page.css")
    session = arrive()
    notices = st.container()
    try:
        session.check()
        with notices:
            _notices(session)
        write_link()
        page.run()
        write_link()
        if credit := session.workspace.graph.credit:
            say(f"Source of this graph: {credit}", "quiet")
    except UserError as error:
        _tell(error, "error")
        if len(server.workspaces()) > 1:
            _workspace_picker(session, "other_workspace", width=260)
    # A run that is cut short by a rerun never gets here, so the next one shows them.
    session.problems.clear()


def _tell(error: UserError, style: Literal["info", "error"]) -> None:
    say(str(error), style)
    if isinstance(error, Unavailable):
        model = current().model
        offer_downloads(model, named_in(model, str(error)))


@contextmanager
def contained() -> Iterator[None]:
    """A part of a page that may have nothing to show but a message, while the rest goes on."""
    try:
        yield
    except UserError as error:
        _tell(error, "info")


def _notices(session: Session) -> None:
    warnings = session.model.warnings if session.model_name else ()
    for problem in (*warnings, *session.problems, session.read_presets()[1]):
        if problem in warnings and problem == session.model.unfinished:
            _unfinished(session.model)
        elif problem:
            say(problem, "warning")
    what_if_bar(session)


def _unfinished(model: Model) -> None:
    """How far its build is, until the page runs again at its end. Of a build that has stopped, how to finish it."""
    running = [job for job in visible_jobs(model.artifacts.store.folder) if job.status().active]

    def show() -> None:
        say(" ".join(["This model's build goes on.", *model.entry.lacks(), f"{running[0].status().stage}…"]), "info")

    if running:
        watching(running, show)
    else:
        say(model.unfinished, "warning")


def _workspace_picker(session: Session, key: str, **options: Any) -> None:
    names = list(server.workspaces())
    bound(st.selectbox, "Workspace", key, session.workspace_name, switch_workspace, options=names, **options)


def heading(title: str, subtitle: str = "", *, ranks: bool = True) -> Session:
    """The page's title, beside the choice of workspace and model, and on a page that `ranks` of method."""
    session = current()
    with row("heading"):
        with wide("title"):
            say(title, "title")
            if subtitle:
                say(subtitle, "quiet")
        if ranks and session.model_name:
            method_switch(session)
        _workspace_picker(session, "workspace", **PICKER)
        if titles := {name: session.workspace.model(name).title for name in session.workspace.manifest.models}:
            options = {"options": list(titles), "format_func": titles.get, **PICKER}
            bound(st.selectbox, "Model", "model", session.model_name, session.switch_model, **options)
    return session


def open_query(query: Sequence[int], focus: int | None = None, *, graph: Graph | None = None) -> None:
    """Go to Predict with an entity, a directed relation and perhaps a held-out answer, of `graph` or the session's."""
    session = current()
    graph = graph or session.graph
    session.ask(QueryChoice.of_row(graph, *query))
    session.focus = None if focus is None else graph.entities.ids[focus]
    st.switch_page(Path(__file__).parents[1] / "predict.py")


def missing_signals(session: Session) -> None:
    """Say which sliders are absent, and how to get them."""
    entry = session.model.whole.entry
    for note in entry.notes:
        say(note, "quiet")
    if absent := [kind.title.lower() for name, kind in INSTALLED.items() if name not in entry.signals]:
        how = "" if server.read_only() else " The Data page can add signals to a model."
        say(f"This model was built without: {', '.join(absent)}.{how}", "quiet")
