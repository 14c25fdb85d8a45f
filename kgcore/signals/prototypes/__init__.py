"""Type prototypes: equations 8 to 10 of the prototype paper.

A directed relation's prototype stands for its answers: the tails of a tail query, the heads of a head query. Of the
four terms of equation 10, two are the same for all candidates of a query and are left out. The others are

    similarity  sim(candidate, the answers' prototype)                β for tails, α for heads
    fit         f(the query entities' prototype, relation, candidate)   γ for tails, ε for heads
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

import numpy as np
lazy import torch

from kgcore.data.graph import Floats, Ints
from kgcore.models.complex import ComplEx, conjugate
from kgcore.models.function import ScoreFunction, rows_of
from kgcore.progress import Step
from kgcore.signals.explanation import Explanation
from kgcore.signals.prototypes.similarity import PrototypeSimilarity
from kgcore.signals.scores import QueryScores, SignalScores
from kgcore.signals.signal import (
    Base,
    ChangeContext,
    FitContext,
    Reference,
    Settings,
    SharedArtifacts,
    Signal,
    SignalState,
    Weight,
)

GRID = (0, 0.03, 0.07, 0.15, 0.3, 0.5, 0.9, 1.5)
KEYS = {"tail": ("beta", "gamma"), "head": ("alpha", "epsilon")}
Variant = Literal["all", "top5", "dpp", "learned"]
REPRESENTATIVES = 5
DPP_POOL = 200
CACHED_VALUES = 16_000_000
# A batch of queries comes relation by relation, on each of a few threads.
CACHED_SIMILARITIES = 8


class PrototypeSettings(Settings):
    variant: Variant = "all"
    """The paper's A (all) and D (top5), or one of its two future ideas."""
    conjugate: bool = False
    """Read ComplEx's γ term as printed, with a conjugate on the head prototype."""


