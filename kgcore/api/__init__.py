"""The Python API's functions, which read graphs and make or open a `Lab`."""

from typing import Any

import pandas as pd
from pydantic import InstanceOf

from kgcore.api.arguments import Place, Signals, Source, checked, functions_among, request_of
from kgcore.api.bringing import bring as bring
from kgcore.api.bringing import bring_pykeen as bring_pykeen
from kgcore.api.bringing import bring_scores as bring_scores
from kgcore.api.bringing import opened
from kgcore.api.bringing import queries as queries
from kgcore.api.lab import Lab
from kgcore.building import build as building
from kgcore.building.request import Seed
from kgcore.data import audit
from kgcore.data import load as loading
from kgcore.data.graph import Graph
from kgcore.data.options import ImportOptions
from kgcore.errors import UserError
from kgcore.progress import Progress, silent
from kgcore.signals.functions import offer
from kgcore.workspace.workspace import Workspace


@checked
def load(source: Source, **options: Any) -> Graph:
    """A graph from "demo", a benchmark's name, files or a DataFrame. The options are those of `ImportOptions`."""
    return loading.load(source, ImportOptions.checked(**options))


@checked
def inspect(source: Source, **options: Any) -> pd.DataFrame:
    """The audit's findings. `attrs` holds the counts and notes."""
    about = audit.inspect(source, ImportOptions.checked(**options)).to_dict()
    table = pd.DataFrame(about.pop("findings"))
    table.attrs.update(about.items())
    return table


@checked
def open(workspace: Place, model: str | None = None, signals: Signals = None) -> Lab:
    """A workspace's folder, or "demo". `signals` are functions that it was built with, to answer new queries."""
    saved = Workspace(workspace)
    _offer(saved, signals)
    return Lab(saved, model)


def _offer(workspace: Workspace, signals: Signals) -> None:
    for name, function in functions_among(signals).items():
        offer(name, function)
        models = [workspace.model(own) for own, entry in workspace.manifest.models.items() if name in entry.signals]
        if not any(getattr(model.reranker.signals.get(name), "function", None) is function for model in models):
            raise UserError(
                f'No model of this workspace was built with this function as its signal "{name}". To add it, or to '
                "replace an earlier one, pass it to kgcore.build with overwrite=True."
            )


@checked
def build(
    source: InstanceOf[Graph] | Source,
    out: Place,
    model: str | None = None,
    recipe: str | None = None,
    signals: Signals = None,
    progress: Progress = silent,
    split_seed: Seed | None = None,
    **options: Any,
) -> Lab:
    """Train, rerank, tune and save. `source` may also be a workspace, whose graph is then used.

    `signals` may hold functions beside names. Further options: `seed`, `seeds`, `name`, `without`, `settings`,
    `sample`, `map`, `final`, `device`, `overwrite`.
    """
    request, functions = request_of(model=model, recipe=recipe, signals=signals, **options)
    reading = ImportOptions() if split_seed is None else ImportOptions(seed=split_seed)
    graph = building.graph_of(source, out, reading, progress)
    if request.scores is not None:
        graph = building.for_brought_model(graph, source, out)
    return opened(out, building.build(graph, out, request, progress, supplied=functions))


@checked
def retrain(workspace: Place, device: str = "auto", progress: Progress = silent, signals: Signals = None) -> Lab:
    """Train and measure every model again with its own settings, on the facts as they now stand."""
    if signals:
        _offer(Workspace(workspace), signals)
    building.retrain(workspace, device, progress)
    return open(workspace)
