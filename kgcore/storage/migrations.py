"""Reading the manifests of earlier formats. Nothing on disk changes until the next build."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from kgcore.data.graph import Graph
from kgcore.data.options import ImportOptions
from kgcore.data.split import split

Content = dict[str, Any]
FORMAT_1_SPLIT_NOTES = ("Held out", "Also held out", "The graph is too sparse", "With fewer than")


def from_format_1(content: Content) -> Content:
    graph = content["graph"]
    seed = re.search(r"Held out .* \(seed (\d+)\)", " ".join(graph.get("notes", ())))
    drawn = {"split_seed": int(seed[1]) if seed else 0, "split_by_pairs": bool(seed and graph.get("split_here"))}
    models = {name: _model_from_format_1(model) for name, model in content.get("models", {}).items()}
    return content | {"format": 2, "graph": graph | drawn, "models": models}


def _model_from_format_1(model: Content) -> Content:
    """Its probabilities were of another event, so they go. It was published uncalibrated only before a slow signal."""
    if model.get("calibrated"):
        return model | {"calibrated": False}
    slow = "text" if "evidence" in model.get("signals", {}) else "evidence"
    return model | {"pending": {"signals": {slow: {}}}}


def split_anew(graph: Graph) -> Graph:
    """A format 1 graph's automatic split, drawn again by today's rule with the same share, seed and cold start."""
    cold_start = re.search(r", each (head|tail) with all of its", " ".join(graph.notes))
    sizes = [len(graph.evaluation_triples(name)) for name in (*graph.split_here, "train")]
    options = ImportOptions.checked(
        seed=graph.split_seed, holdout=min(sizes[0] / sum(sizes), 0.49), cold_start=cold_start and cold_start[1]
    )
    with_test = "test" in graph.split_here
    pooled = np.concatenate([graph.train, *map(graph.facts, graph.split_here)])
    whole = replace(
        graph,
        train=pooled,
        valid=pooled[:0],
        test=pooled[:0] if with_test else graph.test,
        notes=tuple(note for note in graph.notes if not note.startswith(FORMAT_1_SPLIT_NOTES)),
        split_by_pairs=False,
    )
    return split(whole, options, with_test)


MIGRATIONS = {1: from_format_1}
"""By the format that each reads. It gives the next."""
