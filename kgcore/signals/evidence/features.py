"""The evidence ranker's reference order and inputs.

Each depends only on the query, the candidate, train and the text. A saved ranker reads its inputs in the order in which
`FeatureExtractor` names them, so a new feature goes last.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from kgcore.data.graph import Floats, Graph, Ints
from kgcore.errors import UserError
from kgcore.signals.evidence import EvidenceSettings, analogies, neighbourhood, paths, sentences
from kgcore.signals.evidence.adjacency import build_adjacency
from kgcore.signals.evidence.encoded import Encoded
from kgcore.signals.evidence.head import OF_MESSAGES
from kgcore.signals.evidence.lists import Lists
from kgcore.signals.evidence.logits import Named, NormalisedLogits
from kgcore.signals.evidence.retrieval import Retrieval
from kgcore.signals.evidence.reverse import ReverseScores, turned_base
from kgcore.signals.scores import Query
from kgcore.signals.shortlist import reference_order
from kgcore.signals.signal import Arrays, Base

BASE_DIMENSIONS = 128
TINY = 1e-4
# Queries are taken a few at a time, so that their rows of scores stay in the processor's cache.
SCORES_AT_ONCE = 1 << 19
QUERIES_AT_ONCE = 48
CONSTANT_RULES_WEIGHT = 0.5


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

    def of(self, candidate: int) -> Features:
        """Of one of its candidates alone."""
        own = self.order == candidate
        columns = self.values, self.base_log_probability, self.path_rules, self.constant_rules
        return Features(self.order[own], self.names, *(column[own] for column in columns))


@dataclass(frozen=True, eq=False)
class _DenseRows:
    """What a batch's matrix products give, as [queries, entities]."""

    base: Sequence[Floats]
    retrieval: Floats | None
    similarity: dict[str, Floats]
    """To the query entity, in each vector space."""

    def __getitem__(self, rows: slice) -> _DenseRows:
        retrieval = None if self.retrieval is None else self.retrieval[rows]
        return _DenseRows(self.base[rows], retrieval, {space: own[rows] for space, own in self.similarity.items()})


