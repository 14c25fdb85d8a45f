"""One query's ranking, before and after, under given weights."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from kgcore.data.graph import Floats, Ints, among
from kgcore.metrics.ranks import ranks_of, top
from kgcore.rerank.reranker import Reranker
from kgcore.signals.registry import SIGNAL_OF, WEIGHTS
from kgcore.signals.scores import QueryScores
from kgcore.signals.signal import Base

FactStatus = Literal["known", "held out", "new"]


@dataclass(frozen=True)
class Candidate:
    """`score` is `base_score` plus the `contributions`, which go by signal."""

    entity: int
    id: str
    name: str
    status: FactStatus
    rank: float
    base_rank: float
    score: float
    base_score: float
    contributions: dict[str, float]

    def standing(self) -> str:
        """Its ranks, in a sentence."""
        if self.status == "known":
            return f"It is a known fact, so it is not reranked. The base model would give it rank {self.base_rank:,g}."
        return f"Rank {self.base_rank:,g} before reranking, and {self.rank:,g} after."


@dataclass(frozen=True, eq=False)
class Prediction:
    reranker: Reranker
    scored: QueryScores
    weights: dict[str, float]

    @property
    def base(self) -> Base:
        return self.reranker.base

    @property
    def answer(self) -> int | None:
        return self.scored.query.answer

    @cached_property
    def unranked(self) -> Ints:
        """The known answers that take no place in the ranking."""
        filtered = self.scored.query.filtered
        return filtered[filtered != self.answer]

    @cached_property
    def scores(self) -> Floats:
        return self.scored.scores(self.weights, self.answer)

    @cached_property
    def base_scores(self) -> Floats:
        return self.scored.scores({})

    @cached_property
    def signal_scores(self) -> dict[str, Floats]:
        """What each weight multiplies, for every entity."""
        return {
            key: column.given(self.answer).dense(len(self.scored.base))
            for key, column in self.scored.signal_scores.items()
        }

    def statuses(self, entities: Ints) -> list[FactStatus]:
        query = self.scored.query
        known, recorded = (
            among(entities, self.reranker.known(last).answers(query.entity, query.relation))
            for last in ("train", "test")
        )
        return np.select([known, recorded], ["known", "held out"], "new").tolist()

    def status(self, entity: int) -> FactStatus:
        return self.statuses(np.array([entity]))[0]

    def candidates_of(self, entities: Ints) -> list[Candidate]:
        """A known answer gets the rank that it would have if it alone were not filtered."""
        contributions: dict[str, np.ndarray] = {}
        for key, values in self.signal_scores.items():
            term = self.weights.get(key, 0) * values[entities].astype(float)
            contributions[SIGNAL_OF[key]] = contributions.get(SIGNAL_OF[key], 0) + term
        labels = self.base.graph.entities
        statuses = self.statuses(entities)
        ranks = ranks_of(self.scores, entities, self.unranked).tolist()
        base_ranks = ranks_of(self.base_scores, entities, self.unranked).tolist()
        base_scores = self.scored.base[entities].astype(float)
        scores = sum(contributions.values(), base_scores)
        return [
            Candidate(
                entity=entity,
                id=labels.ids[entity],
                name=labels.names[entity],
                status=statuses[place],
                rank=ranks[place],
                base_rank=base_ranks[place],
                score=scores.item(place),
                base_score=base_scores.item(place),
                contributions={name: terms.item(place) for name, terms in contributions.items()},
            )
            for place, entity in enumerate(entities.tolist())
        ]

    def candidate(self, entity: int) -> Candidate:
        return self.candidates_of(np.array([entity]))[0]

    def order(self, count: int, before: bool = False) -> Ints:
        scores = (self.base_scores if before else self.scores).copy()
        scores[self.unranked] = -np.inf
        return top(scores, count)

    def candidates(self, count: int) -> list[Candidate]:
        return self.candidates_of(self.order(count))

    def reachable(self, rows: int, most: int, always: Iterable[int] = ()) -> Ints:
        """Every ranked candidate that some setting of the sliders lifts into the first `rows`, or the likeliest `most`.

        A candidate is out of reach once `rows` others lead it at every setting.
        """
        table = np.vstack(
            [self.base_scores, *(np.float32(WEIGHTS[key].most) * v for key, v in self.signal_scores.items())]
        )
        table[0, self.unranked] = -np.inf
        alive = np.flatnonzero(table[0] > -np.inf)
        beaten = np.zeros(len(alive), np.int32)
        strong = [top(table[0] + share * table[1:].sum(0), 2 * rows) for share in (0.5, 1, 0.1)]
        for strong_rival in dict.fromkeys(np.concatenate(strong).tolist()):
            leads = table[:, strong_rival, None] - table[:, alive]
            beaten += leads[0] + leads[1:].clip(max=0).sum(0) > 0
            alive = alive[beaten < rows]
            beaten = beaten[beaten < rows]
        alive = alive[top(table[0, alive] + table[1:, alive].clip(min=0).sum(0) / 2, most)]
        return np.unique(
            np.concatenate([alive, self.order(rows), self.order(rows, True), np.array([*always], np.int64)])
        )
