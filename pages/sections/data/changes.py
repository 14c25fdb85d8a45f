"""Adding and removing the open workspace's facts, the list of its changes, and undoing the latest."""

from dataclasses import replace

import streamlit as st

from kgcore.analysis.exports import change_log
from kgcore.building import changing
from kgcore.building.updates import revision
from kgcore.data.change import Change
from kgcore.data.change_reading import as_removal, read_change
from kgcore.data.options import ImportOptions
from pages.sections.data import updating
from pages.sections.data.auditing import reading_options
from pages.sections.data.draft import Draft, ask, current_draft, start_over
from pages.sections.data.importing import Import, choose_import
from pages.session.state import Session, current
from pages.widgets.tables import table
from pages.widgets.text import say

MODES = {"add": "Add facts", "remove": "Remove facts", "sync": "Match the whole file"}
ABOUT = {
    "add": "New entities and relations are welcome. A table of entities alone edits their names and descriptions.",
    "remove": "The graph loses the facts that the source lists.",
    "sync": "The source is the whole updated graph: what is new in it is added, and what it lacks is removed.",
}


def change_facts() -> None:
    session = current()
    if why := updating.obstacle(session):
        return say(why, "info")
    draft = current_draft("change")
    options = {"options": list(MODES), "format_func": MODES.get, "required": True, "label_visibility": "collapsed"}
    mode = ask(st.segmented_control, "Change", draft.choices, "data.mode", "add", **options)
    say(ABOUT[mode], "quiet")
    if (chosen := choose_import(draft)) is None:
        return
    if chosen.source is None:
        chosen = replace(chosen, options=ImportOptions.checked(tables=chosen.options.tables, **reading_options(draft)))
    change, preview = _previewed(session, draft, chosen, mode)
    with st.container(border=True):
        updating.show_preview(preview)
        if st.button("Make this change", type="primary", disabled=not preview.difference):
            updating.start(session, "sync" if mode == "sync" else "add", str(preview.difference), change)
            start_over(draft)
            st.rerun()


def _previewed(session: Session, draft: Draft, chosen: Import, mode: str) -> tuple[Change, changing.Preview]:
    workspace = session.workspace

    def compare() -> tuple[Change, changing.Preview]:
        with st.spinner("Reading, and ranking the new facts…"):
            change = read_change(chosen.source, chosen.options)
            change = as_removal(change) if mode == "remove" else change
            return change, changing.preview(workspace, change, sync=mode == "sync")

    of_workspace = workspace.store.folder, revision(workspace.manifest)
    return draft.cached("preview", (of_workspace, mode, chosen.source, chosen.options, chosen.stamps), compare)


def history() -> None:
    session = current()
    changes = session.workspace.manifest.changes
    if not changes:
        return say("The facts are those that the workspace was built from.", "quiet")
    table(change_log(session.workspace).astype({"mrr before they went in": float})[::-1], "changes")
    latest = changes[-1]
    if latest.before is None:
        return say("The models have been measured again since the latest change, so it cannot be undone.", "quiet")
    updating.ask_first(session, "Undo the latest", "undo", disabled=bool(updating.obstacle(session)))
    if updating.is_asked(session, "undo"):
        with st.container(border=True):
            say(f"Undo the change of {latest.date:%Y-%m-%d %H:%M}?", "heading")
            say(f"This is taken back: {latest.summary}. To redo it you need its source again.", "warning")
            updating.answers("Yes, undo", "undo", lambda: updating.start(session, "undo", f"Undo: {latest.summary}"))
