"""The most likely missing facts. Most queries here have no missing answer at all, so they are calibrated apart."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kgcore.data.graph import Floats, Ints, Mask, among
from kgcore.data.lots import scrambled
from kgcore.metrics.summary import query_ids
from kgcore.progress import Progress, silent
from kgcore.rerank.calibration import fit_logistic, leaders, outcomes, probability
from kgcore.rerank.reranker import Reranker
from kgcore.rerank.weights import Weights
from kgcore.signals.scores import QueryScores
from kgcore.signals.signal import Arrays

EVENT = (
    "the share of suggestions like this one that turned out to be validation facts. Known facts are left out here, so "
    "on a nearly complete graph fewer of these are true, and on a sparse one more."
)
# A relation suits an entity when this share of the entities in one of its roles have that relation too.
SUITS = 0.1
CASES = 2000
HITS_A_POINT = 50
CALIBRATED_ENTITIES = 5000


def _observed(fitted: np.ndarray, happened: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """[2, points] the share that happened at each level of the fit.

    A logistic curve runs up to 1. These shares cannot, since a sure fact may as well lie in test or in no split.
    """
    order = np.argsort(-fitted)
    group = np.minimum(np.cumsum(happened[order]) // HITS_A_POINT, max(0, happened.sum() // HITS_A_POINT - 1))
    weight, level, share = (np.bincount(group, (shares * values)[order])[::-1] for values in (1, fitted, happened))
    return np.array([[0, *level / weight], [0, *np.maximum.accumulate(share / weight)]])


@dataclass(frozen=True)
class Suggestion:
    entity: int
    relation: int
    """Directed."""
    candidate: int
    strength: float
    """What suggestions are ordered by: the calibration's fit if there is one, else the score's share of its query."""
    probability: float | None


@dataclass(frozen=True, eq=False)
class FactDiscovery:
    reranker: Reranker

    @cached_property
    def _roles(self) -> tuple[Any, Any, Floats]:
        """Each entity's answers by directed relation, P(has role b | has role a), and each role's share with
        several.
        """
        from scipy.sparse import csr_array

        graph = self.reranker.base.graph
        rows, shape = graph.directed(graph.train), (len(graph.entities), graph.directed_count)
        counts = csr_array((np.ones(len(rows), np.float32), (rows[:, 0], rows[:, 1])), shape=shape)
        has = (counts > 0).astype(np.float32)
        holders = has.sum(0)
        return counts, csr_array((has.T @ has) / (holders[:, None] + 1)), (counts > 1).sum(0) / holders.clip(min=1)

    def suitability(self, entities: Ints) -> tuple[Floats, Floats]:
        """[entities, directed relations]: how well each relation suits each entity, and how many answers it has."""
        counts, implies, _ = self._roles
        own = counts[entities]
        suits = np.zeros(own.shape, np.float32)
        roles = own.tocoo()
        implied = implies[roles.col].tocoo()
        np.maximum.at(
            suits.reshape(-1),
            roles.row[implied.row].astype(np.int64) * own.shape[1] + implied.col,
            implied.data.astype(np.float32),
        )
        return suits, own.toarray()

    def population(self, entities: Ints, relations: Ints | None = None) -> tuple[Ints, Floats]:
        """The (entity, directed relation) queries worth asking, and a rough prior that each lacks an answer."""
        graph, found = self.reranker.base.graph, []
        asked = np.zeros(graph.directed_count, bool)
        asked[slice(None) if relations is None else relations] = True
        for part in np.array_split(entities, 1 + len(entities) * len(asked) // 1_000_000):
            suits, answers = self.suitability(part)
            row, relation = np.nonzero((suits >= SUITS) & asked)
            known = answers[row, relation]
            prior = np.where(known > 0, self._roles[2][relation] * known / (known + 10), suits[row, relation] ** 2)
            found.append((np.column_stack([part[row], relation]), prior))
        queries, priors = map(np.concatenate, zip(*found, strict=True))
        return queries, priors

    def _context(self, queries: Ints) -> Floats:
        entities, row = np.unique(queries[:, 0], return_inverse=True)
        suits, answers = (table[row, queries[:, 1]] for table in self.suitability(entities))
        several, degree = self._roles[2][queries[:, 1]], np.log1p(self.reranker.base.graph.degrees[queries[:, 0]])
        lacking = answers == 0
        return np.column_stack([np.log(suits + 0.01) * lacking, np.log(several + 0.01) * ~lacking, degree])

    def calibrate(self, weights: Weights, progress: Progress = silent) -> Arrays:
        """Queries with a validation answer are rare, so they and the others are sampled apart and weighted back."""
        graph = self.reranker.base.graph
        valid = graph.evaluation_rows("valid")
        entities = np.sort(np.argsort(scrambled(np.arange(len(graph.entities))))[:CALIBRATED_ENTITIES])
        queries = self.population(entities[graph.degrees[entities] > 0], np.unique(valid[:, 1]))[0]
        queries = queries[np.argsort(scrambled(query_ids(queries)))]
        has_answer = np.isin(query_ids(queries), query_ids(valid))
        if has_answer.all() or not has_answer.any():
            return {}
        cases, controls = queries[has_answer], queries[~has_answer]
        answered = valid[np.isin(query_ids(valid), query_ids(cases[:CASES]))]
        unanswered = np.column_stack([controls[:CASES], np.full(len(controls[:CASES]), -1)])
        parts = [
            outcomes(self.reranker, weights.only(self.reranker.quick_signals), rows, progress)
            for rows in (answered, unanswered)
        ]
        features = np.vstack([np.hstack([part.features, self._context(part.queries)]) for part in parts])
        shares = np.repeat([max(1, len(pool) / CASES) for pool in (cases, controls)], [len(p.first) for p in parts])
        happened = np.concatenate([part.happened for part in parts])
        if (coefficients := fit_logistic(features, happened, shares)) is None:
            return {}
        curve = _observed(probability(coefficients, features), happened, shares)
        return {"discovery": coefficients, "discovery.curve": curve}

    def suggest(
        self,
        queries: Ints,
        weights: Weights,
        calibration: Arrays,
        allowed: Mask | None,
        progress: Progress = silent,
    ) -> list[Suggestion]:
        """The queries' leaders that are in no split, strongest first. A fact found from both ends stands once."""
        reranker, weights = self.reranker, weights.only(self.reranker.quick_signals)
        context, known = self._context(queries), reranker.known("test")
        coefficients, curve = calibration.get("discovery"), calibration.get("discovery.curve")

        def one(scored: QueryScores, askers: Ints) -> list[Suggestion]:
            entity, relation = scored.query.entity, scored.query.relation
            best, features = leaders(reranker, scored, reranker.values(weights, relation))
            strengths = np.exp(features[:, 0])
            if coefficients is not None:
                strengths = probability(
                    coefficients, np.hstack([features, np.tile(context[askers[0]], (len(best), 1))])
                )
            new = ~among(best, known.answers(entity, relation)) & (best != entity)
            return [
                Suggestion(
                    entity,
                    relation,
                    candidate,
                    strength,
                    None if curve is None else float(np.interp(strength, curve[0], curve[1])),
                )
                for candidate, strength in zip(best[new].tolist(), strengths[new].tolist(), strict=True)
            ]

        rows = np.column_stack([queries, np.full(len(queries), -1)])
        found = reranker.each(
            one, rows, "train", only=weights.signals(), allowed=allowed, progress=progress, stage="Searching"
        )
        distinct: dict[tuple[int, int, int], Suggestion] = {}
        for each in sorted((each for own in found for each in own), key=lambda each: -each.strength):
            distinct.setdefault(reranker.base.graph.triple(each.entity, each.relation, each.candidate), each)
        return list(distinct.values())
