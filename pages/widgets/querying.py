"""The controls of Predict: the query, the jumps to examples, and the query's sheet."""

import random
from dataclasses import replace

import numpy as np
import streamlit as st

from kgcore.data.graph import Split
from kgcore.signals.signal import Sheet
from kgcore.signals.text import Text
from kgcore.workspace.examples import examples
from pages.widgets import served
from pages.widgets.frame import bound
from pages.widgets.pickers import entity_picker, relation_picker
from pages.widgets.text import say
from pages.widgets.visit import Query, Visit, current

JUMPS = {
    "fixed": ("Fixed", "A validation query that reranking fixed."),
    "broke": ("Broken", "A validation query that reranking broke."),
    "unreached": ("Out of reach", "A validation query whose answer reranking cannot reach."),
    "random": ("Random", "A random query."),
}


def opening_query(visit: Visit) -> Query:
    if visit.query is None:
        fixed = examples(visit.model, "fixed")
        row = (fixed if len(fixed) else examples(visit.model, "random"))[0]
        caption = "A chosen example: the code picked a validation query that reranking fixes." if len(fixed) else ""
        visit.ask(Query.of_row(visit.workspace.graph, *row), caption)
    assert visit.query is not None
    return visit.query


def query_bar(visit: Visit, query: Query) -> None:
    graph = visit.workspace.graph
    entity = graph.entities.position[query.entity]

    def change(**parts: str) -> None:
        assert visit.query is not None
        visit.ask(replace(visit.query, answer=None, **parts))

    def pick(new: int) -> None:
        """Keep the relation if it suits the new entity at all, and otherwise take the one that suits it best."""
        suits, asked = (
            visit.model.explorer.suitability(np.array([new]))[0][0],
            (visit.query or query).positions(graph)[1],
        )
        visit.ask(Query.of_row(graph, new, asked if suits[asked] > 0.02 or not suits.any() else int(suits.argmax())))

    columns = st.columns([4, 4, 2.6], vertical_alignment="center")
    with columns[0]:
        entity_picker("entity", "Entity", entity, pick)
    with columns[1]:
        relation_picker(visit, "relation", query.relation, lambda id_: change(relation=id_), (entity, query.side))
    with columns[2]:
        sides = {
            "options": ["tail", "head"],
            "format_func": "Predict the {}".format,
            "required": True,
            "width": "stretch",
        }
        bound(
            st.segmented_control,
            "Direction",
            "side",
            query.side,
            lambda side: change(side=side),
            label_visibility="collapsed",
            **sides,
        )


def jump_buttons(visit: Visit) -> None:
    def jump(kind: str) -> None:
        rows = examples(current().model, kind)
        if len(rows):
            visit.ask(Query.of_row(visit.workspace.graph, *rows[random.randrange(len(rows))]), JUMPS[kind][1])
        else:
            visit.problems.append(f"This model has no example of the kind: {JUMPS[kind][0].lower()}.")

    for kind, (label, about) in JUMPS.items():
        st.button(label, help=about, on_click=jump, args=(kind,))


def held_out(visit: Visit, query: Query) -> tuple[int | None, Split]:
    """The answer to rank, and the last split that filters its rivals. Test facts count only on request."""
    graph, reranker = visit.workspace.graph, visit.model.reranker
    asked, allowed = query.positions(graph), visit.allowed
    seen, choices = reranker.known("train").answers(*asked), dict[int, Split]()
    splits: tuple[Split, ...] = ("valid", "test") if visit.show_test else ("valid",)
    for split in splits:
        known = reranker.known(split).answers(*asked)
        choices |= {
            answer: split for answer in np.setdiff1d(known, seen).tolist() if allowed is None or allowed[answer]
        }
        seen = known
    wanted = graph.entities.position.get(query.answer or "")
    answer = wanted if wanted in choices else next(iter(choices), None)
    return answer, "train" if answer is None else choices[answer]


def sheet_of(visit: Visit, query: Query) -> Sheet:
    """Kept until the question changes, so that moving a weight never calls a model."""
    model, (answer, last) = visit.model, held_out(visit, query)
    key = served.model_key(model), query, answer, last, visit.types, visit.listed, tuple(visit.descriptions.items())
    if st.session_state.get("sheet", [None])[0] != key:
        with st.spinner("Scoring this query…"):
            st.session_state["sheet"] = (
                key,
                model.sheet(*query.positions(model.graph), last, answer, visit.allowed, dict(visit.descriptions)),
            )
    sheet: Sheet = st.session_state["sheet"][1]
    return sheet


def offer_download(visit: Visit, sheet: Sheet) -> None:
    text = visit.model.reranker.signals.get("text")
    for why in sheet.missing.values():
        say(f"{why} The ranking below goes without it.", "info")
    if (
        "text" in sheet.missing
        and isinstance(text, Text)
        and not served.read_only()
        and st.button("Download the encoder")
    ):
        with st.spinner("Downloading…"):
            text.download()
        del st.session_state["sheet"]
        st.rerun()
