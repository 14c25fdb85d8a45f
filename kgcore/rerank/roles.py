"""Which queries make sense. An entity's roles are the directed relations for which train holds an answer."""

from functools import lru_cache

import numpy as np

from kgcore.data.graph import Floats, Graph, Ints, Mask, spread
from kgcore.metrics.filters import FilterIndex

# A query is plausible when this share of the entities in one of its entity's roles have its relation too.
SUITS = 0.1
CACHED_COUNTS = 8_000_000
# An entity with this many answers is half as likely to lack another as one with very many.
HALF_LIKELY_ANSWERS = 10


class Roles:
    def __init__(self, graph: Graph) -> None:
        train = FilterIndex.up_to(graph, "train")
        keys, self._answers = np.unique(train.keys, return_counts=True)
        self._relation, self._entity = np.divmod(keys, train.stride)
        self._relation_starts = self._relation.searchsorted(np.arange(graph.directed_count + 1))
        self._by_entity = np.argsort(self._entity, kind="stable")
        self._entity_starts = self._entity[self._by_entity].searchsorted(np.arange(train.stride + 1))
        self.holders = np.diff(self._relation_starts)
        """How many entities have each role."""
        self.several = np.bincount(self._relation, self._answers > 1, len(self.holders)) / self.holders.clip(min=1)
        """The share of them with more than one answer."""
        self._overlap = lru_cache(max(1, CACHED_COUNTS // len(self.holders)))(self._count_overlap)

    def _of_entities(self, entities: Ints) -> Ints:
        starts = self._entity_starts[entities]
        return self._by_entity[spread(starts, self._entity_starts[entities + 1] - starts)[1]]

    def _of_relation(self, relation: int) -> slice:
        return slice(*self._relation_starts[relation : relation + 2])

    def _count_overlap(self, relation: int) -> Ints:
        """For each role, how many entities have both it and this one."""
        roles = self._of_entities(self._entity[self._of_relation(relation)])
        return np.bincount(self._relation[roles], minlength=len(self.holders))

    def suits(self, entity: int, relation: int) -> float:
        """The greatest share with this relation, among the entities in any one of the entity's roles."""
        own = self._relation[self._of_entities(np.array([entity]))]
        return float((self._overlap(relation)[own] / (self.holders[own] + 1)).max(initial=0))

    def of_entity(self, entity: int) -> tuple[Floats, Ints]:
        """For each directed relation: how well it `suits` the entity, and how many answers the entity has."""
        own = self._of_entities(np.array([entity]))
        suits = np.zeros(len(self.holders), np.float32)
        for role in self._relation[own].tolist():
            np.maximum(suits, self._overlap(role) / (self.holders[role] + 1), out=suits)
        answers = np.zeros(len(self.holders), np.int64)
        answers[self._relation[own]] = self._answers[own]
        return suits, answers

    def plausible(self, relations: Ints, entities: Mask) -> tuple[Ints, Floats]:
        """The plausible (entity, directed relation) among these, and a rough prior that each lacks an answer."""
        queries = [np.empty((0, 2), np.int64)]
        priors = [np.empty(0, np.float32)]
        for relation in relations.tolist():
            implied = self._overlap(relation) / (self.holders + 1)
            telling = np.flatnonzero(implied >= SUITS)
            role, roles = spread(self._relation_starts[telling], self.holders[telling])
            prior = np.zeros(len(entities))
            np.maximum.at(prior, self._entity[roles], implied[telling][role] ** 2)
            found = np.flatnonzero((prior > 0) & entities)
            own = self._of_relation(relation)
            known = self._answers[own]
            prior[self._entity[own]] = self.several[relation] * known / (known + HALF_LIKELY_ANSWERS)
            queries.append(np.column_stack([found, np.full(len(found), relation)]))
            priors.append(prior[found].astype(np.float32))
        return np.concatenate(queries), np.concatenate(priors)
