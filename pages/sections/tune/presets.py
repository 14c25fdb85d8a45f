"""Saving, comparing, exporting and importing weights."""

import streamlit as st

from kgcore.errors import UserError
from kgcore.metrics.summary import paired_gain, query_ids, summarise
from kgcore.rerank.weights import Weights
from kgcore.storage.notes import NAME_LENGTH
from pages.sections.tune.tuning import tuning_set_of
from pages.session import server
from pages.session.state import Session
from pages.widgets.text import say


def manager(session: Session) -> None:
    panel = st.expander("Presets: save, compare, export and import", key="presets", on_change="rerun")
    if not panel.open:
        return
    with panel:
        left, right = st.columns([2, 3], gap="large")
        with left:
            if server.read_only():
                say("This app is shared, so nothing is saved here. The page's link holds your weights.", "quiet")
            else:
                _save(session)
            st.download_button(
                "Export these weights",
                session.weights.model_dump_json(indent=1),
                "weights.json",
                "application/json",
                on_click="ignore",
            )
        with right:
            if session.model.has_results("valid"):
                _compare(session)


def _save(session: Session) -> None:
    presets = session.workspace.presets
    with st.form("save_preset", border=False):
        name = st.text_input("Preset name", max_chars=NAME_LENGTH).strip()
        file = st.file_uploader("Import exported weights, in place of the present ones", ["json"], max_upload_size=5)
        overwrite = st.checkbox("Overwrite a preset of that name")
        if st.form_submit_button("Save preset"):
            try:
                presets.save(name, Weights.read(file.getvalue()) if file else session.weights, overwrite)
            except UserError as error:
                say(str(error), "error")
            else:
                session.use(name)
                st.rerun()
    if session.preset in presets.all():
        with st.popover("Delete this preset"):
            if st.button("Yes, delete it"):
                presets.delete(session.preset or "")
                session.use(None)
                st.rerun()


def _compare(session: Session) -> None:
    tuning_set = tuning_set_of(session, "valid")
    if not len(tuning_set.rows):
        return
    choices = [
        ("(tuned)", session.model.tuned),
        ("(the sliders now)", session.weights),
        *session.workspace.presets.all().items(),
    ]
    ranks, table = [tuning_set.ranks(weights) for _, weights in choices], []
    for (name, _), own in zip(choices, ranks, strict=True):
        gain, figures = paired_gain(own, ranks[0], query_ids(tuning_set.rows)), summarise(own)
        shown = {metric: f"{figures[metric]:.3f}" for metric in ("mrr", "hits@1", "hits@10")}
        table.append({"weights": name} | shown | {"mrr against tuned (95%)": f"{gain.mean:+.3f} ± {gain.margin:.3f}"})
    st.dataframe(table, hide_index=True)
    say(f"On the {len(tuning_set.rows):,} validation queries in view.", "quiet")
