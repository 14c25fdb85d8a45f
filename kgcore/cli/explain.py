"""The command that takes one triple's score apart."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from kgcore.cli import options as o
from kgcore.cli.query import With, Without, open_ranking
lazy from kgcore.analysis import answers, asking
lazy from kgcore.analysis.asking import RankingConfig
lazy from kgcore.analysis.exports import named_facts
lazy from kgcore.analysis.support import support
lazy from kgcore.cli.terminal import progress_bar, show, show_json, show_table

Part = Annotated[str, Option(help="An id or a name.")]


def explain(
    workspace: o.Where,
    head: Part,
    relation: Part,
    tail: Part,
    asked: Annotated[str, Option(help="Which end is predicted: tail or head.")] = "tail",
    rests_on: Annotated[
        bool, Option("--rests-on", help="Find a few facts without which it loses first place.")
    ] = False,
    assuming: With = None,
    without: Without = None,
    model: o.Model = None,
    method: o.Method = None,
    preset: o.Preset = None,
    weight: o.Weight = None,
    json: o.Json = False,
) -> None:
    """The parts of one triple's score, and the signals' reasons for it."""
    _, config = open_ranking(
        workspace, model=model, method=method, preset=preset, weight=weight, assuming=assuming, without=without
    )
    query, candidate = asking.triple_query(config.graph, (head, relation, tail), asked)
    if rests_on:
        return _show_support(config, query, candidate, json)
    standing, parts = answers.explain(config, *query, candidate)
    if json:
        return show_json(standing | {"parts": parts})
    show(standing["standing"])
    show_table(parts)


def _show_support(config: RankingConfig, query: tuple[int, int], candidate: int, json: bool) -> None:
    with progress_bar() as progress:
        found = support(config, query, candidate, progress)
    facts = named_facts(config.graph, found.facts)
    if json:
        return show_json(asdict(found) | {"facts": facts.to_dict("records")})
    show_table(facts[["head", "relation", "tail"]].to_dict("records"))
    show(str(found))
