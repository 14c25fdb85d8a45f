"""Saving, comparing, exporting and importing weights."""

import streamlit as st

from kgcore.errors import UserError
from kgcore.metrics.summary import paired_gain, query_ids, summarise
from kgcore.rerank.weights import Weights
from kgcore.storage.notes import NAME_LENGTH, check_relations
from pages.sections.tune.tuning import tuning_set_of
from pages.session import server
from pages.session.state import Session
from pages.widgets.layout import revealed
from pages.widgets.text import say


def manager(session: Session) -> None:
    panel = st.expander("Presets: save, compare, export and import", key="presets", on_change="rerun")
    if not panel.open:
        return
    with panel, revealed("presets", "open", border=False):
        left, right = st.columns([2, 3], gap="large")
        with left:
            if server.read_only():
                say("This app is shared, so nothing is saved here. The page's link holds your weights.", "quiet")
            else:
                _save(session)
                _delete(session)
                _import(session)
        with right:
            if session.model.has_results("valid"):
                _compare(session)
            _export(session)


def _save(session: Session) -> None:
    with st.form("save_preset", border=False):
        name = st.text_input("Preset name", max_chars=NAME_LENGTH).strip()
        overwrite = st.checkbox("Overwrite a preset of that name")
        if not st.form_submit_button("Save preset"):
            return
        # A preset from before the graph changed may still name relations that are gone.
        weights = session.weights
        present = session.graph.relations.position
        relations = {id_: values for id_, values in weights.relations.items() if id_ in present}
        try:
            session.workspace.presets.save(name, Weights(shared=weights.shared, relations=relations), overwrite)
        except UserError as error:
            return say(str(error), "error")
        session.use(name)
        st.rerun()


def _delete(session: Session) -> None:
    name = session.choice.preset
    if name is None or name not in session.presets:
        return
    with st.popover("Delete this preset"):
        if not st.button("Yes, delete it"):
            return
        try:
            session.workspace.presets.delete(name)
        except UserError as error:
            return say(str(error), "error")
        session.use(None)
        st.rerun()


def _import(session: Session) -> None:
    """The file moves the sliders, once. What is saved afterwards is always what the sliders show."""
    state = st.session_state
    key = f"import.{state.get('imports', 0)}"
    file = st.file_uploader("Import exported weights into the sliders", ["json"], key=key, max_upload_size=5)
    if file is None:
        return
    try:
        weights = Weights.read(file.getvalue())
        check_relations(weights, session.graph.relations.position)
    except UserError as error:
        return say(str(error), "error")
    session.set_weights(weights)
    # Only a new key empties an uploader.
    state["imports"] = state.get("imports", 0) + 1
    st.rerun()


def _export(session: Session) -> None:
    content = session.weights.model_dump_json(indent=1)
    st.download_button("Export these weights", content, "weights.json", mime="application/json", on_click="ignore")


def _compare(session: Session) -> None:
    tuning_set = tuning_set_of(session, "valid")
    if not len(tuning_set.rows):
        return
    choices = [("(tuned)", session.model.tuned), ("(the sliders now)", session.weights), *session.presets.items()]
    tuned = tuning_set.ranks(session.model.tuned)
    table = []
    for name, weights in choices:
        ranks = tuning_set.ranks(weights.installed())
        gain = paired_gain(ranks, tuned, query_ids(tuning_set.rows))
        figures = summarise(ranks)
        shown = {metric: f"{figures[metric]:.3f}" for metric in ("mrr", "hits@1", "hits@10")}
        table.append({"weights": name} | shown | {"mrr against tuned (95%)": f"{gain.mean:+.3f} ± {gain.margin:.3f}"})
    st.dataframe(table, hide_index=True)
    say(f"On the {len(tuning_set.rows):,} validation queries in view.", "quiet")
