"""The Tune page's sliders, figures and heat maps."""

from typing import Any

import numpy as np
import streamlit as st

from kgcore.analysis.tuning_set import FEW_ROWS, TuningSet
from kgcore.data.graph import Split
from kgcore.metrics.summary import summarise
from kgcore.rerank.tuning import Tuner
from kgcore.rerank.weights import Weights
from kgcore.signals.registry import SIGNAL_OF
from kgcore.workspace.model import Model
from pages.session.server import BY_MODEL
from pages.session.state import Session, write_link
from pages.widgets import colours
from pages.widgets.components import TUNER
from pages.widgets.frame import bound, open_query
from pages.widgets.sliders import on_move, slider_data
from pages.widgets.text import distinct_names, query_title, say

MOVERS = 5
SHOWN = {"mrr": "MRR", "hits@1": "Hits@1", "hits@3": "Hits@3", "hits@10": "Hits@10"}
RULES: dict[Tuner, str] = {"cautious": "Cautious rule", "paper": "The paper's grid"}
FILTERS = {
    "valid": "validation queries, filtered by train and validation, which reads lower than test",
    "test": "test queries, filtered by all splits",
}


@st.cache_resource(max_entries=12, hash_funcs=BY_MODEL, show_spinner="Scoring the held-out queries…")
def _tuning_set(model: Model, relation: int | None, split: Split) -> TuningSet:
    return TuningSet(model, relation, split)


def tuning_set_of(session: Session, split: Split) -> TuningSet:
    return _tuning_set(session.model, session.workspace.graph.relations.position.get(session.scope or ""), split)


def scope_picker(session: Session) -> None:
    graph = session.workspace.graph
    counts, names = 2 * np.bincount(graph.evaluation_triples("valid")[:, 1]), distinct_names(graph.relations)
    ids = [
        graph.relations.ids[position]
        for position in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    ]
    labels = {"": f"All relations  ·  {counts.sum():,} queries"}
    labels |= {id_: f"{names[id_]}  ·  {counts[graph.relations.position[id_]]:,} queries" for id_ in ids}
    session.scope = session.scope if session.scope in labels else None
    options = {"options": list(labels), "format_func": labels.get, "label_visibility": "collapsed"}
    bound(
        st.selectbox,
        "Relation",
        "scope",
        session.scope or "",
        lambda id_: setattr(session, "scope", id_ or None),
        **options,
    )


def auto_tune(session: Session, disabled: bool) -> None:
    about = (
        "The cautious rule keeps a weight at zero unless cross-validation shows a gain. The paper's takes the "
        "best Hits@1."
    )
    rule = st.selectbox("Rule", list(RULES), format_func=RULES.__getitem__, label_visibility="collapsed", width=170)
    if st.button("Auto-tune", type="primary", disabled=disabled or not session.model.entry.signals, help=about):
        with st.spinner("Tuning…"):
            tuned = tuning_set_of(session, "valid").auto_tuned(session.weights, rule)
        if session.scope is None and tuned == session.model.tuned:
            session.use(None)
        else:
            session.edits = session.edits.edited(tuned)
        st.toast("Tuned on the validation queries in view.")


def _surfaces(tuning_set: TuningSet, weights: Weights) -> list[dict[str, Any]]:
    return [
        {
            "axes": [{"key": weight.key, "symbol": weight.symbol, "grid": weight.grid} for weight in surface.block],
            "mrr": surface.mrr.round(5).tolist(),
            "colour": colours.SIGNAL[SIGNAL_OF[surface.block[0].key]],
            "title": f"MRR of {surface.rows:,} {surface.block[0].side or ''} queries",
        }
        for surface in tuning_set.surfaces(weights)
    ]


@st.fragment
def tuner(session: Session, split: Split) -> None:
    """A release reruns only this fragment, unless the presets' panel shows the weights too."""
    if st.session_state.pop("tuner.outgrown", False):
        st.rerun()
    model, tuning_set, weights, state = session.model, tuning_set_of(session, split), session.weights, st.session_state
    if (row := state.pop("tuner.opened", None)) in range(len(tuning_set.rows)):
        open_query(tuning_set.rows[row])
    if not len(tuning_set.rows):
        return say(f"This relation has no {split} queries that were measured.", "info")
    with st.container():
        if split == "test":
            say(
                "These are test figures. Weights that you choose by them will look better here than they are.",
                "warning",
            )
        elif tuning_set.of < FEW_ROWS:
            say(f"Only {tuning_set.of} validation queries: weights tuned on so few are likely to overfit.", "warning")
    before, after = tuning_set.before, tuning_set.ranks(weights)
    change, names = 1 / after - 1 / before, model.graph.entities.names
    order = np.argsort(-change, kind="stable")

    def movers(indices: np.ndarray) -> list[list[Any]]:
        rows = zip(indices[:MOVERS].tolist(), tuning_set.rows[indices[:MOVERS]].tolist(), strict=True)
        return [[i, query_title(model.graph, e, r, f"[{names[a]}]"), before[i], after[i]] for i, (e, r, a) in rows]

    keys = [key for key, signal in SIGNAL_OF.items() if signal in model.entry.signals]
    own = {key for values in weights.relations.values() for key in values} if session.scope is None else set()
    notes = dict.fromkeys(own, "relations differ; moving sets all")
    figures = summarise(before), summarise(after)
    size = (
        f"All {tuning_set.of:,}"
        if len(tuning_set.rows) == tuning_set.of
        else f"A sample of {len(tuning_set.rows):,} of the {tuning_set.of:,}"
    )
    data = slider_data("tuner", keys, weights.of(session.scope or ""), model.tuned.of(session.scope or ""), notes) | {
        "figures": [[label, figures[0][metric], figures[1][metric]] for metric, label in SHOWN.items()],
        "helped": int((after < before).sum()),
        "hurt": int((after > before).sum()),
        "caption": f"{size} {FILTERS[split]}. Changes are against the base model.",
        "movers": {
            "Helped most": movers(order[change[order] > 0]),
            "Hurt most": movers(order[change[order] < 0][::-1]),
        },
        "surfaces": _surfaces(tuning_set, weights),
        "guide": (
            "○ is where you are, ★ the best point. Click to jump. The charts are a guide: a sample, and only "
            "near rivals move."
        )
        if keys
        else "",
    }

    def move(values: dict[str, float]) -> None:
        session.move(values, session.scope)
        state["tuner.outgrown"] = state.get("presets", False) or not values

    moved = on_move("tuner", move, lambda: session.use(None))
    TUNER("tuner", data, moved=moved, opened=lambda row: state.update({"tuner.opened": row}))
    write_link()
