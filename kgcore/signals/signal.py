"""What a signal is: weights that a person can move, and for each a column of values that the weight multiplies."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict

from kgcore.data.graph import Floats, Graph, Ints, Mask, Side
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import QueryBatch
from kgcore.models.embeddings import Embeddings
from kgcore.progress import Progress, silent

Arrays = dict[str, np.ndarray]
NO_ENTITIES: Ints = np.empty(0, np.int64)
ORPHAN_GAP = 100


class Unavailable(UserError):
    """A signal cannot be fitted or computed here. The other signals still can.

    It is `lasting` where the cause lies in the graph, so that trying again cannot help.
    """

    def __init__(self, message: str, lasting: bool = False) -> None:
        super().__init__(message)
        self.lasting = lasting


@dataclass(frozen=True)
class Weight:
    """One slider, running from zero to the end of `grid`, the values that tuning tries."""

    key: str
    symbol: str
    name: str
    grid: tuple[float, ...]
    side: Side | None = None
    """The only kind of query whose order it can change. Such a weight has a value for each relation."""

    @property
    def most(self) -> float:
        return self.grid[-1]


@dataclass(frozen=True, eq=False)
class Query:
    """An entity and a directed relation, and who competes to answer them."""

    entity: int
    relation: int
    filtered: Ints
    """Known answers, sorted, which are nobody's rivals. Those of train are always among them."""
    targets: Ints = field(default_factory=lambda: NO_ENTITIES)
    """Answers whose own ranks are asked for, sorted. Though filtered, each may earn a place on a shortlist."""
    allowed: Mask | None = None
    descriptions: Mapping[int, str] = field(default_factory=dict)
    """Edited text, for the cross-encoder to read in place of the graph's."""

    @classmethod
    def of_batch(cls, batch: QueryBatch, rows: Ints, known: FilterIndex, allowed: Mask | None = None) -> list["Query"]:
        """Each query of a batch, wanting the answers of its rows."""
        return [
            cls(entity, relation, known.answers(entity, relation), np.sort(rows[askers, 2]), allowed)
            for entity, relation, askers in zip(
                batch.entities.tolist(), batch.relations.tolist(), batch.rows, strict=True
            )
        ]


@dataclass(frozen=True, eq=False)
class SignalScores:
    """Values in the base score's units: of every entity, or of a shortlist's `entities` and zero elsewhere."""

    values: Floats
    entities: Ints | None = None
    last: int | None = None
    """The position of the rival that gives up its place when the ranked answer is on the shortlist."""

    def given(self, answer: int | None) -> "SignalScores":
        """The column as it stands when `answer` competes too."""
        if self.last is None or self.entities is None or answer is None or not (self.entities == answer).any():
            return self
        return SignalScores(self.values[: self.last], self.entities[: self.last])

    def add_to(self, scores: Floats, weight: float) -> None:
        scores[slice(None) if self.entities is None else self.entities] += np.float32(weight) * self.values

    def dense(self, count: int) -> Floats:
        if self.entities is None:
            return self.values
        values = np.zeros(count, np.float32)
        values[self.entities] = self.values
        return values


@dataclass(frozen=True, eq=False)
class QueryScores:
    """All that the sum needs for one question. Weights that cannot change its order have no column."""

    query: Query
    base: Floats
    signal_scores: dict[str, SignalScores] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    """Why a signal could not be computed, by its name."""

    def scores(self, weights: Mapping[str, float], answer: int | None = None) -> Floats:
        """score = base + Σ weight × signal, and −∞ for entities that are not allowed."""
        scores = self.base.copy()
        for key, column in self.signal_scores.items():
            if weight := weights.get(key):
                column.given(answer).add_to(scores, weight)
        if self.query.allowed is not None:
            scores[~self.query.allowed] = -np.inf
        return scores


@dataclass(frozen=True, eq=False)
class Base:
    """A graph with a model trained on it. `temperature` is the score difference that makes an answer e
    times as likely.
    """

    graph: Graph
    embeddings: Embeddings
    temperature: float = 1.0

    @cached_property
    def train(self) -> FilterIndex:
        return FilterIndex.up_to(self.graph, "train")

    def scores(self, entities: Ints, relations: Ints) -> Floats:
        """[queries, entities], with the graph's orphans last by more than any signal can add."""
        scores = self.embeddings.scores(entities, relations)
        if self.graph.orphans.any():
            scores[:, self.graph.orphans] = scores.min(1, keepdims=True) - ORPHAN_GAP * self.temperature
        return scores


class SharedArtifacts(Protocol):
    """Where signals keep what several models of a workspace share."""

    def get(self, key: str) -> Arrays | None: ...

    def put(self, key: str, arrays: Arrays) -> None: ...

    def checkpoint(self, key: str) -> Path | None: ...


@dataclass(frozen=True, eq=False)
class FitContext:
    """What a signal is given to learn from."""

    base: Base
    artifacts: SharedArtifacts
    seed: int
    reference: Callable[[], dict[str, Any]]
    """The tuned weights of the signals fitted so far, as JSON."""
    transe: Callable[[], Embeddings]
    progress: Progress = silent
    notes: list[str] = field(default_factory=list)

    @property
    def device(self) -> str:
        return self.base.embeddings.device

    def shared(self, kind: str, depends_on: Any, make: Callable[[str], Arrays]) -> str:
        """The shelf key of something that no one model owns. It is made only if no earlier build left it."""
        key = f"{kind}-{digest(depends_on)}"
        if self.artifacts.get(key) is None:
            self.artifacts.put(key, make(key))
        return key


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


@dataclass(frozen=True, eq=False)
class SignalState:
    """A signal as a workspace saves it."""

    arrays: Arrays
    shared: dict[str, str] = field(default_factory=dict)
    """Shelf keys, by role."""
    reference: dict[str, Any] | None = None
    """The frozen weights of the ranking that it takes its shortlist from."""


Reference = Callable[[QueryScores], Floats]


class Signal(ABC):
    title: ClassVar[str]
    summary: ClassVar[str]
    weights: ClassVar[tuple[Weight, ...]]
    settings_type: ClassVar[type[Settings]]
    slow: ClassVar[bool] = True
    """Whether a build publishes what it has before fitting this signal."""

    def __init__(self, base: Base, settings: Any, state: SignalState, artifacts: SharedArtifacts) -> None:
        self.base, self.settings, self.state, self.artifacts = base, settings, state, artifacts
        self.building = False
        """While set, the signal keeps what it computes, for `saved`."""
        self.may_download = True

    @staticmethod
    @abstractmethod
    def recipe(graph: Graph, name: str) -> Settings:
        """Its settings under the recipe `fast`, `best` or `paper`."""

    @classmethod
    @abstractmethod
    def fit(cls, context: FitContext, settings: Any) -> "Signal": ...

    @abstractmethod
    def fill(self, batch_scores: Sequence[QueryScores], reference: Reference) -> None:
        """Add its columns. `reference` scores a sheet with the weights frozen in `fitted.reference`."""

    def saved(self) -> SignalState:
        return self.state

    def artifact(self, role: str) -> Arrays:
        arrays = self.artifacts.get(self.state.shared[role])
        assert arrays is not None
        return arrays


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
