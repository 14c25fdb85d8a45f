"""Commands that ask a workspace."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kgcore.cli import options as o
from kgcore.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from kgcore.analysis.asking import RankingConfig
    from kgcore.workspace.model import Results
    from kgcore.workspace.workspace import Workspace

Head = Annotated[str | None, Option(help="An entity's id or name, to predict tails.")]
Tail = Annotated[str | None, Option(help="An entity's id or name, to predict heads.")]
Relation = Annotated[str | None, Option(help="A relation's id or name.")]
Part = Annotated[str, Option(help="An id or a name.")]


def _opened(given: dict[str, Any]) -> tuple["Workspace", "RankingConfig"]:
    """The workspace, with the model, weights and candidates that a command's arguments choose."""
    from kgcore.analysis.asking import RankingConfig
    from kgcore.workspace.workspace import Workspace

    names: list[str] = []
    if given.get("candidates"):
        from kgcore.data.export import read_names

        names = read_names(given["candidates"])
    device = given.get("device", "cpu")
    if device != "cpu":
        from kgcore.training.hardware import pick_device

        device = pick_device(device)
    workspace = Workspace(given["workspace"], device)
    config = RankingConfig.of(
        workspace,
        given["model"],
        given["preset"],
        o.pairs(given["weight"], "--weight"),
        given.get("types") or (),
        names,
    )
    return workspace, config


def _deliver(table: "pd.DataFrame", key: str, out: Path | None, overwrite: bool, json: bool) -> None:
    from kgcore.cli.terminal import show_json, show_table, tell
    from kgcore.data.export import write_table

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
    answer: Annotated[str | None, Option(help="Also rank this entity, as the metrics would.")] = None,
    queries: Annotated[Path | None, Option(help="A table of head, relation and tail, with ? for the unknown.")] = None,
    model: o.Model = None,
    top: o.Top = 10,
    preset: o.Preset = None,
    weight: o.Weight = None,
    types: o.Type = None,
    candidates: o.Candidates = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """Rank the answers to a query, before and after reranking. Training facts are left out."""
    opened, config = _opened(locals())
    from dataclasses import asdict

    from kgcore.analysis.asking import query
    from kgcore.cli.terminal import show, show_json, show_table
    from kgcore.data.lookup import resolve

    if (queries is None) == (relation is None):
        raise UserError("Give --relation with --head or --tail, or else a file of --queries.")
    if queries is not None or out is not None:
        from kgcore.analysis.exports import predictions
        from kgcore.data.export import read_queries

        asked = read_queries(queries, opened.graph) if queries else [query(opened.graph, head, relation or "", tail)]
        return _deliver(predictions(config, asked, top), "candidates", out, overwrite, json)
    targets = None if answer is None else resolve(opened.graph.entities, answer)
    prediction = config.predict(*query(opened.graph, head, relation or "", tail), targets)
    probabilities = config.model.probabilities(prediction.scored, config.weights)

    def record(entity: int) -> dict[str, Any]:
        found = {key: value for key, value in asdict(prediction.candidate(entity)).items() if key != "entity"}
        whole = {key: int(found[key]) for key in ("rank", "base_rank") if found[key].is_integer()}
        return found | whole | {"probability": probabilities.get(entity)}

    listed = [record(entity) for entity in prediction.order(top).tolist()]
    own = None if targets is None else record(targets)
    if json:
        return show_json(
            {
                "model": config.model.name,
                "weights": prediction.weights,
                "candidates": listed,
                "answer": own,
                "missing": prediction.scored.missing,
            }
        )
    shown = ("rank", "base_rank", "name", "id", "probability", "score", "base_score")
    show_table([{key: each[key] for key in shown} | each["contributions"] for each in listed])
    if targets is not None:
        show(f"\n{opened.graph.entities.names[targets]}: {prediction.candidate(targets).standing()}")


def show_metrics(results: "Results") -> None:
    from kgcore.cli.terminal import show, show_table
    from kgcore.metrics.summary import paired_gain, query_ids, summarise

    def gain(label: str) -> str:
        found = paired_gain(results.ranks[label], results.ranks["base"], query_ids(results.rows))
        return "" if label == "base" else f"{found.mean:+.3f} ± {found.margin:.3f}"

    filtered = "train and valid only, so they read lower than test's" if results.split == "valid" else "all splits"
    show(f"{len(results.rows):,} of {results.of:,} {results.split} queries, filtered by {filtered}.")
    show_table(
        [{"": label} | summarise(ranks) | {"mrr gain (95%)": gain(label)} for label, ranks in results.ranks.items()]
    )


