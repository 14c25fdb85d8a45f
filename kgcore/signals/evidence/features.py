"""The evidence ranker's reference order and inputs.

Each depends only on the query, the candidate, train and the text. A saved ranker reads its inputs in the order in which
`FeatureExtractor` names them, so a new feature goes last.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from kgcore.data.graph import Floats, Ints
from kgcore.metrics.ranks import log_softmax
from kgcore.signals.evidence import neighbourhood, paths, sentences
from kgcore.signals.evidence.adjacency import build_adjacency
from kgcore.signals.evidence.encoded import Encoded
from kgcore.signals.evidence.logits import LEAST_LOG_PROBABILITY, Named, NormalisedLogits
from kgcore.signals.evidence.retrieval import Retrieval
from kgcore.signals.scores import Query
from kgcore.signals.shortlist import reference_order
from kgcore.signals.signal import Arrays, Base

# Query entities of a relation that stand in for all of them, to normalise the reverse score.
ANCHORS = 192
BASE_DIMENSIONS = 128
TINY = 1e-4


@dataclass(frozen=True, eq=False)
class Features:
    """A query's first candidates in the reference order, with the ranker's inputs and the grounds behind them."""

    order: Ints
    names: tuple[str, ...]
    values: Floats
    """[candidates, names]"""
    base_log_probability: Floats
    """Among the entities that are not training answers."""
    path_rules: np.ndarray
    """[candidates, 3] the strongest rules, counted from 1 within the relation; 0 for none."""
    constant_rules: np.ndarray
    """[candidates] the strongest, as `neighbourhood.CONSTANT_RULE`."""

    def column(self, name: str) -> Floats:
        return self.values[:, self.names.index(name)]


@dataclass(frozen=True, eq=False)
class _RelationCounts:
    """A directed relation in train, as logarithms."""

    as_answer: Floats
    """[entities] how often each is its answer."""
    as_query: Floats
    """[entities] how often each is its query entity."""
    sizes: Named


@dataclass(frozen=True, eq=False)
class _DenseRows:
    """What a batch's matrix products give one query, for every entity."""

    base: Floats
    retrieval: Floats | None
    similarity: dict[str, Floats]
    """To the query entity, in each vector space."""


@dataclass(frozen=True, eq=False)
class _Shortlist:
    """One query's `Features`, but for the reverse scores, which are computed for a relation's queries at once."""

    order: Ints
    of_base: Named
    of_graph: Named
    base_log_probability: Floats
    path_rules: np.ndarray
    constant_rules: np.ndarray

    def with_reverse(self, reverse: Named) -> Features:
        named = self.of_base | reverse | self.of_graph
        values = np.empty((len(named), len(self.order)), np.float32)
        for row, column in enumerate(named.values()):
            values[row] = column
        return Features(
            order=self.order,
            names=tuple(named),
            values=values.T,
            base_log_probability=self.base_log_probability,
            path_rules=self.path_rules,
            constant_rules=self.constant_rules,
        )


