"""The stage of a build that tunes a model's variants, ranks the held-out facts under each, and calibrates."""

import numpy as np

from kgcore.data.graph import SPLITS, Split
from kgcore.progress import Progress, Step
from kgcore.rerank.calibration import calibrate
from kgcore.rerank.margins import rank_margins
from kgcore.rerank.reranker import Reranker
from kgcore.rerank.tuning import POOL, TUNING_QUERIES, tune
from kgcore.rerank.weights import ZERO, Weights
from kgcore.signals.registry import quick
from kgcore.signals.signal import Arrays
from kgcore.storage.manifest import BASE, BORROWED, RERANKED, ModelEntry
from kgcore.workspace.model import held_out_rows
from kgcore.workspace.view import calibration_key

# Up to this many held-out facts, their queries are scored under every filter, so that pages need no encoder for them.
FEW_FACTS = 2000
# How many queries of each kind a calibration scores, without and with signals that are slow to score.
QUERIES = 3000
SLOW_QUERIES = 1000
HELD_OUT: tuple[Split, ...] = ("valid", "test")


def _tuned(
    reranker: Reranker, entry: ModelEntry, subsets: dict[str, list[str]], progress: Progress
) -> dict[str, Weights]:
    graph = reranker.base.graph
    rows = held_out_rows(graph, "valid", min(TUNING_QUERIES, entry.sample or TUNING_QUERIES))
    found = list(rank_margins(reranker, rows, "valid", POOL, progress)) if reranker.signals else []
    variants: dict[str, Weights] = {}
    for label, signals in subsets.items():
        progress(Step("Tuning weights", len(variants), len(subsets)))
        variants[label] = tune(graph, rows, found, signals, entry.tuner)
    return variants


def tuned_weights(reranker: Reranker, entry: ModelEntry, progress: Progress) -> Weights:
    return _tuned(reranker, entry, {RERANKED: list(reranker.signals)}, progress)[RERANKED]


def tuned_variants(reranker: Reranker, entry: ModelEntry, progress: Progress) -> dict[str, Weights]:
    """Each subset of the signals is tuned afresh, so that an ablation shows what it can do and not what is left."""
    names = list(reranker.signals)
    alone = {f"{name} alone": [name] for name in names if len(names) > 1}
    left_out = {f"without {name}": [other for other in names if other != name] for name in names if len(names) > 2}
    # A shortlist never changes with the weights, so a signal that is switched off may still have drawn another's.
    subsets = {
        label + BORROWED * any(reranker.references[name].signals() - set(signals) for name in signals): signals
        for label, signals in (alone | left_out).items()
    }
    return {BASE: ZERO} | _tuned(reranker, entry, subsets | {RERANKED: names}, progress)


def measure(reranker: Reranker, entry: ModelEntry, progress: Progress) -> Arrays:
    """Each variant's ranks on each held-out split."""
    graph = reranker.base.graph
    variants = list(entry.variants.values())
    distinct = [weights for index, weights in enumerate(variants) if weights not in variants[:index]]
    few = sum(len(graph.evaluation_triples(split)) for split in HELD_OUT) <= FEW_FACTS
    arrays = {}
    for split in HELD_OUT:
        if not len(rows := held_out_rows(graph, split, entry.sample)):
            continue
        ranks = reranker.ranks(rows, split, distinct, progress=progress)
        arrays[f"ranks.{split}"] = ranks[[distinct.index(weights) for weights in variants]].astype(np.float32)
        for last in SPLITS if few and reranker.signals else ():
            list(reranker.each(lambda scored, own: None, rows, last, progress=progress, stage="Keeping scores"))
    return arrays


def calibrations(reranker: Reranker, entry: ModelEntry, progress: Progress) -> Arrays:
    """Of the tuned ranking, and of it without the signals that are slow to score, which a query may have to lack."""
    tuned = entry.variants[RERANKED]
    arrays: Arrays = {}
    for signals in {frozenset(tuned.signals()), frozenset(quick(tuned.signals()))}:
        most = QUERIES if signals == quick(signals) else SLOW_QUERIES
        fitted = calibrate(reranker, tuned.only(signals), min(most, entry.sample or most), progress)
        arrays |= {calibration_key(signals, part): array for part, array in fitted.items()}
    return arrays
