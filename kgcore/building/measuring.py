"""The stage of a build that tunes a model's variants, ranks the held-out facts under each, and calibrates."""

from dataclasses import replace

import numpy as np

from kgcore.data.graph import SPLITS, Split
from kgcore.progress import Progress, Step
from kgcore.rerank.calibration import calibration_rows, fit_logistic, outcomes, probability, reliability
from kgcore.rerank.discovery import FactDiscovery
from kgcore.rerank.margins import rank_margins
from kgcore.rerank.reranker import Reranker
from kgcore.rerank.tuning import POOL, TUNING_QUERIES, tune
from kgcore.rerank.weights import ZERO, Weights
from kgcore.signals.signal import Arrays
from kgcore.storage.manifest import BASE, BORROWED, RERANKED, ModelEntry
from kgcore.workspace.model import held_out_rows

# Up to this many held-out facts, their queries are scored under every filter, so that pages need no encoder for them.
FEW_FACTS = 2000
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
    graph, arrays = reranker.base.graph, {}
    splits = [split for split in HELD_OUT if len(graph.evaluation_rows(split))]
    distinct = [
        weights
        for index, weights in enumerate(entry.variants.values())
        if weights not in list(entry.variants.values())[:index]
    ]
    for split in splits:
        rows = held_out_rows(graph, split, entry.sample)
        ranks = reranker.ranks(rows, split, distinct, progress=progress)
        arrays[f"ranks.{split}"] = ranks[[distinct.index(weights) for weights in entry.variants.values()]].astype(
            np.float32
        )
        if (
            len(graph.evaluation_triples("valid")) + len(graph.evaluation_triples("test")) <= FEW_FACTS
            and reranker.signals
        ):
            for last in SPLITS:
                list(reranker.each(lambda scored, askers: None, rows, last, progress=progress, stage="Keeping scores"))
    return arrays


def calibrations(reranker: Reranker, entry: ModelEntry, progress: Progress) -> Arrays:
    """Fitted on validation. Test's reliability is only reported."""
    graph, tuned, arrays = reranker.base.graph, entry.variants[RERANKED], {}
    if not len(graph.evaluation_triples("valid")):
        return {}
    splits = [split for split in HELD_OUT if len(graph.evaluation_rows(split))]
    seen = {
        split: outcomes(reranker, tuned, calibration_rows(graph, split, entry.sample), progress) for split in splits
    }
    if (coefficients := fit_logistic(seen["valid"].features, seen["valid"].happened)) is not None:
        arrays["calibration"] = coefficients
        for split, found in seen.items():
            probabilities = probability(coefficients, found.features[found.first])
            arrays[f"reliability.{split}"] = reliability(probabilities, found.happened[found.first])
    return arrays | FactDiscovery(replace(reranker, keep=False)).calibrate(tuned, progress)
