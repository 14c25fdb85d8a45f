"""Commands that read a source: inspect, build and reproduce."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from kgcore.cli import options as o
from kgcore.errors import UserError
lazy from kgcore.analysis.asking import RankingConfig
lazy from kgcore.building import build as building
lazy from kgcore.building import estimate, imported
lazy from kgcore.building.plan import Plan
lazy from kgcore.building.request import Request
lazy from kgcore.cli import terminal
lazy from kgcore.cli.metrics import show_metrics
lazy from kgcore.cli.seeds import show_seeds
lazy from kgcore.cli.terminal import progress_bar, show, show_json, tell
lazy from kgcore.data import audit
lazy from kgcore.data.graph import Graph
lazy from kgcore.papers import records
lazy from kgcore.papers.printed import TABLES
lazy from kgcore.papers.running import Run, run_table
lazy from kgcore.storage.places import locate, spelled
lazy from kgcore.training.hardware import pick_device
lazy from kgcore.training.pace import flops
lazy from kgcore.training.workers import process_group
lazy from kgcore.workspace.workspace import Workspace


def inspect(
    context: Context,
    source: o.Source,
    separator: o.Separator = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    language: o.Language = None,
    ids_per_type: o.IdsPerType = None,
    target: o.Target = None,
    cold_start: o.ColdStart = None,
    holdout: o.Holdout = None,
    described_only: o.DescribedOnly = None,
    split_seed: Annotated[int | None, Option("--split-seed", "--seed", min=0, help=o.SPLIT_SEED)] = None,
    json: o.Json = False,
) -> None:
    """Count and audit a graph before training on it."""
    reading = o.import_options(context, split_seed)
    with progress_bar() as progress:
        found = audit.inspect(source, reading, progress)
    if json:
        return show_json(found.to_dict())
    graph = found.graph
    show(f"{graph.name}: {len(graph.entities):,} entities, {len(graph.relations):,} relations")
    show(f"Facts: {len(graph.train):,} train, {len(graph.valid):,} valid, {len(graph.test):,} test")
    for line in [*(f"{finding.level.capitalize()}: {finding.text}" for finding in found.findings), *found.notes]:
        show(line)


def build(
    context: Context,
    source: o.Source,
    out: Annotated[Path, Option(help="The workspace to make, or to add to.")],
    model: Annotated[
        str | None, Option(help="complex (the default), distmult, transe, transh, typedm, typecomplex, …")
    ] = None,
    recipe: Annotated[str | None, Option(help="fast (the default), best or paper.")] = None,
    signals: Annotated[
        str | None,
        Option(help="To add, with commas between them, or none. Another model's name makes it a signal too."),
    ] = None,
    without: Annotated[str | None, Option(help="Signals to remove, with commas between them.")] = None,
    seed: Annotated[int | None, Option(min=0, help="Of training. 0 by default.")] = None,
    seeds: Annotated[int | None, Option(min=1, help="Train under this many seeds, on the one split.")] = None,
    split_seed: Annotated[int | None, Option(min=0, help=o.SPLIT_SEED)] = None,
    name: Annotated[str | None, Option(help="What the workspace calls this model.")] = None,
    settings: o.Set = None,
    vectors: Annotated[Path | None, Option(help="An .npz of trained vectors, in place of training.")] = None,
    scores: Annotated[
        str | None, Option(metavar="FILE", help="Any model's scores: a table, or a dense .npy or .npz.")
    ] = None,
    as_signal: Annotated[
        str | None, Option(metavar="NAME", help="Take --scores as a signal with this name, not as the base.")
    ] = None,
    sample: Annotated[int | None, Option(min=1, help="Tune and measure on this many queries of each split.")] = None,
    map: Annotated[str | None, Option(help="pca, or umap to wait for it even if it must compile.")] = None,
    final: Annotated[
        bool | None, Option(help="Also learn from the held-out facts, to answer with. The default where we split.")
    ] = None,
    device: o.Device = "auto",
    overwrite: o.Overwrite = False,
    compact: Annotated[bool, Option("--compact", help="Keep vectors in fp16, as the shipped demo does.")] = False,
    separator: o.Separator = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    language: o.Language = None,
    ids_per_type: o.IdsPerType = None,
    target: o.Target = None,
    cold_start: o.ColdStart = None,
    holdout: o.Holdout = None,
    described_only: o.DescribedOnly = None,
) -> None:
    """Train a model, fit and tune its signals, and save them. Run it again to resume, or to add more.

    SOURCE may also be a workspace, whose graph is then used.
    """
    reading = o.import_options(context, split_seed)
    request = Request.checked(
        model=model,
        name=name,
        recipe=recipe,
        signals=signals,
        without=without or (),
        seed=seed,
        seeds=seeds,
        scores=scores,
        as_signal=as_signal,
        settings=o.pairs(settings, "--set"),
        sample=sample,
        map=map,
        final=final,
        device=device,
        overwrite=overwrite,
        compact=compact,
    )
    if vectors is not None and model is None:
        raise UserError("--vectors needs --model, the score function that they were trained with.")
    if vectors is not None and scores is not None:
        raise UserError("Give either --vectors or --scores.")
    with _process_group(device) as leads:
        if not leads:
            return
        with progress_bar() as progress:
            warnings: list[str] = []
            graph = building.graph_of(source, out, reading, progress, warn=warnings.append)
            brought = None
            if vectors is not None or scores is not None:
                graph = building.for_brought_model(graph, source, out)
            if vectors is not None and model is not None:
                graph, brought = imported.aligned(graph, model, imported.Vectors.read(vectors))
            notes = [note for note in graph.notes if not any(warning.startswith(note) for warning in warnings)]
            for line in (*(f"Warning: {warning}" for warning in warnings), *notes):
                tell(line)
            announce = partial(_tell_estimate, graph, brought is None)
            built = building.build(graph, out, request, progress, brought, announce)
    _show_result(out, built)


def _process_group(device: str) -> AbstractContextManager[bool]:
    """Outside torchrun there is none, and torch need not load yet."""
    if "WORLD_SIZE" not in os.environ:
        return nullcontext(True)
    return process_group(pick_device(device))


def _tell_estimate(graph: Graph, trains: bool, plan: Plan, device: str) -> None:
    if plan.only_ranks:
        return
    flops(device)
    stages = estimate.seconds(graph, plan if trains else replace(plan, trials=[]), device)
    tell(f"This will take {estimate.in_words(sum(stages.values()))}.")
    for name, more in estimate.further_signals(graph, plan, device).items():
        tell(f"Adding --signals {name} later would take {estimate.in_words(more)}.")


def _show_result(folder: Path, name: str | None) -> None:
    model = Workspace(folder).model(name)
    for note in (*model.warnings, *model.entry.notes):
        tell(note)
    if model.has_results("test"):
        show_metrics(model.graph, model.results("test"))
        show_seeds(RankingConfig(model, model.tuned), "test")
    if model.answering.view_name == "measured":
        tell("Questions are answered from train alone. Build with --final to answer from the held-out facts too.")
    tell(f"Saved. Open it with: kgcore app {spelled(folder)}")


def retrain(workspace: Annotated[str, Argument(help="A workspace's folder.")], device: o.Device = "auto") -> None:
    """Train and measure every model again with its own settings, on the facts as they now stand."""
    with progress_bar() as progress:
        building.retrain(workspace, device, progress)
    _show_result(locate(workspace), None)


def reproduce(
    table: Annotated[str, Argument(help="text-1, or prototypes-2 to prototypes-5.")],
    out: Annotated[
        Path | None, Option(help="Where its workspaces and results.json go. The app reads the default.")
    ] = None,
    recipe: Annotated[str, Option(help="paper, or fast for our strong bases under the paper's signal.")] = "paper",
    minutes: Annotated[float, Option(min=0, help="The cap on each base model's training; 0 for none.")] = 10,
    sample: Annotated[int, Option(min=1, help="Queries of each split that the cross-encoder scores.")] = 5000,
    data: Annotated[Path | None, Option(help="A folder of data set folders, in place of downloads.")] = None,
    only: Annotated[list[str] | None, Option(help="Keep to this data set or model.")] = None,
    settings: o.Set = None,
    device: o.Device = "auto",
    show: Annotated[bool, Option("--show", help="Run nothing; print the results so far.")] = False,
) -> None:
    """Run one of the papers' tables, and print our figures beside theirs. Run it again to resume."""
    if table not in TABLES:
        raise UserError(f"There is no table called {table!r}. Choose from: {', '.join(TABLES)}.")
    if recipe not in ("paper", "fast"):
        raise UserError("--recipe: choose paper or fast.")
    folder = out or records.default_folder()
    if not show:
        run = Run(
            folder=folder,
            recipe=recipe,
            minutes=minutes,
            sample=sample,
            data=data,
            only=only or (),
            device=device,
            settings=o.pairs(settings, "--set"),
        )
        with terminal.progress_bar() as progress:
            run_table(table, run, progress)
    for metric, side in TABLES[table].measures:
        if side == "both":
            terminal.show(f"\n{TABLES[table].title}: {metric}\n")
            terminal.show_table(records.beside_printed(table, metric, side, folder), markdown=True)
