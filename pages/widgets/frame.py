"""What surrounds every page: the visit, the page's style, its heading and its errors."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from kgcore.errors import UserError
from kgcore.signals import SIGNALS
from pages.widgets import served
from pages.widgets.text import say
from pages.widgets.visit import Query, Visit, arrive, current, switch_workspace, write_link

STYLE = Path(__file__).with_name("web") / "page.css"


def run(page: Any) -> None:
    st.set_page_config(f"{page.title} · Rerank Lab", "🔀", "wide")
    st.html(STYLE)
    visit, messages = arrive(), st.container()
    try:
        visit.check()
        with messages:
            for problem in visit.problems:
                say(problem, "warning")
        visit.problems.clear()
        write_link()
        page.run()
        write_link()
        if credit := visit.workspace.graph.credit:
            say(f"Source of this graph: {credit}", "quiet")
    except UserError as error:
        say(str(error), "error")
        if len(served.workspaces()) > 1:
            bound(
                st.selectbox,
                "Workspace",
                "other_workspace",
                visit.workspace_name,
                switch_workspace,
                options=list(served.workspaces()),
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


def heading(title: str, subtitle: str = "") -> Visit:
    """The page's title, beside the choice of workspace and model."""
    visit = current()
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
            visit.workspace_name,
            switch_workspace,
            options=list(served.workspaces()),
            **small,
        )
        if models := visit.workspace.manifest.models:
            titles = {name: visit.workspace.model(name).title for name in models}
            bound(
                st.selectbox,
                "Model",
                "model",
                visit.model_name,
                setter("model_name"),
                options=list(titles),
                format_func=titles.get,
                **small,
            )
    return visit


def open_query(row: Sequence[int], focus: int | None = None) -> None:
    """Go to Predict with a row of (entity, directed relation, answer)."""
    visit = current()
    visit.ask(Query.of_row(visit.workspace.graph, *row))
    visit.focus = focus
    st.switch_page("pages/predict.py")


def missing_signals(visit: Visit) -> None:
    """Say which sliders are absent, and how to get them."""
    entry = visit.model.entry
    for note in (*entry.notes, *(note for signal in entry.signals.values() for note in signal.notes)):
        say(note, "quiet")
    if absent := [name for name in SIGNALS if name not in entry.signals]:
        how = "" if served.read_only() else " The Data page can add signals to a model."
        say(f"This model was built without: {', '.join(SIGNALS[name].title.lower() for name in absent)}.{how}", "quiet")
