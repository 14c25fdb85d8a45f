"""An open workspace: one graph and the models trained on it."""

import threading
from functools import cached_property
from pathlib import Path

from kgcore.data.change import Change, Difference, Fact
from kgcore.data.graph import Graph
from kgcore.errors import UserError
from kgcore.rerank.weights import ZERO, Weights
from kgcore.storage.graphs import open_graph
from kgcore.storage.notes import Presets, Reviews
from kgcore.storage.places import locate, notes_folder, spelled
from kgcore.storage.store import Store, StoredArtifacts
from kgcore.workspace.model import Model


class Workspace:
    """A snapshot that threads may share. Models load on first use, which fails once a later build has replaced them."""

    def __init__(self, where: str | Path, device: str = "cpu", may_download: bool = True) -> None:
        self.store = Store(locate(where))
        self.manifest = self.store.manifest()
        self.graph = open_graph(self.store, self.manifest.graph)
        self.presets = Presets(notes_folder(self.store.folder))
        self.reviews = Reviews(notes_folder(self.store.folder))
        self._artifacts = StoredArtifacts(self.store, self.manifest.shared, may_download=may_download)
        self._device = device
        self._models: dict[str, Model] = {}
        self._lock = threading.Lock()

    @cached_property
    def current(self) -> Graph:
        """All the facts as they now stand, in train. Its ids begin with those of `graph`, the one that was measured."""
        return self.graph.merged if self.manifest.current is None else open_graph(self.store, self.manifest.current)

    @cached_property
    def moved(self) -> str:
        """How far the graph has moved since it was measured, if it has."""
        if self.manifest.current is None:
            return ""
        difference = Difference(self.graph.merged, self.current)
        return f"Since these figures were measured, {difference.share:.1%} of the facts have changed: {difference}."

    def drift(self) -> str:
        """`moved`, with the command that measures again."""
        return self.moved and f"{self.moved} Measure again with: kgcore retrain {spelled(self.store.folder)}"

    def accepted(self) -> Change:
        """The suggestions that a review accepted."""
        return Change(added=tuple(fact for fact, decision in self.reviews.all().items() if decision == "accepted"))

    def rejected(self) -> list[Fact]:
        return [fact for fact, decision in self.reviews.all().items() if decision == "rejected"]

    def model(self, name: str | None = None) -> Model:
        """Without a name, the first that was built."""
        entries = self.manifest.models
        if not entries:
            raise UserError(f"{self.store.folder} has no finished model yet. Run its build again to resume it.")
        name = name or next(iter(entries))
        if name not in entries:
            raise UserError(f'This workspace has no model called "{name}". It has: {", ".join(entries)}.')
        with self._lock:
            if name not in self._models:
                self._models[name] = Model(name, entries[name], self.graph, self._artifacts, self._device, self)
            return self._models[name]

    def weights(self, model: Model, preset: str | None = None, edits: Weights = ZERO) -> Weights:
        """The tuned weights, a saved preset or one of the model's variants, with `edits` on top."""
        if preset is None:
            return model.tuned.edited(edits)
        choices = model.built_in_weights | self.presets.all()
        if preset not in choices:
            raise UserError(f'There is no preset called "{preset}". Choose from: {", ".join(choices)}.')
        return choices[preset].installed().edited(edits)
