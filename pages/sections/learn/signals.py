"""The lesson's steps that are each about one of the demo's signals."""

from collections.abc import Iterator
from contextlib import suppress

import streamlit as st

from kgcore.analysis.examples import examples
from kgcore.display.board import Display, Formula
from kgcore.errors import UserError
from kgcore.rerank.methods import alone
from kgcore.rerank.weights import Weights
from kgcore.signals.explanation import Reason
from kgcore.signals.registry import SIGNAL_OF, WEIGHTS
from kgcore.storage.manifest import BASE, RERANKED
from kgcore.workspace.model import Model
from pages.sections.learn.example import ROWS, Example, demo_model
from pages.session.server import BY_MODEL
from pages.session.state import current
from pages.widgets.board import board
from pages.widgets.sliders import Sliders
from pages.widgets.text import marked_list, say

TRIED_EXAMPLES = 60
# An example must have turned by this share of the slider, and stay so to its end.
TURNED_BY = 0.4
PATHS = 2
ROWS_ABOVE_PATHS = 5


def _decided_by(model: Model, key: str, kind: str, within: int = ROWS) -> Iterator[Example]:
    """Examples that this one weight fixes or breaks by itself. Last, in case there is none, the signal's clearest."""
    rows = examples(model.method(alone(SIGNAL_OF[key])), kind, within)[:TRIED_EXAMPLES].tolist()
    for row in rows:
        example = Example(model, *row)
        if key in example.scored.signal_scores:
            tops = [example.predict({key: WEIGHTS[key].most * share}).order(1)[0] for share in (TURNED_BY, 1)]
            if all((top == example.answer) == (kind == "fixed") for top in tops):
                yield example
    yield next(each for row in rows if key in (each := Example(model, *row)).scored.signal_scores)


@st.cache_resource(hash_funcs=BY_MODEL, show_spinner=False)
def _example(model: Model, key: str, kind: str) -> Example:
    return next(_decided_by(model, key, kind))


@st.cache_resource(hash_funcs=BY_MODEL, show_spinner="Looking for paths…")
def _example_with_paths(model: Model) -> tuple[Example, list[Reason]]:
    """The first whose answer starts on the board, and is reached by a path of two links."""
    for example in _decided_by(model, "mu", "fixed", ROWS_ABOVE_PATHS):
        reasons = model.reranker.explain(example.scored, example.answer, ["evidence"])["evidence"].reasons
        paths = [reason for reason in reasons if reason.kind == "path"]
        if any(len(path.edges) == 2 for path in paths):
            break
    return example, sorted(paths, key=lambda path: len(path.edges))[:PATHS]


def _linked_weight(option: str, key: str) -> dict[str, float]:
    with suppress(UserError):
        return Weights.read({"shared": {key: current().options.get(option, 0)}}).shared
    return {}


def _worked_example(step: str, example: Example, formula: Formula, rows: int = ROWS) -> None:
    key = formula.key
    option = f"{step}_weight"
    values = _linked_weight(option, key)
    tuned = example.model.reranker.values(example.model.tuned, example.relation)

    def move(moved: dict[str, float]) -> None:
        if key in moved:
            current().set_option(option, f"{moved[key]:g}" if moved[key] else None)

    sliders = Sliders([key], values, tuned, move=move, reset=lambda: move({key: tuned.get(key, 0)}))
    example.introduce()
    board(f"lesson.{step}", example.predict(values), Display(rows=rows, show_known=False, formula=formula), sliders)


def _text_formula(model: Model) -> Formula:
    return Formula("lambda", "p", scale=model.reranker.base.temperature)


def prototypes() -> None:
    _worked_example(
        "prototypes", _example(demo_model().method("prototypes"), "beta", "fixed"), Formula("beta", "similarity")
    )


def text() -> None:
    model = demo_model().method("text")
    _worked_example("text", _example(model, "lambda", "fixed"), _text_formula(model))


def evidence() -> None:
    example, paths = _example_with_paths(demo_model())
    _worked_example("evidence", example, Formula("mu", "evidence"), ROWS_ABOVE_PATHS)
    marked_list([(path.text, path.marks) for path in paths])


def hurting() -> None:
    model = demo_model().method("text")
    _worked_example("hurting", _example(model, "lambda", "broke"), _text_formula(model))
    ranks = demo_model().results("valid").ranks
    helped = (ranks[RERANKED] < ranks[BASE]).sum()
    hurt = (ranks[RERANKED] > ranks[BASE]).sum()
    queries = len(ranks[BASE])
    say(f"With all signals tuned, reranking helps {helped:,} of the {queries:,} validation queries and hurts {hurt:,}.")
