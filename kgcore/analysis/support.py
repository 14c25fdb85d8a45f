"""What a prediction rests on: a few facts without which its candidate loses first place."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kgcore.analysis.asking import RankingConfig
from kgcore.data.change import Change, Fact, facts_by_id
from kgcore.errors import UserError
from kgcore.metrics.ranks import rank
from kgcore.progress import Progress, Step, silent
from kgcore.rerank.prediction import Prediction
from kgcore.signals.registry import quick
from kgcore.workspace.what_if import WhatIf

MOST_REMOVED = 6
# Of the facts that the reasons cite, this many are tried at each step.
TRIED = 4


@dataclass(frozen=True)
class Support:
    facts: tuple[Fact, ...]
    """By id. If `enough`, none of them can be spared."""
    enough: bool
    """Whether the candidate does lose first place without them. That was checked by removing them."""
    rank: float
    """The candidate's rank without them."""
    first: str
    """The name of the candidate that then leads."""

    def __str__(self) -> str:
        without = f"Without {'this fact' if len(self.facts) == 1 else f'these {len(self.facts)} facts'}"
        if self.enough:
            return f"{without} it falls to rank {self.rank:,g}, and {self.first} leads."
        return f"{without} it is still first: it rests on more than a few facts, or on text."


@dataclass(frozen=True, eq=False)
class _Trial:
    removed: tuple[Fact, ...]
    prediction: Prediction
    lead: float
    """Over the best rival."""


def support(config: RankingConfig, query: tuple[int, int], candidate: int, progress: Progress = silent) -> Support:
    def without(removed: tuple[Fact, ...]) -> Prediction:
        view = WhatIf(config.view, Change(removed=removed)) if removed else config.view
        scored = view.score_query(*query, allowed=config.allowed, only=config.weights.signals() | view.quick_signals)
        return view.predict(scored, config.weights)

    return support_of(without, candidate, progress)


def support_of(
    without: Callable[[tuple[Fact, ...]], Prediction], candidate: int, progress: Progress = silent
) -> Support:
    """Facts that the reasons cite are taken away one by one, the most telling first, then put back if they can be."""
    whole = without(())
    known = whole.unranked

    def trial(removed: tuple[Fact, ...]) -> _Trial:
        progress(Step("Removing facts", len(removed), MOST_REMOVED))
        prediction = without(removed) if removed else whole
        # An answer that was taken away does not count as a rival.
        rivals = np.delete(prediction.scores, [candidate, *known.tolist()])
        return _Trial(removed, prediction, float(prediction.scores[candidate] - rivals.max(initial=-np.inf)))

    best = trial(())
    if candidate in known or best.lead < 0:
        raise UserError("Only the candidate in first place has a first place to lose.")
    while best.lead >= 0 and len(best.removed) < MOST_REMOVED and (cited := _cited(best.prediction, candidate)):
        best = min((trial((*best.removed, fact)) for fact in cited[:TRIED]), key=lambda each: each.lead)
    for fact in best.removed[:-1] if best.lead < 0 else ():
        fewer = trial(tuple(other for other in best.removed if other != fact))
        best = fewer if fewer.lead < 0 else best
    scores = best.prediction.scores.copy()
    scores[known] = -np.inf
    names = best.prediction.base.graph.entities.names
    return Support(best.removed, best.lead < 0, rank(scores, candidate, known), names[int(scores.argmax())])


def _cited(prediction: Prediction, candidate: int) -> list[Fact]:
    """The facts that the reasons cite, strongest reason first, and then the query entity's other facts."""
    graph = prediction.base.graph
    explained = prediction.reranker.explain(prediction.scored, candidate, only=quick(prediction.reranker.signals))
    edges = [edge for explanation in explained.values() for reason in explanation.reasons for edge in reason.edges]
    cited = [(edge.head, edge.relation, edge.tail) for edge in edges if edge.relation is not None]
    own = graph.train[(graph.train[:, ::2] == prediction.scored.query.entity).any(1)][:TRIED]
    return list(dict.fromkeys(facts_by_id(graph, np.array([*cited, *own], np.int64).reshape(-1, 3))))
