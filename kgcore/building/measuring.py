"""The stage of a build that tunes a model's variants, ranks the held-out facts under each, and calibrates."""

from functools import cache

import numpy as np

from kgcore.data.graph import SPLITS, Split
from kgcore.progress import Progress, Step
from kgcore.rerank.calibration import SLOW_QUERIES, ample_queries, calibrate
from kgcore.rerank.margins import RankMargins, rank_margins
from kgcore.rerank.methods import subsets
from kgcore.rerank.reranker import Reranker
from kgcore.rerank.tuning import POOL, TUNING_QUERIES, tune
from kgcore.rerank.weights import Weights
from kgcore.signals.registry import is_declared, quick
from kgcore.signals.signal import Arrays
from kgcore.storage.manifest import RERANKED, ModelEntry
from kgcore.workspace.model import held_out_rows
from kgcore.workspace.view import calibration_key

# Up to this many held-out facts, a slow signal scores their queries under every filter, so pages need no encoder.
FEW_FACTS = 2000
HELD_OUT: tuple[Split, ...] = ("valid", "test")


class _VariantTuner:
    """Each subset of the signals is tuned afresh, on shortlists that no other signal has helped to draw."""

    def __init__(self, reranker: Reranker, entry: ModelEntry, progress: Progress) -> None:
        self.reranker = reranker
        self.entry = entry
        self.progress = progress
        rows = held_out_rows(reranker.base.graph, "valid", min(TUNING_QUERIES, entry.sample or TUNING_QUERIES))
        self.rows = reranker.base.to_learn_from(rows)
        self.margins = self._margins(reranker)
        self.tuned = cache(self._tuned)

    def _margins(self, reranker: Reranker) -> list[RankMargins]:
        return list(rank_margins(reranker, self.rows, "valid", POOL, self.progress)) if reranker.signals else []

    def references(self, signals: tuple[str, ...]) -> dict[str, Weights]:
        """For each whose shortlist rests on a signal outside these: the tuned weights of those before it."""
        return {
            name: self.tuned(signals[:index])
            for index, name in enumerate(signals)
            if self.reranker.references[name].signals() - set(signals)
        }

    def _tuned(self, signals: tuple[str, ...]) -> Weights:
        own = self.reranker.only(signals, self.references(signals))
        margins = self._margins(own) if own.own_references else self.margins
        self.progress(Step("Tuning weights"))
        return tune(own.base.graph, self.rows, margins, signals, self.entry.tuner, references=own.references.values())


def tuned_weights(reranker: Reranker, entry: ModelEntry, progress: Progress) -> Weights:
    return _VariantTuner(reranker, entry, progress).tuned(tuple(reranker.signals))


def with_variants(reranker: Reranker, entry: ModelEntry, progress: Progress) -> ModelEntry:
    tuner = _VariantTuner(reranker, entry, progress)
    labelled = subsets(list(reranker.signals))
    variants = {label: tuner.tuned(signals) for label, signals in labelled.items()}
    references = {label: own for label, signals in labelled.items() if (own := tuner.references(signals))}
    return entry.model_copy(update={"variants": variants, "references": references})


def _rankers(reranker: Reranker, entry: ModelEntry) -> list[tuple[Reranker, list[str]]]:
    """The variants' labels, by the reranker that draws their shortlists."""
    labelled = subsets(list(reranker.signals))
    apart = [(reranker.only(labelled[label], references), [label]) for label, references in entry.references.items()]
    return [(reranker, [label for label in entry.variants if label not in entry.references]), *apart]


def measure(reranker: Reranker, entry: ModelEntry, progress: Progress) -> Arrays:
    """Each variant's ranks on each held-out split."""
    graph = reranker.base.graph
    few = sum(len(graph.evaluation_triples(split)) for split in HELD_OUT) <= FEW_FACTS
    arrays = {}
    for split in HELD_OUT:
        if not len(rows := held_out_rows(graph, split, entry.sample)):
            continue
        by_label: Arrays = {}
        for own, labels in _rankers(reranker, entry):
            variants = [entry.variants[label] for label in labels]
            distinct = [weights for index, weights in enumerate(variants) if weights not in variants[:index]]
            ranks = own.ranks(rows, split, distinct, progress=progress)
            by_label |= {label: ranks[distinct.index(entry.variants[label])] for label in labels}
            for last in SPLITS if few and own.signals.keys() - quick(own.signals) else ():
                list(own.each(lambda scored, own: None, rows, last, progress=progress, stage="Keeping scores"))
        arrays[f"ranks.{split}"] = np.array([by_label[label] for label in entry.variants], np.float32)
    return arrays


def calibrations(reranker: Reranker, entry: ModelEntry, progress: Progress) -> Arrays:
    """Of the tuned ranking, and of it without the signals that a query may have to lack: slow ones, and stored ones."""
    tuned = entry.variants[RERANKED]
    arrays: Arrays = {}
    every = frozenset(tuned.signals())
    computed = frozenset(name for name in every if not is_declared(name))
    for signals in {every, computed, frozenset(quick(every)), frozenset(quick(computed))}:
        most = ample_queries(reranker.base.graph) if signals == quick(signals) else SLOW_QUERIES
        fitted = calibrate(reranker, tuned.only(signals), min(most, entry.sample or most), progress)
        arrays |= {calibration_key(signals, part): array for part, array in fitted.items()}
    return arrays