def evaluate(
    workspace: o.Where,
    model: o.Model = None,
    split: Annotated[str, Option(help="test or valid.")] = "test",
    by: Annotated[str | None, Option(help="MRR by relation, direction, 'relation kind' or 'answer frequency'.")] = None,
    preset: o.Preset = None,
    weight: o.Weight = None,
    types: o.Type = None,
    candidates: o.Candidates = None,
    device: o.Device = "cpu",
    json: o.Json = False,
) -> None:
    """Filtered MRR and Hits@k of the base model and of its reranking."""
    opened, config = _opened(locals())
    from kgcore.cli.terminal import show_json
    from kgcore.metrics.summary import summarise
    from kgcore.rerank.calibration import calibration_error

    results = config.model.results(split, config.weights, config.allowed)
    if by is not None:
        from kgcore.analysis.reports import breakdown

        return _deliver(breakdown(opened.graph, results, by), "groups", None, False, json)
    if not json:
        return show_metrics(results)
    asks_head = opened.graph.asks_head(results.rows[:, 1])
    figures = {
        label: summarise(ranks)
        | {side: summarise(ranks[own]) for side, own in (("head", asks_head), ("tail", ~asks_head)) if own.any()}
        for label, ranks in results.ranks.items()
    }
    as_tuned = config.weights == config.model.tuned and config.allowed is None
    table = config.model.saved.get(f"reliability.{split}") if as_tuned else None
    about = {"model": config.model.name, "split": split, "queries": len(results.rows), "of": results.of}
    show_json(about | figures | {"calibration_error": None if table is None else calibration_error(table)})


def explain(
    workspace: o.Where,
    head: Part,
    relation: Part,
    tail: Part,
    asked: Annotated[str, Option(help="Which end is predicted: tail or head.")] = "tail",
    model: o.Model = None,
    preset: o.Preset = None,
    weight: o.Weight = None,
    json: o.Json = False,
) -> None:
    """The parts of one triple's score, and graph evidence's reasons for it."""
    from kgcore import api
    from kgcore.cli.terminal import show, show_json

    table = api.open(workspace, model).explain(
        head, relation, tail, asked, preset=preset, weights=o.pairs(weight, "--weight")
    )
    if json:
        return show_json({**table.attrs, "parts": table.to_dict("records")})
    show(table.attrs["standing"])
    _deliver(table, "parts", None, False, False)


def discover(
    workspace: o.Where,
    entity: Annotated[str | None, Option(help="Keep to this entity's missing facts.")] = None,
    relation: Relation = None,
    top: o.Top = 20,
    searched: Annotated[int, Option(min=1, help="How many of the most promising queries to search.")] = 1500,
    model: o.Model = None,
    preset: o.Preset = None,
    weight: o.Weight = None,
    types: o.Type = None,
    candidates: o.Candidates = None,
    out: o.Out = None,
    overwrite: o.Overwrite = False,
    json: o.Json = False,
) -> None:
    """The most likely facts that the graph lacks, each with a reason."""
    opened, config = _opened(locals())
    from kgcore.analysis.asking import scope
    from kgcore.analysis.exports import suggestions
    from kgcore.cli.terminal import progress_bar, tell
    from kgcore.rerank.discovery import EVENT

    with progress_bar() as progress:
        found, asked, of = config.discover(*scope(opened.graph, entity, relation), searched, progress)
    tell(f"Searched {asked:,} of {of:,} plausible queries.")
    if found and found[0].probability is not None:
        tell(f"Probability: {EVENT}")
    table = suggestions(opened, config, found[:top])
    _deliver(table[[*table.columns.drop("reason"), "reason"]], "suggestions", out, overwrite, json)


def review(
    workspace: o.Where,
    decision: Annotated[str, Argument(help="accepted, rejected or undecided.")],
    head: Part,
    relation: Part,
    tail: Part,
) -> None:
    """Keep a decision on a suggested fact. `export WORKSPACE reviews` lists them."""
    from kgcore import api

    api.open(workspace).review(head, relation, tail, None if decision == "undecided" else decision)


def presets(
    workspace: o.Where,
    save: Annotated[str | None, Option(help="Save the chosen weights under this name.")] = None,
    file: Annotated[Path | None, Option(help="With --save: take the weights from this exported JSON file.")] = None,
    model: o.Model = None,
    preset: o.Preset = None,
    weight: o.Weight = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Print the saved presets as JSON, or save one."""
    opened, config = _opened(locals())
    from kgcore.cli.terminal import show_json
    from kgcore.rerank.weights import Weights

    if save is None:
        return show_json({name: weights.model_dump() for name, weights in opened.presets.all().items()})
    if file is not None and not file.is_file():
        raise UserError(f"There is no file {file}.")
    opened.presets.save(save, config.weights if file is None else Weights.read(file.read_bytes()), overwrite)


def export(
    workspace: o.Where,
    what: Annotated[str, Argument(help="embeddings, relation-embeddings, map, ranks or reviews.")],
    out: Annotated[Path, Option(help="A .csv, .tsv, .xlsx, .parquet or .json file.")],
    model: o.Model = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Write one of a workspace's tables."""
    from kgcore import api

    _deliver(api.open(workspace, model).table(what), what, out, overwrite, False)
