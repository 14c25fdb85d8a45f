"""Describing an entity that the graph lacks."""

from typing import cast

import streamlit as st

from kgcore.data.change import Fact
from kgcore.data.graph import Side
from kgcore.data.parts import Attributes
from kgcore.errors import UserError
from kgcore.rerank.roles import SUITS
from pages.sections.predict import pasted
from pages.session import what_if
from pages.session.query import QueryChoice
from pages.session.state import Session
from pages.session.views import assumed_view
from pages.widgets.chips import Chip, chip_row
from pages.widgets.pickers import entity_picker, relation_picker
from pages.widgets.querying import current_query
from pages.widgets.text import fact_title, say

ENDS = {"head": "It is the head", "tail": "It is the tail"}
LONGEST_PASTE = 10_000
# A relation that it has no answer for is asked first, if this share of the entities like it have one.
USUAL = 0.5
# Stands for the new entity in a picked fact, until it has an id.
ITSELF = ""


def form(session: Session, query: QueryChoice) -> bool:
    """Returns whether the entity was made."""
    say("Give a name, a description or a few facts: any one of them will do.", "quiet")
    left, right = st.columns([2, 3], gap="medium")
    # Leaving a box must not run the page, which would reset the list that the visitor has just opened.
    with left:
        name = st.text_input("Name", max_chars=what_if.LONGEST_NAME, key="new.name", on_change="ignore").strip()
        description = st.text_area(
            "Description", max_chars=what_if.LONGEST_DESCRIPTION, key="new.description", on_change="ignore"
        ).strip()
    with right:
        _pick_facts(session, query, name or "It")
        example = "relation, tail\nhead, relation, ?"
        lines = st.text_area(
            "Or paste facts",
            key="new.pasted",
            on_change="ignore",
            max_chars=LONGEST_PASTE,
            placeholder=example,
            help=pasted.LAYOUT,
        )
    if not st.button("Ask about it", type="primary"):
        return False
    try:
        return _invent(session, name, description, lines)
    except UserError as error:
        say(str(error), "error")
        return False


def _pick_facts(session: Session, query: QueryChoice, name: str) -> None:
    graph = session.assumed_graph
    relation = session.option("fact_relation", graph.relations.position, query.relation)
    session.picked_facts = [fact for fact in session.picked_facts if _can_be_told(session, fact)]

    def pick(entity: int) -> None:
        other = graph.entities.ids[entity]
        fact = (ITSELF, relation, other) if end == "head" else (other, relation, ITSELF)
        session.picked_facts = list(dict.fromkeys([*session.picked_facts, fact]))

    def chip(fact: Fact) -> Chip:
        return Chip(repr(fact), fact_title(graph, fact, unknown=name), lambda: session.picked_facts.remove(fact))

    say("Pick facts")
    columns = st.columns([2.4, 3, 3], vertical_alignment="center")
    with columns[0]:
        end = cast(
            Side, st.selectbox("Its end", list(ENDS), format_func=ENDS.__getitem__, label_visibility="collapsed")
        )
    with columns[1]:
        relation_picker(
            session,
            "fact_relation",
            relation,
            lambda id_: session.set_option("fact_relation", id_),
            label="Its relation",
        )
    with columns[2]:
        entity_picker("other_end", "The other end", None, pick, graph=graph)
    with st.container():
        if session.picked_facts:
            chip_row("picked_facts", list(map(chip, session.picked_facts)), "Leave out")


def _can_be_told(session: Session, fact: Fact) -> bool:
    graph = session.assumed_graph
    ends = [end for end in fact[::2] if end != ITSELF]
    return fact[1] in graph.relations.position and all(end in graph.entities.position for end in ends)


def _invent(session: Session, name: str, description: str, lines: str) -> bool:
    id_ = what_if.unused_id(session.assumed_graph)
    facts = [(head or id_, relation, tail or id_) for head, relation, tail in session.picked_facts]
    facts += pasted.read_facts(lines, session.assumed_graph, id_, name)
    if not (name or description or facts):
        raise UserError("Give it a name, a description or a fact first.")
    change = what_if.with_text(session.what_if, id_, Attributes(name or what_if.UNNAMED, description))
    change = what_if.assumed(change, facts)
    what_if.check(change, session.graph)
    session.suppose(change)
    session.picked_facts = []
    session.ask(_open_question(session, id_))
    return True


def _open_question(session: Session, id_: str) -> QueryChoice:
    """A relation that suits the entity, if possible with no answer yet. Among those, the one in view comes first."""
    view = assumed_view(session)
    entity = view.graph.entities.position[id_]
    _, relation = current_query(session).positions(view.graph)
    suits, answers = view.reranker.roles.of_entity(entity)
    for fit, least in ((suits * (answers == 0), USUAL), (suits, SUITS)):
        if fit.max() >= least:
            return QueryChoice.of_row(view.graph, entity, relation if fit[relation] >= least else int(fit.argmax()))
    return QueryChoice.of_row(view.graph, entity, relation)
