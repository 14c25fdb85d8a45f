"""From what a user names to what the engine takes. The command line and the Python API share it."""

import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from kgcore.data.change import Change
from kgcore.data.graph import Graph, Mask
from kgcore.data.lookup import Name, resolve, restrict
from kgcore.data.wording import text_of
from kgcore.errors import Notice, UserError
from kgcore.rerank.weights import Weights
from kgcore.signals.scores import QueryScores
from kgcore.workspace.model import Model, Results
from kgcore.workspace.view import View
from kgcore.workspace.what_if import WhatIf
from kgcore.workspace.workspace import Workspace


def query(graph: Graph, head: Name | None, relation: Name, tail: Name | None) -> tuple[int, int]:
    """The entity and the directed relation."""
    given = [end for end in (head, tail) if end is not None]
    if len(given) != 1:
        raise UserError("Give a head to predict tails, or a tail to predict heads: one of the two.")
    position = resolve(graph.relations, relation, "relation")
    return resolve(graph.entities, given[0]), graph.directed_relation(position, "head" if head is None else "tail")


def triple_query(graph: Graph, triple: tuple[Name, Name, Name], asked: str) -> tuple[tuple[int, int], int]:
    """The query for one end of a triple, and that end."""
    head, relation, tail = triple
    if asked == "tail":
        return query(graph, head, relation, None), resolve(graph.entities, tail)
    if asked == "head":
        return query(graph, None, relation, tail), resolve(graph.entities, head)
    raise UserError(f"The end that is asked for is head or tail, not {asked!r}.")


def scope(graph: Graph, entity: Name | None, relation: Name | None) -> tuple[int | None, int | None]:
    """What a search for missing facts keeps to."""
    about = None if entity is None else resolve(graph.entities, entity)
    return about, None if relation is None else resolve(graph.relations, relation, "relation")


def notify(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, Notice, stacklevel=3)


@dataclass(frozen=True, eq=False)
class RankingConfig:
    """A model with the weights and the candidates that a user chose."""

    model: Model
    weights: Weights
    allowed: Mask | None = None
    """Of the entities of `view`."""
    what_if: WhatIf | None = None

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        *,
        model: str | None = None,
        method: str | None = None,
        preset: str | None = None,
        weights: Mapping[str, float | str] | None = None,
        types: Iterable[Name] | None = None,
        candidates: Iterable[Name] | None = None,
        assumed: Change | None = None,
    ) -> RankingConfig:
        """It gives notice of whatever is amiss with the model."""
        chosen = workspace.model(model).method(method)
        edits = Weights.read({"shared": dict(weights or {})})
        if absent := edits.signals() - chosen.whole.entry.signals.keys():
            raise UserError(
                f'The model "{chosen.name}" has no {min(absent)} signal. Add it with: kgcore build --signals '
                f"{min(absent)}"
            )
        if absent := edits.signals() - chosen.entry.signals.keys():
            raise UserError(f'The method "{method}" leaves out the {min(absent)} signal, so its weight has no effect.')
        what_if = WhatIf(chosen.answering, assumed) if assumed else None
        allowed = _allowed((what_if or chosen.answering).graph, types, candidates)
        config = cls(chosen, workspace.weights(chosen, preset, edits), allowed, what_if)
        notify(chosen.warnings)
        return config

    @property
    def view(self) -> View:
        """The one that answers a user's own questions."""
        return self.what_if or self.model.answering

    @property
    def graph(self) -> Graph:
        """The one that names go by."""
        return self.view.graph

    def score(
        self, entity: int, relation: int, answer: int | None = None, only: Collection[str] | None = None
    ) -> tuple[View, QueryScores]:
        """A held-out answer is ranked as the metrics rank it, by the view that never saw it."""
        if self.what_if is None and (held_out := self.model.held_out(entity, relation, answer)):
            relation, last = held_out
            return self.model, self.model.score_query(entity, relation, last, answer, self._measured_allowed, only=only)
        return self.view, self.view.score_query(entity, relation, "train", answer, self.allowed, only=only)

    def results(self, split: str) -> Results:
        if self.what_if is not None:
            raise UserError("Metrics are of the measured view, which a what-if does not reach.")
        return self.model.results(split, self.weights, self._measured_allowed)

    @property
    def _measured_allowed(self) -> Mask | None:
        return None if self.allowed is None else self.allowed[: len(self.model.graph.entities)]


def _allowed(graph: Graph, types: Iterable[Name] | None, candidates: Iterable[Name] | None) -> Mask | None:
    if types is None and candidates is None:
        return None
    kinds = [types] if isinstance(types, str) else [] if types is None else list(types)
    names = candidates.splitlines() if isinstance(candidates, str) else [] if candidates is None else list(candidates)
    if not kinds and not any(text_of(name).strip() for name in names):
        raise UserError("The list of candidates or types is empty, which allows no answer. Leave it out to allow all.")
    restriction = restrict(graph.entities, kinds, names)
    if restriction.unmatched:
        notify([f"No entity matches these candidates: {', '.join(restriction.unmatched)}"])
    return None if restriction.allowed.all() else restriction.allowed