class Prototypes(Signal):
    title = "Type prototypes"
    summary = "Lifts candidates that look like the relation's usual answers."
    settings_type = PrototypeSettings
    weights = (
        Weight("alpha", "α", "Like the typical head", GRID, "head"),
        Weight("beta", "β", "Like the typical tail", GRID, "tail"),
        Weight("gamma", "γ", "Fits the typical head", GRID, "tail"),
        Weight("epsilon", "ε", "Fits the typical tail", GRID, "head"),
    )

    def __init__(self, base: Base, settings: Any, state: SignalState, artifacts: SharedArtifacts) -> None:
        super().__init__(base, settings, state, artifacts)
        self.vectors: Floats = state.arrays["prototypes"]
        self.signal_scores = lru_cache(max(2, CACHED_VALUES // (2 * len(base.graph.entities))))(self._signal_scores)
        self._similarity = lru_cache(CACHED_SIMILARITIES)(self._similarity_to)

    @classmethod
    def is_default(cls, recipe: str, function: ScoreFunction) -> bool:
        return recipe != "paper" or function.family == "product"

    @classmethod
    def fit(cls, context: FitContext, settings: PrototypeSettings) -> Prototypes:
        context.progress(Step("Finding prototypes"))
        state = SignalState({"prototypes": prototypes(context.base, settings.variant)})
        return cls(context.base, settings, state, context.artifacts)

    def carried_over(self, base: Base, context: ChangeContext) -> Prototypes:
        """In a what-if nearly all vectors stay, so only the relations whose facts changed get new prototypes."""
        difference = context.difference
        vectors = difference.widened(self.vectors)
        touched = base.graph.directed(np.concatenate([difference.added, difference.removed]))[:, 1]
        changed = np.unique(touched).tolist() if context.artifacts.private else range(len(vectors))
        vectors[list(changed)] = prototypes(base, self.settings.variant, changed)
        return Prototypes(base, self.settings, SignalState({"prototypes": vectors}), context.artifacts)

    def terms(self, relation: int) -> dict[str, Floats]:
        """The two terms of equation 10 that order a directed relation's candidates, as printed and unscaled."""
        model = self.base.embeddings
        side = self.base.graph.side(relation)
        typical_query = self.vectors[[self.base.graph.inverse(relation)]]
        if self.settings.conjugate and side == "tail" and isinstance(model.function, ComplEx):
            typical_query = conjugate(typical_query)
        similarity = model.function.similarity(self.vectors[[relation]], model.entities)[0]
        fit = model.function.scores(typical_query, model.relations[[relation]], model.entities)[0]
        return dict(zip(KEYS[side], (similarity, fit), strict=True))

    def _signal_scores(self, relation: int) -> dict[str, SignalScores]:
        """Each term as standard scores over the entities, so that a weight of 1 means the same in every model."""
        columns = {}
        for key, term in self.terms(relation).items():
            values = (term - term.mean()) * np.float32(self.base.temperature / (term.std() or np.inf))
            values.setflags(write=False)
            columns[key] = SignalScores(values)
        return columns

    def fill(self, batch: Sequence[QueryScores], reference: Reference) -> None:
        for scored in batch:
            scored.signal_scores.update(self.signal_scores(scored.query.relation))

    def _similarity_to(self, relation: int) -> PrototypeSimilarity:
        return PrototypeSimilarity.to(self.vectors[relation], self.base, relation)

    def explain(self, scored: QueryScores, candidate: int) -> Explanation:
        relation = scored.query.relation
        members, others = self._similarity(relation).above(candidate)
        side = self.base.graph.side(relation)
        return Explanation(
            f"It is more like this relation's typical {side} than {members:.0%} of its known {side}s, and "
            f"{others:.0%} of all other entities."
        )


def prototypes(base: Base, variant: Variant, relations: Sequence[int] | None = None) -> Floats:
    """Of the given directed relations, or of all. A relation with no training facts gets zeros."""
    vectors = base.embeddings.entities
    every = range(base.graph.directed_count)
    means = np.zeros((len(every), vectors.shape[1]), np.float32)
    for relation in every if relations is None or variant == "learned" else relations:
        members, counts = np.unique(base.train.of_relation(relation), return_counts=True)
        if variant in ("top5", "dpp"):
            frequent = np.argsort(-counts, kind="stable")[: DPP_POOL if variant == "dpp" else REPRESENTATIVES]
            members = members[frequent]
            members = members[diverse(vectors[members], counts[frequent])] if variant == "dpp" else members
            counts = np.ones(len(members), np.int64)
        means[relation] = (counts / max(1, int(counts.sum()))).astype(np.float32) @ vectors[members]
    means = _learned(base, means) if variant == "learned" else means
    return means if relations is None else means[list(relations)]


def diverse(vectors: Floats, counts: Ints) -> list[int]:
    """The greedy mode of a determinantal point process: frequent members that point in different directions.

    Each pick is the row that adds most volume, which is the longest once earlier picks are projected out.
    """
    rows = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12) * np.log1p(counts)[:, None]
    picks: list[int] = []
    while len(picks) < min(REPRESENTATIVES, len(rows)):
        lengths = np.linalg.norm(rows, axis=1)
        if picks and lengths.max() < 1e-4:
            break
        picks.append(int(lengths.argmax()))
        direction = rows[picks[-1]] / max(lengths.max(), 1e-12)
        rows = rows - np.outer(rows @ direction, direction)
    return picks


def _learned(base: Base, means: Floats, steps: int = 150, drawn: int = 1024, pull: float = 0.05) -> Floats:
    """Prototypes trained to tell a relation's training answers from random entities, and held near the mean."""
    random = np.random.default_rng(0)
    facts = base.graph.directed(base.graph.train)
    vectors = torch.tensor(base.embeddings.entities)
    start = torch.tensor(means)
    spread = vectors.std()
    size = vectors.square().sum(1).mean()
    learned = start.clone().requires_grad_()
    optimizer = torch.optim.Adam([learned], lr=0.05 * float(spread))
    for _ in range(steps):
        _, relations, answers = torch.tensor(facts[random.integers(len(facts), size=drawn)]).T
        own = rows_of(learned, relations)
        others = vectors[random.integers(len(vectors), size=drawn)]
        right = base.embeddings.function.similarity(own[:, None], vectors[answers][:, None])[:, 0]
        logits = torch.cat([right, base.embeddings.function.similarity(own, others)], 1) * (8 / size)
        loss = -logits.log_softmax(1)[:, 0].mean() + pull * (own - start[relations]).square().sum(1).mean() / size
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return learned.detach().numpy()
