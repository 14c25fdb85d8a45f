"""True similarities to a prototype, which stand beside the map."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from kgcore.display import colours
from kgcore.signals.prototypes import Variant
from kgcore.signals.prototypes.similarity import PrototypeSimilarity
from pages.sections.prototypes.controls import Subject
from pages.sections.prototypes.marks import SIDE_COLOURS
from pages.widgets import charts
from pages.widgets.controls import segments
from pages.widgets.layout import revealed, row
from pages.widgets.text import entity_list, say

LISTED = 8
BINS = 40


@dataclass(frozen=True)
class Prototype:
    side: str
    relation: int
    """Directed."""
    similarity: PrototypeSimilarity


def prototype_picker(subject: Subject) -> Prototype:
    with row():
        side = segments("Side", "map_side", {"tail": "Typical tail", "head": "Typical head"})
        variant = segments("Prototype of", "prototype", {"all": "Of all", "top5": "Of top five"})
    return Prototype(side, subject.directed(side), subject.similarity(side, cast(Variant, variant)))


def _histogram(prototype: Prototype) -> None:
    similarity = prototype.similarity
    edges = np.histogram_bin_edges(similarity.values, BINS)

    def bars(name: str, values: np.ndarray, colour: str) -> go.Bar:
        shares = np.histogram(values, edges)[0] / max(1, len(values))
        return go.Bar(x=(edges[1:] + edges[:-1]) / 2, y=shares, name=name, marker_color=colour, opacity=0.75)

    traces = [
        bars("others", similarity.others, colours.BASE),
        bars(f"known {prototype.side}s", similarity.values[similarity.members], SIDE_COLOURS[prototype.side]),
    ]
    x = "similarity to the prototype"
    charts.draw(traces, "histogram", height=190, x=x, barmode="overlay", bargap=0, yaxis_tickformat=".0%")


def distribution(subject: Subject, prototype: Prototype) -> None:
    labels = subject.view.graph.entities
    similarity = prototype.similarity
    if not len(similarity.members):
        return say(f"This relation has no {prototype.side}s, and so no prototype.", "info")
    if (entity := subject.searched) is not None:
        above, _ = similarity.above(entity)
        standing = f"above {above:.0%} of the known {prototype.side}s"
        say(f"{labels.names[entity]} has similarity {similarity.values[entity]:.3f}, {standing}.")
    _histogram(prototype)
    lists = {
        "Nearest": similarity.nearest(LISTED),
        f"Outliers among the {prototype.side}s": similarity.outliers(LISTED),
    }
    for tab, entities in zip(st.tabs(list(lists)), lists.values(), strict=True):
        with tab:
            entity_list(labels, {entity: similarity.values[entity] for entity in entities.tolist()})


def lasso_table(subject: Subject, prototype: Prototype, entities: list[int]) -> None:
    if not entities:
        return
    labels = subject.view.graph.entities
    columns = {
        "name": [labels.names[entity] for entity in entities],
        "similarity": prototype.similarity.values[entities].round(3),
        "description": [labels.descriptions[entity] for entity in entities],
    }
    with revealed("lasso", hash(tuple(entities))):
        say(f"{len(entities):,} entities in the lasso", "heading")
        st.dataframe(columns, hide_index=True, height=250)
