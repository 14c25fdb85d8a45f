"""One model of a workspace: its measured view, what was measured on it, and its final view."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, cast

import numpy as np

from kgcore.data.graph import Graph, Ints, Mask, Split
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import Ranks
from kgcore.metrics.summary import paired_gain, query_ids, sample_queries
from kgcore.models.registry import score_function
from kgcore.progress import Progress, silent
from kgcore.rerank.methods import EVERYTHING, METHODS
from kgcore.rerank.weights import ZERO, Weights
from kgcore.signals.signal import Arrays
from kgcore.storage.manifest import BASE, RERANKED, Manifest, MethodEntry, ModelEntry
from kgcore.storage.places import spelled
from kgcore.storage.store import StoredArtifacts
from kgcore.workspace.caveats import caveats
from kgcore.workspace.maps import Map
from kgcore.workspace.methods import has_method, holds_all, method_entry
from kgcore.workspace.view import View, calibration_key


@dataclass(frozen=True, eq=False)
class Results:
    """Filtered ranks of a split's rows, which are (entity, directed relation, answer), by variant."""

    split: Split
    rows: Ints
    ranks: dict[str, Ranks]
    of: int
    """How many rows the split has. More than are here means a sample, or answers that a restriction rules out."""


def held_out_rows(graph: Graph, split: Split, sample: int | None) -> Ints:
    return sample_queries(graph.evaluation_rows(split), sample)


class Holder(Protocol):
    """What a model asks of its workspace."""

    manifest: Manifest

    @property
    def current(self) -> Graph: ...

    def model(self, name: str | None = None) -> Model: ...


