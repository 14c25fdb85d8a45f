"""The evidence ranker's reference order and inputs.

Each depends only on the query, the candidate, train and the text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from kgcore.data.graph import Floats, Ints
from kgcore.metrics.ranks import log_softmax
from kgcore.signals.evidence import neighbourhood, paths, sentences
from kgcore.signals.evidence.adjacency import build_adjacency
from kgcore.signals.shortlist import reference_order
from kgcore.signals.signal import Arrays, Base, Query

ANCHORS = 192
BASE_DIMENSIONS = 128
RANKED = 1024
FLOOR = -20.0
TINY = 1e-4

SIMILARITY = ("pair", "answers.best", "answers.mean", "nearby.best", "nearby.mean", *neighbourhood.PARTNER_FEATURES)
SCORER = ("chance", "rank", "score", "top", "known_share")
GRAPH_FEATURES = (
    *(f"base.{name}" for name in (*SCORER, "reverse", "reverse_score", "reverse_top")),
    *paths.FEATURES,
    "path.share",
    *neighbourhood.PEER_FEATURES,
    "peers.share",
    *neighbourhood.TRAIT_FEATURES,
    *(f"count.{name}" for name in ("degree", "answered", "asked", "own_degree", "answers", "own_answered")),
    *(f"count.{name}" for name in ("itself", "facts", "per_asker", "per_answer")),
    *(f"vectors.{name}" for name in SIMILARITY),
)
TEXT_FEATURES = (*(f"text.{name}" for name in SIMILARITY), *(f"retrieval.{name}" for name in SCORER))


@dataclass(frozen=True, eq=False)
class Features:
    """A query's first candidates in the reference order, with the ranker's inputs and the grounds behind them."""

    order: Ints
    features: Floats
    base_log_probability: Floats
    """The base model's log-probability among the entities that are not training answers."""
    rules: np.ndarray
    """[candidates, 3] the strongest rules, counted from 1 within the relation; 0 for none."""
    peers: np.ndarray
    """[candidates, 4] the strongest constant's group, hits, members and one witness."""


class NormalisedLogits:
    """One row of logits, renormalised without the training answers."""

    def __init__(self, logits: Floats, known: Ints) -> None:
        self.logits, others = logits, logits.copy()
        others[known] = -np.inf
        self.best = float(others.max(initial=-1e30))
        self.chance = np.exp(others - np.float32(self.best))
        mass = max(float(self.chance.sum()), 1e-30)
        self.chance /= np.float32(mass)
        self.total = self.best + np.log(mass)
        self.leaders = np.sort(np.partition(others, -RANKED)[-RANKED:] if len(others) > RANKED else others)
        self.known_share = float(np.logaddexp.reduce(logits[known], initial=self.total + FLOOR)) - self.total

    def log_probability(self, candidates: Ints) -> Floats:
        return self.logits[candidates] - np.float32(self.total)

    def features(self, candidates: Ints) -> list[Floats | float]:
        own = self.logits[candidates]
        rank = np.log1p(len(self.leaders) - self.leaders.searchsorted(own, "right"))
        return [self.log_probability(candidates).clip(min=FLOOR), rank, own, self.best - self.total, self.known_share]


