"""The graph as it was read: a few facts as sentences, its counts and the audit, and the choices about its split."""

from dataclasses import replace
from html import escape
from typing import Any

import numpy as np
import streamlit as st

from kgcore.data import audit
from kgcore.data.graph import Graph
from kgcore.data.options import ImportOptions
from kgcore.display.text import shortened
from pages.sections.data.draft import Draft, ask
from pages.sections.data.importing import Import
from pages.sections.data.messages import tell
from pages.widgets.text import distinct_names, say

SENTENCES = 5
IDS_PER_TYPE = {"two entities": True, "one entity": False}


def audited(draft: Draft, chosen: Import) -> tuple[Import, Graph]:
    """Ask how to read and split, and show what comes of it."""
    if chosen.source is None:
        chosen = _with(chosen, **reading_options(draft))
    found = _audit(draft, chosen, "plain")
    _sentences(found.graph)
    if asked := _split_options(draft, found.graph):
        chosen = _with(chosen, **asked)
        found = _audit(draft, chosen, "asked")
    graph = found.graph
    counts = {
        "Entities": len(graph.entities),
        "Relations": len(graph.relations),
        "Train": len(graph.train),
        "Valid": len(graph.valid),
        "Test": len(graph.test),
    }
    for column, (label, count) in zip(st.columns(len(counts)), counts.items(), strict=True):
        column.metric(label, f"{count:,}")
    for finding in found.findings:
        tell(finding.text, "warning" if finding.level == "warning" else "plain")
    for note in found.notes:
        tell(note, "quiet")
    return chosen, graph


def _with(chosen: Import, **changes: Any) -> Import:
    return replace(chosen, options=ImportOptions.checked(**dict(chosen.options) | changes))


def _audit(draft: Draft, chosen: Import, slot: str) -> audit.Audit:
    def inspect() -> audit.Audit:
        with st.spinner("Reading and auditing…"):
            return audit.inspect(chosen.source, chosen.options)

    return draft.cached(slot, (chosen.source, chosen.options, chosen.stamps), inspect)


def reading_options(draft: Draft) -> dict[str, Any]:
    with st.container(horizontal=True):
        language = ask(st.text_input, "Language of labels", draft.choices, "data.language", "", placeholder="en")
        two_types = ask(
            st.selectbox,
            "One id, two types",
            draft.choices,
            "data.two_types",
            options=list(IDS_PER_TYPE),
            index=None,
            placeholder="Ask me if it happens",
        )
    return {"language": language.strip() or None, "ids_per_type": IDS_PER_TYPE.get(two_types)}


def _split_options(draft: Draft, graph: Graph) -> dict[str, Any]:
    """Those that differ from the defaults."""
    names = distinct_names(graph.relations)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        target = ask(
            st.selectbox,
            "Target relation",
            draft.choices,
            "data.target",
            options=list(names),
            index=None,
            format_func=names.get,
            placeholder="All relations",
        )
        cold_start = ask(
            st.selectbox,
            "Cold start: hold out whole",
            draft.choices,
            "data.cold_start",
            options=["head", "tail"],
            index=None,
            format_func="{}s".format,
            placeholder="No",
            disabled=target is None,
        )
        described_only = ask(st.checkbox, "Only entities with a description", draft.choices, "data.described", False)
    asked = {"target": target, "cold_start": target and cold_start, "described_only": described_only}
    return {option: value for option, value in asked.items() if value}


def _sentences(graph: Graph) -> None:
    """Facts of the commonest relations, each with what is known of its head, so that a wrong reading shows."""
    by_count = np.argsort(-np.bincount(graph.train[:, 1]), kind="stable")[:SENTENCES]
    of_each = [graph.train[graph.train[:, 1] == relation] for relation in by_count]
    spread = [facts[:: max(1, len(facts) // SENTENCES)] for facts in of_each]
    taking_turns = [facts[turn] for turn in range(SENTENCES) for facts in spread if turn < len(facts)]
    entities, lines = graph.entities, []
    for head, relation, tail in taking_turns[:SENTENCES]:
        about = ", ".join(filter(None, [entities.types[head], entities.descriptions[head]]))
        parts = (entities.names[head], graph.relations.names[relation], entities.names[tail], about)
        first, verb, second, aside = (escape(shortened(part, 90)) for part in parts)
        aside = aside and f' <span class="rl-quiet">({first}: {aside})</span>'
        lines.append(f'<div class="rl-plain"><b>{first}</b> {verb} <b>{second}</b>.{aside}</div>')
    with st.container(border=True, key="sentences", gap="xsmall"):
        say("Do these read as true sentences?", "heading")
        st.html("".join(lines))
