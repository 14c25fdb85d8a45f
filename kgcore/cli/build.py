"""Commands that read a source: inspect, build and reproduce."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kgcore.cli import options as o
from kgcore.errors import UserError

if TYPE_CHECKING:
    from kgcore.building.plan import Request
    from kgcore.data.graph import Graph
    from kgcore.data.options import ImportOptions


def _import_options(given: dict[str, Any]) -> "ImportOptions":
    """The import options among a command's arguments."""
    from kgcore.data.options import ImportOptions

    return ImportOptions.checked(
        **{name: given[name] for name in ImportOptions.model_fields if given.get(name) is not None}
    )


def inspect(
    source: o.Source,
    separator: o.Separator = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    target: o.Target = None,
    cold_start: o.ColdStart = None,
    holdout: o.Holdout = None,
    described_only: o.DescribedOnly = False,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Count and audit a graph before training on it."""
    reading = _import_options(locals())
    from kgcore.cli.terminal import progress_bar, show, show_json
    from kgcore.data import audit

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
    source: o.Source,
    out: Annotated[Path, Option(help="The workspace to make, or to add to.")],
    model: Annotated[
        str | None, Option(help="complex (the default), distmult, transe, transh, typedm, typecomplex, …")
    ] = None,
    recipe: Annotated[str | None, Option(help="fast (the default), best or paper.")] = None,
    signals: Annotated[
        str | None, Option(help="Of prototypes,evidence,text, or none. The first two by default.")
    ] = None,
    seed: o.Seed = None,
    name: Annotated[str | None, Option(help="What the workspace calls this model.")] = None,
    settings: o.Set = None,
    vectors: Annotated[Path | None, Option(help="An .npz of trained vectors, in place of training.")] = None,
    sample: Annotated[int | None, Option(min=1, help="Tune and measure on this many queries of each split.")] = None,
    map: Annotated[str, Option(help="umap, or pca to skip fitting UMAP.")] = "umap",
    device: o.Device = "auto",
    overwrite: o.Overwrite = False,
    compact: Annotated[bool, Option("--compact", help="Keep vectors in fp16, as the shipped demo does.")] = False,
    separator: o.Separator = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    target: o.Target = None,
    cold_start: o.ColdStart = None,
    holdout: o.Holdout = None,
    described_only: o.DescribedOnly = False,
) -> None:
    """Train a model, fit and tune its signals, and save them. Run it again to resume, or to add more.

    SOURCE may also be a workspace, whose graph is then used.
    """
    reading = _import_options(locals())
    from kgcore.building import imported, stages
    from kgcore.building.plan import Request
    from kgcore.cli.query import show_metrics
    from kgcore.cli.terminal import progress_bar, tell
    from kgcore.data.load import load
    from kgcore.training.hardware import pick_device
    from kgcore.training.workers import process_group
    from kgcore.workspace.workspace import Workspace

    listed = None if signals is None else signals.split(",")
    request = Request(
        model, name, recipe, listed, seed, o.pairs(settings, "--set"), sample, map, device, overwrite, compact
    )
    with process_group(pick_device(device)) as leads:
        if not leads:
            return
        with progress_bar() as progress:
            saved = (Path(source) / "manifest.json").is_file() and (Path(source) / "objects").is_dir()
            if saved and reading.model_dump(exclude_defaults=True, exclude={"seed"}):
                raise UserError(
                    "A workspace's graph is used as it is. Give the original source to read or split it anew."
                )
            graph, brought = Workspace(Path(source)).graph if saved else load(source, reading, progress), None
            if vectors is not None:
                if model is None:
                    raise UserError("--vectors needs --model, the score function that they were trained with.")
                graph, brought = imported.aligned(graph, model, imported.Vectors.read(vectors))
            for line in (*graph.notes, *([] if brought else _estimates(graph, request, out))):
                tell(line)
            built = stages.build(graph, out, request, progress, brought)
    result = Workspace(out).model(built)
    for note in (*result.entry.notes, *(note for signal in result.entry.signals.values() for note in signal.notes)):
        tell(note)
    if result.has_results("test"):
        show_metrics(result.results("test"))
    tell(f"Saved. Open it with: kgcore app {out}")


def _estimates(graph: "Graph", request: "Request", out: Path) -> list[str]:
    from dataclasses import replace

    from kgcore.building.estimate import in_words, seconds
    from kgcore.building.plan import plan
    from kgcore.storage.store import Store
    from kgcore.training.hardware import pick_device
    from kgcore.training.pace import flops

    store, device = Store(out), pick_device(request.device)
    old = store.manifest() if store.manifest_path.exists() else None
    models = old.models if old and old.graph.fingerprint == graph.fingerprint else {}
    todo = plan(graph, request, models)
    flops(device)
    lines = [f"This will take {in_words(sum(seconds(graph, todo, device, request.map == 'umap').values()))}."]
    if "text" not in todo.signals and graph.has_text and (todo.trials or "text" not in models[todo.name].signals):
        more = seconds(graph, plan(graph, replace(request, signals=["text"], settings={}), {}), device)["text"]
        lines.append(f"Adding the cross-encoder later, with --signals text, would take {in_words(more)}.")
    return lines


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
    from kgcore.cli import terminal
    from kgcore.papers import records
    from kgcore.papers.printed import TABLES

    if table not in TABLES:
        raise UserError(f"There is no table called {table!r}. Choose from: {', '.join(TABLES)}.")
    if recipe not in ("paper", "fast"):
        raise UserError("--recipe: choose paper or fast.")
    folder = out or records.default_folder()
    if not show:
        from kgcore.papers.running import Run, run_table

        with terminal.progress_bar() as progress:
            run_table(
                table,
                Run(folder, recipe, minutes, sample, data, only or (), device, o.pairs(settings, "--set")),
                progress,
            )
    for metric, side in TABLES[table].measures:
        if side == "both":
            terminal.show(f"\n{TABLES[table].title}: {metric}\n")
            terminal.show_table(records.beside_printed(table, metric, side, folder), markdown=True)
