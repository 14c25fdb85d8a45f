"""Models that were trained elsewhere."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kgcore.data.graph import Floats, Graph, Labels
from kgcore.data.load import load
from kgcore.data.options import ImportOptions
from kgcore.errors import UserError
from kgcore.models.embeddings import Embeddings
from kgcore.models.registry import score_function

if TYPE_CHECKING:
    import pandas as pd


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
    def read(cls, path: Path) -> "Vectors":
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


def aligned(graph: Graph, model: str, vectors: Vectors) -> tuple[Graph, Embeddings]:
    """The vectors in the graph's order. Entities that only the model knows stay candidates, as they were for it."""
    function = score_function(model)
    if graph.split_here:
        note = (
            "The source had no validation split of its own, so the brought model is neither tuned nor measured "
            "on facts that it may have seen."
        )
        unseen = graph.test if "test" not in graph.split_here else graph.test[:0]
        train = np.concatenate([graph.train, graph.valid, graph.test[: len(graph.test) - len(unseen)]])
        graph = replace(
            graph, train=train, valid=graph.valid[:0], test=unseen, notes=(*graph.notes, note), split_here=()
        )
    ids = [str(id_) for id_ in vectors.entity_ids]
    if extra := [id_ for id_ in dict.fromkeys(ids) if id_ not in graph.entities.position]:
        old = graph.entities
        blank = [""] * len(extra)
        graph = replace(
            graph,
            entities=Labels(
                [*old.ids, *extra],
                [*old.names, *extra],
                [*old.descriptions, *blank],
                [*old.types, *blank],
                old.synonyms,
            ),
        )
    entities = _in_order(vectors.entities, ids, graph.entities, "entity")
    relations = _in_order(vectors.relations, vectors.relation_ids, graph.relations, "relation")
    if function.widths(entities.shape[1] - function.widths(0)[0]) != (entities.shape[1], relations.shape[1]):
        raise UserError(
            f"Entities of {entities.shape[1]} numbers and relations of {relations.shape[1]} do not make a "
            f"{function.title} model."
        )
    inverse = function.reverse(relations)
    if vectors.inverse_relations is not None:
        inverse = _in_order(vectors.inverse_relations, vectors.relation_ids, graph.relations, "relation")
        if inverse.shape != relations.shape:
            raise UserError("The inverse relations must have the same shape as the relations.")
    return graph, Embeddings(function, entities, np.concatenate([relations, inverse]))


def _in_order(table: np.ndarray, ids: list[str], labels: Labels, what: str) -> Floats:
    if table.ndim != 2 or len(table) != len(ids) or table.dtype.kind not in "fciu":
        raise UserError(
            f"Give one row of numbers for each of the {len(ids):,} {what} ids, not an array of shape {table.shape}."
        )
    row = {str(id_): index for index, id_ in enumerate(ids)}
    if len(row) < len(ids):
        raise UserError(f"Some {what} id is given twice. Give each id one row.")
    if missing := [id_ for id_ in labels.ids if id_ not in row]:
        raise UserError(
            f'The model has no vector for the {what} "{missing[0]}" ({len(missing):,} in all). Load the graph '
            "that it was trained on."
        )
    table = (np.hstack([table.real, table.imag]) if np.iscomplexobj(table) else table).astype(np.float32)
    if not np.isfinite(table).all():
        raise UserError(f"Some {what} vector holds NaN or infinity. Train the model again.")
    return table[[row[id_] for id_ in labels.ids]]


def from_pykeen(
    result: Any, validation: Any, testing: Any, entities: "pd.DataFrame | None"
) -> tuple[Graph, str, Vectors]:
    import pandas as pd

    model = result.model.eval()
    training = result.training
    kind = type(model).__name__
    norm = (getattr(model.interaction, "p", None), getattr(model.interaction, "power_norm", None))
    names = {"TransE": "transe-l1" if norm[0] == 1 else "transe" if norm[1] else "transe-l2", "TransH": "transh-free"}
    name = (names | {"ComplEx": "complex", "DistMult": "distmult"}).get(kind)
    if name is None or norm[0] not in (None, 2, 1 if kind == "TransE" else 2):
        raise UserError(
            f"PyKEEN's {kind}, as set up, has no twin here. Bring a ComplEx, DistMult, TransE (L1, L2) or "
            "TransH (L2) model."
        )
    # PyKEEN's TransH lists the normal first, and ours the translation.
    relations = np.hstack([part().detach().cpu().numpy() for part in reversed(model.relation_representations)])
    forward, inverse = (relations[::2], relations[1::2]) if model.use_inverse_triples else (relations, None)
    entity_ids, relation_ids = (sorted(ids, key=ids.get) for ids in (training.entity_to_id, training.relation_to_id))
    factories = {"train": training, "valid": validation, "test": testing}
    tables: dict[Any, Any] = {
        split: pd.DataFrame(factory.triples, columns=["head", "relation", "tail"])
        for split, factory in factories.items()
        if factory is not None
    }
    graph = load(tables | ({} if entities is None else {"entities": entities}), ImportOptions())
    vectors = model.entity_representations[0]().detach().cpu().numpy()
    return graph, name, Vectors(vectors, entity_ids, forward, relation_ids, inverse)
