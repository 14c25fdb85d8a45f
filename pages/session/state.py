"""One visitor's choices. They go by ids, so that they outlive a retraining."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import streamlit as st

from kgcore.data.change import Change, Fact, applied
from kgcore.data.graph import Graph, Mask
from kgcore.data.lookup import Restriction, restrict
from kgcore.errors import UserError
from kgcore.rerank.methods import EVERYTHING
from kgcore.rerank.weights import Weights
from kgcore.signals.registry import WEIGHTS
from kgcore.workspace.model import Model
from kgcore.workspace.workspace import Workspace
from pages.session import what_if
from pages.session.query import QueryChoice
from pages.session.server import open_workspace, workspaces
from pages.session.weights import WeightChoice, equivalent, slider_edits

ON = "on"
# The kind of example that a method opens with.
WORKED = "worked"
# Options that stand in for a part of the query, until another query is asked.
FOLLOW_THE_QUERY = ("map_relation",)


@dataclass
class Session:
    workspace_name: str
    model_name: str | None = None
    method: str = EVERYTHING
    query: QueryChoice | None = None
    example_kind: str | None = None
    """Why the query was picked, if the code picked it."""
    focus: str | None = None
    """The candidate whose details are open."""
    pins: list[str] = field(default_factory=list)
    choice: WeightChoice = field(default_factory=WeightChoice)
    other_choices: dict[tuple[str, str], WeightChoice] = field(default_factory=dict)
    """The weights that the visitor left with each other model and method."""
    types: tuple[str, ...] = ()
    listed: str = ""
    what_if: Change = field(default_factory=Change)
    picked_facts: list[Fact] = field(default_factory=list)
    """For an entity that is still being described."""
    options: dict[str, str] = field(default_factory=dict)
    """The pages' own controls that are not at their defaults."""
    problems: list[str] = field(default_factory=list)
    """To be shown once."""
    _opened: Workspace | None = None
    _assumed: tuple[Graph, Change, Graph] | None = None

    @property
    def workspace(self) -> Workspace:
        """One snapshot serves a whole run, and the clicks on what that run drew."""
        self._opened = self._opened or open_workspace(self.workspace_name)
        return self._opened

    @property
    def model(self) -> Model:
        """With the chosen method's signals."""
        return self.workspace.model(self.model_name).method(self.method)

    @property
    def graph(self) -> Graph:
        """The one that a user's own questions are answered from. Its entities begin with the measured graph's."""
        return self.model.answering.graph if self.model_name else self.workspace.graph

    def switch_model(self, name: str) -> None:
        methods = self.workspace.model(name).methods
        self._switch(name, self.method if self.method in methods else EVERYTHING)

    def switch_method(self, method: str) -> None:
        """A worked example gives way to the new method's own. The base has none, and shows that query as it was."""
        self._switch(self.model.name, method)
        if self.example_kind == WORKED and self.model.entry.signals and not self.what_if:
            self.ask(None)

    def _switch(self, name: str, method: str) -> None:
        """Weights that suit one model or method mean little for another, so each keeps its own."""
        self.other_choices[self.model.name, self.method] = self.choice
        self.choice = self.other_choices.pop((name, method), WeightChoice())
        self.model_name = name
        self.method = method

    def ask(self, query: QueryChoice | None, example_kind: str | None = None) -> None:
        self.query = query
        self.example_kind = example_kind
        self.focus = None
        self.pins = []
        for name in FOLLOW_THE_QUERY:
            self.set_option(name, None)

    @property
    def assumed_graph(self) -> Graph:
        """`graph` under the what-if, whose entities come last."""
        return self._graph_under(self.what_if)

    def _graph_under(self, change: Change) -> Graph:
        if not change:
            return self.graph
        if self._assumed is None or self._assumed[:2] != (self.graph, change):
            what_if.check(change, self.graph)
            self._assumed = self.graph, change, applied(self.graph, change).after
        return self._assumed[2]

    def suppose(self, change: Change) -> None:
        """In place of the present what-if. A query about an entity that it no longer invents goes too."""
        try:
            graph = self._graph_under(change)
        except UserError as error:
            self.problems.append(str(error))
            return
        self.what_if = change
        if self.query and self.query.absent(graph) is not None:
            self.query = None

    def assume(self, facts: Collection[Fact]) -> None:
        self.suppose(what_if.assumed(self.what_if, facts))

    def switch_off(self, facts: Collection[Fact]) -> None:
        self.suppose(what_if.switched_off(self.what_if, facts))

    @property
    def restriction(self) -> Restriction | None:
        """Over `graph`. It goes into caches that visitors share, so the what-if has no part in it."""
        if not self.types and not self.listed.strip():
            return None
        return restrict(self.graph.entities, self.types, self.listed)

    @property
    def allowed(self) -> Mask | None:
        return restriction.allowed if (restriction := self.restriction) else None

    def allowed_in(self, graph: Graph) -> Mask | None:
        """Of another view's entities. Past the measured ones, only their ids tell which is which."""
        allowed = self.allowed
        if allowed is None:
            return None
        if self.what_if.entities:
            assumed = restrict(self.assumed_graph.entities, self.types, self.listed).allowed
            allowed = np.append(allowed, assumed[len(allowed) :])
        measured = len(self.workspace.graph.entities)
        position = self.assumed_graph.entities.position
        later = [id_ in position and allowed[position[id_]] for id_ in graph.entities.ids[measured:]]
        return np.append(allowed[:measured], np.array(later, bool))

    def option(self, name: str, allowed: Collection[str], default: str) -> str:
        """A link may hold anything, so a value counts only if the control offers it."""
        value = self.options.get(name, default)
        return value if value in allowed else default

    def set_option(self, name: str, value: str | None) -> None:
        if value is None:
            self.options.pop(name, None)
        else:
            self.options[name] = value

    def is_on(self, name: str) -> bool:
        return self.options.get(name) == ON

    def switch(self, name: str, on: bool) -> None:
        self.set_option(name, ON if on else None)

    def read_presets(self) -> tuple[dict[str, Weights], str]:
        """The saved presets, or none and why. A damaged file must not take the pages with it."""
        try:
            return self.workspace.presets.all(), ""
        except UserError as error:
            return {}, str(error)

    @property
    def presets(self) -> dict[str, Weights]:
        return self.read_presets()[0]

    def choice_for(self, model: Model) -> WeightChoice:
        key = model.name, model.method_name
        chosen = self.choice if key == (self.model_name, self.method) else self.other_choices.get(key, WeightChoice())
        return chosen if chosen.is_available(model, self.presets) else replace(chosen, preset=None)

    def weights_for(self, model: Model) -> Weights:
        return self.choice_for(model).weights(model, self.presets)

    def label_for(self, model: Model) -> str:
        return self.choice_for(model).label(model, self.presets)

    @property
    def weights(self) -> Weights:
        return self.weights_for(self.model)

    @property
    def weights_label(self) -> str:
        return self.label_for(self.model)

    def use(self, preset: str | None) -> None:
        self.choice = WeightChoice(preset)

    def edit(self, edits: Weights) -> None:
        self.choice = self.choice.edited(edits)
        if not self.choice.is_edited(self.model, self.presets):
            self.use(self.choice.preset)

    def set_weights(self, weights: Weights) -> None:
        """In place of all the present ones."""
        whole = Weights(shared=dict.fromkeys(WEIGHTS, 0.0) | weights.shared, relations=weights.relations)
        self.use(None)
        self.edit(whole.only(self.model.entry.signals))

    def move(self, values: Mapping[str, float], relation: str | None) -> None:
        self.edit(slider_edits(values, relation))

    def move_to_tuned(self, relation: str | None) -> None:
        """The sliders in view: one relation's own and the shared ones, or with None all."""
        if relation is not None:
            tuned = self.model.tuned.of(relation)
            now = self.weights.of(relation)
            self.move({key: tuned.get(key, 0) for key in WEIGHTS if tuned.get(key, 0) != now.get(key, 0)}, relation)
        if relation is None or equivalent(self.weights, self.model.tuned):
            self.use(None)

    def check(self) -> None:
        """Drop, with a message, whatever the workspace does not have, as it is now published."""
        self._opened = None
        if self.workspace_name not in workspaces():
            self.problems.append(f'This server has no workspace called "{self.workspace_name}", so another is shown.')
            self.workspace_name = next(iter(workspaces()))
            self.query = None
            self.what_if = what_if.NOTHING
        self._check_model()
        self._check_what_if()
        self._check_entities()

    def _check_model(self) -> None:
        models = self.workspace.manifest.models
        if self.model_name not in models:
            if self.model_name is not None:
                self.problems.append(f'This workspace has no model called "{self.model_name}", so its first is shown.')
            self.model_name = next(iter(models), None)
        if models:
            self._check_method()
        if models and not self.choice.is_available(self.model, self.presets):
            self.problems.append(f'There is no preset called "{self.choice.preset}" here, so it is not applied.')
            self.choice = replace(self.choice, preset=None)

    def _check_method(self) -> None:
        try:
            self.method = self.model.method_name
        except UserError as error:
            self.problems.append(f"All signals are used. {error}")
            self.method = EVERYTHING

    def _check_what_if(self) -> None:
        try:
            _ = self.assumed_graph
        except UserError as error:
            self.problems.append(f"The what-if is not applied. {error}")
            self.what_if = what_if.NOTHING

    def _check_entities(self) -> None:
        graph = self.assumed_graph
        if self.query and (absent := self.query.absent(graph)) is not None:
            self.problems.append(f'This graph has nothing with the id "{absent}", so another query is shown.')
            self.query = None
        present = graph.entities.position
        self.focus = self.focus if self.focus in present else None
        self.pins = [id_ for id_ in self.pins if id_ in present]
        try:
            _ = self.restriction
        except UserError as error:
            self.problems.append(f"All candidates are shown. {error}")
            self.types = ()
            self.listed = ""


def current() -> Session:
    session: Session = st.session_state["session"]
    return session


def switch_workspace(name: str) -> None:
    st.session_state["session"] = Session(name)
