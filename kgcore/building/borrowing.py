"""The entry of a model that was trained elsewhere: what it borrows, and what must be said of its split."""

import numpy as np

from kgcore.building.brought import Scores
from kgcore.data.graph import Graph, Ints
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import filtered_ranks
from kgcore.metrics.summary import sample_queries
from kgcore.models.registry import score_function
from kgcore.signals.signal import Base
from kgcore.storage.manifest import ModelEntry, ScoresEntry
from kgcore.storage.store import Store
from kgcore.workspace.caveats import stored_settings

COMPARED_QUERIES = 500
FEWEST_COMPARED = 50
# A model that has learned its training facts this well ranks unseen ones lower, by more than this share.
LEARNED = 0.5
LEAST_GAP = 0.05
OWN_SPLIT = (
    "The split was drawn here, so these figures hold only if what was brought learned from its training facts alone. "
    "If it learned from all facts, load them with holdout=0 or --holdout 0."
)


def with_scores(store: Store, lender: ModelEntry, lender_name: str | None, scores: Scores) -> ModelEntry:
    """The entry of a model that has these base scores, and the lender's vectors and map."""
    title = score_function(lender.function).title
    if lender_name is None:
        whose = f"those of a {title} that was trained for it here"
    else:
        whose = f'those of "{lender_name}"' if lender.scores is None else f'the same {title} as "{lender_name}"'
    borrowed = f"This model has no vectors of its own, so prototypes, graph evidence and the map borrow {whose}."
    return ModelEntry(
        function=lender.function,
        recipe="imported",
        seed=lender.seed,
        vectors=lender.vectors,
        compact=lender.compact,
        unit=scores.temperature,
        scores=ScoresEntry(
            lists=store.put(scores.lists.arrays()),
            digest=scores.digest,
            vector_unit=lender.vector_unit,
            notes=(*scores.notes, borrowed),
            gap=scores.gap,
        ),
        warnings=scores.warnings,
        map=lender.map,
        map_method=lender.map_method,
    )


def notes_of(entry: ModelEntry, graph: Graph) -> tuple[str, ...]:
    """On all that a model has from elsewhere."""
    signals = stored_settings(entry.signals).values()
    imported = entry.recipe == "imported" or any(own.values_from == "scores" for own in signals)
    return (
        *(entry.scores.notes if entry.scores else ()),
        *(note for own in signals for note in own.notes),
        *[OWN_SPLIT] * (imported and bool(graph.split_here)),
    )


def seems_to_know_held_out(base: Base) -> tuple[str, ...]:
    """A warning, if a model ranks the facts that our split holds out as well as those that it was told."""
    graph = base.graph
    if not graph.split_here:
        return ()

    def mrr(rows: Ints) -> float:
        rows = sample_queries(rows[base.covers(rows)], COMPARED_QUERIES)
        if len(rows) < FEWEST_COMPARED:
            return np.nan
        return float((1 / filtered_ranks(base.scores, rows, FilterIndex.up_to(graph, "test"))).mean())

    told = mrr(graph.directed(graph.evaluation_triples("train")))
    held_out = mrr(graph.answerable_rows(graph.split_here[-1]))
    if not (told >= LEARNED and held_out >= (1 - LEAST_GAP) * told):
        return ()
    return (
        f"This model ranks held-out facts (MRR {held_out:.3f}) as well as training facts ({told:.3f}), as one does "
        "that has seen them. If it has, its figures mean nothing: train it on the graph's train alone.",
    )
