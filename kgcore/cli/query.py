"""Commands that ask a workspace."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option
lazy import pandas as pd

from kgcore.cli import options as o
from kgcore.errors import UserError
lazy from kgcore import api
lazy from kgcore.analysis import answers, asking, discovery, exports, reports, seeds
lazy from kgcore.analysis.answers import Answers, flat
lazy from kgcore.analysis.asking import RankingConfig
lazy from kgcore.cli.metrics import show_metrics
lazy from kgcore.cli.seeds import show_seeds
lazy from kgcore.cli.terminal import progress_bar, show, show_json, show_table, tell
lazy from kgcore.data.change import Change
lazy from kgcore.data.change_reading import as_removal, read_change
lazy from kgcore.data.export import read_names, read_queries, write_table
lazy from kgcore.data.lookup import resolve
lazy from kgcore.training.hardware import pick_device
lazy from kgcore.workspace.workspace import Workspace

Head = Annotated[str | None, Option(help="An entity's id or name, to predict tails.")]
Tail = Annotated[str | None, Option(help="An entity's id or name, to predict heads.")]
Relation = Annotated[str | None, Option(help="A relation's id or name.")]
With = Annotated[
    list[str] | None,
    Option("--with", metavar="FILE", help="Facts, or a table called entities, to assume for this question."),
]
Without = Annotated[list[str] | None, Option("--without", metavar="FILE", help="Facts to ignore for this question.")]


def open_ranking(
    workspace: str,
    *,
    model: str | None,
    method: str | None = None,
    preset: str | None,
    weight: list[str] | None,
    types: list[str] | None = None,
    candidates: Path | None = None,
    device: str = "cpu",
    assuming: list[str] | None = None,
    without: list[str] | None = None,
) -> tuple[Workspace, RankingConfig]:
    """The workspace, with the model, weights and candidates that a command's options choose."""
    if device != "cpu":
        device = pick_device(device)
    opened = Workspace(workspace, device)
    names = None if candidates is None else read_names(candidates)
    weights = o.pairs(weight, "--weight")
    assumed = _assumed(assuming or [], without or []) if assuming or without else None
    return opened, RankingConfig.of(
        opened,
        model=model,
        method=method,
        preset=preset,
        weights=weights,
        types=types,
        candidates=names,
        assumed=assumed,
    )


def _assumed(assuming: list[str], without: list[str]) -> Change:
    return sum([*map(read_change, assuming), *map(as_removal, map(read_change, without))], Change())


def _deliver(table: pd.DataFrame, key: str, *, out: Path | None, overwrite: bool, json: bool) -> None:
    if out is not None:
        tell(f"Wrote {len(table):,} rows to {write_table(table, out, overwrite)}.")
    if json:
        show_json({key: table.to_dict("records")})
    elif out is None:
        show_table(table.drop(columns=[name for name in table if str(name).endswith(" id")]).to_dict("records"))


