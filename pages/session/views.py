"""The views that a visitor's what-if gives. They are kept in that visitor's state, and in no shared cache."""

import streamlit as st

from kgcore.data.change import Change
from kgcore.workspace.view import View
from kgcore.workspace.what_if import WhatIf
from pages.session import what_if
from pages.session.state import Session

# Two models, one model's measured and final views, or a what-if and its baseline.
KEPT_VIEWS = 2


def changed(view: View, change: Change, whole: View) -> View:
    """Made anew. `whole` is the view that the change was made to, which may know more than this one."""
    fitted = what_if.fitted(change, view.graph, whole.graph)
    return WhatIf(view, fitted) if fitted else view


def kept_view(view: View, change: Change, whole: View) -> View:
    """Made once for each change, and again when an encoder that can read its text has come."""
    if not change:
        return view
    readers = view.reranker.signals.values() if change.entities else ()
    key = view, what_if.to_text(change), tuple(signal.missing_download() for signal in readers)
    kept: dict[object, View] = st.session_state.get("views", {})
    if (found := kept.get(key)) is None:
        with st.spinner("Working out the what-if…"):
            found = changed(view, change, whole)
    others = [(other, each) for other, each in kept.items() if other != key]
    st.session_state["views"] = dict([*others, (key, found)][-KEPT_VIEWS:])
    return found


def is_outdated(view: View) -> bool:
    """Whether it is a what-if that is no longer kept."""
    return isinstance(view, WhatIf) and view not in st.session_state.get("views", {}).values()


def assumed_view(session: Session) -> View:
    """Of the session's `assumed_graph`."""
    answering = session.model.answering
    return kept_view(answering, session.what_if, answering)


def view_with(session: Session, entity: int) -> View:
    """The quickest to have that knows this entity of the `assumed_graph`."""
    return session.model.answering if entity < len(session.graph.entities) else assumed_view(session)
