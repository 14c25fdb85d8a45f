"""The panels that change the what-if: a new entity, and any one fact."""

from functools import partial

import streamlit as st

from kgcore.data.change import Fact
from pages.sections.predict import inventing
from pages.session import what_if
from pages.session.query import QueryChoice
from pages.session.state import Session
from pages.widgets.layout import row, wide
from pages.widgets.pickers import entity_picker, relation_picker
from pages.widgets.ranked import Question
from pages.widgets.text import say

PANELS = {"new": "Ask about something new", "fact": "Assume a fact, or switch one off"}
FACT_OPTIONS = ("fact_head", "fact_relation", "fact_tail")


def _show(session: Session, name: str | None) -> None:
    session.set_option("panel", name)
    for option in FACT_OPTIONS:
        session.set_option(option, None)


def buttons(session: Session) -> None:
    st.button("New entity", icon=":material/add:", help=f"{PANELS['new']}.", on_click=_show, args=(session, "new"))
    st.button("What if?", help=f"{PANELS['fact']}.", on_click=_show, args=(session, "fact"))


def panel(session: Session, query: QueryChoice) -> None:
    name = session.option("panel", PANELS, "")
    if not name:
        return
    with st.container(border=True):
        with row():
            with wide("panel"):
                say(PANELS[name], "heading")
            st.button("Cancel", on_click=_show, args=(session, None))
        form = inventing.form if name == "new" else _fact_form
        if form(session, query):
            _show(session, None)
            st.rerun()


def _holds(session: Session, query: QueryChoice, fact: Fact) -> bool:
    """In the view that ranks this query, under the what-if."""
    change = session.what_if
    graph = session.model.graph if Question.of(session.model, query, change).split else session.graph
    return fact in change.added or (fact not in change.removed and what_if.is_learned(graph, fact))


def _fact_form(session: Session, query: QueryChoice) -> bool:
    """It starts as the query. Returns whether the what-if was changed."""
    graph = session.assumed_graph
    labels = graph.entities

    def end_picker(end: str) -> str:
        option = f"fact_{end}"
        id_ = session.option(option, labels.position, "" if end == query.side else query.entity)

        def pick(entity: int) -> None:
            session.set_option(option, labels.ids[entity])

        entity_picker(option, end.capitalize(), labels.position.get(id_), pick, graph=graph)
        return id_

    relation = session.option("fact_relation", graph.relations.position, query.relation)
    columns = st.columns([3, 3, 3, 1.5], vertical_alignment="center")
    with columns[0]:
        head = end_picker("head")
    with columns[1]:
        pick = partial(session.set_option, "fact_relation")
        relation_picker(session, "fact_relation", relation, pick, label="Its relation")
    with columns[2]:
        tail = end_picker("tail")
    fact = head, relation, tail
    known = _holds(session, query, fact)
    label = "Switch it off" if known else "Assume it"
    if not columns[3].button(label, key="fact.apply", type="primary", disabled=not (head and tail), width="stretch"):
        return False
    if known:
        session.switch_off([fact])
    else:
        session.assume([fact])
    return True
