"""One model of a workspace, loaded: its reranker, its tuned weights and its saved results."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import ValidationError

from kgcore.data.graph import Graph, Ints, Mask, Split
from kgcore.errors import UserError
from kgcore.metrics.ranks import Ranks
from kgcore.metrics.summary import sample_queries
from kgcore.models.embeddings import Embeddings
from kgcore.models.registry import score_function
from kgcore.progress import Progress, silent
from kgcore.rerank.calibration import leaders, probability
from kgcore.rerank.discovery import FactDiscovery
from kgcore.rerank.prediction import Prediction
from kgcore.rerank.reranker import Reranker
from kgcore.rerank.weights import ZERO, Weights
from kgcore.signals.registry import SIGNALS, WEIGHTS
from kgcore.signals.scores import NO_ENTITIES, Query, QueryScores
from kgcore.signals.signal import Arrays, Base, Signal, SignalState
from kgcore.storage.manifest import BASE, RERANKED, ModelEntry, SignalEntry
from kgcore.storage.store import StoredArtifacts
from kgcore.workspace.maps import Map


@dataclass(frozen=True, eq=False)
class Results:
    """Filtered ranks of a split's rows, which are (entity, directed relation, answer), by variant."""

    split: Split
    rows: Ints
    ranks: dict[str, Ranks]
    of: int
    """How many rows the split has. More than are here means a sample, or answers that a restriction rules out."""


def held_out_rows(graph: Graph, split: Split, sample: int | None) -> Ints:
    return sample_queries(graph.evaluation_rows(split), sample)


def open_base(entry: ModelEntry, graph: Graph, artifacts: StoredArtifacts, device: str) -> Base:
    arrays = artifacts.store.get(entry.vectors)
    entities, relations = (arrays[name].astype(np.float32, copy=False) for name in ("entities", "relations"))
    if (len(entities), len(relations)) != (len(graph.entities), graph.directed_count):
        raise artifacts.store.damaged("a model's vectors do not belong to its graph")
    return Base(graph, Embeddings(score_function(entry.function), entities, relations, device), entry.unit)


def open_signal(name: str, entry: SignalEntry, base: Base, artifacts: StoredArtifacts) -> Signal:
    kind = SIGNALS[name]
    try:
        settings = kind.settings_type.model_validate(entry.settings)
    except ValidationError:
        raise artifacts.store.damaged(f"this release does not know its signal {name!r} as it is set up") from None
    reference = None if entry.reference is None else entry.reference.model_dump()
    return kind(base, settings, SignalState(artifacts.store.get(entry.arrays), entry.shared, reference), artifacts)


