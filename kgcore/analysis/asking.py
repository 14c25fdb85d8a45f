"""From what a user names to what the engine takes. The command line and the Python API share it."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from kgcore.data.graph import SPLITS, Graph, Mask, Split
from kgcore.data.lookup import Name, resolve, restrict
from kgcore.errors import Notice, UserError
from kgcore.progress import Progress, silent
from kgcore.rerank.discovery import Suggestion
from kgcore.rerank.prediction import Prediction
from kgcore.rerank.weights import Weights
from kgcore.signals.registry import SIGNAL_OF
from kgcore.workspace.model import Model
from kgcore.workspace.workspace import Workspace

SEARCHED = 1500


def query(graph: Graph, head: Name | None, relation: Name, tail: Name | None) -> tuple[int, int]:
    """The entity and the directed relation."""
    given = [end for end in (head, tail) if end is not None]
    if len(given) != 1:
        raise UserError("Give a head to predict tails, or a tail to predict heads: one of the two.")
    position = resolve(graph.relations, relation, "relation")
    return resolve(graph.entities, given[0]), graph.inverse(position) if head is None else position


def scope(graph: Graph, entity: Name | None, relation: Name | None) -> tuple[int | None, int | None]:
    """What a search for missing facts keeps to."""
    about = None if entity is None else resolve(graph.entities, entity)
    return about, None if relation is None else resolve(graph.relations, relation, "relation")


def warn_of_missing(missing: Mapping[str, str]) -> None:
    for name, why in missing.items():
        warnings.warn(f"This ranking goes without the {name} signal. {why}", Notice, stacklevel=2)


def split_of(model: Model, entity: int, relation: int, answer: int) -> Split | None:
    """The split that holds a fact, if any does."""
    return next((split for split in SPLITS if answer in model.reranker.known(split).answers(entity, relation)), None)


@dataclass(frozen=True, eq=False)
class RankingConfig:
    """A model with the weights and the candidates that a user chose."""

    model: Model
    weights: Weights
    allowed: Mask | None = None

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        model: str | None = None,
        preset: str | None = None,
        weights: Mapping[str, float | str] | None = None,
        types: Iterable[Name] = (),
        candidates: Iterable[Name] = (),
    ) -> "RankingConfig":
        chosen, edits = workspace.model(model), Weights.read({"shared": dict(weights or {})})
        if absent := edits.signals() - chosen.entry.signals.keys():
            raise UserError(
                f'The model "{chosen.name}" has no {min(absent)} signal. Add it with: kgcore build --signals '
                f"{min(absent)}"
            )
        restriction = restrict(workspace.graph.entities, types, candidates)
        allowed = None if restriction.allowed.all() else restriction.allowed
        if restriction.unmatched:
            warnings.warn(
                f"No entity matches these candidates: {', '.join(restriction.unmatched)}", Notice, stacklevel=2
            )
        return cls(chosen, workspace.weights(chosen, preset, edits), allowed)

    def predict(self, entity: int, relation: int, answer: int | None = None) -> Prediction:
        """A held-out answer is ranked as the metrics rank it: with the known answers up to its own split filtered."""
        last = "train" if answer is None else split_of(self.model, entity, relation, answer) or "train"
        used = {SIGNAL_OF[key] for key, value in self.model.reranker.values(self.weights, relation).items() if value}
        scored = self.model.score_query(entity, relation, last, answer, self.allowed, only=used)
        warn_of_missing(scored.missing)
        return self.model.predict(scored, self.weights)

    def discover(
        self,
        entity: int | None = None,
        relation: int | None = None,
        searched: int = SEARCHED,
        progress: Progress = silent,
    ) -> tuple[list[Suggestion], int, int]:
        """Suggestions, how many queries were searched, and how many could have been. `relation` is undirected."""
        model, graph = self.model, self.model.graph
        if relation is None and entity is None:
            relation = graph.target
        entities = np.arange(len(graph.entities)) if entity is None else np.array([entity])
        relations = None if relation is None else np.array([relation, graph.inverse(relation)])
        queries, priors = model.discovery.population(entities, relations)
        calibrated = self.weights == model.tuned and graph.target in (None, relation) and self.allowed is None
        if not len(queries) and entity is not None and relations is not None:
            queries, priors, calibrated = np.column_stack([[entity] * 2, relations]), np.ones(2, np.float32), False
        chosen = queries[np.argsort(-priors, kind="stable")[:searched]]
        calibration = model.saved if calibrated else {}
        return (
            model.discovery.suggest(chosen, self.weights, calibration, self.allowed, progress),
            len(chosen),
            len(queries),
        )
