"""A base model with its signals. Pages, the command line, the tuner and the metrics all get their scores here."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from kgcore.data.graph import Ints, Mask, Split
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import QueryBatch, Ranks, query_batches, rank
from kgcore.progress import Progress, Step, silent
from kgcore.rerank.roles import Roles
from kgcore.rerank.weights import Weights
from kgcore.signals.explanation import Explanation
from kgcore.signals.registry import SIGNAL_OF
from kgcore.signals.scores import Query, QueryScores
from kgcore.signals.signal import Base, Reference, Signal, Unavailable
from kgcore.threads import in_threads


@dataclass(frozen=True, eq=False)
class Reranker:
    base: Base
    signals: dict[str, Signal] = field(default_factory=dict)
    """In the order of `SIGNALS`."""
    absent: Collection[str] = ()
    """Signals that the model was built with, and that are not installed here."""
    keep: bool = False
    """Whether signals should save what they compute for `each`, as in a build."""
    own_references: Mapping[str, Weights] = field(default_factory=dict)
    """In place of those that the signals were fitted with."""

    def known(self, last: Split) -> FilterIndex:
        return FilterIndex.up_to(self.base.graph, last)

    def values(self, weights: Weights, relation: int) -> dict[str, float]:
        """The weights that apply to a directed relation."""
        graph = self.base.graph
        return weights.of(graph.relations.ids[graph.undirected(relation)])

    @cached_property
    def references(self) -> dict[str, Weights]:
        """For each signal, the frozen weights of the ranking that its shortlist comes from."""
        fitted = {name: Weights.model_validate(signal.state.reference or {}) for name, signal in self.signals.items()}
        return fitted | dict(self.own_references)

    def only(self, names: Collection[str], references: Mapping[str, Weights]) -> Reranker:
        """As if it had no other signals."""
        signals = {name: signal for name, signal in self.signals.items() if name in names}
        absent = [name for name in self.absent if name in names]
        return replace(self, signals=signals, absent=absent, own_references=references)

    def covers(self, queries: Ints, signals: Collection[str]) -> Mask:
        """Whether the base and these signals all score each query, in a way that may be learned from."""
        covered = [self.signals[name].covers(queries) for name in signals]
        return np.all([self.base.covers(queries, intact=True), *covered], axis=0)

    def _scorer(self, weights: Weights) -> Reference:
        return lambda scored: scored.scores(self.values(weights, scored.query.relation))

    def score_queries(
        self, queries: Sequence[Query], only: Collection[str] | None = None, partial: bool = False
    ) -> list[QueryScores]:
        """With the scores of the signals in `only`, or of all. `partial` notes one that is unavailable and goes on.

        A query that the base does not cover gets none, or the signals would answer it under the base's name.
        """
        asked = np.array([(query.entity, query.relation) for query in queries])
        batch = list(map(QueryScores, queries, self.base.scores(asked[:, 0], asked[:, 1]), strict=True))
        covered = list(compress(batch, self.base.covers(asked)))
        needed = set(self.signals if only is None else only)
        needed.update(*(reference.signals() for name, reference in self.references.items() if name in needed))
        missing = {name: f"The signal {name!r} is not installed here." for name in self.absent}
        for name, signal in self.signals.items():
            if name in needed and covered:
                try:
                    signal.fill(covered, self._scorer(self.references[name]))
                except Unavailable as error:
                    missing[name] = str(error)
        if missing and not partial:
            raise Unavailable(" ".join(missing.values()))
        for scored in batch:
            scored.missing.update(missing)
        return batch

    def explain(
        self, scored: QueryScores, candidate: int, only: Collection[str] | None = None
    ) -> dict[str, Explanation]:
        """By signal, of those that scored the query."""
        filled = {SIGNAL_OF[key] for key in scored.signal_scores}.intersection(self.signals if only is None else only)
        return {name: signal.explain(scored, candidate) for name, signal in self.signals.items() if name in filled}

    @cached_property
    def roles(self) -> Roles:
        return Roles(self.base.graph)

    def each[Result](
        self,
        work: Callable[[QueryScores, Ints], Result],
        rows: Ints,
        last: Split,
        *,
        only: Collection[str] | None = None,
        allowed: Mask | None = None,
        partial: bool = False,
        progress: Progress = silent,
        stage: str = "",
    ) -> Iterator[Result]:
        """`work(scores, indices of its rows)` for each distinct query of `rows`, filtered by splits up to `last`."""
        known = self.known(last)

        def one_batch(batch: QueryBatch) -> list[Result]:
            queries = Query.of_batch(batch, rows, known, allowed=allowed, keep=self.keep)
            return list(map(work, self.score_queries(queries, only, partial), batch.rows, strict=True))

        batches = list(query_batches(rows, known.stride))
        for done, results in enumerate(in_threads(one_batch, batches), 1):
            yield from results
            progress(Step(stage, done, len(batches)))

    def ranks(
        self,
        rows: Ints,
        last: Split,
        weightings: Sequence[Weights],
        allowed: Mask | None = None,
        progress: Progress = silent,
    ) -> Ranks:
        """[weightings, rows] filtered ranks of the rows' answers."""
        ranks = np.empty((len(weightings), len(rows)))

        def rank_query(scored: QueryScores, own_rows: Ints) -> None:
            query = scored.query
            for target, weights in zip(ranks, weightings, strict=True):
                values = self.values(weights, query.relation)
                for index, answer in zip(own_rows.tolist(), rows[own_rows, 2].tolist(), strict=True):
                    target[index] = rank(scored.scores(values, answer), answer, query.filtered)

        only = {name for weights in weightings for name in weights.signals()}
        stage = f"Ranking the {last} queries"
        list(self.each(rank_query, rows, last, only=only, allowed=allowed, progress=progress, stage=stage))
        return ranks
