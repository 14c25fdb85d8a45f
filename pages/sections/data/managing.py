"""Retraining, renaming and deleting the open workspace. Each asks first."""

from collections.abc import Callable, Sized

import streamlit as st

from kgcore.building import managing
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError
from pages.sections.data import updating
from pages.session import server
from pages.session.state import Session, current, switch_workspace
from pages.widgets.layout import row
from pages.widgets.text import say

QUESTIONS = {"retrain": "Retrain", "rename": "Rename", "delete": "Delete"}


def manage() -> None:
    session = current()
    if why := updating.obstacle(session):
        return say(why, "info")
    say(f'"{session.workspace_name}" lies in {session.workspace.store.folder.absolute()}.', "quiet")
    with row():
        for key, label in QUESTIONS.items():
            updating.ask_first(session, label, key, disabled=key == "retrain" and not session.model_name)
    updating.retraining_question(session)
    for key, question in (("rename", _renaming), ("delete", _deleting)):
        if updating.is_asked(session, key):
            with st.container(border=True):
                question(session)


def _renaming(session: Session) -> None:
    folder = session.workspace.store.folder
    say(f'Rename "{session.workspace_name}"?', "heading")
    say("Its folder is renamed. Links and commands that use the old name no longer find it.", "warning")
    name = st.text_input("New name", key="rename.name", width=320)

    def rename() -> None:
        new = managing.rename(folder, name)
        server.follow(folder, new)
        session.workspace_name = next(listed for listed, at in server.workspaces().items() if at.absolute() == new)

    updating.answers("Yes, rename", "rename", rename)


def _deleting(session: Session) -> None:
    workspace = session.workspace
    folder = workspace.store.folder
    models = workspace.manifest.models
    lost = [
        counted(len(workspace.current.train), "fact"),
        counted(len(models), "model") + f" ({', '.join(models)})" * bool(models),
        counted(len(workspace.manifest.changes), "change"),
        _saved(workspace.presets.all, "preset"),
        _saved(workspace.reviews.read, "review decision"),
    ]
    say(f'Delete "{session.workspace_name}"?', "heading")
    say(f"Lost for good: {', '.join(lost)}, and the app's copy of any files uploaded for it.", "warning")
    if kept := managing.foreign_files(folder):
        say(f"These files in its folder are not the workspace's, and stay: {quoted(kept)}.", "quiet")

    def delete() -> None:
        managing.delete(folder)
        server.follow(folder, None)
        switch_workspace(next(iter(server.workspaces())))
        st.toast("The workspace was deleted.")

    updating.answers("Yes, delete", "delete", delete)


def _saved(read: Callable[[], Sized], noun: str) -> str:
    try:
        return counted(len(read()), noun)
    except UserError:
        return f"a damaged file of {noun}s"
