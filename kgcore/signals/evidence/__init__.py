"""Graph evidence: a ranker over paths, rules and frozen text vectors, as a residual on the base score."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from kgcore.data.graph import Floats, Graph, Ints
from kgcore.metrics.summary import fold_of, query_ids
from kgcore.models.function import ScoreFunction
from kgcore.signals.evidence import network
from kgcore.signals.explanation import Explanation
from kgcore.signals.pretrained import (
    REVISIONS,
    SENTENCE_ENCODER,
    STRONG_SENTENCE_ENCODER,
    encoder_for,
    is_downloaded,
    load_pretrained,
)
from kgcore.signals.scores import Query, QueryScores, SignalScores
from kgcore.signals.shortlist import admit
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
    Workload,
)
lazy from kgcore.signals.evidence.cost import seconds
lazy from kgcore.signals.evidence.features import FeatureExtractor, Features
lazy from kgcore.signals.evidence.fitting import fit_evidence
lazy from kgcore.signals.evidence.following import carried_over, lookalikes
lazy from kgcore.signals.evidence.reasons import reasons_for
lazy from kgcore.signals.evidence.sentences import check as check_encoder

# A kept list runs this far past k rivals, so that it also serves a filter that knows a few more answers.
SLACK = 6
# Validation facts up to which `best` gives the ranker its full weight decay.
FIRMLY_DECAYED = 2000
# Entities up to which `best` can afford the strong encoder: about 20 minutes of two cores.
MOST_READ_STRONGLY = 50_000
MOST_RETRIEVAL_EPOCHS = 12
PROVISIONAL_WALKS = 3000


class EvidenceSettings(Settings):
    k: PositiveInt = 100
    """Rivals on the shortlist."""
    steps: int = Field(default=4, ge=1, le=4)
    """The longest path."""
    walks: PositiveInt = 60_000
    """Queries, over all relations, whose paths are counted for the rules."""
    linked: bool = True
    """Tell the ranker whether the two entities already share a fact."""
    text: bool = True
    """Use names and descriptions, where the graph has them."""
    encoder: str = SENTENCE_ENCODER
    dimensions: PositiveInt = 256
    """Of the sentence vectors, as they are kept."""
    retrieval_rows: PositiveInt = 600_000
    """Training rows for the text retrieval head."""
    messages: bool = False
    """Have that head read each entity's neighbours by their relations, on both ends."""
    retrieve_back: bool = False
    """Ask that head from the candidate's end too."""
    queries: NonNegativeInt = 24_000
    """The most validation queries that the ranker is fitted on."""
    prior: str = ""
    """A pre-trained ranker's file, in place of the shipped one."""
    folds: int = Field(default=4, ge=2, le=20)
    epochs: PositiveInt = 6
    learning_rate: float = Field(default=0.006, gt=0, le=1)
    weight_decay: NonNegativeFloat = 0.1

    def retrieval_rows_on(self, graph: Graph) -> int:
        """Each fact is a row from either end."""
        return min(self.retrieval_rows, MOST_RETRIEVAL_EPOCHS * 2 * len(graph.train))


