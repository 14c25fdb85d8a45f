"""Saving, comparing, exporting and importing weights."""

import streamlit as st

from kgcore.errors import UserError
from kgcore.metrics.summary import paired_gain, query_ids, summarise
from kgcore.rerank.weights import Weights
from kgcore.workspace.notes import NAME_LENGTH
from pages.widgets import served
from pages.widgets.text import say
from pages.widgets.tuning import bench_of
from pages.widgets.visit import Visit


def manager(visit: Visit) -> None:
    panel = st.expander("Presets: save, compare, export and import", key="presets", on_change="rerun")
    if not panel.open:
        return
    with panel:
        left, right = st.columns([2, 3], gap="large")
        with left:
            if served.read_only():
                say("This app is shared, so nothing is saved here. The page's link holds your weights.", "quiet")
            else:
                _save(visit)
            st.download_button(
                "Export these weights",
                visit.weights.model_dump_json(indent=1),
                "weights.json",
                "application/json",
                on_click="ignore",
            )
        with right:
            if visit.model.has_results("valid"):
                _compare(visit)


def _save(visit: Visit) -> None:
    presets = visit.workspace.presets
    with st.form("save_preset", border=False):
        name = st.text_input("Preset name", max_chars=NAME_LENGTH).strip()
        file = st.file_uploader("Import exported weights, in place of the present ones", ["json"], max_upload_size=5)
        overwrite = st.checkbox("Overwrite a preset of that name")
        if st.form_submit_button("Save preset"):
            try:
                presets.save(name, Weights.read(file.getvalue()) if file else visit.weights, overwrite)
            except UserError as error:
                say(str(error), "error")
            else:
                visit.use(name)
                st.rerun()
    if visit.preset in presets.all():
        with st.popover("Delete this preset"):
            if st.button("Yes, delete it"):
                presets.delete(visit.preset or "")
                visit.use(None)
                st.rerun()


def _compare(visit: Visit) -> None:
    bench = bench_of(visit, "valid")
    if not len(bench.rows):
        return
    choices = [
        ("(tuned)", visit.model.tuned),
        ("(the sliders now)", visit.weights),
        *visit.workspace.presets.all().items(),
    ]
    ranks, table = [bench.ranks(weights) for _, weights in choices], []
    for (name, _), own in zip(choices, ranks, strict=True):
        gain, figures = paired_gain(own, ranks[0], query_ids(bench.rows)), summarise(own)
        shown = {metric: f"{figures[metric]:.3f}" for metric in ("mrr", "hits@1", "hits@10")}
        table.append({"weights": name} | shown | {"mrr against tuned (95%)": f"{gain.mean:+.3f} ± {gain.margin:.3f}"})
    st.dataframe(table, hide_index=True)
    say(f"On the {len(bench.rows):,} validation queries in view.", "quiet")
