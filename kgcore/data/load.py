"""From a source to a `Graph`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from kgcore.data.assemble import Repeat, assemble
from kgcore.data.benchmarks import BENCHMARKS, read_benchmark
from kgcore.data.demo import demo_graph
from kgcore.data.graph import Graph
from kgcore.data.lookup import resolve
from kgcore.data.options import ImportOptions, Role, load_mapping
from kgcore.data.split import split
from kgcore.errors import UserError
from kgcore.progress import Progress, Step, silent

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | Path | pd.DataFrame | Mapping[Role, str | Path | pd.DataFrame] | None"
DEFAULTS = ImportOptions()


def load(source: Source, options: ImportOptions = DEFAULTS, progress: Progress = silent) -> Graph:
    """`source` is "demo", a benchmark's name, a file, folder, archive or mapping, a DataFrame, or tables by role.

    With None, the facts are those of `options.links`. A name wins over a folder of that name: write `./name`.
    """
    return load_counting(source, options, progress)[0]


def load_counting(source: Source, options: ImportOptions, progress: Progress) -> tuple[Graph, list[Repeat]]:
    """The graph, and how many repeated facts it no longer shows."""
    name = None
    if _is_mapping_file(source):
        mapping, name = load_mapping(str(source)), Path(str(source)).stem
        changed = {field: value for field, value in options if value != getattr(DEFAULTS, field)}
        source, options = mapping.source, mapping.options.model_copy(update=changed)
    builtin = source.lower() if isinstance(source, str) and source.lower() in ("demo", *BENCHMARKS) else None
    if builtin and options.links:
        raise UserError(f"Link tables cannot be added to {builtin}. Give them alone, or with files of your own.")
    repeats: list[Repeat] = []
    if builtin == "demo":  # every entity has a description
        graph, given = demo_graph(), {"valid", "test"}
    else:
        from kgcore.data.readers.gather import gather

        parts = read_benchmark(builtin, progress) if builtin else gather(source, options, progress)
        progress(Step("Numbering entities"))
        graph, repeats = assemble(parts, options.described_only)
        graph, given = replace(graph, name=name or graph.name), set(parts.facts) - {"train"}
    return _arrange(graph, given, options, progress), repeats


def _is_mapping_file(source: Source) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() == ".json"


def _arrange(graph: Graph, given: set[str], options: ImportOptions, progress: Progress) -> Graph:
    """Set the target, and hold out what the source has not."""
    if options.target is not None:
        graph = replace(graph, target=resolve(graph.relations, options.target, "relation"))
    notes = []
    if options.cold_start and given:
        notes.append("The given split was set aside: a cold start splits all facts anew.")
        empty, pooled = graph.valid[:0], np.concatenate([graph.train, graph.valid, graph.test])
        graph, given = replace(graph, train=pooled, valid=empty, test=empty), set()
    if not len(graph.evaluation_triples("train")):
        raise UserError(f'Train has no "{options.target}" fact to learn from. Choose another --target.')
    if "valid" not in given:
        progress(Step("Splitting"))
        return split(replace(graph, notes=(*graph.notes, *notes)), options, with_test="test" not in given)
    if options.holdout is not None:
        notes.append("--holdout was not used, since the source has its own split.")
    kind = "facts" if graph.target is None else f'"{options.target}" facts'
    if not len(graph.evaluation_triples("valid")):
        notes.append(f"Valid has no {kind}, so nothing is tuned.")
    if not len(graph.evaluation_triples("test")):
        notes.append(f"Test has no {kind}, so there are no test metrics.")
    return replace(graph, notes=(*graph.notes, *notes))