class FeatureExtractor:
    def __init__(
        self,
        base: Base,
        settings: EvidenceSettings,
        parts: dict[str, Arrays],
        beneath: FeatureExtractor | None = None,
    ) -> None:
        """`parts` are the "rules" and, with text, the sentence vectors and their retrieval head.

        A what-if takes what a few facts do not change from the extractor of the view `beneath` it.
        """
        self.base = base
        self.settings = settings
        self.rules = parts["rules"]
        self.adjacency = build_adjacency(base.graph, self.rules["mentions"])
        self.steps = paths.usable_steps(self.adjacency, settings.steps)
        self.confidence = (self.rules["hits"] / (self.rules["totals"] + paths.SMOOTHING)).astype(np.float32)
        vectors = base.embeddings.entities
        self.principal: Encoded = beneath.principal.following(vectors) if beneath else _on_main_axes(vectors)
        self.spaces = {"vectors": self.principal.outputs}
        if "text" in parts:
            self.spaces["text"] = _text_vectors(base.graph, parts)
        self.retrieval: Retrieval | None = None
        if head := parts.get("head"):
            self.retrieval = Retrieval(
                head, self.spaces["text"], self.adjacency, beneath.retrieval if beneath else None
            )
        self.log_degrees = np.log(base.graph.degrees.clip(min=1)).astype(np.float32)
        self.orphans = np.flatnonzero(base.graph.orphans)

    def extract(
        self, queries: Sequence[Query], scores: Sequence[Floats], k: int, chosen: Ints | None = None
    ) -> Iterator[Features]:
        """`scores` are the base model's rows. `chosen` names the candidates, in place of the reference order."""
        entities, relations = np.array([(query.entity, query.relation) for query in queries]).T
        retrieval = self.retrieval.logits(entities, relations) if self.retrieval else None
        dense = _DenseRows(scores, retrieval, {name: space[entities] @ space.T for name, space in self.spaces.items()})
        size = int(np.clip(SCORES_AT_ONCE // self.base.train.stride, 1, QUERIES_AT_ONCE))
        for relation, run in groupby(range(len(queries)), lambda row: queries[row].relation):
            extractor = _RelationExtractor(self, relation)
            own = list(run)
            for start in own[::size]:
                rows = slice(start, min(start + size, own[-1] + 1))
                yield from extractor.extract(queries[rows], dense[rows], k, chosen)


class _RelationExtractor:
    """What the queries of one directed relation share. It serves one thread."""

    def __init__(self, whole: FeatureExtractor, relation: int) -> None:
        self.whole = whole
        self.base = whole.base
        self.inverse = self.base.graph.inverse(relation)
        own = slice(*whole.rules["starts"][relation : relation + 2])
        self.paths = paths.PathEvidence(whole.adjacency, whole.steps, whole.rules["codes"][own], whole.confidence[own])
        self.constant_rules = neighbourhood.ConstantRules(whole.adjacency, relation)
        self.reverse = ReverseScores(self.base, relation, turned_base(self.base, relation))
        self.reverse_retrieval: ReverseScores | None = None
        if whole.retrieval and whole.settings.retrieve_back:
            self.reverse_retrieval = ReverseScores(self.base, relation, whole.retrieval.turned(self.inverse))
        train = self.base.train
        self.as_answer = np.bincount(train.of_relation(relation), minlength=train.stride).astype(np.float32)
        self.as_query = np.bincount(train.of_relation(self.inverse), minlength=train.stride).astype(np.float32)
        facts = max(1, len(train.of_relation(relation)))
        self.sizes: Named = {
            "count.facts": np.log(facts),
            "count.per_query": np.log(facts / max(1, int(np.count_nonzero(self.as_query)))),
            "count.per_answer": np.log(facts / max(1, int(np.count_nonzero(self.as_answer)))),
        }

    def extract(self, queries: Sequence[Query], dense: _DenseRows, k: int, chosen: Ints | None) -> Iterator[Features]:
        entities = np.array([query.entity for query in queries])
        answers = [self.base.train.answers(query.entity, query.relation) for query in queries]
        known = Lists.of(answers)
        base = NormalisedLogits(np.divide(dense.base, np.float32(self.base.temperature)), known)
        retrieval = None if dense.retrieval is None else NormalisedLogits(dense.retrieval, known)
        mixture = base.probability
        if retrieval is not None:
            mixture += retrieval.probability
        mixture[:, self.whole.orphans] = -np.inf
        found = [self._shortlist(*own, k=k, chosen=chosen) for own in zip(queries, answers, mixture, strict=True)]
        orders, *by_rules = zip(*found, strict=True)
        by_path, path_share, path_rules, by_constant, constant_share, constant_rules = map(_joined, by_rules)
        candidates = Lists.of(orders)
        if not self.whole.settings.linked:
            by_path["linked"] = 0

        named = base.features("base", candidates)
        named |= self.reverse.features("reverse", entities, candidates)
        named |= _logs("path", by_path)
        named["path.share"] = _log(path_share)
        named |= _logs("constant", by_constant)
        named["constant.share"] = _log(constant_share)
        named |= _logs("groups", neighbourhood.shared_group_evidence(self.whole.adjacency, known, candidates))
        named |= self._count_features(entities[candidates.owners], candidates.entities)
        named |= self._similarity_features(entities, known, candidates, dense.similarity)
        if retrieval is not None:
            named |= retrieval.features("retrieval", candidates)
        if self.reverse_retrieval is not None:
            named |= self.reverse_retrieval.features("retrieval_back", entities, candidates)

        values = np.empty((len(named), len(candidates.entities)), np.float32)
        for row, column in enumerate(named.values()):
            values[row] = column
        names = tuple(named)
        columns = values.T, base.log_probability(candidates), path_rules, constant_rules
        for order, span in zip(orders, candidates.spans(), strict=True):
            yield Features(order, names, *(column[span] for column in columns))

    def _shortlist(
        self, query: Query, known: Ints, mixture: Floats, *, k: int, chosen: Ints | None
    ) -> tuple[np.ndarray, ...]:
        """Its order. Then, for paths and for rules with a constant: the features, the shares and the best rules."""
        path_share = _shares(self.paths.strengths(query.entity), known)
        constant_share = _shares(self.constant_rules.strengths(query.entity), known)
        order = chosen
        if order is None:
            mixture += path_share
            mixture += np.float32(CONSTANT_RULES_WEIGHT) * constant_share
            order = reference_order(mixture, query, known, k)
        by_path, path_rules = self.paths.features(order)
        by_constant, constant_rules = self.constant_rules.features(order)
        return order, by_path, path_share[order], path_rules, by_constant, constant_share[order], constant_rules

    def _count_features(self, entities: Ints, candidates: Ints) -> Named:
        """`entities` has each candidate's query entity."""
        return {
            "count.degree": self.whole.log_degrees[candidates],
            "count.as_answer": np.log1p(self.as_answer[candidates]),
            "count.as_query": np.log1p(self.as_query[candidates]),
            "count.own_degree": self.whole.log_degrees[entities],
            "count.own_as_query": np.log1p(self.as_query[entities]),
            "count.own_as_answer": np.log1p(self.as_answer[entities]),
            "count.itself": candidates == entities,
            **self.sizes,
        }

    def _similarity_features(
        self, entities: Ints, known: Lists, candidates: Lists, to_query: dict[str, Floats]
    ) -> Named:
        """In each space: how like a candidate the query entity, its answers and its neighbours are, and the reverse."""
        adjacency = self.whole.adjacency
        named: Named = {}
        for space, vectors in self.whole.spaces.items():
            named[f"{space}.pair"] = to_query[space][candidates.cells]
            like_known = analogies.known_evidence(adjacency, entities, known, candidates, vectors)
            partners = analogies.partner_evidence(adjacency, entities, self.inverse, candidates, to_query[space])
            for table in (like_known, partners):
                named |= {f"{space}.{field}": table[field] for field in table.dtype.names or ()}
        return named


def _text_vectors(graph: Graph, parts: dict[str, Arrays]) -> Floats:
    """Compiled code trusts their shape and the head's, and they may come from a stranger's workspace."""
    vectors = parts["text"]["vectors"]
    shapes = {table.shape for name, table in parts.get("head", {}).items() if name in OF_MESSAGES}
    if len(vectors) != len(graph.entities) or shapes - {(graph.directed_count, vectors.shape[1])}:
        raise UserError("The workspace is damaged: its sentence vectors do not belong to its graph.")
    return vectors.astype(np.float32)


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


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Naming the type spares NumPy comparing the fields of every pair of records."""
    return np.concatenate(parts, dtype=parts[0].dtype, casting="no")


def _shares(strength: Floats, known: Ints) -> Floats:
    """Strengths as parts of a whole, in place. Weak evidence is not blown up to a certainty for want of rivals."""
    strength[known] = 0
    strength *= 1 / (strength.sum() + np.float32(0.01))
    return strength
