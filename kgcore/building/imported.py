"""Vectors that were trained elsewhere, and the graph that goes with a model from elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kgcore.data.graph import Floats, Graph, Labels
from kgcore.data.score_arrays import tidy_ids
from kgcore.errors import UserError
from kgcore.models.embeddings import Embeddings
from kgcore.models.registry import score_function

NO_SPLIT = (
    "The source had no validation split of its own, so the brought model is neither tuned nor measured on facts that "
    "it may have seen. To have figures, load the graph first, train on its train, and bring the model to that graph."
)


@dataclass(frozen=True, eq=False)
class Vectors:
    """Rows go with the ids. A complex vector is of complex type, or its real half followed by its imaginary."""

    entities: np.ndarray
    entity_ids: list[str]
    relations: np.ndarray
    relation_ids: list[str]
    inverse_relations: np.ndarray | None = None
    """For a model trained with inverse triples: the vectors that ask for heads."""

    @classmethod
    def read(cls, path: Path) -> Vectors:
        """An .npz file with arrays named as these fields. Pickled arrays are refused."""
        try:
            with np.load(path, allow_pickle=False) as file:
                ids = {name: file[name].astype(str).tolist() for name in ("entity_ids", "relation_ids")}
                return cls(
                    file["entities"],
                    ids["entity_ids"],
                    file["relations"],
                    ids["relation_ids"],
                    file.get("inverse_relations"),
                )
        except Exception as error:  # NumPy passes on whatever zipfile and its own header parser raise
            raise UserError(
                f"Cannot read vectors from {path} ({error}). Save them with numpy.savez, as plain arrays named "
                "entities, entity_ids, relations and relation_ids."
            ) from None


def with_our_split_undone(graph: Graph) -> Graph:
    """For a split that was drawn only after the model was trained, and so holds out facts that it has seen."""
    if not graph.split_here:
        return graph
    unseen = graph.test if "test" not in graph.split_here else graph.test[:0]
    train = np.concatenate([graph.train, graph.valid, graph.test[: len(graph.test) - len(unseen)]])
    notes = (*(note for note in graph.notes if not note.startswith(("Held out", "Also held out"))), NO_SPLIT)
    return replace(graph, train=train, valid=graph.valid[:0], test=unseen, notes=notes, split_here=())


def with_entities(graph: Graph, ids: list[str]) -> Graph:
    """Entities that only the model knows stay candidates, as they were for it."""
    extra = [id_ for id_ in dict.fromkeys(ids) if id_ not in graph.entities.position]
    if not extra:
        return graph
    old = graph.entities
    blank = [""] * len(extra)
    labels = Labels(
        ids=[*old.ids, *extra],
        names=[*old.names, *extra],
        descriptions=[*old.descriptions, *blank],
        types=[*old.types, *blank],
        synonyms=old.synonyms,
    )
    return replace(graph, entities=labels)


def aligned(graph: Graph, model: str, vectors: Vectors) -> tuple[Graph, Embeddings]:
    """The vectors in the graph's order. An orphan needs none, since a model of train has never met it."""
    function = score_function(model)
    ids = tidy_ids(vectors.entity_ids)
    relation_ids = tidy_ids(vectors.relation_ids)
    graph = with_entities(graph, ids)
    orphans = [id_ for id_, orphan in zip(graph.entities.ids, graph.orphans, strict=True) if orphan]
    entities = _in_order(vectors.entities, ids, graph.entities, "entity", optional=orphans)
    relations = _in_order(vectors.relations, relation_ids, graph.relations, "relation")
    if function.widths(entities.shape[1] - function.widths(0)[0]) != (entities.shape[1], relations.shape[1]):
        raise UserError(
            f"Entities of {entities.shape[1]} numbers and relations of {relations.shape[1]} do not make a "
            f"{function.title} model."
        )
    inverse = function.reverse(relations)
    if vectors.inverse_relations is not None:
        inverse = _in_order(vectors.inverse_relations, relation_ids, graph.relations, "relation")
        if inverse.shape != relations.shape:
            raise UserError("The inverse relations must have the same shape as the relations.")
    return graph, Embeddings(function, entities, np.concatenate([relations, inverse]))


def _in_order(table: np.ndarray, ids: list[str], labels: Labels, what: str, optional: Sequence[str] = ()) -> Floats:
    if table.ndim != 2 or len(table) != len(ids) or table.dtype.kind not in "fciu":
        raise UserError(
            f"Give one row of numbers for each of the {len(ids):,} {what} ids, not an array of shape {table.shape}."
        )
    row = {id_: index for index, id_ in enumerate(ids)}
    if len(row) < len(ids):
        raise UserError(f"Some {what} id is given twice. Give each id one row.")
    row = dict.fromkeys(optional, len(ids)) | row
    if missing := [id_ for id_ in labels.ids if id_ not in row]:
        raise UserError(
            f'The model has no vector for the {what} "{missing[0]}" ({len(missing):,} in all). Load the graph '
            "that it was trained on."
        )
    table = (np.hstack([table.real, table.imag]) if np.iscomplexobj(table) else table).astype(np.float32)
    if not np.isfinite(table).all():
        raise UserError(f"Some {what} vector holds NaN or infinity. Train the model again.")
    return np.pad(table, [(0, 1), (0, 0)])[[row[id_] for id_ in labels.ids]]
