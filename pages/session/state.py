"""One visitor's choices, and their round trip through the URL. They go by ids, so a link outlives a retraining."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import cast

import streamlit as st

from kgcore.data.graph import Graph, Mask, Side
from kgcore.data.lookup import Restriction, restrict
from kgcore.errors import UserError
from kgcore.rerank.weights import ZERO, Weights
from kgcore.signals.registry import WEIGHTS
from kgcore.workspace.model import Model
from kgcore.workspace.workspace import Workspace
from pages.session.server import open_workspace, workspaces


@dataclass(frozen=True)
class QueryChoice:
    entity: str
    relation: str
    side: Side = "tail"
    answer: str | None = None

    @classmethod
    def of_row(cls, graph: Graph, entity: int, relation: int, answer: int | None = None) -> "QueryChoice":
        ids = graph.entities.ids
        return cls(
            ids[entity],
            graph.relations.ids[graph.undirected(relation)],
            graph.side(relation),
            None if answer is None else ids[answer],
        )

    def positions(self, graph: Graph) -> tuple[int, int]:
        """The entity and the directed relation."""
        relation = graph.relations.position[self.relation]
        return graph.entities.position[self.entity], graph.directed_relation(relation, self.side)

    def absent(self, graph: Graph) -> str | None:
        """What it names that the graph does not have."""
        named = [(self.entity, graph.entities), (self.relation, graph.relations), (self.answer, graph.entities)]
        return next((id_ for id_, labels in named if id_ is not None and id_ not in labels.position), None)


@dataclass
class Session:
    workspace_name: str
    model_name: str | None = None
    query: QueryChoice | None = None
    preset: str | None = None
    edits: Weights = ZERO
    scope: str | None = None
    """The relation that Tune keeps to."""
    types: tuple[str, ...] = ()
    listed: str = ""
    caption: str = ""
    """How the query was chosen, if the code chose it."""
    focus: int | None = None
    pins: list[int] = field(default_factory=list)
    descriptions: dict[int, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def workspace(self) -> Workspace:
        return open_workspace(self.workspace_name)

    @property
    def model(self) -> Model:
        return self.workspace.model(self.model_name)

    @property
    def weights(self) -> Weights:
        return self.workspace.weights(self.model, self.preset, self.edits)

    @property
    def restriction(self) -> Restriction | None:
        return (
            restrict(self.workspace.graph.entities, self.types, self.listed)
            if self.types or self.listed.strip()
            else None
        )

    @property
    def allowed(self) -> Mask | None:
        return restriction.allowed if (restriction := self.restriction) else None

    def ask(self, query: QueryChoice, caption: str = "") -> None:
        self.query, self.caption, self.focus, self.pins = query, caption, None, []

    def use(self, preset: str | None) -> None:
        self.preset, self.edits = preset, ZERO

    def move(self, values: Mapping[str, float], relation: str | None) -> None:
        """Set sliders. Those that each relation has its own of are set for `relation`, or with None for all."""
        own = {
            key: value for key, value in values.items() if relation is not None and key in WEIGHTS and WEIGHTS[key].side
        }
        shared = {key: value for key, value in values.items() if key not in own}
        self.edits = self.edits.edited(Weights.read({"shared": shared, "relations": {relation: own} if own else {}}))

    def link(self) -> dict[str, str]:
        query = self.query
        parts = {"workspace": self.workspace_name, "model": self.model_name, "preset": self.preset, "scope": self.scope}
        if query:
            parts |= {"entity": query.entity, "relation": query.relation, "side": query.side, "answer": query.answer}
        parts["weights"] = self.edits.model_dump_json(exclude_defaults=True) if self.edits != ZERO else None
        return {key: value for key, value in parts.items() if value is not None}

    @classmethod
    def from_link(cls, link: Mapping[str, str]) -> "Session":
        session = cls(
            link.get("workspace", next(iter(workspaces()))),
            link.get("model"),
            preset=link.get("preset"),
            scope=link.get("scope"),
        )
        if {"entity", "relation"} <= link.keys() and link.get("side", "tail") in ("head", "tail"):
            session.query = QueryChoice(
                link["entity"], link["relation"], cast(Side, link.get("side", "tail")), link.get("answer")
            )
        elif link.keys() & {"entity", "relation", "side"}:
            session.problems.append(
                "The link's query is incomplete: it needs an entity, a relation and a side, head or tail."
            )
        try:
            session.edits = Weights.read(link.get("weights", "{}"))
        except UserError as error:
            session.problems.append(f"The link's weights were not applied. {error}")
        return session

    def check(self) -> None:
        """Drop, with a message, whatever the workspace does not have."""
        if self.workspace_name not in workspaces():
            self.problems.append(f'This server has no workspace called "{self.workspace_name}", so another is shown.')
            self.workspace_name, self.query = next(iter(workspaces())), None
        workspace = self.workspace
        graph, models = workspace.graph, workspace.manifest.models
        if self.model_name is not None and self.model_name not in models:
            self.problems.append(f'This workspace has no model called "{self.model_name}", so its first is shown.')
        if self.model_name not in models:
            self.model_name = next(iter(models), None)
        if self.query and (absent := self.query.absent(graph)) is not None:
            self.problems.append(f'This graph has nothing with the id "{absent}", so another query is shown.')
            self.query = None
        if self.scope not in graph.relations.position:
            self.scope = None
        if self.preset is not None and not (
            models and self.preset in self.model.entry.variants | workspace.presets.all()
        ):
            self.problems.append(f'There is no preset called "{self.preset}" here, so the tuned weights are shown.')
            self.preset = None


def current() -> Session:
    session: Session = st.session_state["visit"]
    return session


def switch_workspace(name: str) -> None:
    st.session_state["visit"] = Session(name)


def arrive() -> Session:
    """Follow the URL when it is not the one last written: on the first run, and after Back or Forward."""
    link = st.query_params.to_dict()
    if "visit" not in st.session_state or (link and link != st.session_state.get("link")):
        st.session_state["visit"] = Session.from_link(link)
    return current()


def write_link() -> None:
    st.session_state["link"] = link = current().link()
    if link != st.query_params.to_dict():
        st.query_params.from_dict(link)
