"""Bring a graph, build on it, keep it up to date, and switch between workspaces."""

import streamlit as st

from kgcore.errors import UserError
from pages.sections.data import bringing, building, changes, managing
from pages.sections.data.messages import tell
from pages.sections.data.updating import update_status
from pages.sections.data.workspaces import workspace_list
from pages.session import server
from pages.widgets.controls import open_tab
from pages.widgets.frame import heading
from pages.widgets.text import say

TABS = {
    "New workspace": building.new_workspace,
    "Add a model or a signal": building.add_to_workspace,
    "Bring a model": bringing.bring_model,
    "Change the facts": changes.change_facts,
    "History": changes.history,
    "Manage": managing.manage,
}

session = heading("Data", "A workspace is one graph with the models trained on it.", ranks=False)
left, right = st.columns([2, 1], gap="large")
with left:
    if server.read_only():
        say("This app is shared, so it is read-only: nothing can be uploaded, trained or saved here.", "info")
    else:
        update_status(session)
        title, tab = open_tab("data", list(TABS))
        with tab:
            try:
                TABS[title]()
            except UserError as error:
                tell(str(error), "error")
with right:
    workspace_list()
if session.model_name:
    server.warm_up(session.model)