class Model(View):
    def __init__(
        self,
        name: str,
        entry: ModelEntry,
        graph: Graph,
        artifacts: StoredArtifacts,
        device: str,
        workspace: Holder,
        whole: Model | None = None,
    ) -> None:
        super().__init__(entry, graph, artifacts, device, whole)
        self.name = name
        self.whole = whole or self
        """With all its signals, where this is one of its methods."""
        self.method_name = entry.method if isinstance(entry, MethodEntry) else EVERYTHING
        self._workspace = workspace
        self.function = score_function(entry.function)
        self.title = self.function.title if name == entry.function and entry.scores is None else name
        self._maps: dict[str, Map] = whole._maps if whole else {}
        self._methods: dict[str, Model] = {}

    @property
    def methods(self) -> list[str]:
        """Those of `METHODS` that it has. One that holds all of its signals goes by "everything"."""
        return [name for name in METHODS if name == EVERYTHING or has_method(self.whole.entry, name)]

    def method(self, name: str | None) -> Model:
        """The same vectors with only some of the signals, and their own weights, shortlists and ranks.

        It goes by its name in `METHODS`, or by the label of a variant.
        """
        whole = self.whole
        if name is None or holds_all(whole.entry, name):
            return whole
        if name not in whole._methods:
            if not has_method(whole.entry, name):
                raise UserError(
                    f'The model "{self.name}" has no method called "{name}". It has: {", ".join(self.methods)}.'
                )
            entry, rows = method_entry(whole.entry, name)
            model = Model(self.name, entry, self.graph, self.artifacts, self.device, self._workspace, whole)
            model.saved = {key: ranks[rows] for key, ranks in whole.saved.items() if key.startswith("ranks.")}
            whole._methods.setdefault(name, model)
        return whole._methods[name]

    @property
    def built_in_weights(self) -> dict[str, Weights]:
        """The variants that rank here as they were measured. The others need their method's shortlists."""
        return {label: weights for label, weights in self.entry.variants.items() if label not in self.entry.references}

    @cached_property
    def answering(self) -> View:
        """The view for a user's own questions: the final one, where the build made one."""
        if self.entry.final is None:
            return self
        entry = self.entry.model_copy(update=dict(self.entry.final))
        whole = None if self.whole is self else self.whole.answering
        return View(entry, self._workspace.current, self.artifacts, self.device, whole)

    def held_out(self, entity: int, relation: int, answer: int | None) -> tuple[int, Split] | None:
        """If the measured view never saw this fact of the answering view: its relation there, and its split."""
        graph = self.answering.graph
        if answer is None or FilterIndex.split_of(graph, entity, relation, answer) is None:
            return None
        if max(entity, answer) >= len(self.graph.entities) or graph.undirected(relation) >= len(self.graph.relations):
            return None
        measured = self.graph.directed_relation(graph.undirected(relation), graph.side(relation))
        split = FilterIndex.split_of(self.graph, entity, measured, answer)
        return (measured, split) if split in ("valid", "test") else None

    @cached_property
    def seeds(self) -> list[Model]:
        """It, and then the same method of each model that differs from it in its seed alone."""
        entry = self.whole.entry
        first = entry.seed_of or self.name
        twins = [
            self._workspace.model(name).method(self.method_name)
            for name, other in self._workspace.manifest.models.items()
            if name != self.name and first in (name, other.seed_of) and other.is_twin(entry)
        ]
        return [self, *twins]

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """What anyone who reads this model's answers must know, gravest first."""
        folder = spelled(self.artifacts.store.folder)
        found = [*caveats(self.entry, self._workspace.manifest.current is not None), *self._uncovered()]
        if self.has_results("test"):
            results = self.results("test")
            gain = paired_gain(results.ranks[RERANKED], results.ranks[BASE], query_ids(results.rows))
            if gain.mean + gain.margin < 0:
                found.append(
                    f"Reranking makes this model worse: its test MRR falls by {-gain.mean:.3f} ± {gain.margin:.3f}. "
                    'The weights called "base" give the ranking without it.'
                )
        if self.graph.split_by_pairs:
            found.append(
                "This workspace was split by an earlier rule, from which reranking learns to push down right answers "
                f"between entities that are already linked. Mend it with: kgcore retrain {folder}"
            )
        return tuple(filter(None, [*found, self.unfinished]))

    @cached_property
    def unfinished(self) -> str:
        """The warning of what its build has still to do, if anything."""
        folder = spelled(self.artifacts.store.folder)
        lacks = self.entry.lacks()
        if len(self.seeds) < self.entry.seeds:
            lacks.append(f"It has {len(self.seeds)} of its {self.entry.seeds} seeds.")
        command = f"kgcore build {folder} --out {folder} --name {shlex.quote(self.name)}"
        return f"This model's build is not finished. {' '.join(lacks)} Finish it with: {command}" if lacks else ""

    def _uncovered(self) -> list[str]:
        """Of the held-out queries that brought base scores leave out, with the figure that the source would give."""
        if self.entry.scores is None or not self.entry.scores.gap:
            return []
        said = f"{self.entry.scores.gap} They count as misses."
        if not len(self.reranker.base.to_learn_from(self.graph.evaluation_rows("valid"))):
            said += " With no validation query to tune on, the weights are the defaults."
        if self.has_results("test"):
            results = self.results("test")
            covered = self.reranker.base.covers(results.rows)
            if covered.any() and not covered.all():
                before, after = (np.mean(1 / results.ranks[label][covered]) for label in (BASE, RERANKED))
                said += (
                    f" On the covered test queries alone, MRR is {before:.3f} before reranking and {after:.3f} after."
                )
        return [said]

    def reliability(self, split: str) -> np.ndarray | None:
        """Of the tuned ranking's probabilities, as `calibration.reliability` gives it."""
        return self.saved.get(calibration_key(self.tuned.signals(), f"reliability.{split}"))

    @property
    def map_methods(self) -> list[str]:
        """Empty until the build has drawn the map."""
        if self.entry.map is None:
            return []
        return ["umap", "pca"] if "entities" in self._map_arrays else ["pca"]

    @cached_property
    def _map_arrays(self) -> Arrays:
        return {} if self.entry.map is None else self.artifacts.store.get(self.entry.map)

    def map(self, method: str | None = None) -> Map:
        if not self.map_methods:
            raise UserError(
                "This model has no map yet: it is the last stage of a build. Let the build finish, or resume it."
            )
        method = method or self.map_methods[0]
        return self._maps.setdefault(method, Map(self.reranker.base, self._map_arrays, method))

    def has_results(self, split: str) -> bool:
        return f"ranks.{split}" in self.saved

    def results(
        self, split: str, weights: Weights | None = None, allowed: Mask | None = None, progress: Progress = silent
    ) -> Results:
        """The saved ranks of every variant. With other weights or a restriction, the base's and those weights' anew."""
        if split not in ("valid", "test"):
            raise UserError(f"Metrics are measured on the valid or the test split, not on {split!r}.")
        split = cast(Split, split)
        if not self.has_results(split):
            raise UserError(f"There are no {split} metrics, since the graph holds out no {split} facts.")
        rows = held_out_rows(self.graph, split, self.entry.sample)
        total = len(self.graph.evaluation_rows(split))
        if allowed is None and weights in (None, self.tuned):
            saved = self.saved[f"ranks.{split}"].astype(np.float64)
            return Results(split, rows, dict(zip(self.entry.variants, saved, strict=True)), total)
        if allowed is not None and not len(rows := rows[allowed[rows[:, 2]]]):
            raise UserError(f"No {split} answer is among the allowed candidates, so there is nothing to measure.")
        ranks = self.reranker.ranks(rows, split, [ZERO, self.tuned if weights is None else weights], allowed, progress)
        return Results(split, rows, {BASE: ranks[0], RERANKED: ranks[1]}, total)