class FeatureExtractor:
    def __init__(self, base: Base, steps: int, linked: bool, parts: dict[str, Arrays]) -> None:
        """`parts` are the "rules" and, with text, the sentence vectors and their retrieval head."""
        rules, text, head = parts["rules"], parts.get("text"), parts.get("head")
        self.base, self.linked, self.rules = base, linked, rules
        self.adjacency = build_adjacency(base.graph, rules["mentions"])
        self.steps = paths.usable_steps(self.adjacency, steps)
        self.confidence = (rules["hits"] / (rules["totals"] + paths.SMOOTHING)).astype(np.float32)
        self.codes = rules["codes"].copy()
        vectors = sentences.principal(base.embeddings.entities, BASE_DIMENSIONS)
        self.spaces = {"vectors": sentences.unit_length(vectors)}
        self.head = {name: array.astype(np.float32) for name, array in (head or {}).items()}
        if text is not None:
            self.spaces["text"] = text["vectors"].astype(np.float32)
        self.names = GRAPH_FEATURES + (() if text is None else TEXT_FEATURES)
        self.log_degrees = np.log(base.graph.degrees.clip(min=1)).astype(np.float32)

    @cached_property
    def _retrieval(self) -> tuple[Floats, Floats]:
        sums, counts = sentences.neighbourhoods(self.base.graph, self.spaces["text"])
        return sums / counts.clip(min=1), sentences.encode_candidate(self.head, self.spaces["text"])

    def gather(
        self, questions: Sequence[Query], scores: Sequence[Floats], k: int, chosen: Ints | None = None
    ) -> Iterator[Features]:
        """`scores` are the base model's rows. `chosen` names the candidates, in place of the reference order."""
        askers, asked = np.array([(query.entity, query.relation) for query in questions]).T
        similarity = {name: space[askers] @ space.T for name, space in self.spaces.items()}
        retrieved = None
        if self.head:
            surroundings, offers = self._retrieval
            retrieved = (
                sentences.encode_query(self.head, self.spaces["text"][askers], surroundings[askers], asked) @ offers.T
            )
        for relation, run in groupby(range(len(questions)), lambda index: questions[index].relation):
            indices, roles = list(run), self._roles(relation)
            found = [
                self._one(
                    questions[i],
                    scores[i],
                    None if retrieved is None else retrieved[i],
                    {name: rows[i] for name, rows in similarity.items()},
                    roles,
                    k,
                    chosen,
                )
                for i in indices
            ]
            self._add_reverse(relation, askers[indices], found)
            yield from found

    def _roles(self, relation: int) -> tuple[Floats, Floats, list[float]]:
        """How often each entity answers the relation and asks it, and the relation's own size and fan-outs, as logs."""
        train = self.base.train
        answered, asked = (
            np.bincount(train.of_relation(side), minlength=train.stride).astype(np.float32)
            for side in (relation, self.base.graph.inverse(relation))
        )
        facts = max(1, len(train.of_relation(relation)))
        sizes = [facts, *(facts / max(1, int(np.count_nonzero(side))) for side in (asked, answered))]
        return np.log1p(answered), np.log1p(asked), np.log(sizes).tolist()

    def _one(
        self,
        query: Query,
        scores: Floats,
        retrieved: Floats | None,
        similarity: dict[str, Floats],
        roles: tuple[Floats, Floats, list[float]],
        k: int,
        chosen: Ints | None,
    ) -> Features:
        entity, relation = query.entity, query.relation
        known = self.base.train.answers(entity, relation)
        own = slice(*self.rules["starts"][relation : relation + 2])
        path_row, by_path, rules = paths.path_evidence(
            self.adjacency, entity, self.steps, self.codes[own], self.confidence[own]
        )
        peer_row, by_peer, why = neighbourhood.constant_rule_evidence(self.adjacency, entity, relation)
        if not self.linked:
            by_path[:, paths.LINKED] = 0
        base = NormalisedLogits(scores / np.float32(self.base.temperature), known)
        text = None if retrieved is None else NormalisedLogits(retrieved, known)
        path_share = _shares(by_path[:, paths.BEST] ** 2 + by_path[:, paths.SPREAD], path_row[known])
        peer_share = _shares(by_peer[:, 2], peer_row[known])
        order = chosen
        if order is None:
            mixture = base.chance + path_share.take(path_row) + peer_share.take(peer_row) / 2
            mixture[self.base.graph.orphans] = -np.inf
            order = reference_order(mixture if text is None else mixture + text.chance, query, known, k)
        on_path, by_peers = path_row[order], peer_row[order]
        answered, asked, sizes = roles
        columns = [
            *base.features(order), 0.0, 0.0, 0.0,
            *_log(by_path[on_path]).T, _log(path_share[on_path]),
            *_log(by_peer[by_peers]).T, _log(peer_share[by_peers]),
            *_log(neighbourhood.shared_group_evidence(self.adjacency, known, order)).T,
            self.log_degrees[order], answered[order], asked[order],
            self.log_degrees[entity], asked[entity], answered[entity], order == entity, *sizes,
        ]  # fmt: skip
        nearby, inverse = neighbourhood.neighbours(self.adjacency, entity), self.base.graph.inverse(relation)
        answers = known[:: 1 + len(known) // (2 * neighbourhood.ANSWERS)]
        for name, space in self.spaces.items():
            like = space[np.concatenate([answers, nearby])] @ space[order].T
            like[len(answers) :][nearby[:, None] == order] = 0
            columns.append(similarity[name][order])
            for part in (like[: len(answers)], like[len(answers) :]):
                columns += [part.max(0), part.sum(0) / len(part)] if len(part) else [0.0, 0.0]
            columns += [*neighbourhood.partner_evidence(self.adjacency, entity, inverse, similarity[name], order).T]
        if text is not None:
            columns += text.features(order)
        features = np.empty((len(columns), len(order)), np.float32)
        for row, column in enumerate(columns):
            features[row] = column
        return Features(order, features.T, base.log_probability(order), rules[on_path], why[by_peers])

    def _add_reverse(self, relation: int, askers: Ints, found: list[Features]) -> None:
        """The base score of the asker as the candidate's answer, set against a fixed sample of the relation's
        askers.
        """
        model, inverse = self.base.embeddings, self.base.graph.inverse(relation)
        anchors = np.sort(self.base.train.of_relation(inverse))
        anchors = np.unique(anchors[:: 1 + len(anchors) // ANCHORS]) if len(anchors) else np.zeros(1, np.int64)
        candidates = np.unique(np.concatenate([one.order for one in found]))
        others = model.entities[np.concatenate([askers, anchors])]
        scores = (
            model.function.scores(model.entities[candidates], model.relations[[inverse]], others)
            / self.base.temperature
        )
        rivals = scores[:, len(askers) :]
        total, best = rivals[:, 0] - log_softmax(rivals)[:, 0], rivals.max(1)
        start = self.names.index("base.reverse")
        for index, one in enumerate(found):
            rows = candidates.searchsorted(one.order)
            own = scores[rows, index]
            one.features[:, start : start + 3] = np.column_stack(
                [(own - total[rows]).clip(min=FLOOR), own, own - best[rows]]
            )


def _log(values: Floats) -> Floats:
    """Zero stays zero, which is how a reason is switched off."""
    return np.log1p(values * np.float32(1 / TINY))


def _shares(strength: Floats, known_rows: np.ndarray) -> Floats:
    """Strengths as parts of a whole. Weak evidence is not blown up to a certainty for want of rivals."""
    strength = strength.copy()
    strength[known_rows] = 0
    return strength / (strength.sum() + np.float32(0.01))
