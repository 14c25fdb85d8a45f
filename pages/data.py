"""Bring a graph, build on it, and switch between workspaces."""

import re

import streamlit as st

from kgcore.building.jobs import Job
from kgcore.data.load import load
from kgcore.errors import UserError
from kgcore.storage import places
from pages.sections.data import building, importing
from pages.session import server
from pages.widgets.frame import heading
from pages.widgets.text import say

session = heading("Data", "A workspace is one graph with the models trained on it.")


def new_workspace() -> None:
    if (source := importing.choose_source()) is None:
        return
    source, audit = importing.audited(source)
    request = building.choose_build(audit.graph, {}, "new")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Workspace name", re.sub(r"[^\w-]+", "-", source.name).strip("-")[:60] or "my-graph"
        ).strip()
        started = st.button("Start the build", type="primary")
    if started:
        folder = building.new_folder(name)
        # The files may have been edited since their audit.
        Job(folder).start(load(source.where, source.options), request)
        source.keep(folder / "source")
        st.rerun()


def add_to_workspace() -> None:
    workspace = session.workspace
    if session.workspace_name == places.DEMO:
        return say("The demo is read-only. Open a workspace of your own to add a model or a signal to it.", "info")
    request = building.choose_build(workspace.graph, workspace.manifest.models, "more")
    if st.button("Add to this workspace", type="primary"):
        Job(workspace.store.folder).start(workspace.graph, request)
        st.rerun()


left, right = st.columns([5, 3], gap="large")
with left:
    if server.read_only():
        say("This app is shared, so it is read-only: nothing can be uploaded, trained or saved here.", "info")
    else:
        for tab, section in zip(
            st.tabs(["New workspace", "Add a model or a signal"]), (new_workspace, add_to_workspace), strict=True
        ):
            with tab:
                try:
                    section()
                except UserError as error:
                    say(str(error), "error")
with right:
    building.workspace_list()
