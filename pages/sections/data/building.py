"""The Data page's second half: choosing a build, and watching it run."""

import re
from pathlib import Path

import streamlit as st

from kgcore.building.estimate import in_words, seconds
from kgcore.building.jobs import Job, Status
from kgcore.building.plan import plan
from kgcore.building.request import Request
from kgcore.data.graph import Graph
from kgcore.errors import UserError
from kgcore.models.registry import MODELS
from kgcore.signals.registry import SIGNALS
from kgcore.storage import places
from kgcore.storage.manifest import ModelEntry
from kgcore.storage.store import Store
from pages.session import server
from pages.session.state import switch_workspace
from pages.widgets import charts
from pages.widgets.text import say

RECIPES = {"fast": "Fast", "best": "Best: slower and stronger", "paper": "As in the papers"}
ENDINGS = {"cancelled": "Cancelled.", "stopped": "The build stopped before its end.", "failed": "The build failed."}


def choose_build(graph: Graph, models: dict[str, ModelEntry], key: str) -> Request:
    with st.container(horizontal=True):
        model = st.selectbox(
            "Score function", list(MODELS), format_func=lambda name: MODELS[name].title, key=f"function.{key}"
        )
        recipe = st.selectbox("Recipe", list(RECIPES), format_func=RECIPES.__getitem__, key=f"recipe.{key}")
        offered = [name for name in SIGNALS if name != "text" or graph.has_text]
        signals = st.multiselect(
            "Signals",
            offered,
            ["prototypes", "evidence"],
            lambda name: SIGNALS[name].title,
            key=f"signals.{key}",
            width=460,
        )
        method = st.selectbox("Map", ["umap", "pca"], format_func=str.upper, key=f"map.{key}", width=110)
    # Another recipe of a model that is there goes beside it, so nothing is ever replaced from here.
    beside = model in models and models[model].recipe != recipe
    request = Request.checked(
        model=model, name=f"{model}-{recipe}" if beside else None, recipe=recipe, signals=signals, map=method
    )
    stages = seconds(graph, todo := plan(graph, request, models))
    if not todo.trials and not todo.signals:
        say("The workspace has all of this already.", "quiet")
    else:
        say(
            f"This will take {in_words(sum(stages.values()))}. You can explore the base model as soon as it "
            "is trained.",
            "quiet",
        )
    return request


def new_folder(name: str) -> Path:
    if not re.fullmatch(r"\w[\w .-]{0,79}", name) or name.endswith((".", " ")):
        raise UserError("Name the workspace with letters, digits, spaces, dots or dashes, at most 80.")
    folder = places.home() / name
    if name.lower() == places.DEMO or folder.exists():
        raise UserError(f'There is already a workspace or a folder called "{name}". Choose another name.')
    return folder


def workspace_list() -> None:
    statuses = {name: Job(folder).status() for name, folder in server.workspaces().items()}
    watching = any(status and status.active for status in statuses.values()) and not server.read_only()

    @st.fragment(run_every=1 if watching else None)
    def listing() -> None:
        active = [_row(name, folder) for name, folder in server.workspaces().items()]
        if watching and not any(active):
            st.rerun()

    listing()


def _row(name: str, folder: Path) -> bool:
    """Returns whether a build is running there."""
    job = Job(folder)
    status = None if server.read_only() else job.status()
    with st.container(border=True):
        try:
            models = Store(folder).manifest().models
        except UserError as error:
            say(name, "heading")
            say(str(error), "error")
            return False
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.container(gap=None):
                say(name, "heading")
                say(", ".join(models) or "No model yet.", "quiet")
            if status and status.active:
                st.button("Cancel", key=f"cancel.{name}", on_click=job.cancel)
            elif status and status.state != "done" and st.button("Resume", key=f"resume.{name}"):
                job.resume()
                st.rerun()
            if st.button("Open", key=f"open.{name}", type="primary", disabled=not models):
                switch_workspace(name)
                st.switch_page("pages/predict.py")
        if status:
            _progress(name, status)
    return bool(status and status.active)


def _progress(name: str, status: Status) -> None:
    if status.active:
        say(f"{status.stage}…")
        st.progress(min(1.0, status.share or 0.0))
        if status.curve:
            epochs, values = zip(*status.curve, strict=True)
            charts.curves({"base": (epochs, values)}, f"curve.{name}", "epoch", "validation MRR", 170)
    elif status.state in ENDINGS:
        say(f"{ENDINGS[status.state]} {status.message} Resume carries on from what was saved.", "warning")
    else:
        say("The build is finished.", "quiet")
