"""The Python API's functions for a model that was trained elsewhere."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import InstanceOf, PositiveInt

from kgcore.analysis import asking, exports
from kgcore.api.arguments import Place, Source, checked, request_of
from kgcore.api.lab import Lab
from kgcore.building import build as building
from kgcore.building import imported
from kgcore.building.brought import ScoreSource
from kgcore.building.pykeen import PyKeenModel
from kgcore.data.graph import Graph
from kgcore.data.options import ImportOptions
from kgcore.errors import UserError
from kgcore.files import user_path
from kgcore.progress import Progress, silent
from kgcore.storage.store import Store
from kgcore.workspace.workspace import Workspace


def opened(out: Place, name: str) -> Lab:
    """A model that was just built, with notice of whatever is amiss with it."""
    lab = Lab(Workspace(Path(out)), name)
    asking.notify(lab.workspace.model(name).warnings)
    return lab


@checked
def queries(graph: InstanceOf[Graph]) -> pd.DataFrame:
    """What a model from elsewhere should answer. `needed_for` is "metrics" or "probabilities"."""
    return exports.queries(graph)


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
    """Rerank arrays of vectors that were trained elsewhere, on the train of `graph`."""
    vectors = imported.Vectors(
        entities=np.asarray(entities),
        entity_ids=list(entity_ids),
        relations=np.asarray(relations),
        relation_ids=list(relation_ids),
        inverse_relations=None if inverse_relations is None else np.asarray(inverse_relations),
    )
    return _bring_vectors(graph, out, model, vectors, **options)


@checked
def bring_scores(
    source: InstanceOf[Graph] | Source,
    out: Place,
    scores: Any,
    *,
    queries: Any = None,
    entity_ids: Any = None,
    top: PositiveInt | None = None,
    **options: Any,
) -> Lab:
    """Rerank any model under `name`, or with `as_signal` make it a signal of the model `name`.

    `source` is the graph or the workspace on whose train it was trained. `scores` is a table of head, relation, tail,
    asked and score, an array with a row for each of `queries`, a file of either, or a function from a table of queries
    to either. `entity_ids` names a row's columns, and `top` is how many of them to keep.
    """
    graph = building.for_brought_model(building.graph_of(source, out, ImportOptions()), source, out)
    if isinstance(scores, str | Path):
        options.setdefault("name", None if options.get("as_signal") else Path(scores).name.partition(".")[0] or None)
    return _bring_scores(graph, out, ScoreSource(scores, queries, entity_ids, top), **options)


@checked
def bring_pykeen(
    result: Any,
    out: Place,
    validation: Any = None,
    testing: Any = None,
    entities: pd.DataFrame | None = None,
    *,
    training: Any = None,
    graph: InstanceOf[Graph] | None = None,
    top: PositiveInt | None = None,
    **options: Any,
) -> Lab:
    """Rerank any PyKEEN model: a pipeline's result, or a bare model with its `training` triples factory.

    The split is that of `graph`, else that of a workspace at `out` with the same training facts, else that of the
    factories `validation` and `testing`, to which `entities` adds text. `as_signal` is as for `bring_scores`.
    """
    model = PyKeenModel.of(result, training, validation, testing)
    if graph is not None and not model.was_trained_on(graph):
        raise UserError('The model was not trained on this graph\'s train. Train it on graph.labelled("train").')
    if graph is None and entities is None and Store(user_path(out)).manifest_path.exists():
        saved = Workspace(user_path(out)).graph
        graph = saved if model.was_trained_on(saved) else None
    graph = graph or model.graph(entities)
    if options.get("as_signal") is None:
        if twin := model.twin(graph):
            return _bring_vectors(graph, out, twin, model.vectors(), **options)
        options.setdefault("name", model.kind.lower())
    return _bring_scores(graph, out, ScoreSource(model.scores, entity_ids=model.entity_ids, top=top), **options)


def _bring_vectors(
    graph: Graph, out: Place, model: str, vectors: imported.Vectors, progress: Progress = silent, **options: Any
) -> Lab:
    request, functions = request_of(model=model, **options)
    graph, embeddings = imported.aligned(graph, model, vectors)
    _say_if_unsplit(graph)
    return opened(out, building.build(graph, out, request, progress, embeddings, supplied=functions))


def _bring_scores(graph: Graph, out: Place, source: ScoreSource, progress: Progress = silent, **options: Any) -> Lab:
    request, functions = request_of(**options)
    if request.as_signal is None:
        request = replace(request, name=request.scores_name)
    _say_if_unsplit(graph)
    scores = source.read(graph, request.scores_name, progress)
    return opened(out, building.build(graph, out, request, progress, scores, supplied=functions))


def _say_if_unsplit(graph: Graph) -> None:
    asking.notify(note for note in graph.notes if note == imported.NO_SPLIT)
