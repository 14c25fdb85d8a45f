"""What surrounds every page: the visit, the page's style, its heading and its errors."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from kgcore.errors import UserError
from kgcore.signals.registry import SIGNALS
from pages.session import server
from pages.session.state import QueryChoice, Session, arrive, current, switch_workspace, write_link
from pages.widgets.text import say

STYLE = Path(__file__).with_name("web") / "page.css"


def run(page: Any) -> None:
    st.set_page_config(f"{page.title} · Rerank Lab", "🔀", "wide")
    st.html(STYLE)
    session, messages = arrive(), st.container()
    try:
        session.check()
        with messages:
            warnings = session.model.warnings if session.model_name else ()
            for problem in (*warnings, *session.problems):
                say(problem, "warning")
        session.problems.clear()
        write_link()
        page.run()
        write_link()
        if credit := session.workspace.graph.credit:
            say(f"Source of this graph: {credit}", "quiet")
    except UserError as error:
        say(str(error), "error")
        if len(server.workspaces()) > 1:
            bound(
                st.selectbox,
                "Workspace",
                "other_workspace",
                session.workspace_name,
                switch_workspace,
                options=list(server.workspaces()),
                width=260,
            )


def bound(
    widget: Callable[..., Any], label: str, key: str, value: Any, change: Callable[[Any], None], **options: Any
) -> None:
    """A widget that shows `value` and reports changes.

    The visit holds the state, so links and buttons can set it too.
    """
    st.session_state[key] = value
    widget(label, key=key, on_change=lambda: change(st.session_state[key]), **options)


def setter(field: str) -> Callable[[Any], None]:
    return lambda value: setattr(current(), field, value)


def heading(title: str, subtitle: str = "") -> Session:
    """The page's title, beside the choice of workspace and model."""
    session = current()
    with st.container(horizontal=True, vertical_alignment="center", key="heading"):
        with st.container(gap=None):
            say(title, "title")
            if subtitle:
                say(subtitle, "quiet")
        small: dict[str, Any] = {"label_visibility": "collapsed", "width": 150}
        bound(
            st.selectbox,
            "Workspace",
            "workspace",
            session.workspace_name,
            switch_workspace,
            options=list(server.workspaces()),
            **small,
        )
        if models := session.workspace.manifest.models:
            titles = {name: session.workspace.model(name).title for name in models}
            bound(
                st.selectbox,
                "Model",
                "model",
                session.model_name,
                setter("model_name"),
                options=list(titles),
                format_func=titles.get,
                **small,
            )
    return session


def open_query(row: Sequence[int], focus: int | None = None) -> None:
    """Go to Predict with a row of (entity, directed relation, answer)."""
    session = current()
    session.ask(QueryChoice.of_row(session.workspace.graph, *row))
    session.focus = focus
    st.switch_page("pages/predict.py")


def missing_signals(session: Session) -> None:
    """Say which sliders are absent, and how to get them."""
    entry = session.model.entry
    for note in entry.notes:
        say(note, "quiet")
    if absent := [name for name in SIGNALS if name not in entry.signals]:
        how = "" if server.read_only() else " The Data page can add signals to a model."
        say(f"This model was built without: {', '.join(SIGNALS[name].title.lower() for name in absent)}.{how}", "quiet")
