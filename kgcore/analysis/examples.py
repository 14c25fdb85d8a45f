"""Validation queries worth looking at, picked by what reranking did to them."""

import numpy as np

from kgcore.data.graph import Ints, Mask
from kgcore.metrics.ranks import Ranks
from kgcore.storage.manifest import BASE, RERANKED
from kgcore.workspace.model import Model

KINDS = ("fixed", "broke", "unreached", "random")
# An answer that is still this far down was on no shortlist, or gained nothing from it.
FAR = 100
# A move shows best when its far end is at about this rank, and so still on the board.
CLEAREST_RANK = 7
LINE_CHARACTERS = 70
UNMEASURED_EXAMPLES = 1000


def is_of_kind(kind: str, before: Ranks, after: Ranks) -> Mask:
    """Whether reranking did that to answers with these ranks."""
    kinds = {"fixed": (before > 1) & (after == 1), "broke": (before == 1) & (after > 1), "unreached": after > FAR}
    return kinds.get(kind, np.ones(len(before), bool))


def examples(model: Model, kind: str, within: float = np.inf) -> Ints:
    """Rows of (entity, directed relation, answer) whose base rank is `within`. Those that a room can follow lead."""
    graph = model.graph
    if not model.has_results("valid"):
        count = UNMEASURED_EXAMPLES if kind == "random" else 0
        return graph.directed(graph.evaluation_triples("train")[:count])
    results = model.results("valid")
    rows = results.rows
    before = results.ranks[BASE]
    after = results.ranks[RERANKED]
    clarity = -abs(np.maximum(before, after) - CLEAREST_RANK)
    # Tail queries read like sentences.
    clarity -= 4 * graph.asks_head(rows[:, 1])
    # Where every signal helps, every slider has something to show.
    for label, ranks in results.ranks.items():
        clarity += 3 * (ranks < before) * (" alone" in label)
    # A method shows best on what the methods that lack one of its signals cannot fix.
    for other in map(model.method, model.methods) if kind == "fixed" else ():
        if model.entry.signals.keys() - other.entry.signals.keys():
            clarity -= 4 * (other.results("valid").ranks[RERANKED] == 1)
    # A well-known answer, a common relation and a description that fits one line need no introduction.
    clarity += np.log2(graph.degrees[rows[:, 2]].clip(1, 64)) / 2
    clarity += np.log2(np.bincount(rows[:, 1])[rows[:, 1]]) / 2
    lengths = np.array([len(graph.entities.descriptions[entity]) for entity in rows[:, 0].tolist()])
    clarity -= (lengths - LINE_CHARACTERS).clip(0, 200) / 10
    order = np.argsort(-clarity, kind="stable")
    fitting = is_of_kind(kind, before, after) & (before <= within) & model.reranker.base.covers(rows)
    return rows[order[fitting[order]]]
