"""Validation queries worth looking at, picked by what reranking did to them."""

import numpy as np

from kgcore.data.graph import Ints
from kgcore.storage.manifest import BASE, RERANKED
from kgcore.workspace.model import Model

KINDS = ("fixed", "broke", "unreached", "random")
# An answer that is still this far down was on no shortlist, or gained nothing from it.
FAR = 100


def examples(model: Model, kind: str, variant: str = RERANKED) -> Ints:
    """Rows of (entity, directed relation, answer). Those that a room can follow come first."""
    if not model.has_results("valid"):
        return model.graph.directed(model.graph.evaluation_triples("train")[:1000])[: 1000 if kind == "random" else 0]
    results = model.results("valid")
    rows, before, after = results.rows, results.ranks[BASE], results.ranks.get(variant, results.ranks[RERANKED])
    chosen = {"fixed": (before > 1) & (after == 1), "broke": (before == 1) & (after > 1), "unreached": after > FAR}
    # The move shows best when both its ends are on the board, and tail queries read like sentences.
    clarity = -abs(np.maximum(before, after) - 7) - 4 * (model.graph.asks_head(rows[:, 1]))
    # Where every signal helps, every slider has something to show.
    for label, ranks in results.ranks.items():
        clarity += 3 * (ranks < before) * (" alone" in label)
    clarity += np.log2(model.graph.degrees[rows[:, 2]].clip(1, 64)) / 2
    # A common relation and a description that fits one line need no introduction.
    lengths = np.array([len(model.graph.entities.descriptions[entity]) for entity in rows[:, 0].tolist()])
    clarity += np.log2(np.bincount(rows[:, 1])[rows[:, 1]]) / 2 - (lengths - 70).clip(0, 200) / 10
    order = np.argsort(-clarity, kind="stable")
    return rows[order[chosen[kind][order]] if kind in chosen else order]
