"""Choosing a build, and starting it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from kgcore.building.estimate import in_words, seconds
from kgcore.building.jobs import jobs_of, start_job
from kgcore.building.managing import free_folder
from kgcore.building.plan import DEFAULT_MODEL, model_name, plan
from kgcore.building.request import MOST_SEEDS, Request
from kgcore.data.graph import Graph
from kgcore.models.registry import MODELS
from kgcore.signals.registry import INSTALLED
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
TRAINED = "trained"
SEEDS = "Train this many times on one split, to see how much of a figure or a rank is luck."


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
    store = draft.choices.setdefault("more", {})
    imported = {
        f"model:{name}": f"{name}, which was brought" for name, entry in models.items() if entry.recipe == "imported"
    }
    target = (
        _choose("Add to", store, "more.target", {TRAINED: "A model trained here"} | imported) if imported else TRAINED
    )
    if target == TRAINED:
        request = _choose_build(draft, "more", workspace.graph, models=models, recipes=recipes)
    else:
        name = target.partition(":")[2]
        signals = choose_signals(store, "more", workspace.graph, models=_others(models, name))
        request = Request.checked(name=name, signals=signals)
        _say_duration(workspace.graph, request, models)
    if st.button("Add to this workspace", type="primary"):
        draft.started["more"] = start_job(folder, workspace.graph, request)
    return show_started(draft, "more")


def _choose_build(
    draft: Draft, key: str, graph: Graph, models: Mapping[str, ModelEntry], recipes: Mapping[str, str | None]
) -> Request:
    """`recipes` are by the name of each model that the workspace has, or that an unfinished build will give it."""
    store = draft.choices.setdefault(key, {})
    functions = {name: function.title for name, function in MODELS.items()}
    with st.container(horizontal=True):
        model = _choose("Score function", store, f"{key}.function", functions)
        recipe = _choose("Recipe", store, f"{key}.recipe", RECIPES)
        method = _choose("Map", store, f"{key}.map", MAPS)
        seeds = ask(st.number_input, "Seeds", store, f"{key}.seeds", 1, min_value=1, max_value=MOST_SEEDS, help=SEEDS)
    # Another recipe of a model that is there goes beside it, so nothing is ever replaced from here.
    name = None if recipes.get(model, recipe) == recipe else f"{model}-{recipe}"
    chosen = choose_signals(store, key, graph, function=model, models=_others(models, name or model))
    saved = models.get(name or model)
    seeds = max(seeds, saved.seeds if saved else 1)
    # UMAP is the default, and a build that names it waits for it to compile.
    named_map = None if method == "umap" else method
    request = Request.checked(model=model, name=name, recipe=recipe, signals=chosen, map=named_map, seeds=seeds)
    _say_duration(graph, request, models)
    return request


def choose_signals(
    store: dict[str, Any], key: str, graph: Graph, *, models: Sequence[str], function: str = DEFAULT_MODEL
) -> list[str]:
    """Among those that are installed, and these models of the workspace."""
    titles = {name: signal.title for name, signal in INSTALLED.items() if signal.obstacle(graph) is None}
    usual = [name for name in titles if INSTALLED[name].is_default("fast", MODELS[function])]
    titles |= {name: f"The model {name}" for name in models if name not in INSTALLED}
    options = {"options": list(titles), "format_func": titles.get}
    return list(ask(st.multiselect, "Signals", store, f"{key}.signals", usual, **options))


def _others(models: Mapping[str, ModelEntry], name: str) -> list[str]:
    return [other for other, entry in models.items() if other != name and not entry.seed_of]


def _say_duration(graph: Graph, request: Request, models: Mapping[str, ModelEntry]) -> None:
    todo = plan(graph, request, models)
    if todo.trials or todo.signals or todo.new_seeds:
        duration = in_words(sum(seconds(graph, todo).values()))
        say(f"This will take {duration}. You can explore what is ready meanwhile.", "quiet")
    else:
        say("The workspace has all of this already.", "quiet")


def _choose(label: str, store: dict[str, str], key: str, titles: Mapping[str, str]) -> str:
    return str(ask(st.selectbox, label, store, key, next(iter(titles)), options=list(titles), format_func=titles.get))