class Evidence(Signal):
    title = "Graph evidence"
    summary = "Lifts candidates that paths, similar facts and descriptions point to."
    settings_type = EvidenceSettings
    slow_to_fit = True
    weights = (Weight("mu", "μ", "Graph evidence", (0, 0.25, 0.5, 0.7, 0.85, 1, 1.15, 1.4, 2), default=0.7),)

    def __init__(self, base: Base, settings: Any, state: SignalState, artifacts: SharedArtifacts) -> None:
        super().__init__(base, settings, state, artifacts)
        self._fresh: dict[int, tuple[Ints, np.ndarray]] = {}
        self._extracted: WeakKeyDictionary[QueryScores, Features] = WeakKeyDictionary()
        self._extractor: FeatureExtractor | None = None
        self._lock = threading.Lock()
        self.beneath: Evidence | None = None
        """The same signal in the view that a what-if lies over."""

    @classmethod
    def is_default(cls, recipe: str, function: ScoreFunction) -> bool:
        return recipe != "paper"

    @classmethod
    def seconds(cls, workload: Workload, settings: EvidenceSettings) -> float:
        return seconds(workload, settings)

    @classmethod
    def recipe(cls, graph: Graph, name: str) -> EvidenceSettings:
        encoder = encoder_for(graph, SENTENCE_ENCODER)
        values: dict[str, Any] = {"encoder": encoder, "messages": graph.is_sparse, "retrieve_back": graph.is_sparse}
        if name == "best":
            # The decay acts at every step, and more facts mean more steps. This keeps its whole pull the same.
            decay = round(FIRMLY_DECAYED / max(FIRMLY_DECAYED, len(graph.evaluation_triples("valid"))), 3)
            values |= {"folds": 8, "epochs": 8, "learning_rate": 0.012, "weight_decay": decay}
            values |= {"k": 150, "walks": 200_000}
            if not graph.is_sparse:
                values |= {"retrieval_rows": 2_000_000}
            elif encoder == SENTENCE_ENCODER and len(graph.entities) <= MOST_READ_STRONGLY:
                values |= {"encoder": STRONG_SENTENCE_ENCODER, "dimensions": 384}
        return EvidenceSettings.model_validate(values)

    @classmethod
    def provisional(cls, settings: EvidenceSettings) -> EvidenceSettings:
        """The pre-trained ranker as it is, on a rough count of the rules."""
        walks = min(settings.walks, PROVISIONAL_WALKS)
        return settings.model_copy(update={"walks": walks, "text": False, "queries": 0, "folds": 2})

    @classmethod
    def check(cls, settings: EvidenceSettings) -> None:
        if settings.text:
            check_encoder(settings.encoder)

    @classmethod
    def fit(cls, context: FitContext, settings: EvidenceSettings) -> Evidence:
        return fit_evidence(context, settings)

    def carried_over(self, base: Base, context: ChangeContext) -> Evidence:
        return carried_over(self, base, context)

    def lookalikes(self, context: ChangeContext) -> list[Ints]:
        return lookalikes(self, context)

    def missing_download(self) -> str | None:
        """Only new text needs it."""
        needed = "text" in self.state.shared and not is_downloaded(
            self.settings.encoder, REVISIONS.get(self.settings.encoder)
        )
        return f"the encoder {self.settings.encoder}" if needed else None

    def download(self) -> None:
        load_pretrained("AutoModel", self.settings.encoder)

    @property
    def extractor(self) -> FeatureExtractor:
        """Made on first use, since held-out queries are answered from the kept lists without it."""
        with self._lock:
            if self._extractor is None:
                parts = {role: self.artifact(role) for role in self.state.shared}
                beneath = self.beneath.extractor if self.beneath else None
                self._extractor = FeatureExtractor(self.base, self.settings, parts, beneath)
            return self._extractor

    def warm_up(self) -> None:
        entity, relation, _ = self.base.graph.train[0].tolist()
        query = Query(entity, relation, self.base.train.answers(entity, relation))
        scores = self.base.scores(np.array([entity]), np.array([relation]))
        next(self.extractor.extract([query], list(scores), 1))

    def explain(self, scored: QueryScores, candidate: int) -> Explanation:
        if not scored.signal_scores["mu"].covers(candidate):
            return Explanation("It is not on the shortlist, and gets nothing from this signal.")
        found = reasons_for(self, scored, candidate)
        return Explanation("" if found else "No single path or similar fact stands out.", reasons=tuple(found))

    def features_of(self, scored: QueryScores, candidate: int) -> Features:
        """Of a candidate on the shortlist. A query that was answered from a kept list has none at hand."""
        if found := self._extracted.get(scored):
            return found.of(candidate)
        return next(self.extractor.extract([scored.query], [scored.base], 0, np.array([candidate])))

    @cached_property
    def _validation_queries(self) -> set[int]:
        graph = self.base.graph
        return set(query_ids(graph.directed(graph.valid)).tolist())

    def log_probability(self, entity: int, relation: int, features: Floats) -> Floats:
        query = _key(entity, relation)
        fold = int(fold_of(np.array([query]), self.settings.folds)[0]) if query in self._validation_queries else None
        return network.log_probability(self.state.arrays, features, relation, fold)

    def residuals(self, query: Query, found: Features) -> Floats:
        """What must be added to the base model's log-probability to get the ranker's."""
        return self.log_probability(query.entity, query.relation, found.values) - found.base_log_probability

    def values(self, query: Query, found: Features) -> np.ndarray:
        """The `residuals`, raised to be non-negative."""
        return (self.residuals(query, found) + self.state.arrays["lift"]).clip(0, 6e4).astype(np.float16)

    def keep(self, query: Query, order: Ints, values: np.ndarray) -> None:
        self._fresh[_key(query.entity, query.relation)] = order.astype(np.int32), values

    def _kept(self, query: int) -> tuple[Ints, np.ndarray] | None:
        if query in self._fresh:
            return self._fresh[query]
        arrays = self.state.arrays
        index = arrays["queries"].searchsorted(query)
        if index == len(arrays["queries"]) or arrays["queries"][index] != query:
            return None
        span = slice(*arrays["starts"][index : index + 2])
        return arrays["entities"][span], arrays["values"][span]

    def _place(self, scored: QueryScores, order: Ints, values: np.ndarray) -> bool:
        """Add the column, and say whether the list was long enough."""
        admitted = admit(order, scored.query, self.settings.k)
        scaled = values[admitted.positions].astype(np.float32) * np.float32(self.base.temperature)
        scored.signal_scores["mu"] = SignalScores(scaled, order[admitted.positions].astype(np.int64), admitted.last)
        return admitted.last is not None

    def fill(self, batch: Sequence[QueryScores], reference: Reference) -> None:
        new = []
        for scored in batch:
            kept = self._kept(_key(scored.query.entity, scored.query.relation))
            if kept is None or not self._place(scored, *kept):
                new.append(scored)
        if not new:
            return
        queries = [scored.query for scored in new]
        gathered = self.extractor.extract(queries, [scored.base for scored in new], self.settings.k + SLACK)
        for scored, query, found in zip(new, queries, gathered, strict=True):
            self._extracted[scored] = found
            values = self.values(query, found)
            self._place(scored, found.order, values)
            if query.keep:
                self.keep(query, found.order, values)

    def saved(self) -> SignalState:
        if not self._fresh:
            return self.state
        queries = sorted({*self._fresh, *self.state.arrays["queries"].tolist()})
        orders, values = zip(*(kept for query in queries if (kept := self._kept(query))), strict=True)
        lists = {
            "queries": np.array(queries),
            "starts": np.cumsum([0, *map(len, orders)]),
            "entities": np.concatenate(orders).astype(np.min_scalar_type(len(self.base.graph.entities))),
            "values": np.concatenate(values),
        }
        return replace(self.state, arrays=self.state.arrays | lists)


def _key(entity: int, relation: int) -> int:
    return int(query_ids(np.array([[entity, relation]]))[0])
