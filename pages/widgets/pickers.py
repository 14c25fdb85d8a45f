"""Choosing an entity, a relation, the allowed candidates and a preset."""

from collections import Counter
from collections.abc import Callable

import streamlit as st

from kgcore.data.graph import Side
from kgcore.data.lookup import restrict, search
from kgcore.errors import UserError
from kgcore.rerank.roles import SUITS
from kgcore.storage.manifest import RERANKED
from pages.session.state import Session, current
from pages.widgets.components import FINDER
from pages.widgets.frame import bound
from pages.widgets.text import distinct_names, say, shortened

MATCHES = 30
LONGEST_SEARCH = 200


@st.fragment
def entity_picker(key: str, label: str, chosen: int | None, pick: Callable[[int], None]) -> None:
    """Typing reruns only this fragment. Only the matches go to the browser, so any number of entities will do."""
    graph, state = current().workspace.graph, st.session_state
    labels, typed = graph.entities, state.get(f"{key}.typed")
    if state.pop(f"{key}.picked", False):
        st.rerun()

    def picked(entity: int) -> None:
        if 0 <= entity < len(labels):
            state[f"{key}.typed"], state[f"{key}.picked"] = None, True
            pick(entity)

    found = [] if typed is None else search(labels, typed[:LONGEST_SEARCH], MATCHES, graph.degrees)
    matches = [
        [i, shortened(labels.names[i], 80), shortened(labels.ids[i], 40), shortened(labels.descriptions[i], 90)]
        for i in found
    ]
    data = {
        "label": label,
        "chosen": "" if chosen is None else labels.names[chosen],
        "typed": typed,
        "matches": matches,
    }
    FINDER(key, data, typed=lambda event: state.update({f"{key}.typed": str(event["text"])}), picked=picked)


def relation_picker(
    session: Session, key: str, chosen: str, pick: Callable[[str], None], asker: tuple[int, Side] | None = None
) -> None:
    """Given an entity and a side, the relations that fit it come first."""
    graph, names = session.workspace.graph, distinct_names(session.workspace.graph.relations)
    ids = sorted(names, key=lambda id_: names[id_].casefold())
    if asker is not None:
        entity, side = asker
        suits, answers = session.model.answering.reranker.roles.of_entity(entity)
        position = {id_: graph.directed_relation(index, side) for id_, index in graph.relations.position.items()}
        ids.sort(key=lambda id_: (-bool(answers[position[id_]]), -round(float(suits[position[id_]]), 2)))
        names = {
            id_: name if suits[position[id_]] >= SUITS or id_ == chosen else f"{name}  ·  unusual here"
            for id_, name in names.items()
        }
    bound(st.selectbox, "Relation", key, chosen, pick, options=ids, format_func=names.get, label_visibility="collapsed")


def preset_picker(session: Session, key: str = "preset", width: int = 190) -> None:
    variants, saved = session.model.entry.variants, session.workspace.presets.all()
    labels = {"": "Weights: tuned"} | {name: f"Weights: {name}" for name in variants if name != RERANKED}
    labels |= {name: f"Preset: {name}" for name in saved}
    options = {"options": list(labels), "format_func": labels.get, "label_visibility": "collapsed", "width": width}
    bound(
        st.selectbox,
        "Weights",
        key,
        session.preset if session.preset in labels else "",
        lambda name: session.use(name or None),
        **options,
    )


def candidate_limits(session: Session) -> None:
    """They apply before any shortlist is drawn, on every page."""

    def limit(types: tuple[str, ...], listed: str) -> None:
        try:
            restrict(session.workspace.graph.entities, types, listed)
            session.types, session.listed = types, listed
        except UserError as error:
            session.problems.append(str(error))

    restriction = session.restriction
    label = f"{restriction.allowed.sum():,} candidates" if restriction else "All candidates"
    popover = st.popover(label, icon=":material/filter_list:", key="limits", on_change="rerun")
    if popover.open:
        with popover:
            types = [type_ for type_, _ in Counter(session.workspace.graph.entities.types).most_common(500) if type_]
            if types:
                bound(
                    st.multiselect,
                    "Only these types",
                    "types",
                    list(session.types),
                    lambda new: limit(tuple(new), session.listed),
                    options=types,
                )
            bound(
                st.text_area,
                "Only these ids or names, one a line",
                "listed",
                session.listed,
                lambda new: limit(session.types, new),
                width=340,
            )
            if restriction and restriction.unmatched:
                say(f"No entity matches: {', '.join(restriction.unmatched)}", "warning")
