"""The facts that the graph most likely lacks, to accept or reject."""

from typing import Any

import pandas as pd
import streamlit as st

from kgcore.analysis import discovery, exports
from kgcore.analysis.asking import RankingConfig
from kgcore.data.export import to_csv_bytes
from kgcore.rerank.probability import MEANING
from kgcore.rerank.weights import Weights
from kgcore.signals.registry import quick
from kgcore.workspace.model import Model
from pages.session import server
from pages.widgets import querying
from pages.widgets.frame import heading, open_query
from pages.widgets.pickers import candidate_limits, entity_picker, preset_picker, relation_picker
from pages.widgets.text import say

SHOWN = 20
KEPT = 500
# Queries × entities. A large graph is searched less widely, so that the page still comes soon.
SEARCHED_SCORES = 40_000_000


@st.cache_resource(max_entries=16, hash_funcs=server.BY_MODEL, show_spinner="Searching…")
def search(
    model: Model, entity: int | None, relation: int | None, weights: str, limits: Any, _allowed: Any
) -> discovery.Discovery:
    config = RankingConfig(model, Weights.read(weights), _allowed)
    most = max(100, min(discovery.SEARCHED, SEARCHED_SCORES // len(model.graph.entities)))
    all_quick = config.weights.signals() == quick(config.weights.signals())
    return discovery.discover(config, entity, relation, count=KEPT if all_quick else discovery.RESCORED, searched=most)


session = heading("Discover", "The most likely facts that are in no split of the graph.")
workspace, model, state = session.workspace, session.model, st.session_state
graph, query = workspace.graph, querying.opening_query(session)
entity = relation = None

with st.container(horizontal=True, vertical_alignment="center"):
    scope = st.segmented_control(
        "Scope",
        ["An entity", "A relation", "The whole graph"],
        default="A relation",
        required=True,
        label_visibility="collapsed",
    )
    with st.container():
        if scope == "An entity":
            entity = graph.entities.position.get(
                state.get("discover_entity", ""), graph.entities.position[query.entity]
            )
            entity_picker(
                "discover_find", "Entity", entity, lambda new: state.update(discover_entity=graph.entities.ids[new])
            )
        elif scope == "A relation":
            relation = graph.relations.position.get(
                state.get("discover_relation", ""), graph.relations.position[query.relation]
            )
            relation_picker(
                session, "discover_box", graph.relations.ids[relation], lambda id_: state.update(discover_relation=id_)
            )
    preset_picker(session)
    candidate_limits(session)

result = search(
    model, entity, relation, session.weights.model_dump_json(), (session.types, session.listed), session.allowed
)
found = result.suggestions
remarks = [
    model.answering.provenance,
    f"Searched the {result.searched:,} most promising of {result.plausible:,} plausible queries.",
    *[f"Probability: {MEANING}"] * any(each.probability is not None for each in found),
    *result.remarks,
]
say(" ".join(remarks), "quiet")

with st.container(horizontal=True, vertical_alignment="center"):
    page = st.number_input("Page", 1, max(1, -(-len(found) // SHOWN)), label_visibility="collapsed", width=120)
    shown = found[(page - 1) * SHOWN : page * SHOWN]
    table = exports.suggestions(workspace, RankingConfig(model, session.weights, session.allowed), shown)
    decided = exports.reviews(workspace)
    downloads: dict[str, tuple[str, pd.DataFrame]] = {
        "suggestions": ("These suggestions", table),
        "decisions": (f"{len(decided):,} decisions", decided),
    }
    for name, (label, frame) in downloads.items():
        st.download_button(
            label, to_csv_bytes(frame), f"{name}.csv", "text/csv", icon=":material/download:", on_click="ignore"
        )
    if server.read_only():
        say("This app is shared, so decisions cannot be saved.", "quiet")
if not found:
    say("Nothing to suggest here.", "info")

for each, row in zip(shown, table.to_dict("records"), strict=True):
    fact, key = (row["head id"], row["relation id"], row["tail id"]), f"{each.entity}.{each.relation}.{each.candidate}"
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        if each.probability is not None:
            with st.container(width=48):
                say(f"{row['probability']:.0%}" if row["probability"] >= 0.005 else "<1%", "heading")
        with st.container(gap=None):
            say(f"{row['head']} → {row['relation']} → {row['tail']}", "heading")
            say(row["reason"] or "The embeddings suggest it; no single path or similar fact stands out.", "quiet")
        for decision, verb in (("accepted", "Accept"), ("rejected", "Reject")):
            taken = row["decision"] == decision
            st.button(
                decision.capitalize() if taken else verb,
                key=f"{decision}.{key}",
                type="primary" if taken else "secondary",
                disabled=server.read_only(),
                on_click=None if server.read_only() else workspace.reviews.decide,
                args=(fact, None if taken else decision),
            )
        if st.button("Inspect", key=f"inspect.{key}", type="tertiary"):
            open_query((each.entity, each.relation), focus=each.candidate)
