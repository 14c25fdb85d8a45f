"""A signal whose values a workspace stores: those of a user's function, or another model's scores. Never any code."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import PositiveInt

from kgcore.data.graph import Floats, Ints, Mask
from kgcore.data.score_lists import ScoreLists
from kgcore.data.wording import counted
from kgcore.errors import UserError
from kgcore.metrics.ranks import rank
from kgcore.signals.explanation import Explanation
from kgcore.signals.functions import Computation, SignalFunction, offered
from kgcore.signals.scores import QueryScores, SignalScores
from kgcore.signals.signal import (
    Base,
    ChangeContext,
    Reference,
    Settings,
    SharedArtifacts,
    Signal,
    SignalState,
    Unavailable,
    Weight,
)

# At 1, a model that serves as a signal has as much say as the base.
GRID = (0, 0.03, 0.07, 0.15, 0.3, 0.5, 0.7, 1, 1.5, 2.5, 4)
# In temperatures. With it, no weight can sink a candidate below the orphans.
LOWEST = -20


class StoredSettings(Settings):
    values_from: Literal["function", "scores"] = "function"
    top: PositiveInt | None = None
    """How many of a function's values are kept for each query. By default as many as a budget allows."""
    digest: str = ""
    """Of the function or the scores, by which a build sees that they have changed."""
    about: str = ""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    outdated: bool = False
    """Whether the facts have changed since its values were computed."""


def is_stored(settings: Mapping[str, Any]) -> bool:
    """Of a signal's settings as a manifest has them."""
    return "values_from" in settings


class StoredSignal(Signal):
    """Its state is `ScoreLists`, their own `temperature`, and for a function the `top` that they were cut to."""

    name: ClassVar[str]
    summary = "A signal of your own: a function's values, or another model's scores."
    settings_type = StoredSettings

    def __init__(self, base: Base, settings: Any, state: SignalState, artifacts: SharedArtifacts) -> None:
        super().__init__(base, settings, state, artifacts)
        self.lists = ScoreLists.from_arrays(state.arrays)

    @staticmethod
    def called(name: str) -> type[StoredSignal]:
        """Its one weight has the same name."""
        weights = (Weight(name, "ω", name, GRID),)
        return type("StoredSignal", (StoredSignal,), {"name": name, "title": name, "weights": weights})

    @cached_property
    def function(self) -> SignalFunction | None:
        """The one that gave its values, if this process has it."""
        if self.settings.values_from != "function":
            return None
        computations = (Computation(self.name, function, self.base.graph) for function in offered(self.name))
        return next((each.function for each in computations if self._came_from(each)), None)

    def _came_from(self, computation: Computation) -> bool:
        """Values of earlier facts cannot show it, so then the function's text must."""
        if self.settings.outdated:
            return bool(self.settings.digest.startswith(computation.text_digest))
        return computation.gives(self.lists)

    @cached_property
    def _computation(self) -> Computation | None:
        return None if self.function is None else Computation(self.name, self.function, self.base.graph)

    def _computed(self, queries: Ints) -> ScoreLists:
        assert self._computation is not None
        return self._computation.lists(self.base, queries, int(self.state.arrays["top"][0]))

    def carried_over(self, base: Base, context: ChangeContext) -> StoredSignal:
        """Only a function can follow the facts. For a what-if it is called when a query is asked."""
        settings = self.settings.model_copy(update={"outdated": True})
        carried = type(self)(base, settings, self.state, context.artifacts)
        carried.function = self.function
        if self.function is None:
            context.lacking.append(f'The signal "{self.name}" does not follow the what-if: only its values are here.')
        elif not context.artifacts.private:
            lists = carried._computed(self.lists.queries(base.graph))
            state = replace(self.state, arrays=self.state.arrays | lists.arrays())
            return type(self)(base, settings.model_copy(update={"outdated": False}), state, context.artifacts)
        return carried

    def covers(self, queries: Ints) -> Mask:
        saved = self.lists.covers(self.base.graph, queries, intact=True)
        return saved if saved.all() or self.function is None else np.ones(len(queries), bool)

    def _values(self, queries: Ints) -> tuple[Floats, Mask]:
        """[queries, entities] as they were given, and which queries have any."""
        graph = self.base.graph
        values = self.lists.dense(graph, queries)
        covered = self.lists.covers(graph, queries)
        wanted = ~covered | self.settings.outdated
        if wanted.any() and self.function is not None:
            try:
                values[wanted] = self._computed(queries[wanted]).dense(graph, queries[wanted])
            except UserError as error:
                raise Unavailable(str(error)) from error
            covered |= wanted
        return values, covered

    def fill(self, batch: Sequence[QueryScores], reference: Reference) -> None:
        values, covered = self._values(np.array([(scored.query.entity, scored.query.relation) for scored in batch]))
        values -= values.mean(1, keepdims=True)
        values /= self.state.arrays["temperature"]
        values[:, self.base.graph.orphans] = LOWEST
        values = values.clip(min=LOWEST) * np.float32(self.base.temperature)
        for scored, own, has_values in zip(batch, values, covered.tolist(), strict=True):
            if has_values:
                scored.signal_scores[self.name] = SignalScores(own)
            else:
                scored.missing[self.name] = self._why_uncovered

    @property
    def _why_uncovered(self) -> str:
        if self.settings.values_from == "scores":
            return f'The scores of "{self.name}" do not cover this query.'
        return f'The signal "{self.name}" has no saved values for this query, and its function is not installed here.'

    def explain(self, scored: QueryScores, candidate: int) -> Explanation:
        query = scored.query
        (values,), _ = self._values(np.array([[query.entity, query.relation]]))
        listed = self.lists.listed(self.base.graph, (query.entity, query.relation))
        if self.settings.values_from == "scores" and candidate not in listed:
            return Explanation(f"It is not among the {counted(len(listed), 'candidate')} that this model lists.")
        place = rank(values, candidate, query.filtered)
        said = f"Its value is {values[candidate]:.4g}, which alone would give it rank {place:,g}."
        return Explanation(f"{self.settings.about} {said}".strip())
