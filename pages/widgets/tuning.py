"""The Tune page's sliders, figures and heat maps."""

from typing import Any

import numpy as np
import streamlit as st

from kgcore.data.graph import Split
from kgcore.metrics.summary import summarise
from kgcore.rerank.tuning import Tuner
from kgcore.rerank.weights import Weights
from kgcore.signals import SIGNAL_OF
from kgcore.workspace.bench import FEW_ROWS, Bench
from kgcore.workspace.model import Model
from pages.widgets import colours
from pages.widgets.components import TUNER
from pages.widgets.frame import bound, open_query
from pages.widgets.served import BY_MODEL
from pages.widgets.sliders import on_move, slider_data
from pages.widgets.text import distinct_names, question, say
from pages.widgets.visit import Visit, write_link

MOVERS = 5
SHOWN = {"mrr": "MRR", "hits@1": "Hits@1", "hits@3": "Hits@3", "hits@10": "Hits@10"}
RULES: dict[Tuner, str] = {"cautious": "Cautious rule", "paper": "The paper's grid"}
FILTERS = {
    "valid": "validation queries, filtered by train and validation, which reads lower than test",
    "test": "test queries, filtered by all splits",
}


@st.cache_resource(max_entries=12, hash_funcs=BY_MODEL, show_spinner="Scoring the held-out queries…")
def _bench(model: Model, relation: int | None, split: Split) -> Bench:
    return Bench(model, relation, split)


def bench_of(visit: Visit, split: Split) -> Bench:
    return _bench(visit.model, visit.workspace.graph.relations.position.get(visit.scope or ""), split)


def scope_picker(visit: Visit) -> None:
    graph = visit.workspace.graph
    counts, names = 2 * np.bincount(graph.asked("valid")[:, 1]), distinct_names(graph.relations)
    ids = [
        graph.relations.ids[position]
        for position in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    ]
    labels = {"": f"All relations  ·  {counts.sum():,} queries"}
    labels |= {id_: f"{names[id_]}  ·  {counts[graph.relations.position[id_]]:,} queries" for id_ in ids}
    visit.scope = visit.scope if visit.scope in labels else None
    options = {"options": list(labels), "format_func": labels.get, "label_visibility": "collapsed"}
    bound(
        st.selectbox,
        "Relation",
        "scope",
        visit.scope or "",
        lambda id_: setattr(visit, "scope", id_ or None),
        **options,
    )


def auto_tune(visit: Visit, disabled: bool) -> None:
    about = (
        "The cautious rule keeps a weight at zero unless cross-validation shows a gain. The paper's takes the "
        "best Hits@1."
    )
    rule = st.selectbox("Rule", list(RULES), format_func=RULES.__getitem__, label_visibility="collapsed", width=170)
    if st.button("Auto-tune", type="primary", disabled=disabled or not visit.model.entry.signals, help=about):
        with st.spinner("Tuning…"):
            tuned = bench_of(visit, "valid").auto_tuned(visit.weights, rule)
        if visit.scope is None and tuned == visit.model.tuned:
            visit.use(None)
        else:
            visit.edits = visit.edits.edited(tuned)
        st.toast("Tuned on the validation queries in view.")


def _surfaces(bench: Bench, weights: Weights) -> list[dict[str, Any]]:
    return [
        {
            "axes": [{"key": weight.key, "symbol": weight.symbol, "grid": weight.grid} for weight in surface.block],
            "mrr": surface.mrr.round(5).tolist(),
            "colour": colours.SIGNAL[SIGNAL_OF[surface.block[0].key]],
            "title": f"MRR of {surface.rows:,} {surface.block[0].side or ''} queries",
        }
        for surface in bench.surfaces(weights)
    ]


@st.fragment
def tuner(visit: Visit, split: Split) -> None:
    """A release reruns only this fragment, unless the presets' panel shows the weights too."""
    if st.session_state.pop("tuner.outgrown", False):
        st.rerun()
    model, bench, weights, state = visit.model, bench_of(visit, split), visit.weights, st.session_state
    if (row := state.pop("tuner.opened", None)) in range(len(bench.rows)):
        visit.show_test |= split == "test"
        open_query(bench.rows[row])
    if not len(bench.rows):
        return say(f"This relation has no {split} queries that were measured.", "info")
    with st.container():
        if split == "test":
            say(
                "These are test figures. Weights that you choose by them will look better here than they are.",
                "warning",
            )
        elif bench.of < FEW_ROWS:
            say(f"Only {bench.of} validation queries: weights tuned on so few are likely to overfit.", "warning")
    before, after = bench.before, bench.ranks(weights)
    change, names = 1 / after - 1 / before, model.graph.entities.names
    order = np.argsort(-change, kind="stable")

    def movers(indices: np.ndarray) -> list[list[Any]]:
        rows = zip(indices[:MOVERS].tolist(), bench.rows[indices[:MOVERS]].tolist(), strict=True)
        return [[i, question(model.graph, e, r, f"[{names[a]}]"), before[i], after[i]] for i, (e, r, a) in rows]

    keys = [key for key, signal in SIGNAL_OF.items() if signal in model.entry.signals]
    own = {key for values in weights.relations.values() for key in values} if visit.scope is None else set()
    notes = dict.fromkeys(own, "relations differ; moving sets all")
    figures = summarise(before), summarise(after)
    size = (
        f"All {bench.of:,}" if len(bench.rows) == bench.of else f"A sample of {len(bench.rows):,} of the {bench.of:,}"
    )
    data = slider_data("tuner", keys, weights.of(visit.scope or ""), model.tuned.of(visit.scope or ""), notes) | {
        "figures": [[label, figures[0][metric], figures[1][metric]] for metric, label in SHOWN.items()],
        "helped": int((after < before).sum()),
        "hurt": int((after > before).sum()),
        "caption": f"{size} {FILTERS[split]}. Changes are against the base model.",
        "movers": {
            "Helped most": movers(order[change[order] > 0]),
            "Hurt most": movers(order[change[order] < 0][::-1]),
        },
        "surfaces": _surfaces(bench, weights),
        "guide": (
            "○ is where you are, ★ the best point. Click to jump. The charts are a guide: a sample, and only "
            "near rivals move."
        )
        if keys
        else "",
    }

    def move(values: dict[str, float]) -> None:
        visit.move(values, visit.scope)
        state["tuner.outgrown"] = state.get("presets", False) or not values

    moved = on_move("tuner", move, lambda: visit.use(None))
    TUNER("tuner", data, moved=moved, opened=lambda row: state.update({"tuner.opened": row}))
    write_link()
