"""The build: a base model, its signals, their tuning, the results and the map. Each stage is saved as it ends."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from kgcore.building.measuring import calibrations, measure, tuned_variants, tuned_weights
from kgcore.building.plan import Plan, Request, plan
from kgcore.data.demo import demo_graph
from kgcore.data.graph import Graph
from kgcore.errors import UserError
from kgcore.models.embeddings import Embeddings
from kgcore.models.registry import score_function
from kgcore.progress import Progress, silent
from kgcore.rerank.calibration import fit_temperature
from kgcore.rerank.reranker import Reranker
from kgcore.signals.registry import SIGNALS
from kgcore.signals.signal import FitContext, Settings, Signal, SignalState, Unavailable, digest
from kgcore.storage.graphs import save_graph
from kgcore.storage.manifest import Manifest, ModelEntry, SignalEntry
from kgcore.storage.places import DEMO_FOLDER
from kgcore.storage.store import Store, StoredArtifacts
from kgcore.training import recipes
from kgcore.training.settings import TrainingConfig, ValidationPoint
from kgcore.workspace.maps import fit_map
from kgcore.workspace.model import open_base, open_signal

LIBRARIES = ("numpy", "torch", "transformers", "peft", "numba", "umap-learn")


def build(
    graph: Graph, out: str | Path, request: Request, progress: Progress = silent, brought: Embeddings | None = None
) -> str:
    """Add a model or its missing signals to the workspace at `out`, and return the model's name.

    `brought` stands in for training. Run again after a stop, a build carries on where it was.
    """
    from kgcore.training.hardware import pick_device

    store, device = Store(Path(out).expanduser()), pick_device(request.device)
    if store.folder.resolve() == DEMO_FOLDER and not request.compact:
        raise UserError("The shipped demo is read-only. Give --out another folder.")
    if not store.manifest_path.exists():
        plan(graph, request, {})  # A wrong option is reported before any folder is made.
    with store.writing():
        manifest, other_graph = start(store, graph, request)
        if brought is not None and (name := request.called) in manifest.models:
            if not request.overwrite:
                raise UserError(f'The workspace has a model "{name}". Ask to overwrite it, or give another name.')
            models = {key: entry for key, entry in manifest.models.items() if key != name}
            manifest, other_graph = manifest.model_copy(update={"models": models}), True
        todo = plan(graph, request, manifest.models)
        builder = _Builder(store, manifest, graph, todo, request, device, progress, todo.replaces or other_graph)
        builder.run(brought)
        store.sweep()
        builder.artifacts.clear_work()
    return todo.name


def start(store: Store, graph: Graph, request: Request) -> tuple[Manifest, bool]:
    """The manifest to build on, and whether it will replace one that holds another graph."""
    old = store.manifest() if store.manifest_path.exists() else None
    if old is not None and old.graph.fingerprint == graph.fingerprint:
        return old, False
    if old is not None and not request.overwrite:
        raise UserError(
            f"{store.folder} holds another graph, or the same one split or described differently. Give --out a new "
            "folder, or pass --overwrite to replace its models. Presets and review decisions stay."
        )
    manifest = Manifest(
        graph=save_graph(store, graph, request.compact and graph.fingerprint == demo_graph().fingerprint)
    )
    if old is None:
        store.publish(manifest)
    return manifest, old is not None


class _Builder:
    """A build that adds is published stage by stage. One that replaces is published only when it is complete."""

    def __init__(
        self,
        store: Store,
        manifest: Manifest,
        graph: Graph,
        todo: Plan,
        request: Request,
        device: str,
        progress: Progress,
        replaces: bool,
    ) -> None:
        self.store, self.manifest, self.graph, self.todo, self.request = store, manifest, graph, todo, request
        self.device, self.progress, self.replaces = device, progress, replaces
        self.artifacts = StoredArtifacts(store, manifest.shared, store.work / digest([graph.fingerprint, todo.name]))
        self.seconds: dict[str, float] = {} if todo.trials else dict(manifest.models[todo.name].seconds)
        self.signals: dict[str, Signal] = {}
        self.notes: dict[str, list[str]] = {}

    def run(self, brought: Embeddings | None) -> None:
        todo = self.todo
        with self._timed("base"):
            self.entry = self._base(brought) if todo.trials else self.manifest.models[todo.name]
        self.base = open_base(self.entry, self.graph, self.artifacts, self.device)
        outdated = (self.entry.tuner, self.entry.sample) != (todo.tuner, todo.sample) or not self.entry.calibrated
        self._update(tuner=todo.tuner, sample=todo.sample, notes=())
        for name, entry in self.entry.signals.items():
            if name not in todo.signals:
                self.signals[name], self.notes[name] = (
                    open_signal(name, entry, self.base, self.artifacts),
                    list(entry.notes),
                )
        for name, settings in todo.signals.items():
            # What is ready can be explored while a slow signal trains.
            if outdated and not self.replaces and SIGNALS[name].slow_to_fit:
                self._measure(calibrate=False)
            with self._timed(name):
                self._fit(name, settings)
            outdated = True
        if outdated:
            self._measure()
        if self.entry.map is None:
            with self._timed("map"):
                self._update(map=self.store.put(fit_map(self.base, self.request.map, todo.seed, self.progress)))
        self._publish()

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[stage] = round(self.seconds.get(stage, 0) + time.monotonic() - started, 1)

    def _update(self, **changes: Any) -> None:
        self.entry = self.entry.model_copy(update=changes)

    def _trained(self, function: str, settings: TrainingConfig) -> tuple[Embeddings, tuple[ValidationPoint, ...]]:
        from kgcore.training.checkpoints import Checkpoint
        from kgcore.training.loop import train
        from kgcore.training.workers import run_on_all

        key, kind = f"base-{digest([function, settings.model_dump(), self.todo.seed])}", score_function(function)
        if (arrays := self.artifacts.get(key)) is None:
            how = self.graph, kind, settings, self.todo.seed, self.device, Checkpoint(self.artifacts.checkpoint(key))
            trained, checks = run_on_all(train, *how, progress=self.progress)
            curve = _as_array([check.model_dump() for check in checks])
            self.artifacts.put(
                key, arrays := {"entities": trained.entities, "relations": trained.relations, "checks": curve}
            )
        found = tuple(ValidationPoint(**check) for check in _from_array(arrays["checks"]))
        return Embeddings(kind, arrays["entities"], arrays["relations"], self.device), found

    def _base(self, brought: Embeddings | None) -> ModelEntry:
        todo, training, checks = self.todo, None, tuple[ValidationPoint, ...]()
        if (model := brought) is None:
            training, model, checks = recipes.best_trial(todo.trials, partial(self._trained, todo.function))
        precision = np.float16 if self.request.compact else np.float32
        tables = {"entities": model.entities, "relations": model.relations}
        return ModelEntry(
            function=todo.function,
            recipe=todo.recipe if brought is None else "imported",
            seed=todo.seed,
            training=training,
            checks=checks,
            vectors=self.store.put({name: table.astype(precision, copy=False) for name, table in tables.items()}),
            unit=fit_temperature(self.graph, model),
        )

    def _transe(self) -> Embeddings:
        """The text paper's source of wrong answers: this model, the workspace's TransE, or one trained for it."""
        for entry in (self.entry, *self.manifest.models.values()):
            if entry.function == "transe":
                return open_base(entry, self.graph, self.artifacts, self.device).embeddings
        return self._trained("transe", recipes.training(self.graph, score_function("transe"), "fast"))[0]

    @property
    def _reranker(self) -> Reranker:
        return Reranker(self.base, {name: self.signals[name] for name in SIGNALS if name in self.signals}, keep=True)

    def _fit(self, name: str, settings: Settings) -> None:
        def reference() -> dict[str, Any]:
            return tuned_weights(self._reranker, self.entry, self.progress).model_dump()

        kind, fitting = (
            SIGNALS[name],
            FitContext(self.base, self.artifacts, self.todo.seed, reference, self._transe, self.progress),
        )
        earlier = {key: signal.settings.model_dump() for key, signal in self.signals.items()}
        key = f"{name}-{digest([self.entry.vectors, settings.model_dump(), earlier, self.todo.seed, self.todo.tuner])}"
        if (arrays := self.artifacts.get(key)) is not None:
            shared, frozen, self.notes[name] = _from_array(arrays.pop("about"))
            self.signals[name] = kind(self.base, settings, SignalState(arrays, shared, frozen), self.artifacts)
            return
        if obstacle := kind.obstacle(self.graph):
            return self._update(notes=(*self.entry.notes, obstacle))
        try:
            self.signals[name], self.notes[name] = kind.fit(fitting, settings), fitting.lacking
        except Unavailable as error:
            if name in self.entry.signals or self.request.signals is not None:
                raise
            self._update(notes=(*self.entry.notes, str(error)))
            return
        fitted = self.signals[name].saved()
        self.artifacts.put(
            key, fitted.arrays | {"about": _as_array([fitted.shared, fitted.reference, fitting.lacking])}
        )

    def _measure(self, calibrate: bool = True) -> None:
        with self._timed("tuning"):
            self._update(variants=tuned_variants(self._reranker, self.entry, self.progress))
        with self._timed("results"):
            arrays = measure(self._reranker, self.entry, self.progress)
            arrays |= calibrations(self._reranker, self.entry, self.progress) if calibrate else {}
            self._update(results=self.store.put(arrays), calibrated=calibrate)
        self._update(signals={name: self._saved(name, signal) for name, signal in self._reranker.signals.items()})
        if not self.replaces:
            self._publish()

    def _saved(self, name: str, signal: Signal) -> SignalEntry:
        fitted = signal.saved()
        about = {"shared": fitted.shared, "reference": fitted.reference, "notes": self.notes[name]}
        return SignalEntry.model_validate(
            about | {"settings": signal.settings.model_dump(mode="json"), "arrays": self.store.put(fitted.arrays)}
        )

    def _publish(self) -> None:
        found = ((name, next(iter(metadata.distributions(name=name)), None)) for name in LIBRARIES)
        self._update(seconds=self.seconds, libraries={name: package.version for name, package in found if package})
        models = self.manifest.models | {self.todo.name: self.entry}
        keys = {key for model in models.values() for signal in model.signals.values() for key in signal.shared.values()}
        shared = {key: self.artifacts.object_of(key) for key in sorted(keys)}
        self.manifest = Manifest(graph=self.manifest.graph, models=models, shared=shared)
        self.store.publish(self.manifest)


def _as_array(value: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _from_array(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())
