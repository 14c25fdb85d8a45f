"""What the Prototypes page looks at."""

from dataclasses import dataclass

import numpy as np
import streamlit as st

from kgcore.data.graph import Floats, Ints
from kgcore.signals.prototypes import Variant, prototypes
from kgcore.signals.prototypes.similarity import PrototypeSimilarity
from kgcore.workspace.maps import Map
from kgcore.workspace.model import Model
from kgcore.workspace.view import View
from pages.session.server import BY_MODEL
from pages.session.state import Session
from pages.session.views import assumed_view
from pages.widgets.controls import segments
from pages.widgets.pickers import entity_picker, relation_picker
from pages.widgets.querying import current_query
from pages.widgets.text import say

# Of the entities that were added since the build drew its map, the best-linked ones are placed on it.
MOST_PLACED = 2000


@st.cache_resource(max_entries=8, hash_funcs=BY_MODEL, show_spinner=False)
def answering_map(model: Model, method: str | None = None) -> Map:
    """The build's map, over the view that answers questions and with the entities that were added since."""
    drawn = model.map(method)
    if model.answering is model:
        return drawn
    base = model.answering.reranker.base
    added = np.arange(len(model.graph.entities), len(base.graph.entities))
    added = np.sort(added[np.argsort(-base.graph.degrees[added], kind="stable")[:MOST_PLACED]])
    arrays = dict(drawn.arrays, sample=np.append(drawn.sample, added))
    if drawn.method == "umap":
        arrays["entities"] = Map(base, drawn.arrays, drawn.method).of_entities(arrays["sample"])
    if len(base.graph.relations) > len(model.graph.relations):
        arrays.pop("relations", None)
    return Map(base, arrays, drawn.method)


@dataclass(frozen=True)
class Subject:
    model: Model
    view: View
    map: Map
    """Shared by all visitors, so it lacks what a what-if invents."""
    relation: int
    """Undirected."""
    searched: int | None
    by_type: bool

    @property
    def invented(self) -> Ints:
        return np.arange(len(self.map.base.graph.entities), len(self.view.graph.entities))

    def points(self, entities: Ints) -> Floats:
        invented = np.isin(entities, self.invented)
        points = np.empty((len(entities), 2), np.float32)
        points[~invented] = self.map.of_entities(entities[~invented])
        if invented.any():
            points[invented] = self.map.place(self.view.reranker.base.embeddings.entities[entities[invented]])
        return points

    def directed(self, side: str) -> int:
        """The directed relation whose answers are this side."""
        return self.relation if side == "tail" else self.view.graph.inverse(self.relation)

    def similarity(self, side: str, variant: Variant) -> PrototypeSimilarity:
        base = self.view.reranker.base
        relation = self.directed(side)
        return PrototypeSimilarity.to(prototypes(base, variant, [relation])[0], base, relation)


def toolbar(session: Session) -> Subject:
    model = session.model
    view = assumed_view(session)
    graph = view.graph
    model.map()  # It says so if the build has drawn none yet.
    relation = session.option("map_relation", graph.relations.position, current_query(session).relation)
    searched = graph.entities.position.get(session.options.get("map_entity", ""))

    def find(entity: int) -> None:
        session.set_option("map_entity", graph.entities.ids[entity])

    columns = st.columns([3, 3, 1.5, 1.5], vertical_alignment="center")
    with columns[0]:
        relation_picker(session, "map_relation", relation, lambda id_: session.set_option("map_relation", id_))
    with columns[1]:
        entity_picker("find", "Find on the map", searched, find, graph=graph)
    with columns[2]:
        method = segments("Map", "map", {method: method.upper() for method in model.map_methods}, width="stretch")
    with columns[3]:
        has_types = any(graph.entities.types)
        colouring = segments(
            "Colour by", "colour", {"role": "Role", "type": "Type"}, disabled=not has_types, width="stretch"
        )
    if model.map().awaits_umap:
        say("UMAP is still being drawn, so this is a PCA.", "quiet")
    if "prototypes" not in model.whole.entry.signals:
        say("This model does not rerank with prototypes. They are shown here all the same.", "quiet")
    by_type = has_types and colouring == "type"
    drawn = answering_map(model, method)
    return Subject(model, view, drawn, relation=graph.relations.position[relation], searched=searched, by_type=by_type)
