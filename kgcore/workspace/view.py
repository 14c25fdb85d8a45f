"""A model over one set of facts.

The measured view learns from train, and is what metrics, tuning and held-out examples are of. The final view is the
same ranker, weights and calibration over all the facts, and answers a user's own questions.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import ValidationError

from kgcore.data.graph import SPLITS, Floats, Graph, Ints, Mask, Split
from kgcore.data.score_lists import ScoreLists
from kgcore.data.wording import counted
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.models.embeddings import Embeddings
from kgcore.models.registry import score_function
from kgcore.rerank import calibration
from kgcore.rerank.prediction import Prediction
from kgcore.rerank.probability import QuerySummary, candidate_features, sigmoid, summarise_query
from kgcore.rerank.reranker import Reranker
from kgcore.rerank.roles import SUITS
from kgcore.rerank.weights import ZERO, Weights
from kgcore.signals.registry import SIGNAL_OF, SIGNALS, WEIGHTS, is_declared, quick
from kgcore.signals.scores import NO_ENTITIES, Query, QueryScores
from kgcore.signals.signal import Arrays, Base, BroughtScores, SharedArtifacts, Signal, SignalState
from kgcore.signals.stored import is_stored
from kgcore.storage.manifest import RERANKED, MethodEntry, ModelEntry, SignalEntry
from kgcore.storage.store import StoredArtifacts
from kgcore.workspace.caveats import UNCOVERED, unchanging

TOO_FEW_SURE = "too few held-out facts were predicted surely enough to tell how complete this graph is."
TOO_FEW_COVERED = 'that takes unfiltered scores for the queries that the table "queries" lists for probabilities, too.'
LACKS_A_SIGNAL = "this ranking lacks a signal that it was estimated with."


def open_base(entry: ModelEntry, graph: Graph, artifacts: StoredArtifacts, device: str) -> Base:
    arrays = artifacts.store.get(entry.vectors)
    entities, relations = (arrays[name].astype(np.float32, copy=False) for name in ("entities", "relations"))
    if (len(entities), len(relations)) != (len(graph.entities), graph.directed_count):
        raise artifacts.store.damaged("a model's vectors do not belong to its graph")
    embeddings = Embeddings(score_function(entry.function), entities, relations, device)
    if entry.scores is None:
        return Base(graph, embeddings, entry.unit)
    lists = ScoreLists.from_arrays(artifacts.store.lists(entry.scores.lists, len(entities)))
    return Base(graph, embeddings, entry.unit, BroughtScores(lists, entry.scores.vector_unit))


def can_open(name: str, entry: SignalEntry) -> bool:
    """A signal of another package must be installed. A stored one needs only that no other has its name."""
    return name in SIGNALS and is_declared(name) == is_stored(entry.settings)


def open_signal(name: str, entry: SignalEntry, base: Base, artifacts: StoredArtifacts) -> Signal:
    kind = SIGNALS[name]
    try:
        settings = kind.settings_type.model_validate(entry.settings)
    except ValidationError:
        raise artifacts.store.damaged(f"this release does not know its signal {name!r} as it is set up") from None
    reference = None if entry.reference is None else entry.reference.model_dump()
    store = artifacts.store
    arrays = store.lists(entry.arrays, len(base.graph.entities)) if is_declared(name) else store.get(entry.arrays)
    return kind(base, settings, SignalState(arrays, entry.shared, reference), artifacts)


def calibration_key(signals: Collection[str], part: str) -> str:
    """Where a model's results keep one part of the calibration of a ranking by these signals."""
    return f"probability.{'+'.join(sorted(signals))}.{part}"


@dataclass(frozen=True, eq=False)
class Odds:
    """From one query's scores to the log-odds that each is a true fact."""

    summary: QuerySummary
    coefficients: np.ndarray
    temperature: float

    def of(self, scores: Floats) -> np.ndarray:
        return candidate_features(self.summary, scores, self.temperature) @ self.coefficients


@dataclass(frozen=True)
class Probabilities:
    by_entity: Mapping[int, float]
    why_none: str = ""


