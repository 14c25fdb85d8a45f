"""Commands that compare two systems, and write a report."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kgcore.cli import options as o
from kgcore.cli.query import open_ranking
lazy from kgcore.analysis.comparison import compare_named
lazy from kgcore.cli.metrics import show_comparison
lazy from kgcore.cli.terminal import progress_bar, show_json, tell
lazy from kgcore.data.export import write_table
lazy from kgcore.display.report import ReportOptions, write_report

SYSTEM = "A model, a method, a preset, MODEL:METHOD, MODEL:PRESET or a baseline."


def compare(
    workspace: o.Where,
    a: Annotated[str, Argument(help=SYSTEM)],
    b: Annotated[str, Argument(help="Another. The gain is this one's over A.")],
    model: Annotated[str | None, Option(help="The one that a bare method or preset is of.")] = None,
    split: Annotated[str, Option(help="test or valid.")] = "test",
    metric: Annotated[str, Option(help="mrr, hits@1, hits@2, hits@3 or hits@10.")] = "mrr",
    by: Annotated[
        str | None, Option(help="The gain by link, relation, direction, 'relation kind' or 'answer frequency'.")
    ] = None,
    top: Annotated[int, Option(min=0, help="How many of the disagreements to print. --out writes all.")] = 10,
    types: o.Type = None,
    candidates: o.Candidates = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """The paired gain of B over A on the held-out queries, and the queries on which they disagree."""
    opened, config = open_ranking(workspace, model=model, preset=None, weight=None, types=types, candidates=candidates)
    with progress_bar() as progress:
        found = compare_named(opened, config, (a, b), split=split, metric=metric, progress=progress)
    table = found.disagreements() if by is None else found.by(by)
    if out is not None:
        tell(f"Wrote {len(table):,} rows to {write_table(table, out, overwrite)}.")
    key, shown = ("disagreements", table.head(top)) if by is None else ("groups", table)
    if json:
        return show_json(found.to_dict() | {key: shown.to_dict("records")})
    show_comparison(found, shown if out is None else shown.head(0))


def report(
    workspace: o.Where,
    out: Annotated[Path, Option(help="An .html file.")],
    queries: Annotated[
        Path | None, Option(help="A table of head, relation and tail, with ? for the unknown. Else held-out examples.")
    ] = None,
    against: Annotated[str | None, Option(help=f"What to compare with: the base by default. {SYSTEM}")] = None,
    split: Annotated[str | None, Option(help="test or valid. By default test, if the graph has it.")] = None,
    top: Annotated[int, Option(min=1, help="How many candidates each board shows.")] = 10,
    title: Annotated[str | None, Option(help="The graph's name by default.")] = None,
    model: o.Model = None,
    method: o.Method = None,
    preset: o.Preset = None,
    weight: o.Weight = None,
    types: o.Type = None,
    candidates: o.Candidates = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Write one HTML file that opens offline: the graph, metrics, live predictions, reviews and caveats."""
    opened, config = open_ranking(
        workspace, model=model, method=method, preset=preset, weight=weight, types=types, candidates=candidates
    )
    options = ReportOptions(against=against, split=split, top=top, title=title, preset=preset)
    with progress_bar() as progress:
        written = write_report(opened, config, out, options, queries, overwrite=overwrite, progress=progress)
    tell(f"Wrote {written}.")