class Model:
    def __init__(self, name: str, entry: ModelEntry, graph: Graph, artifacts: StoredArtifacts, device: str) -> None:
        self.name, self.entry, self.graph, self.artifacts = name, entry, graph, artifacts
        self.function = score_function(entry.function)
        self.title = self.function.title if name == entry.function else name
        self.tuned = entry.variants.get(RERANKED, ZERO).installed()
        self._device = device
        self._maps: dict[str, Map] = {}
        self._probabilities: WeakKeyDictionary[QueryScores, dict[int, float]] = WeakKeyDictionary()

    @cached_property
    def reranker(self) -> Reranker:
        base = open_base(self.entry, self.graph, self.artifacts, self._device)
        signals = {
            name: open_signal(name, entry, base, self.artifacts)
            for name, entry in self.entry.signals.items()
            if name in SIGNALS
        }
        return Reranker(base, signals, absent=self.entry.signals.keys() - SIGNALS.keys())

    @cached_property
    def discovery(self) -> FactDiscovery:
        return FactDiscovery(self.reranker)

    @cached_property
    def saved(self) -> Arrays:
        return {} if self.entry.results is None else self.artifacts.store.get(self.entry.results)

    def score_query(
        self,
        entity: int,
        relation: int,
        last: Split = "train",
        answer: int | None = None,
        allowed: Mask | None = None,
        descriptions: Mapping[int, str] | None = None,
        only: Collection[str] | None = None,
    ) -> QueryScores:
        """Known answers of the splits up to `last` are filtered, all but `answer`."""
        filtered = self.reranker.known(last).answers(entity, relation)
        targets = NO_ENTITIES
        if answer is not None:
            targets, filtered = np.array([answer]), np.union1d(filtered, [answer])
        query = Query(entity, relation, filtered, targets, allowed, descriptions or {})
        return self.reranker.score_queries([query], only, partial=True)[0]

    def predict(self, scored: QueryScores, weights: Weights) -> Prediction:
        return Prediction(self.reranker.base, scored, self.reranker.values(weights, scored.query.relation))

    def probabilities(self, scored: QueryScores, weights: Weights) -> dict[int, float]:
        """The leading candidates' probabilities. They are withheld wherever the ranking is not the calibrated one."""
        query, coefficients = scored.query, self.saved.get("calibration")
        tuned, given = (self.reranker.values(each, query.relation) for each in (self.tuned, weights))
        side = self.reranker.base.graph.side(query.relation)
        custom = any(
            tuned.get(key, 0) != given.get(key, 0) for key, weight in WEIGHTS.items() if weight.side in (None, side)
        )
        off_target = self.graph.target not in (None, self.graph.undirected(query.relation))
        if coefficients is None or custom or off_target or query.allowed is not None or query.descriptions:
            return {}
        if scored not in self._probabilities:
            self._probabilities[scored] = self._tuned_probabilities(scored, tuned, coefficients)
        return self._probabilities[scored]

    def _tuned_probabilities(
        self, scored: QueryScores, tuned: Mapping[str, float], coefficients: np.ndarray
    ) -> dict[int, float]:
        """The calibration filters by train alone, so a held-out query is scored once more."""
        query = scored.query
        if len(query.filtered) > len(self.reranker.base.train.answers(query.entity, query.relation)):
            scored = self.score_query(query.entity, query.relation, only=self.tuned.signals())
        if scored.missing.keys() & self.tuned.signals():
            return {}
        best, features = leaders(self.reranker, scored, tuned)
        return dict(zip(best.tolist(), probability(coefficients, features).tolist(), strict=True))

    @property
    def map_methods(self) -> list[str]:
        """Empty until the build has drawn the map."""
        if self.entry.map is None:
            return []
        return ["umap", "pca"] if "entities" in self._map_arrays else ["pca"]

    @cached_property
    def _map_arrays(self) -> Arrays:
        return {} if self.entry.map is None else self.artifacts.store.get(self.entry.map)

    def map(self, method: str | None = None) -> Map:
        if not self.map_methods:
            raise UserError(
                "This model has no map yet: it is the last stage of a build. Let the build finish, or resume it."
            )
        method = method or self.map_methods[0]
        return self._maps.setdefault(method, Map(self.reranker.base, self._map_arrays, method))

    def has_results(self, split: str) -> bool:
        return f"ranks.{split}" in self.saved

    def results(
        self, split: str, weights: Weights | None = None, allowed: Mask | None = None, progress: Progress = silent
    ) -> Results:
        """The saved ranks of every variant. With other weights or a restriction, the base's and those weights' anew."""
        if split not in ("valid", "test"):
            raise UserError(f"Metrics are measured on the valid or the test split, not on {split!r}.")
        split = cast(Split, split)
        if not self.has_results(split):
            raise UserError(f"There are no {split} metrics, since the graph holds out no {split} facts.")
        rows, total = held_out_rows(self.graph, split, self.entry.sample), len(self.graph.evaluation_rows(split))
        if allowed is None and weights in (None, self.tuned):
            saved = self.saved[f"ranks.{split}"].astype(np.float64)
            return Results(split, rows, dict(zip(self.entry.variants, saved, strict=True)), total)
        if allowed is not None and not len(rows := rows[allowed[rows[:, 2]]]):
            raise UserError(f"No {split} answer is among the allowed candidates, so there is nothing to measure.")
        ranks = self.reranker.ranks(rows, split, [ZERO, self.tuned if weights is None else weights], allowed, progress)
        return Results(split, rows, {BASE: ranks[0], RERANKED: ranks[1]}, total)
