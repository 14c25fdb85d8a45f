"""A query, and all that the sum needs to rank its candidates."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from kgcore.data.graph import Floats, Ints, Mask
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import QueryBatch

NO_ENTITIES: Ints = np.empty(0, np.int64)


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
    keep: bool = False
    """Whether a signal should save what it computes for this query, as a build asks for held-out queries."""

    @property
    def answer(self) -> int | None:
        """The target, of a query that has one at most."""
        return int(self.targets[0]) if len(self.targets) else None

    @classmethod
    def of_batch(
        cls, batch: QueryBatch, rows: Ints, known: FilterIndex, *, allowed: Mask | None = None, keep: bool = False
    ) -> list[Query]:
        """Each query of a batch, with the answers of its rows as targets, if the rows have any."""
        asked = zip(batch.entities.tolist(), batch.relations.tolist(), batch.rows, strict=True)
        return [
            cls(
                entity,
                relation,
                known.answers(entity, relation),
                np.sort(rows[own, 2:], None),
                allowed=allowed,
                keep=keep,
            )
            for entity, relation, own in asked
        ]


@dataclass(frozen=True, eq=False)
class SignalScores:
    """Values in the base score's units: of every entity, or of a shortlist's `entities` and zero elsewhere."""

    values: Floats
    entities: Ints | None = None
    last: int | None = None
    """The position of the rival that gives up its place when the ranked answer is on the shortlist."""

    def given(self, answer: int | None) -> SignalScores:
        """The column as it stands when `answer` competes too."""
        if self.last is None or self.entities is None or answer is None or not (self.entities == answer).any():
            return self
        return SignalScores(self.values[: self.last], self.entities[: self.last])

    def covers(self, entity: int) -> bool:
        return self.entities is None or entity in self.entities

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
    """All that the sum needs for one query. Weights that cannot change its order have no column."""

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