def predict(
    workspace: o.Where,
    head: Head = None,
    tail: Tail = None,
    relation: Relation = None,
    answer: Annotated[str | None, Option(help="Also rank this entity: a held-out one as the metrics do.")] = None,
    queries: Annotated[Path | None, Option(help="A table of head, relation and tail, with ? for the unknown.")] = None,
    model: o.Model = None,
    top: o.Top = 10,
    reasons: Annotated[
        int | None, Option(min=0, help="How many of each query's answers get a reason: 1 with --queries, else 0.")
    ] = None,
    assuming: With = None,
    without: Without = None,
    method: o.Method = None,
    preset: o.Preset = None,
    weight: o.Weight = None,
    types: o.Type = None,
    candidates: o.Candidates = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """Rank the answers to a query, before and after reranking. Facts that the model was told are left out."""
    if (relation is None) if queries is None else ({head, relation, tail, answer} != {None}):
        raise UserError("Give --relation with --head or --tail, or else a file of --queries alone.")
    _, config = open_ranking(
        workspace,
        model=model,
        method=method,
        preset=preset,
        weight=weight,
        types=types,
        candidates=candidates,
        assuming=assuming,
        without=without,
    )
    if queries is None:
        query = asking.query(config.graph, head, relation or "", tail)
        target = None if answer is None else resolve(config.graph.entities, answer)
        found = [answers.answer_one(config, query, top=top, answer=target, reasons=reasons or 0)]
    else:
        asked = read_queries(queries, config.graph)
        found = answers.answer_many(config, asked, top=top, reasons=1 if reasons is None else reasons)
    for line in dict.fromkeys([found[0].view.provenance, *(each.why_no_probability for each in found)]):
        if line:
            tell(line)
    if queries is None and out is None:
        return _show_answers(found[0], config, json)
    _deliver(exports.predictions(found), "candidates", out=out, overwrite=overwrite, json=json)


def _show_answers(found: Answers, config: RankingConfig, json: bool) -> None:
    if json:
        return show_json(
            {
                "model": config.model.name,
                "view": found.view.view_name,
                "weights": found.weights,
                "candidates": found.candidates,
                "answer": found.answer,
                "missing": found.missing,
                "why_no_probability": found.why_no_probability or None,
                "warnings": config.model.warnings,
            }
        )
    show_table([flat(record) for record in found.candidates])
    if found.answer is not None:
        show("")
        show_table([flat(found.answer)])


def evaluate(
    workspace: o.Where,
    model: o.Model = None,
    split: Annotated[str, Option(help="test or valid.")] = "test",
    by: Annotated[
        str | None, Option(help="MRR by link, relation, direction, 'relation kind' or 'answer frequency'.")
    ] = None,
    method: o.Method = None,
    preset: o.Preset = None,
    weight: o.Weight = None,
    types: o.Type = None,
    candidates: o.Candidates = None,
    device: o.Device = "cpu",
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """Filtered MRR and Hits@k of the base model and of its reranking, in the measured view."""
    opened, config = open_ranking(
        workspace,
        model=model,
        method=method,
        preset=preset,
        weight=weight,
        types=types,
        candidates=candidates,
        device=device,
    )
    results = config.results(split)
    if drift := opened.drift():
        tell(drift)
    if by is not None:
        _deliver(reports.breakdown(opened.graph, results, by), "groups", out=out, overwrite=overwrite, json=json)
    elif out is not None:
        _deliver(
            seeds.beside(reports.variants(results), config, split), "variants", out=out, overwrite=overwrite, json=json
        )
    elif json:
        show_json(reports.summary(config, results) | seeds.summary(config, split))
    else:
        show_metrics(opened.graph, results)
        show_seeds(config, split)


def discover(
    workspace: o.Where,
    entity: Annotated[str | None, Option(help="Keep to this entity's missing facts.")] = None,
    relation: Relation = None,
    top: o.Top = 20,
    searched: Annotated[int, Option(min=1, help="How many of the most promising queries to search.")] = 1500,
    unanswered: Annotated[bool, Option("--unanswered", help="Keep to queries that have no answer yet.")] = False,
    model: o.Model = None,
    method: o.Method = None,
    preset: o.Preset = None,
    weight: o.Weight = None,
    types: o.Type = None,
    candidates: o.Candidates = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """The most likely facts that the graph lacks, each with a reason."""
    opened, config = open_ranking(
        workspace, model=model, method=method, preset=preset, weight=weight, types=types, candidates=candidates
    )
    scope = asking.scope(config.graph, entity, relation)
    with progress_bar() as progress:
        found = discovery.discover(
            config,
            *scope,
            count=top,
            searched=searched,
            unanswered=unanswered,
            rejected=opened.rejected(),
            progress=progress,
        )
    searched_line = f"Searched {found.searched:,} of {found.plausible:,} plausible queries."
    for line in (config.view.provenance, searched_line, *found.remarks):
        tell(line)
    table = exports.suggestions(opened, config, found.suggestions)
    _deliver(table[[*table.columns.drop("reason"), "reason"]], "suggestions", out=out, overwrite=overwrite, json=json)


def export(
    workspace: o.Where,
    what: Annotated[
        str, Argument(help="embeddings, relation-embeddings, map, ranks, facts, queries, entities, changes or reviews.")
    ],
    out: Annotated[Path, Option(help="A .csv, .tsv, .xlsx, .parquet or .json file.")],
    model: o.Model = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Write one of a workspace's tables."""
    table = api.open(workspace, model).table(what)
    if "view" in table.attrs:
        tell(f"These are of the {table.attrs['view']} view.")
    _deliver(table, what, out=out, overwrite=overwrite, json=False)
