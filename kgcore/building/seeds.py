"""The same model trained again under further seeds. Each is a model of the workspace, and names the first."""

from collections.abc import Iterator
from dataclasses import replace

from kgcore.building.plan import plan
from kgcore.building.request import Request
from kgcore.building.stages import ModelBuilder
from kgcore.data.graph import Graph
from kgcore.progress import Progress, Step
from kgcore.storage.manifest import Manifest, ModelEntry
from kgcore.storage.store import Store


def without_stale_seeds(manifest: Manifest, name: str) -> Manifest:
    """Without those of a model's further seeds that it no longer asks for."""
    wanted = manifest.models[name].seed_names(name)
    models = {other: entry for other, entry in manifest.models.items() if entry.seed_of != name or other in wanted}
    return manifest.with_models(models, lambda keys: {key: manifest.shared[key] for key in sorted(keys)})


def further_seeds(
    store: Store, manifest: Manifest, graph: Graph, name: str, *, device: str, progress: Progress
) -> Iterator[tuple[Manifest, ModelBuilder]]:
    """The manifest after each that was brought up to date with the model `name`."""
    first = manifest.models[name]
    for number, (other, seed) in enumerate(first.seed_names(name).items(), 2):
        request = _like(first, manifest.models.get(other), other, seed)
        todo = replace(plan(graph, request, manifest.models), seed_of=name)
        numbered = _prefixed(progress, f"Seed {number} of {first.seeds}")
        builder = ModelBuilder(store, manifest, graph, todo, device=device, progress=numbered)
        manifest = builder.run(None, publish_early=False)
        yield manifest, builder


def _like(first: ModelEntry, saved: ModelEntry | None, name: str, seed: int) -> Request:
    """Every setting is the first's, the penalty that its validation picked included."""
    assert first.training is not None and first.recipe != "imported"
    of_signals = {
        f"{signal}.{key}": value for signal, entry in first.signals.items() for key, value in entry.settings.items()
    }
    return Request(
        model=first.function,
        name=name,
        recipe=first.recipe,
        signals=list(first.signals),
        without=[signal for signal in (saved.signals if saved else ()) if signal not in first.signals],
        seed=seed,
        settings=first.training.model_dump() | of_signals | {"tuner": first.tuner},
        sample=first.sample,
        map=None if saved else "pca",
        final=first.final is not None,
        overwrite=True,
        compact=bool(first.compact),
    )


def _prefixed(progress: Progress, prefix: str) -> Progress:
    def report(step: Step) -> None:
        progress(replace(step, stage=f"{prefix}: {step.stage}"))

    return report
