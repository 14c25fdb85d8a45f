"""The lesson's steps on the task, the embeddings and the metrics."""

import numpy as np
import streamlit as st

from kgcore.display.board import Display
from kgcore.display.text import query_title
from kgcore.metrics.ranks import rank
from kgcore.signals.scores import NO_ENTITIES
from kgcore.storage.manifest import BASE, RERANKED
from kgcore.storage.places import DEMO
from kgcore.workspace.model import Model
from pages.sections.evaluate.figures import baseline_ranks
from pages.sections.learn.example import ROWS, Example, demo_model
from pages.session.server import BY_MODEL, open_workspace
from pages.widgets.board import board
from pages.widgets.controls import choice, toggle
from pages.widgets.text import say

# A query with about this many right answers, and this filtered rank, shows the filter within a few rows.
RIGHT_ANSWERS = 5
FILTERED_RANK = 2
KS = ("1", "3", "10", "30", "100", "300", "1000")


def formula(*parts: str) -> None:
    """Parts stand side by side, or on a phone one above the other."""
    with st.container(horizontal=True, horizontal_alignment="center", gap="medium", key="formula"):
        for part in parts:
            st.latex(part, width="content")


def task() -> None:
    revealed = toggle("Reveal the answer", "reveal")
    example = Example.opening(demo_model())
    example.introduce()
    board("lesson.task", example.predict({}), Display(rows=ROWS, show_known=False, show_answer=revealed))
    place = f"{example.base_answer().rank:g}" if revealed else "?"
    entities = len(example.model.graph.entities)
    formula(rf"\text{{rank}} = 1 + \text{{those scored higher}} = {{{place}}} \text{{ of }} {entities}")


def embeddings() -> None:
    names = open_workspace(DEMO).manifest.models
    titles = {name: demo_model(name).title for name in names}
    model = demo_model(choice(st.selectbox, "Score function", "function", titles, width=240))
    example = Example.opening(model)
    example.introduce()
    board("lesson.embeddings", example.predict({}), Display(rows=ROWS, show_known=False))
    head = model.reranker.base.embeddings.entities[example.entity]
    formula(
        rf"h = ({head[0]:.2f}, {head[1]:.2f}, \ldots) \in \mathbb{{R}}^{{{len(head)}}}",
        rf"f(h, r, t) = {model.function.formula} = {example.base_answer().base_score:.2f}",
    )


@st.cache_resource(hash_funcs=BY_MODEL, show_spinner=False)
def _with_several_answers(model: Model) -> Example:
    results = model.results("valid")
    known = model.reranker.known("valid")
    answers = np.array([len(known.answers(entity, relation)) for entity, relation, _ in results.rows.tolist()])
    misfit = abs(answers - RIGHT_ANSWERS) + abs(results.ranks[BASE] - FILTERED_RANK)
    return Example(model, *results.rows[misfit.argmin()].tolist())


def filtering() -> None:
    filtered = toggle("Filter out the other right answers", "filter")
    example = _with_several_answers(demo_model())
    graph = example.model.graph
    scores = example.scored.base
    also_right = example.predict({}).unranked
    skipped = also_right if filtered else NO_ENTITIES
    order = np.argsort(-scores)
    verdicts = dict.fromkeys(also_right.tolist(), "also right") | {example.answer: "the answer we ask for"}
    table = [
        {"rank": place, "candidate": graph.entities.names[entity], "it is": verdicts.get(entity, "not a known fact")}
        for place, entity in enumerate(order[~np.isin(order, skipped)][:ROWS].tolist(), 1)
    ]
    say(query_title(graph, example.entity, example.relation), "heading")
    st.dataframe(table, hide_index=True, width=640)
    raw = rank(scores, example.answer, NO_ENTITIES)
    place = rank(scores, example.answer, skipped)
    less = rf" - {raw - place:g}\text{{ also right}}" if filtered else ""
    formula(
        rf"\text{{rank}} = 1 + {raw - 1:g}\text{{ ahead}}{less} = {place:g}",
        rf"\text{{reciprocal rank}} = 1/{place:g} = {1 / place:.2f}",
    )


def metrics() -> None:
    k = int(choice(st.select_slider, "k", "k", KS, label_visibility="visible", width=420))
    model = demo_model()
    results = model.results("valid")
    popular = baseline_ranks(model, "valid", "Popularity", results.rows)
    scorers = {
        "Always name the most popular answers": popular,
        model.title: results.ranks[BASE],
        "With reranking": results.ranks[RERANKED],
    }
    tails = ~model.graph.asks_head(results.rows[:, 1])
    sides = {"tail queries": tails, "head queries": ~tails, "both": np.ones(len(tails), bool)}
    table = [
        {f"Hits@{k}": name} | {side: float((ranks[own] <= k).mean()) for side, own in sides.items()}
        for name, ranks in scorers.items()
    ]
    bars = {side: st.column_config.ProgressColumn(format="%.2f", min_value=0, max_value=1) for side in sides}
    st.dataframe(table, hide_index=True, column_config=bars)
    hits = int((popular[tails] <= k).sum())
    total = int(tails.sum())
    formula(
        rf"\text{{Hits@}}{k}\text{{ of popularity, on tails}}",
        rf"= \frac{{\text{{answers ranked}} \le {k}}}{{\text{{queries}}}}",
        rf"= \frac{{{hits}}}{{{total}}} = {hits / total:.2f}",
    )
