"""Commands that keep review decisions and presets."""

from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from kgcore.cli import options as o
from kgcore.cli.query import open_ranking
from kgcore.errors import UserError
lazy from kgcore import api
lazy from kgcore.cli.terminal import show, show_json
lazy from kgcore.rerank.weights import Weights
lazy from kgcore.storage.notes import check_relations

Part = Annotated[str | None, Option(help="An id or a name.")]


def review(
    workspace: o.Where,
    decision: Annotated[str | None, Argument(help="accepted, rejected or undecided.")] = None,
    head: Part = None,
    relation: Part = None,
    tail: Part = None,
    note: Annotated[str | None, Option(help="Kept with the decision. An empty one removes it.")] = None,
    file: Annotated[Path | None, Option(help="Import a table of decisions, as discover --out writes it.")] = None,
    encoding: o.Encoding = None,
) -> None:
    """Keep a decision on a suggested fact, or import many. `export WORKSPACE reviews` lists them."""
    if file is not None and {decision, head, relation, tail, note} == {None}:
        return show(api.open(workspace).import_reviews(file, encoding))
    if decision is None or head is None or relation is None or tail is None or file or encoding:
        raise UserError("Give a decision with --head, --relation and --tail, or else a --file of decisions alone.")
    api.open(workspace).review(head, relation, tail, None if decision == "undecided" else cast(Any, decision), note)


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
    if save is None and (file or preset or weight or model or overwrite):
        raise UserError("These options choose weights to save. Name the preset with --save.")
    if file is not None and (preset or weight):
        raise UserError("Give the weights in a --file, or with --preset and --weight, but not both.")
    if file is not None and not file.is_file():
        raise UserError(f"There is no file {file}.")
    opened, config = open_ranking(workspace, model=model, preset=preset, weight=weight)
    if save is None:
        return show_json({name: weights.model_dump() for name, weights in opened.presets.all().items()})
    weights = config.weights
    if file is not None:
        weights = Weights.read(file.read_bytes())
        check_relations(weights, config.view.graph.relations.position)
    opened.presets.save(save, weights, overwrite)
