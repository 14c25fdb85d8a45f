"""Choosing an entity, a relation, the allowed candidates and the weights."""

from collections import Counter
from collections.abc import Callable

import streamlit as st

from kgcore.data.graph import Graph, Side
from kgcore.data.lookup import restrict, search
from kgcore.display.text import shortened
from kgcore.errors import UserError
from kgcore.rerank.methods import method_title
from kgcore.rerank.roles import SUITS
from pages.session.state import Session, current
from pages.session.views import view_with
from pages.session.weights import WeightChoice
from pages.widgets.components import FINDER
from pages.widgets.controls import bound
from pages.widgets.text import distinct_names, say

MATCHES = 30
LONGEST_SEARCH = 200
MOST_TYPES = 500


@st.fragment
def entity_picker(
    key: str, label: str, chosen: int | None, pick: Callable[[int], None], *, graph: Graph | None = None
) -> None:
    """Among the entities of `graph`, or the session's.

    Typing reruns only this fragment. Only the matches go to the browser, so any number of entities will do.
    """
    state = st.session_state
    if state.pop(f"{key}.picked", False):
        st.rerun()
    graph = graph or current().graph
    labels = graph.entities

    def picked(entity: int) -> None:
        if entity in range(len(labels)):
            state.update({f"{key}.typed": None, f"{key}.picked": True})
            pick(entity)

    def match(entity: int) -> dict[str, object]:
        return {
            "entity": entity,
            "name": shortened(labels.names[entity], 80),
            "id": shortened(labels.ids[entity], 40),
            "about": shortened(labels.descriptions[entity], 90),
        }

    typed = state.get(f"{key}.typed")
    found = [] if typed is None else search(labels, typed[:LONGEST_SEARCH], MATCHES, graph.degrees)
    name = "" if chosen is None else labels.names[chosen]
    data = {"label": label, "chosen": name, "typed": typed, "matches": list(map(match, found))}
    FINDER(key, data, typed=lambda event: state.update({f"{key}.typed": str(event["typed"])}), picked=picked)


def _fitting_first(session: Session, names: dict[str, str], chosen: str, entity: int, side: Side) -> dict[str, str]:
    graph = session.graph
    suits, answers = view_with(session, entity).reranker.roles.of_entity(entity)
    directed = {id_: graph.directed_relation(index, side) for id_, index in graph.relations.position.items()}

    def fit(id_: str) -> tuple[bool, float]:
        return bool(answers[directed[id_]]), round(float(suits[directed[id_]]), 2)

    def title(id_: str) -> str:
        usual = suits[directed[id_]] >= SUITS or id_ == chosen
        return names[id_] if usual else f"{names[id_]}  ·  unusual here"

    return {id_: title(id_) for id_ in sorted(names, key=fit, reverse=True)}


def relation_picker(
    session: Session,
    key: str,
    chosen: str,
    pick: Callable[[str], None],
    *,
    of: tuple[int, Side] | None = None,
    label: str = "Relation",
) -> None:
    """Given an entity and the side that is asked for, the relations that fit it come first."""
    names = distinct_names(session.graph.relations)
    titles = dict(sorted(names.items(), key=lambda item: item[1].casefold()))
    if of is not None:
        titles = _fitting_first(session, titles, chosen, *of)
    options = {"options": list(titles), "format_func": titles.get, "label_visibility": "collapsed"}
    bound(st.selectbox, label, key, chosen, pick, **options)


def method_switch(session: Session) -> None:
    model = session.model
    titles = {name: method_title(name) for name in dict.fromkeys([*model.methods, session.method])}
    if len(titles) > 1:
        options = {"options": list(titles), "format_func": titles.get, "required": True}
        bound(
            st.segmented_control,
            "Method",
            "method",
            session.method,
            session.switch_method,
            label_visibility="collapsed",
            **options,
        )


def weights_picker(session: Session) -> None:
    """Edited weights are an entry of their own, so that they never stand under another's name."""
    model = session.model
    presets = session.presets
    names = [None, *presets]
    choices = {choice.label(model, presets): choice for choice in map(WeightChoice, names)}
    label = session.weights_label
    choices.setdefault(label, session.choice)

    def pick(new: str) -> None:
        if new != label:
            session.choice = choices[new]

    edited = session.choice.is_edited(model, presets)
    # A quick second move still reports the box as it stood. Its own key keeps that from passing for a choice.
    key = "edited_weights" if edited else "weights"
    bound(st.selectbox, "Weights", key, label, pick, options=list(choices), label_visibility="collapsed", width=180)
    if edited:
        st.button("Reset", type="tertiary", help="Undo the edits.", on_click=session.use, args=(session.choice.preset,))


def candidate_limits(session: Session) -> None:
    """They apply before any shortlist is drawn."""
    restriction = session.restriction
    label = f"{restriction.allowed.sum():,} candidates" if restriction else "All candidates"
    popover = st.popover(label, icon=":material/filter_list:", key="limits", on_change="rerun")
    if not popover.open:
        return
    labels = session.graph.entities

    def limit(types: tuple[str, ...], listed: str) -> None:
        try:
            restrict(labels, types, listed)
        except UserError as error:
            session.problems.append(str(error))
        else:
            session.types = types
            session.listed = listed

    def limit_types(types: list[str]) -> None:
        limit(tuple(types), session.listed)

    def limit_to_list(listed: str) -> None:
        limit(session.types, listed)

    with popover:
        common = [type_ for type_, _ in Counter(labels.types).most_common(MOST_TYPES) if type_]
        if types := list(dict.fromkeys([*common, *session.types])):
            bound(st.multiselect, "Only these types", "types", list(session.types), limit_types, options=types)
        bound(st.text_area, "Only these ids or names, one a line", "listed", session.listed, limit_to_list, width=340)
        if restriction and (
            unmatched := restrict(session.assumed_graph.entities, session.types, session.listed).unmatched
        ):
            say(f"No entity matches: {', '.join(unmatched)}", "warning")
