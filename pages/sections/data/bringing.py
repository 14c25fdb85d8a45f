"""Bringing another model's scores into the open workspace, as a base or as a signal."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from kgcore.analysis import exports
from kgcore.building.brought import ScoreSource
from kgcore.building.jobs import keep_upload, start_job
from kgcore.building.plan import plan
from kgcore.building.request import Request
from kgcore.data.export import to_csv_bytes
from kgcore.data.graph import Graph
from kgcore.errors import UserError
from kgcore.files import user_path
from kgcore.storage import places
from kgcore.workspace.workspace import Workspace
from pages.sections.data.building import choose_signals
from pages.sections.data.draft import Draft, ask, current_draft, stamp
from pages.sections.data.messages import tell
from pages.sections.data.workspaces import show_started
from pages.session.state import current
from pages.widgets.layout import row
from pages.widgets.text import say

DOWNLOADS: dict[str, tuple[str, Callable[[Graph], pd.DataFrame]]] = {
    "split": ("Facts with their split", exports.split_facts),
    "queries": ("Queries to answer", exports.queries),
    "entities": ("Entities", exports.entities),
}
FORMS = "A table of head, relation, tail, asked and score, or a dense .npy or .npz. A higher score is better."
BASE, SIGNAL = "A base, to rerank", "A signal, with its own slider"


def bring_model() -> None:
    session = current()
    if session.workspace_name == places.DEMO:
        return say("The demo is read-only. Open a workspace of your own to bring a model to it.", "info")
    draft = current_draft(f"bring-{session.workspace_name}")
    workspace = session.workspace
    say("1. Train on this split, and answer these queries", "heading")
    _downloads(workspace.graph)
    say("2. Bring the scores", "heading")
    if (path := _chosen_file(draft)) is not None:
        say("3. Say what they are to be", "heading")
        _offer_build(draft, workspace, path)
    return show_started(draft, "bring")


def _downloads(graph: Graph) -> None:
    def content(table: Callable[[Graph], pd.DataFrame]) -> bytes:
        return to_csv_bytes(table(graph))

    with row():
        for name, (label, table) in DOWNLOADS.items():
            icon = ":material/download:"
            st.download_button(label, partial(content, table), f"{name}.csv", "text/csv", icon=icon, on_click="ignore")
    say('Train on the facts whose split is "train". List each query\'s best candidates, with no filter.', "quiet")


def _chosen_file(draft: Draft) -> Path | None:
    # The file moves into the draft at once, since an uploader forgets it when its page is left.
    if file := st.session_state.get(f"{draft.name}.upload{draft.upload_round}"):
        draft.upload_round += 1
        for name in list(draft.uploads):
            draft.remove(name)
        draft.upload(file.name, file.getvalue())
    st.file_uploader(FORMS, key=f"{draft.name}.upload{draft.upload_round}")
    for name, path in draft.uploads.items():
        with row():
            with st.container(width="content"):
                say(name, "quiet")
            st.button("Remove", key="bring.remove", on_click=draft.remove, args=(name,), type="tertiary")
        return path
    typed = ask(st.text_input, "Or a file on this machine", draft.choices, "bring.path", "").strip().strip('"')
    if typed and not user_path(typed).is_file():
        raise UserError(f'There is no file "{typed}".')
    return user_path(typed).resolve() if typed else None


def _offer_build(draft: Draft, workspace: Workspace, path: Path) -> None:
    request = _choose_role(draft, workspace, path)
    graph = workspace.graph
    name = request.scores_name

    def findings() -> tuple[tuple[str, ...], tuple[str, ...]]:
        scores = ScoreSource(path).read(graph, name)
        return scores.notes, (*scores.warnings, *filter(None, [scores.gap]))

    plan(graph, request, workspace.manifest.models)
    with st.spinner("Checking the scores…"):
        notes, warnings = draft.cached("findings", (path, stamp(path), graph.fingerprint, name), findings)
    for note in notes:
        say(note, "quiet")
    for warning in warnings:
        tell(warning, "warning")
    if st.button("Bring it in", type="primary"):
        folder = workspace.store.folder
        kept = keep_upload(folder, path, name) if draft.uploads else str(path)
        draft.started["bring"] = start_job(folder, graph, replace(request, scores=kept))
        draft.choices["path"] = ""
        for upload in list(draft.uploads):
            draft.remove(upload)
        st.rerun()


def _choose_role(draft: Draft, workspace: Workspace, path: Path) -> Request:
    """Nothing is ever replaced from here, so the name must be free."""
    store = draft.choices
    models = {name: entry for name, entry in workspace.manifest.models.items() if not entry.seed_of}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        roles = [BASE, SIGNAL] if models else [BASE]
        role = ask(st.segmented_control, "Use them as", store, "bring.role", BASE, options=roles, required=True)
        suggested = Request(scores=str(path)).scores_name
        name = ask(st.text_input, "Name", store.setdefault(path.name, {}), "bring.name", suggested).strip() or suggested
        if role == SIGNAL:
            target = ask(st.selectbox, "Of the model", store, "bring.target", next(iter(models)), options=list(models))
            if name in models[target].signals:
                raise UserError(f'"{target}" has a signal called "{name}" already. Choose another name.')
            return Request.checked(name=target, scores=str(path), as_signal=name)
    if name in workspace.manifest.models:
        raise UserError(f'This workspace has a model called "{name}" already. Choose another name.')
    signals = choose_signals(store, "bring", workspace.graph, models=list(models))
    return Request.checked(name=name, scores=str(path), signals=signals)
