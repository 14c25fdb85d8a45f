"""What the pages that alter the open workspace share: asking first, showing a change, and following its job."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from kgcore.building import changing
from kgcore.building.estimate import in_words
from kgcore.building.updates import Action, UpdateJob, check_changeable, revision, start_update, update_of
from kgcore.data.change import Change
from kgcore.data.graph import Graph, Ints
from kgcore.data.wording import counted
from kgcore.errors import UserError
from pages.sections.data.messages import tell
from pages.session import server
from pages.session.state import Session
from pages.widgets.layout import row
from pages.widgets.text import say
from pages.widgets.watching import show_progress, watching

SAMPLE = 200
ENDINGS = {"cancelled": "Cancelled.", "stopped": "It stopped before its end.", "failed": "It failed."}
# In the session's state: the question that is open, and the workspace whose job this visitor has seen running.
ASKED = "updating.asked"
FOLLOWED = "updating.followed"


def obstacle(session: Session) -> str:
    """Why this visitor cannot alter the open workspace now, if they cannot."""
    if server.read_only():
        return "This app is shared, so it is read-only."
    try:
        check_changeable(session.workspace.store.folder)
    except UserError as error:
        return str(error)
    return ""


def _question(session: Session, key: str) -> tuple[str, str, str]:
    """An answer holds only for the workspace, and the facts, that it was asked about."""
    return key, session.workspace_name, revision(session.workspace.manifest)


def ask_first(session: Session, label: str, key: str, **options: Any) -> None:
    """A button that opens the question `key`."""
    asking = {ASKED: _question(session, key)}
    st.button(label, key=f"ask.{key}", on_click=st.session_state.update, args=(asking,), **options)


def is_asked(session: Session, key: str) -> bool:
    return bool(st.session_state.get(ASKED) == _question(session, key)) and not obstacle(session)


def _close_question() -> None:
    st.session_state.pop(ASKED, None)


def answers(label: str, key: str, act: Callable[[], None], *, disabled: bool = False) -> None:
    """The buttons beneath an open question."""
    with row():
        confirmed = st.button(label, key=f"confirm.{key}", type="primary", disabled=disabled)
        st.button("Not now", key=f"decline.{key}", on_click=_close_question)
    if confirmed:
        try:
            act()
        except UserError as error:
            return tell(str(error), "error")
        _close_question()
        st.rerun()


def start(session: Session, action: Action, summary: str, change: Change | None = None) -> None:
    start_update(session.workspace, action, summary, change or Change())
    st.session_state[FOLLOWED] = session.workspace_name


def show_preview(preview: changing.Preview) -> None:
    difference = preview.difference
    say(f"What will change: {difference}." if difference else "Nothing would change.", "heading")
    for remark in preview.remarks:
        tell(remark, "quiet")
    if preview.foresight:
        say(str(preview.foresight), "info")
    for title, facts in (("To add", difference.added), ("To remove", difference.removed)):
        if len(facts):
            say(title if len(facts) <= SAMPLE else f"{title}: the first {SAMPLE} of {len(facts):,}", "quiet")
            _sample(difference.after, facts[:SAMPLE])


def _sample(graph: Graph, facts: Ints) -> None:
    parts = {"head": graph.entities, "relation": graph.relations, "tail": graph.entities}
    columns = {
        part: [labels.distinct_names[position] for position in column]
        for (part, labels), column in zip(parts.items(), facts.T.tolist(), strict=True)
    }
    st.dataframe(columns, hide_index=True, row_height=28)


def retraining_question(session: Session) -> None:
    """Shown once `ask_first` has opened the question "retrain"."""
    if not is_asked(session, "retrain"):
        return
    manifest = session.workspace.manifest
    imported = [name for name, entry in manifest.models.items() if entry.recipe == "imported"]
    seconds = sum(sum(entry.seconds.values()) for entry in manifest.models.values())
    undoable = sum(change.before is not None for change in manifest.changes)
    lost = f"The present vectors, tuned weights and figures of {', '.join(manifest.models)} are replaced."
    if undoable:
        lost += f" {counted(undoable, 'change')} can then no longer be undone."
    with st.container(border=True):
        if imported:
            say(f'The model "{imported[0]}" was trained elsewhere, and cannot be trained again here.', "warning")
        else:
            say(f'Train and measure "{session.workspace_name}" again, on its facts as they now stand?', "heading")
            say(f"{lost} Presets and review decisions stay.", "warning")
            say(f"Its builds took {in_words(seconds)}. The present models answer until it is done.", "quiet")
        summary = "Train and measure again"
        answers("Yes, retrain", "retrain", lambda: start(session, "retrain", summary), disabled=bool(imported))


def update_status(session: Session) -> None:
    """The open workspace's change or retraining: while it runs, if it did not finish, and once when it has."""
    place = st.container()
    job = None if server.read_only() else update_of(session.workspace.store.folder)
    if job is None:
        return
    if job.status().state != "done":
        st.session_state[FOLLOWED] = session.workspace_name
        with place:
            watching([job], lambda: _card(job))
    elif server.open_workspace(session.workspace_name) is not session.workspace:
        st.rerun()  # it ended after this run had opened the workspace
    elif st.session_state.pop(FOLLOWED, None) == session.workspace_name:
        with place:
            say(f"Done. {_summary(job)}.", "info")


def _summary(job: UpdateJob) -> str:
    try:
        return job.update().summary
    except UserError as error:
        return str(error).rstrip(".")


def _card(job: UpdateJob) -> None:
    status = job.status()
    with st.container(border=True, key="update"):
        say(_summary(job), "heading")
        if status.active:
            show_progress(status, "update")
            st.button("Cancel", key="update.cancel", on_click=job.cancel)
        elif status.state != "done":
            tell(" ".join(filter(None, [ENDINGS[status.state], status.message])), "warning")
            with row():
                for label, action in {"Resume": job.resume, "Discard": job.discard}.items():
                    if st.button(label, key=f"update.{label}"):
                        action()
                        st.rerun()
