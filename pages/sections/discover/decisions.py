"""The decisions as a whole: reading and saving them, importing a table of them, and adding the accepted facts."""

from collections.abc import Mapping

import streamlit as st

from kgcore.analysis.reviewing import import_reviews
from kgcore.building import changing
from kgcore.building.updates import revision
from kgcore.data.change import Change, Fact
from kgcore.data.graph import Graph
from kgcore.data.wording import counted
from kgcore.errors import UserError
from kgcore.storage.notes import Decision, Review, ReviewEdit
from pages.sections.data import updating
from pages.sections.data.draft import current_draft, start_over
from pages.sections.data.editor import ENCODINGS
from pages.sections.data.messages import tell
from pages.session import server
from pages.session.state import Session
from pages.widgets.layout import row
from pages.widgets.text import say

Reviews = Mapping[Fact, Review] | None
"""None where their file is damaged, which must not take the suggestions with it."""


def read(session: Session) -> Reviews:
    try:
        return session.workspace.reviews.read()
    except UserError as error:
        say(f"Decisions cannot be shown or saved. {error}", "warning")
        return None


def decided(reviews: Reviews, decision: Decision) -> list[Fact]:
    """The latest first."""
    return [fact for fact, review in (reviews or {}).items() if review.decision == decision][::-1]


def save(session: Session, edits: Mapping[Fact, ReviewEdit]) -> None:
    if server.read_only() or not edits:
        return
    try:
        session.workspace.reviews.edit(edits)
    except UserError as error:
        session.problems.append(f"The decision was not saved. {error}")


def positions(graph: Graph, fact: Fact) -> tuple[int, int, int] | None:
    """None for a decision that has outlived one of its entities."""
    head, relation, tail = fact
    entities = graph.entities.position
    if head in entities and relation in graph.relations.position and tail in entities:
        return entities[head], graph.relations.position[relation], entities[tail]
    return None


def is_known(session: Session, fact: Fact) -> bool:
    if (found := positions(session.graph, fact)) is None:
        return False
    head, relation, tail = found
    return tail in session.model.answering.reranker.known("test").answers(head, relation)


def _waiting(session: Session, reviews: Reviews) -> Change:
    """The accepted facts that the graph does not have yet."""
    return Change(added=tuple(fact for fact in decided(reviews, "accepted")[::-1] if not is_known(session, fact)))


def actions(session: Session, reviews: Reviews) -> None:
    """The buttons that open `panels`."""
    if server.read_only():
        return say("This app is shared, so decisions cannot be saved.", "quiet")
    if reviews is None:
        return
    st.toggle("Import", key="discover.import", help="Take decisions and notes from a table.")
    count = len(_waiting(session, reviews).added)
    why_not = updating.obstacle(session)
    label = f"Add {counted(count, 'accepted fact')}" if count else "Add accepted facts"
    updating.ask_first(session, label, "accepted", type="primary", disabled=bool(why_not) or not count)
    if why_not and count:
        say(why_not, "quiet")


def panels(session: Session, reviews: Reviews) -> None:
    if st.session_state.get("discover.import") and not server.read_only():
        with st.container(border=True):
            _importing(session)
    if updating.is_asked(session, "accepted") and (change := _waiting(session, reviews)):
        with st.container(border=True):
            _adding(session, change)


def _importing(session: Session) -> None:
    draft = current_draft("decisions")
    label = "An export of this page with accepted, rejected or undecided under decision. Empty cells change nothing."
    file = st.file_uploader(label, key=f"decisions.upload{draft.upload_round}")
    with row():
        encoding = st.selectbox(
            "Encoding", ENCODINGS, key="decisions.encoding", width=160, label_visibility="collapsed"
        )
        pressed = st.button("Import decisions", type="primary", disabled=file is None)
    if imported := st.session_state.pop("decisions.imported", None):
        say(imported, "info")
    if file is None or not pressed:
        return
    path = draft.upload(file.name, file.getvalue())
    try:
        said = import_reviews(session.workspace, path, None if encoding == "utf-8" else encoding)
    except UserError as error:
        return tell(str(error), "error")
    st.session_state["decisions.imported"] = said
    start_over(draft)
    st.rerun()


def _adding(session: Session, change: Change) -> None:
    workspace = session.workspace

    def compare() -> changing.Preview:
        with st.spinner("Ranking the accepted facts…"):
            return changing.preview(workspace, change)

    key = workspace.store.folder, revision(workspace.manifest), change.added
    try:
        preview = current_draft("decisions").cached("preview", key, compare)
    except UserError as error:
        return tell(str(error), "error")
    updating.show_preview(preview)
    say("The model suggested these itself, so that figure flatters it. The Data page can undo the change.", "quiet")
    updating.answers(
        "Yes, add them", "accepted", lambda: updating.start(session, "add", str(preview.difference), change)
    )
