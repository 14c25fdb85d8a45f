"""Bring a graph, build on it, and switch between workspaces."""

import streamlit as st

from kgcore.errors import UserError
from pages.sections.data.building import add_to_workspace, new_workspace
from pages.sections.data.draft import current_draft
from pages.sections.data.messages import tell
from pages.sections.data.workspaces import workspace_list
from pages.session import server
from pages.widgets.frame import heading
from pages.widgets.text import say

SECTIONS = {"New workspace": new_workspace, "Add a model or a signal": add_to_workspace}

heading("Data", "A workspace is one graph with the models trained on it.")
left, right = st.columns([2, 1], gap="large")
with left:
    if server.read_only():
        say("This app is shared, so it is read-only: nothing can be uploaded, trained or saved here.", "info")
    else:
        for tab, section in zip(st.tabs(list(SECTIONS)), SECTIONS.values(), strict=True):
            with tab:
                try:
                    section(current_draft())
                except UserError as error:
                    tell(str(error), "error")
with right:
    workspace_list()