class FeatureExtractor:
    def __init__(
        self, base: Base, steps: int, linked: bool, parts: dict[str, Arrays], beneath: "FeatureExtractor | None" = None
    ) -> None:
        """`parts` are the "rules" and, with text, the sentence vectors and their retrieval head.

        A what-if takes what a few facts do not change from the extractor of the view `beneath` it.
        """
        self.base = base
        self.linked = linked
        self.rules = parts["rules"]
        self.adjacency = build_adjacency(base.graph, self.rules["mentions"])
        self.steps = paths.usable_steps(self.adjacency, steps)
        self.confidence = (self.rules["hits"] / (self.rules["totals"] + paths.SMOOTHING)).astype(np.float32)
        self.codes = self.rules["codes"].copy()
        vectors = base.embeddings.entities
        self.principal: Encoded = beneath.principal.following(vectors) if beneath else _on_main_axes(vectors)
        self.spaces = {"vectors": self.principal.outputs}
        if "text" in parts:
            self.spaces["text"] = parts["text"]["vectors"].astype(np.float32)
        self.retrieval: Retrieval | None = None
        if head := parts.get("head"):
            self.retrieval = Retrieval(
                head, self.spaces["text"], self.adjacency, beneath.retrieval if beneath else None
            )
        self.log_degrees = np.log(base.graph.degrees.clip(min=1)).astype(np.float32)

    def extract(
        self, queries: Sequence[Query], scores: Sequence[Floats], k: int, chosen: Ints | None = None
    ) -> Iterator[Features]:
        """`scores` are the base model's rows. `chosen` names the candidates, in place of the reference order."""
        dense = zip(queries, self._dense_rows(queries, scores), strict=True)
        for relation, run in groupby(dense, lambda pair: pair[0].relation):
            own = list(run)
            counts = self._relation_counts(relation)
            shortlists = [self._shortlist(query, rows, counts, k=k, chosen=chosen) for query, rows in own]
            entities = np.array([query.entity for query, _ in own])
            reverses = self._reverse_features(relation, entities, [shortlist.order for shortlist in shortlists])
            yield from map(_Shortlist.with_reverse, shortlists, reverses)

    def _dense_rows(self, queries: Sequence[Query], scores: Sequence[Floats]) -> Iterator[_DenseRows]:
        entities, relations = np.array([(query.entity, query.relation) for query in queries]).T
        similarity = {name: space[entities] @ space.T for name, space in self.spaces.items()}
        retrieval = self.retrieval.logits(entities, relations) if self.retrieval else [None] * len(queries)
        for row, base in enumerate(scores):
            yield _DenseRows(base, retrieval[row], {name: rows[row] for name, rows in similarity.items()})

    def _relation_counts(self, relation: int) -> _RelationCounts:
        train = self.base.train
        as_answer = np.bincount(train.of_relation(relation), minlength=train.stride)
        as_query = np.bincount(train.of_relation(self.base.graph.inverse(relation)), minlength=train.stride)
        facts = max(1, len(train.of_relation(relation)))
        sizes: Named = {
            "count.facts": np.log(facts),
            "count.per_query": np.log(facts / max(1, int(np.count_nonzero(as_query)))),
            "count.per_answer": np.log(facts / max(1, int(np.count_nonzero(as_answer)))),
        }
        return _RelationCounts(np.log1p(as_answer.astype(np.float32)), np.log1p(as_query.astype(np.float32)), sizes)

    def _shortlist(
        self, query: Query, dense: _DenseRows, counts: _RelationCounts, *, k: int, chosen: Ints | None
    ) -> _Shortlist:
        known = self.base.train.answers(query.entity, query.relation)
        base = NormalisedLogits(dense.base / np.float32(self.base.temperature), known)
        retrieval = None if dense.retrieval is None else NormalisedLogits(dense.retrieval, known)

        path_row, by_path, path_rules = self._path_evidence(query)
        path_share = _shares(by_path["best"] ** 2 + by_path["spread"], path_row[known])
        constant_row, by_constant, constant_rules = neighbourhood.constant_rule_evidence(
            self.adjacency, query.entity, query.relation
        )
        constant_share = _shares(by_constant["odds"], constant_row[known])

        order = chosen
        if order is None:
            mixture = base.probability + path_share.take(path_row) + constant_share.take(constant_row) / 2
            if retrieval is not None:
                mixture += retrieval.probability
            mixture[self.base.graph.orphans] = -np.inf
            order = reference_order(mixture, query, known, k)

        path_row = path_row[order]
        constant_row = constant_row[order]
        of_graph = _logs("path", by_path[path_row])
        of_graph["path.share"] = _log(path_share[path_row])
        of_graph |= _logs("constant", by_constant[constant_row])
        of_graph["constant.share"] = _log(constant_share[constant_row])
        of_graph |= _logs("groups", neighbourhood.shared_group_evidence(self.adjacency, known, order))
        of_graph |= self._count_features(query.entity, order, counts)
        of_graph |= self._similarity_features(query, known, order, dense.similarity)
        if retrieval is not None:
            of_graph |= retrieval.features("retrieval", order)
        return _Shortlist(
            order=order,
            of_base=base.features("base", order),
            of_graph=of_graph,
            base_log_probability=base.log_probability(order),
            path_rules=path_rules[path_row],
            constant_rules=constant_rules[constant_row],
        )

    def _path_evidence(self, query: Query) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own = slice(*self.rules["starts"][query.relation : query.relation + 2])
        row_of, table, rules = paths.path_evidence(
            self.adjacency, query.entity, self.steps, self.codes[own], self.confidence[own]
        )
        if not self.linked:
            table["linked"] = 0
        return row_of, table, rules

    def _count_features(self, entity: int, order: Ints, counts: _RelationCounts) -> Named:
        return {
            "count.degree": self.log_degrees[order],
            "count.as_answer": counts.as_answer[order],
            "count.as_query": counts.as_query[order],
            "count.own_degree": self.log_degrees[entity],
            "count.own_as_query": counts.as_query[entity],
            "count.own_as_answer": counts.as_answer[entity],
            "count.itself": order == entity,
            **counts.sizes,
        }

    def _similarity_features(self, query: Query, known: Ints, order: Ints, to_query: dict[str, Floats]) -> Named:
        """In each space: how like a candidate the query entity, its answers and its neighbours are, and the reverse."""
        answers = known[:: 1 + len(known) // (2 * neighbourhood.ANSWERS)]
        nearby = neighbourhood.neighbours(self.adjacency, query.entity)
        inverse = self.base.graph.inverse(query.relation)
        named: Named = {}
        for space, vectors in self.spaces.items():
            both = vectors[np.concatenate([answers, nearby])] @ vectors[order].T
            to_answers = both[: len(answers)]
            to_nearby = both[len(answers) :]
            to_nearby[nearby[:, None] == order] = 0
            partners = neighbourhood.partner_evidence(self.adjacency, query.entity, inverse, to_query[space], order)
            named[f"{space}.pair"] = to_query[space][order]
            named |= _best_and_mean(f"{space}.answers", to_answers)
            named |= _best_and_mean(f"{space}.nearby", to_nearby)
            named |= {f"{space}.{field}": partners[field] for field in partners.dtype.names}
        return named

    def _reverse_features(self, relation: int, entities: Ints, orders: list[Ints]) -> Iterator[Named]:
        """The base score of each query entity as its candidates' answer, against a fixed sample of the relation's."""
        model = self.base.embeddings
        inverse = self.base.graph.inverse(relation)
        anchors = np.sort(self.base.train.of_relation(inverse))
        anchors = np.unique(anchors[:: 1 + len(anchors) // ANCHORS]) if len(anchors) else np.zeros(1, np.int64)
        candidates = np.unique(np.concatenate(orders))
        answers = model.entities[np.concatenate([entities, anchors])]
        scores = model.function.scores(model.entities[candidates], model.relations[[inverse]], answers)
        scores = scores / self.base.vector_temperature
        of_anchors = scores[:, len(entities) :]
        total = of_anchors[:, 0] - log_softmax(of_anchors)[:, 0]
        best = of_anchors.max(1)
        for index, order in enumerate(orders):
            rows = candidates.searchsorted(order)
            own = scores[rows, index]
            yield {
                "reverse.log_probability": (own - total[rows]).clip(min=LEAST_LOG_PROBABILITY),
                "reverse.score": own,
                "reverse.top": own - best[rows],
            }


def _on_main_axes(vectors: Floats) -> Encoded:
    found = sentences.principal_axes(vectors, BASE_DIMENSIONS)
    return Encoded.of(vectors, lambda rows: sentences.unit_length(sentences.on_axes(rows, found)))


def _log(values: Floats) -> Floats:
    """Zero stays zero, which is how a reason is switched off."""
    return np.log1p(values * np.float32(1 / TINY))


def _logs(prefix: str, records: np.ndarray) -> Named:
    fields = records.dtype.names or ()
    columns = _log(records.view(np.float32).reshape(-1, len(fields))).T
    return {f"{prefix}.{field}": column for field, column in zip(fields, columns, strict=True)}


def _best_and_mean(prefix: str, similarities: Floats) -> Named:
    count = len(similarities)
    return {
        f"{prefix}_best": similarities.max(0) if count else 0.0,
        f"{prefix}_mean": similarities.sum(0) / count if count else 0.0,
    }


def _shares(strength: Floats, known_rows: np.ndarray) -> Floats:
    """Strengths as parts of a whole. Weak evidence is not blown up to a certainty for want of rivals."""
    strength = strength.copy()
    strength[known_rows] = 0
    return strength / (strength.sum() + np.float32(0.01))
