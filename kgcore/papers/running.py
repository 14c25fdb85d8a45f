"""Running a table.

Each model is built in a workspace, so a stopped run resumes and the app can open any of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kgcore.building.build import build
from kgcore.building.request import Request
from kgcore.data.graph import Graph
from kgcore.data.load import load
from kgcore.data.options import ImportOptions
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import filtered_ranks
from kgcore.metrics.summary import credit, estimate, paired_gain, query_ids
from kgcore.papers.printed import TABLES, Row
from kgcore.papers.records import Record, records_file
from kgcore.progress import Progress, silent
from kgcore.storage.manifest import BASE, RERANKED
from kgcore.training.hardware import pick_device
from kgcore.workspace.model import Model, Results
from kgcore.workspace.workspace import Workspace


@dataclass(frozen=True)
class Run:
    folder: Path
    recipe: str = "paper"
    minutes: float = 10
    """The cap on each base model's training."""
    sample: int = 5000
    """Queries of each split that the cross-encoder scores."""
    data: Path | None = None
    """A folder with one folder for each data set, in place of downloads."""
    only: Sequence[str] = ()
    """Data sets or models to keep to."""
    device: str = "auto"
    settings: Mapping[str, Any] = field(default_factory=dict)


def run_table(name: str, run: Run, progress: Progress = silent) -> None:
    table = TABLES[name]
    results = records_file(run.folder / "results.json")
    if unknown := set(run.only) - {part for row in table.rows for part in (row.dataset, row.model)}:
        raise UserError(f"--only {min(unknown)}: {name} has no such data set or model.")
    kept = [
        set(run.only) & options or options
        for options in ({r.dataset for r in table.rows}, {r.model for r in table.rows})
    ]

    @cache
    def graph_of(dataset: str) -> Graph:
        return load(
            run.data / dataset if run.data else dataset, ImportOptions(described_only=table.described_only), progress
        )

    for row in table.rows:
        if row.dataset in kept[0] and row.model in kept[1]:
            signal = next((other.signal for other in table.rows if other.model == row.model and other.signal), None)
            model = _built(graph_of(row.dataset), row, signal, run, progress)
            record = _record(name, row, model, run)
            results.change(lambda old, new=record: [each for each in old if each.key != new.key] + [new])  # type: ignore[misc]


def _built(graph: Graph, row: Row, signal: str | None, run: Run, progress: Progress) -> Model:
    # The text paper has one cross-encoder, trained on TransE's wrong answers, whichever model is reranked.
    follows_transe = signal == "text" and run.recipe == "paper"
    folder = run.folder / f"{row.dataset}-{'text' if follows_transe else row.model}-{run.recipe}"
    settings = {"minutes": run.minutes} | {
        key: value for key, value in run.settings.items() if "." not in key or key.startswith(f"{signal}.")
    }
    sample = run.sample if signal == "text" else None
    request = Request.checked(
        model=row.model,
        recipe=run.recipe,
        signals=[signal] if signal else [],
        settings=settings,
        sample=sample,
        map="pca",
        device=run.device,
    )
    if follows_transe and row.model != "transe":
        build(
            graph,
            folder,
            replace(request, model="transe", signals=[], settings={k: v for k, v in settings.items() if "." not in k}),
            progress,
        )
    name = build(graph, folder, request, progress)
    if row.variant != "all":
        base = Workspace(folder).model(name).reranker.base.embeddings
        name = f"{name}-{row.variant}"
        if name not in Workspace(folder).manifest.models or not Workspace(folder).model(name).entry.calibrated:
            variant = replace(request, name=name, settings={"prototypes.variant": row.variant}, overwrite=True)
            build(graph, folder, variant, progress, brought=base)
    return Workspace(folder).model(name)


def _results(row: Row, model: Model) -> Results:
    """A base is measured on every test query, even where its reranker could read only a sample."""
    results = model.results("test")
    if row.signal or len(results.rows) == results.of:
        return results
    rows = model.graph.evaluation_rows("test")
    ranks = filtered_ranks(model.reranker.base.embeddings.scores, rows, FilterIndex.up_to(model.graph, "test"))
    return replace(results, rows=rows, ranks={BASE: ranks})


def _record(name: str, row: Row, model: Model, run: Run) -> Record:
    results = _results(row, model)
    checks = Workspace(model.artifacts.store.folder).model(row.model).entry.checks
    before = results.ranks[BASE]
    after = results.ranks[RERANKED if row.signal else BASE]
    queries = query_ids(results.rows)
    asks_head = model.graph.asks_head(results.rows[:, 1])
    sides = {"head": asks_head, "tail": ~asks_head, "both": np.ones(len(queries), bool)}
    measures = [(metric, sides[side]) for metric, side in TABLES[name].measures]
    figures = [estimate(credit(after[own], metric), queries[own]) for metric, own in measures]
    gains = (
        [paired_gain(after[own], before[own], queries[own], metric) for metric, own in measures] if row.signal else []
    )
    return Record(
        table=name,
        dataset=row.dataset,
        label=row.label,
        recipe=run.recipe,
        values=[round(figure.mean, 4) for figure in figures],
        margins=[round(figure.margin, 4) for figure in figures],
        gains=[round(gain.mean, 4) for gain in gains] or None,
        gain_margins=[round(gain.margin, 4) for gain in gains] or None,
        queries=len(queries),
        of=results.of,
        epochs=checks[-1].epoch if checks else 0,
        device=pick_device(run.device),
        curve={} if row.signal else {check.epoch: round(check.hits1, 4) for check in checks},
    )