class View:
    def __init__(
        self, entry: ModelEntry, graph: Graph, artifacts: StoredArtifacts, device: str, whole: View | None = None
    ) -> None:
        self.entry = entry
        self._whole = whole
        """For a method: the view with all signals, whose vectors and signals it shares."""
        self.graph = graph
        self.artifacts = artifacts
        self.shared: SharedArtifacts = artifacts
        """What its signals read."""
        self.device = device
        self.tuned = entry.variants.get(RERANKED, ZERO).installed()
        self._summaries: WeakKeyDictionary[QueryScores, QuerySummary] = WeakKeyDictionary()

    @property
    def view_name(self) -> str:
        return "measured" if len(self.graph.valid) or len(self.graph.test) else "final"

    @property
    def provenance(self) -> str:
        """Which view answered, in a sentence."""
        learned = len(self.graph.train)
        if self.view_name == "final":
            return f"Answered by the final view, from all {counted(learned, 'fact')}. {unchanging(self.entry)}".strip()
        total = sum(len(self.graph.facts(split)) for split in SPLITS)
        return f"Answered by the measured view, from the {learned:,} training facts of {total:,}."

    @property
    def quick_signals(self) -> set[str]:
        return quick(self.entry.signals)

    @cached_property
    def reranker(self) -> Reranker:
        if self._whole is not None:
            return self._whole.reranker.only(self.entry.signals, self.entry.references.get(RERANKED, {}))
        base = open_base(self.entry, self.graph, self.artifacts, self.device)
        signals = {
            name: open_signal(name, entry, base, self.artifacts)
            for name, entry in self.entry.signals.items()
            if can_open(name, entry)
        }
        return Reranker(base, signals, absent=self.entry.signals.keys() - signals.keys())

    @cached_property
    def saved(self) -> Arrays:
        return {} if self.entry.results is None else self.artifacts.store.get(self.entry.results)

    def score_query(
        self,
        entity: int,
        relation: int,
        last: Split = "train",
        answer: int | None = None,
        allowed: Mask | None = None,
        only: Collection[str] | None = None,
    ) -> QueryScores:
        """Known answers of the splits up to `last` are filtered, all but `answer`."""
        if not self.reranker.base.covers(np.array([[entity, relation]]))[0]:
            raise UserError(UNCOVERED)
        filtered = self.reranker.known(last).answers(entity, relation)
        targets = NO_ENTITIES if answer is None else np.array([answer])
        query = Query(entity, relation, np.union1d(filtered, targets), targets, allowed)
        return self.reranker.score_queries([query], only, partial=True)[0]

    def predict(self, scored: QueryScores, weights: Weights) -> Prediction:
        return Prediction(self.reranker, scored, self.reranker.values(weights, scored.query.relation))

    def probabilities(self, scored: QueryScores, weights: Weights, entities: Ints) -> Probabilities:
        """Of those entities that are not known to be answers, or are the query's held-out target."""
        odds = self.odds(scored, weights)
        if isinstance(odds, str):
            return Probabilities({}, odds)
        prediction = self.predict(scored, weights)
        as_unknown = ("new", "held out") if self._is_example(scored.query) else ("new",)
        unknown = entities[np.isin(prediction.statuses(entities), as_unknown)]
        return Probabilities(
            dict(zip(unknown.tolist(), sigmoid(odds.of(prediction.scores[unknown])).tolist(), strict=True))
        )

    def odds(self, scored: QueryScores, weights: Weights) -> Odds | str:
        """Or why there are none."""
        query = scored.query
        if why := self._why_uncalibrated(query, weights):
            return f"No probability is given: {why}"
        scoring = {SIGNAL_OF[key] for key in scored.signal_scores} & self.tuned.signals()
        needed = {SIGNAL_OF[key] for key, value in self.reranker.values(self.tuned, query.relation).items() if value}
        signals = self.tuned.signals() - (needed - scoring)
        coefficients = self.saved.get(calibration_key(signals, "train" if self._is_example(query) else "all"))
        if coefficients is None:
            return f"No probability is given: {self._why_no_coefficients(signals)}"
        if scored not in self._summaries:
            self._summaries[scored] = self._summary(scored, scoring)
        return Odds(self._summaries[scored], coefficients, self.entry.unit)

    def _why_no_coefficients(self, signals: Collection[str]) -> str:
        if calibration_key(signals, calibration.UNCOVERED) in self.saved:
            return TOO_FEW_COVERED
        if set(signals) != self.tuned.signals() and calibration_key(self.tuned.signals(), "train") in self.saved:
            return LACKS_A_SIGNAL
        return TOO_FEW_SURE

    def _is_example(self, query: Query) -> bool:
        """Whether it asks for a held-out fact, and so takes only train to be known."""
        if query.answer is None:
            return False
        return FilterIndex.split_of(self.graph, query.entity, query.relation, query.answer) in ("valid", "test")

    def _why_uncalibrated(self, query: Query, weights: Weights) -> str:
        tuned, given = (self.reranker.values(each, query.relation) for each in (self.tuned, weights))
        ordering = [key for key, weight in WEIGHTS.items() if weight.side in (None, self.graph.side(query.relation))]
        if isinstance(self.entry, MethodEntry):
            return "it holds only for the method Everything."
        if not self.entry.calibrated and self.entry.pending:
            return "the build has not got that far."
        if not self.entry.calibrated:
            return "this model has not been calibrated. Build the workspace again to do that."
        if self.reranker.absent:
            return LACKS_A_SIGNAL
        if any(tuned.get(key, 0) != given.get(key, 0) for key in ordering):
            return "it holds for the tuned weights only."
        if not self.graph.is_measured(np.array([[query.entity, query.relation]]))[0]:
            return "the held-out facts that it is estimated from were all of another kind of query."
        if self.reranker.roles.suits(query.entity, query.relation) < SUITS:
            return "entities like this one hardly ever have this relation, so there is nothing to estimate it from."
        return ""

    def _summary(self, scored: QueryScores, signals: Collection[str]) -> QuerySummary:
        """Of the query as the calibration met it: filtered by train alone, and with every candidate allowed."""
        query = scored.query
        if query.allowed is not None or len(query.filtered) > len(
            self.reranker.base.train.answers(query.entity, query.relation)
        ):
            scored = self.score_query(query.entity, query.relation, only=signals)
        values = self.reranker.values(self.tuned, query.relation)
        return summarise_query(self.reranker.base, self.reranker.roles, scored, values)
