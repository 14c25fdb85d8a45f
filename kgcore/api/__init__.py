"""The Python API's functions, which read graphs and make or open a `Lab`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import InstanceOf

from kgcore.analysis import asking
from kgcore.api.arguments import Place, Source, checked
from kgcore.api.lab import Lab
from kgcore.building import build as building
from kgcore.building import imported
from kgcore.building.request import Request, Seed
from kgcore.data import audit
from kgcore.data import load as loading
from kgcore.data.graph import Graph
from kgcore.data.options import ImportOptions
from kgcore.progress import Progress, silent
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
def open(workspace: Place, model: str | None = None) -> Lab:
    """A workspace's folder, or "demo"."""
    return Lab(Workspace(workspace), model)


@checked
def build(
    source: InstanceOf[Graph] | Source,
    out: Place,
    model: str | None = None,
    recipe: str | None = None,
    signals: str | Sequence[str] | None = None,
    progress: Progress = silent,
    split_seed: Seed | None = None,
    **options: Any,
) -> Lab:
    """Train, rerank, tune and save. `source` may also be a workspace, whose graph is then used.

    Further options: `seed`, `name`, `settings`, `sample`, `map`, `final`, `device`, `overwrite`.
    """
    request = Request.checked(model=model, recipe=recipe, signals=signals, **options)
    reading = ImportOptions() if split_seed is None else ImportOptions(seed=split_seed)
    return _built(out, building.build(building.graph_of(source, out, reading, progress), out, request, progress))


@checked
def retrain(workspace: Place, device: str = "auto", progress: Progress = silent) -> Lab:
    """Train and measure every model again with its own settings, on the facts as they now stand."""
    building.retrain(workspace, device, progress)
    return open(workspace)


@checked
def bring(
    graph: InstanceOf[Graph],
    out: Place,
    model: str,
    entities: Any,
    entity_ids: Iterable[Any],
    relations: Any,
    relation_ids: Iterable[Any],
    inverse_relations: Any = None,
    **options: Any,
) -> Lab:
    """Rerank arrays of vectors that were trained elsewhere. `graph` must be split as it was for that training."""
    vectors = imported.Vectors(
        entities=np.asarray(entities),
        entity_ids=list(entity_ids),
        relations=np.asarray(relations),
        relation_ids=list(relation_ids),
        inverse_relations=None if inverse_relations is None else np.asarray(inverse_relations),
    )
    return _bring(graph, out, model, vectors, options)


@checked
def bring_pykeen(
    result: Any,
    out: Place,
    validation: Any = None,
    testing: Any = None,
    entities: pd.DataFrame | None = None,
    **options: Any,
) -> Lab:
    """Rerank a PyKEEN pipeline's result. `validation` and `testing` are its triples factories; `entities` adds text."""
    graph, model, vectors = imported.from_pykeen(result, validation, testing, entities)
    return _bring(graph, out, model, vectors, options)


def _bring(graph: Graph, out: Place, model: str, vectors: imported.Vectors, options: dict[str, Any]) -> Lab:
    request = Request.checked(model=model, **options)
    graph, embeddings = imported.aligned(graph, model, vectors)
    return _built(out, building.build(graph, out, request, brought=embeddings))


def _built(out: Place, name: str) -> Lab:
    lab = open(Path(out), name)
    asking.notify(lab.workspace.model(name).warnings)
    return lab
