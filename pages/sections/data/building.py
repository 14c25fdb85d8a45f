"""Choosing a build, and starting it."""

import re
from collections.abc import Mapping

import streamlit as st

from kgcore.building.estimate import in_words, seconds
from kgcore.building.jobs import jobs_of, start_job
from kgcore.building.managing import free_folder
from kgcore.building.plan import model_name, plan
from kgcore.building.request import Request
from kgcore.data.graph import Graph
from kgcore.models.registry import MODELS
from kgcore.signals.registry import SIGNALS
from kgcore.storage import places
from kgcore.storage.manifest import ModelEntry
from pages.sections.data.auditing import audited
from pages.sections.data.draft import Draft, ask, current_draft
from pages.sections.data.importing import choose_import
from pages.sections.data.workspaces import show_started
from pages.session.state import current
from pages.widgets.text import say

MAPS = {"umap": "UMAP", "pca": "PCA"}
RECIPES = {"fast": "Fast", "best": "Best: slower and stronger", "paper": "As in the papers"}


def new_workspace() -> None:
    draft = current_draft("build")
    if (chosen := choose_import(draft)) is None:
        return
    chosen, graph = audited(draft, chosen)
    request = _choose_build(draft, "new", graph, models={}, recipes={})
    suggested = re.sub(r"[^\w-]+", "-", chosen.name).strip("-")[:60] or "my-graph"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = ask(st.text_input, "Workspace name", draft.choices, "data.name", suggested).strip()
        pressed = st.button("Start the build", type="primary")
    if pressed:
        folder = free_folder(places.home(), name)
        with st.spinner("Saving the graph…"):
            # The files may have been edited since their audit.
            draft.started["new"] = start_job(folder, chosen.load(), request)
            chosen.keep(folder / "source")
        st.rerun()  # so that the page's heading offers the new workspace
    show_started(draft, "new")


def add_to_workspace() -> None:
    draft = current_draft("build")
    session = current()
    if session.workspace_name == places.DEMO:
        return say("The demo is read-only. Open a workspace of your own to add a model or a signal to it.", "info")
    workspace = session.workspace
    folder, models = workspace.store.folder, workspace.manifest.models
    requests = [job.request() for job in jobs_of(folder)]
    recipes: dict[str, str | None] = {model_name(request, models): request.recipe for request in requests}
    recipes |= {name: entry.recipe for name, entry in models.items()}
    request = _choose_build(draft, "more", workspace.graph, models=models, recipes=recipes)
    if st.button("Add to this workspace", type="primary"):
        draft.started["more"] = start_job(folder, workspace.graph, request)
    return show_started(draft, "more")


def _choose_build(
    draft: Draft, key: str, graph: Graph, models: Mapping[str, ModelEntry], recipes: Mapping[str, str | None]
) -> Request:
    """`recipes` are by the name of each model that the workspace has, or that an unfinished build will give it."""
    store = draft.choices.setdefault(key, {})
    functions = {name: function.title for name, function in MODELS.items()}
    signals = {name: signal.title for name, signal in SIGNALS.items() if signal.obstacle(graph) is None}
    with st.container(horizontal=True):
        model = _choose("Score function", store, f"{key}.function", functions)
        recipe = _choose("Recipe", store, f"{key}.recipe", RECIPES)
        method = _choose("Map", store, f"{key}.map", MAPS)
    usual = [name for name in signals if SIGNALS[name].is_default("fast", MODELS[model])]
    chosen = ask(
        st.multiselect, "Signals", store, f"{key}.signals", usual, options=list(signals), format_func=signals.get
    )
    # Another recipe of a model that is there goes beside it, so nothing is ever replaced from here.
    name = None if recipes.get(model, recipe) == recipe else f"{model}-{recipe}"
    request = Request.checked(model=model, name=name, recipe=recipe, signals=chosen, map=method)
    todo = plan(graph, request, models)
    if todo.trials or todo.signals:
        duration = in_words(sum(seconds(graph, todo).values()))
        say(f"This will take {duration}. You can explore the base model as soon as it is trained.", "quiet")
    else:
        say("The workspace has all of this already.", "quiet")
    return request


def _choose(label: str, store: dict[str, str], key: str, titles: Mapping[str, str]) -> str:
    return str(ask(st.selectbox, label, store, key, next(iter(titles)), options=list(titles), format_func=titles.get))
