"""A signal that a user wrote as one function, and the values that it gives."""

import inspect
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from kgcore.data.graph import Graph, Ints
from kgcore.data.score_lists import ScoreLists
from kgcore.errors import UserError
from kgcore.progress import Progress, Step, silent
from kgcore.signals.signal import Base, digest
lazy from kgcore.data.score_arrays import among_the_best, batches, dense_rows, lists_of, query_table

SignalFunction = Callable[[Graph, Any], Any]
"""(the facts that the model was given, a `query_table`) → [queries, entities], or [entities] for every query alike."""
PROBES = 16
# A user's function need not be safe in threads.
_BUSY = threading.Lock()
_OFFERED: dict[str, list[SignalFunction]] = {}


def offer(name: str, function: SignalFunction) -> None:
    """From now on this process may call it for any signal of that name whose saved values it gives."""
    _OFFERED[name] = [function, *(other for other in offered(name) if other is not function)]


def offered(name: str) -> list[SignalFunction]:
    """The latest first."""
    return _OFFERED.get(name, [])


@dataclass(frozen=True, eq=False)
class Computation:
    """A function over one view's facts."""

    name: str
    function: SignalFunction
    graph: Graph

    @cached_property
    def _told(self) -> Graph:
        """Without the held-out facts, so that no function can read them."""
        return replace(self.graph, valid=self.graph.valid[:0], test=self.graph.test[:0], split_here=())

    def rows(self, queries: Ints) -> np.ndarray:
        """[queries, entities]. A candidate that it leaves out gets the query's lowest value."""
        source = f'The signal "{self.name}"'
        try:
            with _BUSY:
                given = self.function(self._told, query_table(self.graph, queries))
        except Exception as error:  # a user's code may raise anything
            raise UserError(f"{source} failed when called with (graph, queries): {error!r}") from error
        rows = dense_rows(self.graph, given, len(queries), np.arange(len(self.graph.entities)), source)
        left_out = rows == -np.inf
        if left_out.any():
            lowest = np.where(left_out, np.inf, rows).min(1, keepdims=True)
            rows = np.where(left_out, np.nan_to_num(lowest, posinf=0), rows)
        return rows

    def lists(self, base: Base, queries: Ints, top: int, progress: Progress = silent) -> ScoreLists:
        """Of more than `top` candidates, those that it or the base ranks first. The others get the median value."""
        parts = []
        every = list(batches(self.graph, queries))
        for batch in (queries[indices] for indices in every):
            rows = self.rows(batch)
            rest = np.median(rows, axis=1)
            kept = rows != rest[:, None]
            if (many := kept.sum(1) > top).any():
                leading = among_the_best(base.scores(batch[many, 0], batch[many, 1]), top // 2)
                kept[many] &= leading | among_the_best(rows[many], top // 2)
            kept[np.arange(len(rows)), rows.argmax(1)] = True
            parts.append(replace(lists_of(self.graph, batch, rows, kept), rest=rest.astype(np.float32)))
            progress(Step(f"Computing the signal {self.name}", len(parts), len(every)))
        return ScoreLists.joined(parts)

    def gives(self, lists: ScoreLists) -> bool:
        """Whether these are its values, as far as a few queries show."""
        queries = _some(lists.queries(self.graph))
        try:
            rows = self.rows(queries)
        except UserError:
            return False
        saved = lists.dense(self.graph, queries)
        rest = lists.rest[lists.index(self.graph, queries), None]
        expected = np.where(saved == rest, np.median(rows, axis=1, keepdims=True), rows)
        return bool(np.allclose(saved, expected, rtol=1e-3, atol=1e-4 * abs(saved).max()))

    def digest(self) -> str:
        """Its `text_digest`, and then one of what it gives for a few training queries."""
        rows = self.rows(_some(self.graph.directed(self.graph.train)))
        moments = rows @ np.sqrt(np.arange(1, rows.shape[1] + 1))
        return self.text_digest + digest([f"{moment:.5g}" for moment in moments])

    @property
    def text_digest(self) -> str:
        with suppress(OSError, TypeError):
            return digest(inspect.getsource(self.function))
        return digest("")

    @property
    def about(self) -> str:
        """The first line of its docstring."""
        return (getattr(self.function, "__doc__", None) or "").strip().partition("\n")[0]


def _some(rows: Ints) -> Ints:
    return rows[:: -(-len(rows) // PROBES)]
