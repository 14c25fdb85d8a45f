"""The Tune page's sliders, figures and heat maps."""

from typing import Any

import numpy as np
import streamlit as st

from kgcore.analysis.tuning_set import FEW_ROWS, TuningSet
from kgcore.data.graph import Ints, Split
from kgcore.display import colours
from kgcore.display.text import query_title
from kgcore.metrics.ranks import Ranks
from kgcore.metrics.summary import summarise
from kgcore.rerank.weights import Weights
from kgcore.signals.registry import SIGNAL_OF
from kgcore.workspace.model import Model
from pages.session.link import write_link
from pages.session.server import BY_MODEL
from pages.session.state import Session
from pages.widgets.components import TUNER
from pages.widgets.frame import open_query
from pages.widgets.sliders import Sliders
from pages.widgets.text import say

MOVERS = 5
SHOWN = {"mrr": "MRR", "hits@1": "Hits@1", "hits@3": "Hits@3", "hits@10": "Hits@10"}
FILTERS = {
    "valid": "validation queries, filtered by train and validation, which reads lower than test",
    "test": "test queries, filtered by all splits",
}
GUIDE = (
    "○ is where you are, ★ the best point. Click to jump. The charts are a guide: a sample, and only near rivals move."
)


@st.cache_resource(max_entries=12, hash_funcs=BY_MODEL, show_spinner="Scoring the held-out queries…")
def _tuning_set(model: Model, relation: int | None, split: Split) -> TuningSet:
    return TuningSet(model, relation, split)


def relation_in_view(session: Session) -> str | None:
    return session.option("scope", session.workspace.graph.relations.position, "") or None


def tuning_set_of(session: Session, split: Split) -> TuningSet:
    relation = session.workspace.graph.relations.position.get(relation_in_view(session) or "")
    return _tuning_set(session.model, relation, split)


def _surfaces(tuning_set: TuningSet, weights: Weights) -> list[dict[str, Any]]:
    return [
        {
            "axes": [{"key": weight.key, "symbol": weight.symbol, "grid": weight.grid} for weight in surface.block],
            "mrr": surface.mrr.round(5).tolist(),
            "colour": colours.of_signal(SIGNAL_OF[surface.block[0].key]),
            "title": f"MRR of {surface.rows:,} {surface.block[0].side or ''} queries",
        }
        for surface in tuning_set.surfaces(weights)
    ]


def _movers(tuning_set: TuningSet, after: Ranks) -> dict[str, list[dict[str, Any]]]:
    graph = tuning_set.model.graph

    def listed(rows: Ints) -> list[dict[str, Any]]:
        movers = []
        for row in rows[:MOVERS].tolist():
            entity, relation, answer = tuning_set.rows[row].tolist()
            query = query_title(graph, entity, relation, f"[{graph.entities.names[answer]}]")
            movers.append({"row": row, "query": query, "before": tuning_set.before[row], "after": after[row]})
        return movers

    gain = 1 / after - 1 / tuning_set.before
    order = np.argsort(-gain, kind="stable")
    return {"Helped most": listed(order[gain[order] > 0]), "Hurt most": listed(order[gain[order] < 0][::-1])}


def _results(tuning_set: TuningSet, weights: Weights) -> dict[str, Any]:
    before = tuning_set.before
    after = tuning_set.ranks(weights)
    base = summarise(before)
    reranked = summarise(after)
    size = f"All {tuning_set.of:,}"
    if len(tuning_set.rows) < tuning_set.of:
        size = f"A sample of {len(tuning_set.rows):,} of the {tuning_set.of:,}"
    surfaces = _surfaces(tuning_set, weights)
    return {
        "figures": [{"label": label, "before": base[name], "after": reranked[name]} for name, label in SHOWN.items()],
        "helped": int((after < before).sum()),
        "hurt": int((after > before).sum()),
        "caption": f"{size} {FILTERS[tuning_set.split]}. Changes are against the base model.",
        "movers": _movers(tuning_set, after),
        "surfaces": surfaces,
        "guide": GUIDE if surfaces else "",
    }


def _warn(tuning_set: TuningSet) -> None:
    if tuning_set.split == "test":
        say("These are test figures. Weights that you choose by them will look better here than they are.", "warning")
    elif tuning_set.of < FEW_ROWS:
        say(f"Only {tuning_set.of} validation queries: weights tuned on so few are likely to overfit.", "warning")


def tuner(session: Session, split: Split) -> None:
    _tuner(session, split, session.weights_label, session.weights)


@st.fragment
def _tuner(session: Session, split: Split, page_label: str, page_weights: Weights) -> None:
    """A release reruns only this fragment, unless the rest of the page, drawn under `page_weights`, is outdated."""
    weights = session.weights
    if session.weights_label != page_label or (st.session_state.get("presets") and weights != page_weights):
        st.rerun()
    tuning_set = tuning_set_of(session, split)
    opened = st.session_state.pop("tuner.opened", None)
    if opened in range(len(tuning_set.rows)):
        open_query(tuning_set.rows[opened].tolist(), graph=tuning_set.model.graph)
    if not len(tuning_set.rows):
        return say(f"This relation has no {split} queries that were measured.", "info")
    with st.container():
        _warn(tuning_set)
    relation = relation_in_view(session)
    differing = [] if relation else [key for values in weights.relations.values() for key in values]
    sliders = Sliders.of_session(session, relation, notes=dict.fromkeys(differing, "relations differ; moving sets all"))
    TUNER(
        "tuner",
        sliders.data("tuner") | _results(tuning_set, weights),
        opened=lambda row: st.session_state.update({"tuner.opened": row}),
        **sliders.handlers("tuner"),
    )
    write_link()
