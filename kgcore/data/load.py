"""From a source to a `Graph`."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
lazy import pandas as pd

from kgcore.data.assemble import Repeat, assemble
from kgcore.data.benchmarks import BENCHMARKS, read_benchmark
from kgcore.data.demo import demo_graph
from kgcore.data.graph import Graph
from kgcore.data.languages import is_multilingual
from kgcore.data.lookup import resolve
from kgcore.data.options import ImportOptions, Role, load_mapping
from kgcore.data.parts import Parts
from kgcore.data.readers.files import File
from kgcore.data.split import split
from kgcore.errors import UserError
from kgcore.files import user_path
from kgcore.progress import Progress, Step, silent
lazy from kgcore.data.readers.gather import gather

type Source = str | Path | pd.DataFrame | Mapping[Role, str | Path | pd.DataFrame] | None
DEFAULTS = ImportOptions()
MULTILINGUAL_NOTE = (
    "Much of the text is not English, so by default it is read with multilingual encoders. "
    "Each is a download of about 470 MB, and takes twice as long as the English one."
)
MAPPING_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"(version"\s*:\s*\d|source"|options")')


def load(source: Source, options: ImportOptions = DEFAULTS, progress: Progress = silent) -> Graph:
    """`source` is "demo", a benchmark's name, a file, folder, archive or mapping, a DataFrame, or tables by role.

    With None, the facts are those of `options.tables` and `options.links`. A name wins over a folder of that
    name: write `./name`.
    """
    return load_counting(source, options, progress)[0]


def load_counting(source: Source, options: ImportOptions, progress: Progress) -> tuple[Graph, list[Repeat]]:
    """The graph, and how many repeated facts it no longer shows."""
    name = Path(str(source)).stem if is_mapping_file(source) else None
    source, options = _mapped(source, options)
    builtin = _builtin(source, options)
    repeats: list[Repeat] = []
    if builtin == "demo":  # every entity has a description
        graph, given = demo_graph(), {"valid", "test"}
    else:
        parts = _read(source, options, progress, whole=True)
        progress(Step("Numbering entities"))
        graph, repeats = assemble(parts, options.described_only)
        graph, given = replace(graph, name=name or graph.name), set(parts.facts) - {"train"}
        if is_multilingual(graph):
            graph = replace(graph, notes=(*graph.notes, MULTILINGUAL_NOTE))
    return _arrange(graph, given, options, progress), repeats


def read_parts(source: Source, options: ImportOptions, progress: Progress) -> Parts:
    """What a source says that adds to a graph. It needs no facts, and its text may be of the graph's own entities."""
    source, options = _mapped(source, options)
    if _builtin(source, options) == "demo":
        raise UserError("The demo cannot be added to another graph. For a file of that name, write ./demo.")
    return _read(source, options, progress, whole=False)


def _mapped(source: Source, options: ImportOptions) -> tuple[Source, ImportOptions]:
    """A mapping file's source and options, with the given options on top."""
    if not is_mapping_file(source):
        return source, options
    mapping = load_mapping(str(source))
    changed = {field: value for field, value in options if value != getattr(DEFAULTS, field)}
    return mapping.source, mapping.options.model_copy(update=changed)


def _builtin(source: Source, options: ImportOptions) -> str | None:
    builtin = source.lower() if isinstance(source, str) and source.lower() in ("demo", *BENCHMARKS) else None
    if builtin and options.mapped:
        raise UserError(f"Tables cannot be added to {builtin}. Give them alone, or with files of your own.")
    return builtin


def _read(source: Source, options: ImportOptions, progress: Progress, whole: bool) -> Parts:
    if builtin := _builtin(source, options):
        return read_benchmark(builtin, progress)
    _check_path(source)
    return gather(source, options, progress, whole)


def is_mapping_file(source: Source) -> bool:
    """A mapping is a JSON object that starts with one of its own keys. Other JSON is a table or RDF."""
    if not isinstance(source, str | Path) or Path(source).suffix.lower() != ".json":
        return False
    return bool(MAPPING_START.match(File.at(source).start(1000)))


def _check_path(source: Source) -> None:
    # os.path.exists never raises, even for a name that is too long.
    if isinstance(source, str | os.PathLike) and not (str(source) and os.path.exists(user_path(source))):  # noqa: PTH110
        raise UserError(f'There is no file or folder "{source}". Give a path, or one of demo, {", ".join(BENCHMARKS)}.')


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
