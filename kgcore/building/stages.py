"""One model's stages: the base, its signals, tuning and results, calibration, the final view and the map."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import metadata
from itertools import takewhile
from typing import Any

from kgcore.building.borrowing import notes_of, seems_to_know_held_out, with_scores
from kgcore.building.brought import Scores
from kgcore.building.final import FinalBuilder
from kgcore.building.measuring import calibrations, measure, tuned_weights, with_variants
from kgcore.building.own_signals import OwnSignals, Supplied
from kgcore.building.plan import Plan
from kgcore.building.saving import as_array, from_array, saved_signals, saved_vectors, trained
from kgcore.data.graph import Graph
from kgcore.models.embeddings import Embeddings
from kgcore.models.registry import score_function
from kgcore.progress import Progress
from kgcore.rerank.methods import subsets
from kgcore.rerank.reranker import Reranker
from kgcore.rerank.temperature import fit_temperature
from kgcore.signals.registry import SIGNALS
from kgcore.signals.signal import FitContext, Settings, Signal, SignalState, Unavailable, digest
from kgcore.signals.stored import StoredSettings
from kgcore.storage.graphs import open_graph
from kgcore.storage.manifest import FinalEntry, Manifest, MapMethod, ModelEntry, Pending
from kgcore.storage.store import Store, StoredArtifacts
from kgcore.training import recipes
from kgcore.training.settings import TrainingConfig, ValidationPoint
from kgcore.workspace.maps import fit_map
from kgcore.workspace.view import open_base, open_signal

type Brought = Embeddings | Scores | None
"""What stands in for training."""
EARLY_QUERIES = 2000
LIBRARIES = ("numpy", "torch", "transformers", "peft", "numba", "umap-learn")


class ModelBuilder:
    def __init__(
        self,
        store: Store,
        manifest: Manifest,
        graph: Graph,
        plan: Plan,
        *,
        device: str,
        progress: Progress,
        supplied: Supplied | None = None,
    ) -> None:
        self.store = store
        self.manifest = manifest
        self.graph = graph
        self.plan = plan
        self.device = device
        self.progress = progress
        self.artifacts = StoredArtifacts(store, manifest.shared, store.work / digest([graph.fingerprint, plan.name]))
        self.seconds: dict[str, float] = {} if plan.trials else dict(manifest.models[plan.name].seconds)
        self.signals: dict[str, Signal] = {}
        self.lacking: dict[str, list[str]] = {}
        self.obstacles: list[str] = []
        self.measured = False
        self.own_signals = OwnSignals(supplied or {}, manifest.models.get(plan.seed_of or plan.name), self.artifacts)

    def run(self, brought: Brought, publish_early: bool) -> Manifest:
        """The manifest with the finished model. With `publish_early`, what is ready can be explored meanwhile."""
        plan = self.plan
        self._begin(brought)
        for name, settings in plan.signals.items():
            if publish_early and SIGNALS[name].slow_to_fit and self.signals.keys() >= self._stand_ins:
                self._publish_early()
            with self._timed(name):
                self._fit(name, settings)
        self._measure()
        if not self.entry.calibrated:
            self._calibrate()
        self._finish_final_view()
        if plan.map is not None:
            self._draw_map(plan.map)
        unfitted = self._pending.signals
        self._update(pending=Pending(signals=unfitted, why=self._pending.why) if unfitted else None)
        return self._with_entry()

    def run_provisionally(self, pending: Pending) -> Manifest:
        """The manifest with a model that has no more than it needs to answer."""
        self._begin(None)
        for name, settings in self.plan.signals.items():
            self._fit(name, settings)
        self._measure()
        self._draw_map("pca")
        self._update(pending=pending)
        return self._with_entry()

    def _publish_early(self) -> None:
        """The next signal will outdate any new figures, so those are of a sample."""
        sampled = not self.measured and self.plan.sample is None
        if sampled:
            self._update(sample=EARLY_QUERIES)
        self._update_pending(sampled=sampled)
        self._measure()
        self.store.publish(self._with_entry())
        self._update(sample=self.plan.sample)
        self.measured = not sampled

    @property
    def _stand_ins(self) -> set[str]:
        """The signals of the provisional model, which stays until there is one that has them all."""
        saved = self.manifest.models.get(self.plan.name)
        return set(saved.signals) if saved and saved.is_provisional else set()

    def _begin(self, brought: Brought) -> None:
        """Train the base or open it, open the signals that stay, and note all that is still to do."""
        plan = self.plan
        with self._timed("base"):
            saved = self._new_entry(brought) if plan.trials else self.manifest.models[plan.name]
        self.base = open_base(saved, self.graph, self.artifacts, self.device)
        if plan.trials and brought is not None:
            saved = saved.model_copy(update={"warnings": saved.warnings + seems_to_know_held_out(self.base)})
        for name in plan.kept:
            self.signals[name] = open_signal(name, saved.signals[name], self.base, self.artifacts)
        same_tuning = saved.tuner == plan.tuner and saved.sample == plan.sample
        same_variants = list(saved.signals) == plan.kept and list(saved.variants) == list(subsets(plan.kept))
        self.measured = saved.results is not None and same_tuning and same_variants
        self.entry = saved
        self._update(tuner=plan.tuner, sample=plan.sample, seeds=plan.seeds, seed_of=plan.seed_of)
        self._update(pending=plan.pending())

    def _draw_map(self, method: MapMethod) -> None:
        with self._timed("map"):
            arrays = fit_map(self.base, method, self.plan.seed)
        self._update(map=self.store.put(arrays), map_method=method)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[stage] = round(self.seconds.get(stage, 0) + time.monotonic() - started, 1)

    def _update(self, **changes: Any) -> None:
        self.entry = self.entry.model_copy(update=changes)

    @property
    def _pending(self) -> Pending:
        return self.entry.pending or Pending()

    def _update_pending(self, **changes: Any) -> None:
        self._update(pending=self._pending.model_copy(update=changes))

    def _trained(self, function: str, settings: TrainingConfig) -> tuple[Embeddings, tuple[ValidationPoint, ...]]:
        return trained(
            self.artifacts,
            self.graph,
            function,
            settings,
            seed=self.plan.seed,
            device=self.device,
            progress=self.progress,
        )

    def _new_entry(self, brought: Brought) -> ModelEntry:
        plan = self.plan
        if isinstance(brought, Scores):
            lender = self._new_entry(None) if plan.lender is None else self.manifest.models[plan.lender]
            return with_scores(self.store, lender, plan.lender, brought).model_copy(update={"seed": plan.seed})
        if brought is None:
            training, model, checks = recipes.best_trial(plan.trials, partial(self._trained, plan.function))
        else:
            training = None
            model = brought
            checks = ()
        return ModelEntry(
            function=plan.function,
            recipe=plan.recipe if brought is None else "imported",
            seed=plan.seed,
            training=training,
            checks=checks,
            vectors=saved_vectors(self.store, model, plan.compact)[0],
            compact=plan.compact,
            unit=fit_temperature(self.graph, model, are_logits=training is not None and training.gives_logits),
        )

    def _transe(self) -> Embeddings:
        """The text paper's source of wrong answers: this model, the workspace's TransE, or one trained for it."""
        for entry in (self.entry, *self.manifest.models.values()):
            if entry.function == "transe":
                return open_base(entry, self.graph, self.artifacts, self.device).embeddings
        return self._trained("transe", recipes.training(self.graph, score_function("transe"), "fast"))[0]

    def _reranker(self, keep: bool = True, before: str | None = None) -> Reranker:
        names = takewhile(lambda name: name != before, SIGNALS)
        return Reranker(self.base, {name: self.signals[name] for name in names if name in self.signals}, keep=keep)

    def _context(self, name: str) -> FitContext:
        return FitContext(
            base=self.base,
            artifacts=self.artifacts,
            seed=self.plan.seed,
            reference=lambda: tuned_weights(self._reranker(before=name), self.entry, self.progress).model_dump(),
            transe=self._transe,
            progress=self.progress,
        )

    def _fit(self, name: str, settings: Settings) -> None:
        """A signal that cannot be fitted just now stays pending, unless it was asked for or would be lost."""
        if obstacle := SIGNALS[name].obstacle(self.graph):
            self.obstacles.append(obstacle)
        else:
            try:
                self.signals[name], self.lacking[name] = self._fitted(name, settings)
            except Unavailable as error:
                if name in self.entry.signals or name in self.plan.required:
                    raise
                return self._update_pending(why=str(error))
            self.measured = False
        self._update_pending(signals={other: own for other, own in self._pending.signals.items() if other != name})

    def _fitted(self, name: str, settings: Settings) -> tuple[Signal, list[str]]:
        """And what it had to go without. One that is whole is kept for a build that resumes."""
        if isinstance(settings, StoredSettings):
            return self.own_signals.fit(name, settings, self._context(name)), []
        earlier = {key: signal.settings.model_dump() for key, signal in self.signals.items()}
        base = self.entry.vectors + (self.entry.scores.lists if self.entry.scores else "")
        key = f"{name}-{digest([base, settings.model_dump(), earlier, self.plan.seed, self.plan.tuner])}"
        if (arrays := self.artifacts.get(key)) is not None:
            shared, reference = from_array(arrays.pop("about"))
            return SIGNALS[name](self.base, settings, SignalState(arrays, shared, reference), self.artifacts), []
        context = self._context(name)
        signal = SIGNALS[name].fit(context, settings)
        if not context.lacking:
            state = signal.saved()
            self.artifacts.put(key, state.arrays | {"about": as_array([state.shared, state.reference])})
        return signal, context.lacking

    def _measure(self) -> None:
        """Tune and rank, unless the saved results still hold. The calibration and the final view go with the old."""
        if self.measured:
            return
        self.measured = True
        reranker = self._reranker()
        with self._timed("tuning"):
            self.entry = with_variants(reranker, self.entry, self.progress)
        with self._timed("results"):
            results = self.store.put(measure(reranker, self.entry, self.progress))
        signals = saved_signals(self.store, reranker.signals, self.lacking)
        self._update(results=results, signals=signals, calibrated=False, final=None)

    def _calibrate(self) -> None:
        with self._timed("results"):
            assert self.entry.results is not None
            ranks = {key: value for key, value in self.store.get(self.entry.results).items() if key.startswith("ranks")}
            results = self.store.put(ranks | calibrations(self._reranker(keep=False), self.entry, self.progress))
        self._update(results=results, calibrated=True)

    def _finish_final_view(self) -> None:
        if not self.plan.final:
            self._update(final=None)
        elif self.entry.final is None:
            with self._timed("final"):
                self._update(final=self._final_view())
        self._update_pending(final=False)

    def _final_view(self) -> FinalEntry:
        changed = self.manifest.current
        graph = self.graph.merged if changed is None else open_graph(self.store, changed)
        builder = FinalBuilder(self.store, self.artifacts, self.entry, self.progress)
        return self.own_signals.with_later_values(self.entry, builder.follow(self._reranker(), graph, recount=True))

    def _with_entry(self) -> Manifest:
        found = ((name, next(iter(metadata.distributions(name=name)), None)) for name in LIBRARIES)
        self._update(seconds=self.seconds, libraries={name: package.version for name, package in found if package})
        self._update(notes=(*self.obstacles, *notes_of(self.entry, self.graph)))
        return self.manifest.with_models(self.manifest.models | {self.plan.name: self.entry}, self.artifacts.published)
