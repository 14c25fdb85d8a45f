"""From whatever a user has of another model's scores to lists that a workspace may keep."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from kgcore.building.leaks import HELD_OUT, without_leaks
from kgcore.data.export import read_queries
from kgcore.data.graph import Graph, Ints, among
from kgcore.data.readers.scores import read_scores
from kgcore.data.score_arrays import (
    DenseScores,
    ScoreQueries,
    among_the_best,
    batches,
    columns_of,
    dense_rows,
    lists_of,
    query_table,
)
from kgcore.data.score_lists import ScoreLists, query_keys
from kgcore.data.wording import counted
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.progress import Progress, Step, silent
from kgcore.rerank.queries import are_all_asked, further_queries, held_out_queries, needed_queries
from kgcore.rerank.temperature import temperature_of_lists, with_unlisted_last
from kgcore.workspace.model import Model

# How many scores of dense rows are kept for the queries that figures rest on: 6 bytes each, or 8 with many entities.
BUDGET = 24_000_000
# How many are kept for each of them at least, and for each further query.
SHORT_LIST = 200


@dataclass(frozen=True, eq=False)
class Scores:
    """A model's lists, fit to be a base or a signal."""

    lists: ScoreLists
    temperature: float
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    gap: str
    """Which held-out queries have no list, if any."""

    @cached_property
    def digest(self) -> str:
        found = hashlib.sha256()
        for array in self.lists.arrays().values():
            found.update(np.ascontiguousarray(array).data)
        return found.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class ScoreSource:
    """A table or its file, a dense array or its file, or a function from a `query_table` to either."""

    scores: Any
    queries: Any = None
    """A table of the array's rows, or of what to ask the function. "held-out" is those that the metrics need."""
    entity_ids: Iterable[Any] | None = None
    """Of a dense row's columns."""
    top: int | None = None
    """How many candidates of a dense row to keep."""

    def read(self, graph: Graph, name: str, progress: Progress = silent) -> Scores:
        progress(Step("Reading scores"))
        lists = self._lists(graph, progress)
        if not len(lists):
            raise UserError(f'"{name}" scores no candidate of any query. Give it the queries of this graph.')
        progress(Step("Checking the lists"))
        lists, warnings = without_leaks(graph, lists, _called(name))
        temperature = temperature_of_lists(graph, lists)
        return _described(graph, with_unlisted_last(graph, lists, temperature), temperature, name, warnings)

    def _lists(self, graph: Graph, progress: Progress) -> ScoreLists:
        scores = self.scores
        if isinstance(scores, str | Path) and Path(scores).suffix.lower() in (".npy", ".npz"):
            saved = DenseScores.read(scores)
            queries = self.queries if saved.queries is None else saved.queries
            ids = self.entity_ids if saved.entity_ids is None else saved.entity_ids
            return replace(self, scores=saved.scores, queries=queries, entity_ids=ids)._lists(graph, progress)
        if isinstance(scores, str | Path | pd.DataFrame):
            if any(option is not None for option in (self.queries, self.entity_ids, self.top)):
                raise UserError("A table of scores names its own queries and candidates, and is kept whole.")
            return read_scores(scores, graph)
        return self._of_function(graph, scores, progress) if callable(scores) else self._of_array(graph, progress)

    def _given_queries(self, graph: Graph) -> Ints:
        if isinstance(self.queries, str) and self.queries == "held-out":
            return held_out_queries(graph)
        return np.array(read_queries(self.queries, graph), np.int64)

    def _of_array(self, graph: Graph, progress: Progress) -> ScoreLists:
        shape = tuple(getattr(self.scores, "shape", ()))
        if len(shape) != 2:
            raise UserError("Give scores as a table, a file, a function, or an array with a row for each query.")
        options = [held_out_queries, needed_queries] if self.queries is None else [self._given_queries]
        asked = [queries(graph) for queries in options]
        queries = next((own for own in asked if len(own) == shape[0]), None)
        if queries is None:
            raise UserError(
                f"The array has {counted(shape[0], 'row')}, for {' or '.join(f'{len(own):,}' for own in asked)} "
                "queries. Give one row for each, in the order of: kgcore export WORKSPACE queries"
            )
        return self._cut(graph, queries, len(queries), lambda indices: self.scores[indices], progress)

    def _of_function(self, graph: Graph, function: ScoreQueries, progress: Progress) -> ScoreLists:
        needed = needed_queries(graph) if self.queries is None else self._given_queries(graph)
        queries = np.concatenate([needed, further_queries(graph, needed)]) if self.queries is None else needed

        def answer(indices: Ints) -> Any:
            try:
                return function(query_table(graph, queries[indices]))
            except Exception as error:  # a user's code may raise anything
                raise UserError(f"The model failed when called with a table of queries: {error!r}") from error

        return self._cut(graph, queries, len(queries) if are_all_asked(graph) else len(needed), answer, progress)

    def _cut(
        self, graph: Graph, queries: Ints, needed: int, answer: Callable[[Ints], Any], progress: Progress
    ) -> ScoreLists:
        """Each query's best candidates and its training answers. The first `needed` queries get the longer lists."""
        if not len(queries):
            raise UserError("The graph holds out no facts, so it has no such queries. Name the queries to answer.")
        columns = columns_of(graph.entities, self.entity_ids)
        train = FilterIndex.up_to(graph, "train")
        depth = self.top or max(SHORT_LIST, BUDGET // max(1, needed))
        parts = []
        every = list(batches(graph, queries))
        for indices in every:
            batch = queries[indices]
            given = answer(indices)
            if isinstance(given, pd.DataFrame) and {"asked", "score"} <= set(given.columns):
                lists = read_scores(given, graph)
                parts.append(lists.where(among(lists.keys, query_keys(graph, batch))[lists.owners()]))
            else:
                scores = dense_rows(graph, given, len(batch), columns, "The model")
                told = train.pairs(batch[:, 0], batch[:, 1])
                rivals = scores.copy()
                rivals[told] = -np.inf
                kept = among_the_best(rivals, depth)
                further = indices >= needed
                kept[further] &= among_the_best(rivals[further], SHORT_LIST)
                kept[told] = scores[told] > -np.inf
                parts.append(lists_of(graph, batch, scores, kept))
            progress(Step("Scoring queries with the brought model", len(parts), len(every)))
        return ScoreLists.joined(parts)


def scores_of(model: Model, progress: Progress) -> Scores:
    """Of a workspace's model without its signals, to serve as a signal of another."""
    base = model.reranker.base
    graph = model.graph
    if base.brought is not None:
        return _described(graph, base.brought.lists, base.temperature, model.name, model.entry.warnings)

    def scores(queries: pd.DataFrame) -> np.ndarray:
        relations = queries["relation_index"].to_numpy()
        directed = np.where(queries["asked"] == "head", graph.inverse(relations), relations)
        return base.embeddings.scores(queries["entity_index"].to_numpy(), directed)

    return ScoreSource(scores).read(graph, model.name, progress)


def _described(graph: Graph, lists: ScoreLists, temperature: float, name: str, warnings: Sequence[str]) -> Scores:
    return Scores(
        lists, temperature, _notes(graph, lists, _called(name)), tuple(warnings), _gap(graph, lists, _called(name))
    )


def _called(name: str) -> str:
    return f'The scores of "{name}"'


def _notes(graph: Graph, lists: ScoreLists, what: str) -> tuple[str, ...]:
    length = int(np.median(lists.lengths))
    if (lists.lengths == len(graph.entities)).all():
        return (f"{what} cover {counted(len(lists), 'query')}, each with every candidate.",)
    return (
        f"{what} cover {counted(len(lists), 'query')}, with about {counted(length, 'candidate')} each. The unlisted "
        "tie below these, and so take the mean of the remaining ranks.",
    )


def _gap(graph: Graph, lists: ScoreLists, what: str) -> str:
    counts = []
    for split in HELD_OUT:
        covered = lists.covers(graph, graph.evaluation_rows(split))
        if not covered.all():
            counts.append(f"{int((~covered).sum()):,} of the {len(covered):,} {split} queries")
    return f"{what} do not cover {' and '.join(counts)}." if counts else ""
