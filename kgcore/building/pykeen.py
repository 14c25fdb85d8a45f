"""Any PyKEEN model: as vectors where it has a twin among our score functions, and else as a function of queries."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy import torch

from kgcore.building.imported import Vectors, with_entities, with_our_split_undone
from kgcore.data.change import facts_by_id
from kgcore.data.graph import Graph, Split
from kgcore.data.load import load
from kgcore.data.options import TRIPLE_FIELDS
from kgcore.data.score_arrays import tidy_ids
from kgcore.errors import UserError

# A model may hold a vector for every (query, candidate) at once.
PAIRS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class PyKeenModel:
    model: Any
    factories: dict[Split, Any]

    @classmethod
    def of(cls, given: Any, training: Any, validation: Any, testing: Any) -> PyKeenModel:
        """From a pipeline's result, or a bare model with the triples factory that it was trained on."""
        model = getattr(given, "model", given)
        if not hasattr(model, "predict_t"):
            raise UserError(f"Give a PyKEEN model or a pipeline's result, not a {type(given).__name__}.")
        training = getattr(given, "training", None) if training is None else training
        if not hasattr(training, "entity_to_id"):
            raise UserError(
                "A PyKEEN model does not know its labels. Pass training=, the TriplesFactory that it was trained on."
            )
        factories: dict[Split, Any] = {"train": training, "valid": validation, "test": testing}
        if wrong := [own for own in factories.values() if own is not None and not hasattr(own, "entity_to_id")]:
            raise UserError(f"Give each split as a TriplesFactory, not as a {type(wrong[0]).__name__}.")
        if (model.num_entities, model.num_real_relations) != (training.num_entities, training.real_num_relations):
            raise UserError(
                f"The model has {model.num_entities:,} entities and {model.num_real_relations:,} relations, and the "
                f"training factory {training.num_entities:,} and {training.real_num_relations:,}. Pass the one that "
                "it was trained on."
            )
        return cls(model.eval(), {split: own for split, own in factories.items() if own is not None})

    @property
    def kind(self) -> str:
        return type(self.model).__name__

    @cached_property
    def entity_ids(self) -> list[str]:
        return _labels(self.factories["train"].entity_to_id, "entity")

    @cached_property
    def relation_ids(self) -> list[str]:
        return _labels(self.factories["train"].relation_to_id, "relation")

    def facts(self, split: Split) -> pd.DataFrame:
        factory = self.factories[split]
        heads, relations, tails = factory.mapped_triples.numpy().T
        entity_ids = np.array(_labels(factory.entity_to_id, "entity"), object)
        relation_ids = np.array(_labels(factory.relation_to_id, "relation"), object)
        columns = entity_ids[heads], relation_ids[relations], entity_ids[tails]
        return pd.DataFrame(dict(zip(TRIPLE_FIELDS, columns, strict=True)))

    def graph(self, entities: pd.DataFrame | None) -> Graph:
        tables: dict[Any, Any] = {split: self.facts(split) for split in self.factories}
        graph = load(tables | ({} if entities is None else {"entities": entities}))
        return with_entities(replace(with_our_split_undone(graph), name="pykeen"), self.entity_ids)

    def was_trained_on(self, graph: Graph) -> bool:
        """Whether the graph has its training facts, all that it knows of, and in each split those given for it."""
        for split in self.factories:
            own = set(self.facts(split).itertuples(index=False, name=None))
            theirs = set(facts_by_id(graph, graph.facts(split)))
            if own != theirs if split == "train" else not own <= theirs | set(facts_by_id(graph, graph.train)):
                return False
        return graph.entities.position.keys() >= set(self.entity_ids)

    def twin(self, graph: Graph) -> str | None:
        """Our score function that gives its ranks from its vectors, if it has vectors for all of the graph."""
        interaction = getattr(self.model, "interaction", None)
        norm = getattr(interaction, "p", None)
        transe = {1: "transe-l1", 2: "transe" if getattr(interaction, "power_norm", False) else "transe-l2"}
        twins = {"ComplEx": "complex", "DistMult": "distmult", "TransE": transe.get(norm or 0)}
        twins["TransH"] = "transh-free" if norm == 2 else None
        unknown = set(np.array(graph.entities.ids)[~graph.orphans]) - set(self.entity_ids)
        unknown |= set(graph.relations.ids) - set(self.relation_ids)
        as_shipped = type(self.model).__module__.startswith("pykeen.") and not self.model.predict_with_sigmoid
        return twins.get(self.kind) if as_shipped and not unknown else None

    def vectors(self) -> Vectors:
        model = self.model
        # PyKEEN's TransH lists the normal first, and ours the translation.
        relations = np.hstack([part().detach().cpu().numpy() for part in reversed(model.relation_representations)])
        forward, inverse = (relations[::2], relations[1::2]) if model.use_inverse_triples else (relations, None)
        entities = model.entity_representations[0]().detach().cpu().numpy()
        return Vectors(entities, self.entity_ids, forward, self.relation_ids, inverse)

    def scores(self, queries: pd.DataFrame) -> np.ndarray:
        """As its own evaluation scores them, in the order of `entity_ids`. −∞ for a query that it has no vector for."""
        entities = pd.Index(self.entity_ids).get_indexer(pd.Index(queries["entity"]))
        relations = pd.Index(self.relation_ids).get_indexer(pd.Index(queries["relation"]))
        scores = np.full((len(queries), len(self.entity_ids)), -np.inf, np.float32)
        size = max(1, PAIRS_AT_ONCE // len(self.entity_ids))
        sides = {
            "tail": (self.model.predict_t, (entities, relations)),
            "head": (self.model.predict_h, (relations, entities)),
        }
        for side, (predict, columns) in sides.items():
            own = np.flatnonzero((queries["asked"] == side) & (entities >= 0) & (relations >= 0))
            for rows in (own[start : start + size] for start in range(0, len(own), size)):
                with torch.inference_mode():
                    scores[rows] = predict(torch.tensor(np.column_stack(columns)[rows])).float().cpu().numpy()
        return scores


def _labels(numbers: dict[Any, int], noun: str) -> list[str]:
    """In PyKEEN's order, tidied as the graph's are."""
    given = sorted(numbers, key=numbers.__getitem__)
    ids = tidy_ids(given)
    first: dict[str, Any] = {}
    for id_, label in zip(ids, given, strict=True):
        if first.setdefault(id_, label) != label:
            raise UserError(
                f"The model tells the {noun} {first[id_]!r} from {label!r}, which are one here, since they differ only "
                "in spaces or in how accents are written. Train it on graph.labelled(split) of the loaded graph."
            )
    return ids
