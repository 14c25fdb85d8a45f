"""What a build's stages keep: trained vectors for a rerun to find, and finished parts as the manifest names them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from kgcore.data.graph import Graph
from kgcore.models.embeddings import Embeddings
from kgcore.models.registry import score_function
from kgcore.progress import Progress
from kgcore.rerank.weights import Weights
from kgcore.signals.signal import Signal, digest
from kgcore.storage.manifest import SignalEntry
from kgcore.storage.store import Store, StoredArtifacts
from kgcore.training.settings import TrainingConfig, ValidationPoint
lazy from kgcore.training.checkpoints import Checkpoint
lazy from kgcore.training.loop import train
lazy from kgcore.training.workers import run_on_all


def trained(
    artifacts: StoredArtifacts,
    graph: Graph,
    function: str,
    settings: TrainingConfig,
    *,
    seed: int,
    device: str,
    progress: Progress,
    start: Embeddings | None = None,
) -> tuple[Embeddings, tuple[ValidationPoint, ...]]:
    """Train, unless a stopped build got as far."""
    kind = score_function(function)
    origin = start and hashlib.sha256(start.relations.tobytes()).hexdigest()
    key = f"base-{digest([graph.train_fingerprint, function, settings.model_dump(), seed, origin])}"
    if (arrays := artifacts.get(key)) is None:
        run = partial(train, seed=seed, device=device, checkpoint=Checkpoint(artifacts.checkpoint(key)), start=start)
        model, checks = run_on_all(run, graph, kind, settings, progress=progress)
        curve = as_array([check.model_dump() for check in checks])
        arrays = {"entities": model.entities, "relations": model.relations, "checks": curve}
        artifacts.put(key, arrays)
    found = tuple(ValidationPoint(**check) for check in from_array(arrays["checks"]))
    return Embeddings(kind, arrays["entities"], arrays["relations"], device), found


def saved_vectors(store: Store, model: Embeddings, compact: bool) -> tuple[str, Embeddings]:
    """The object, and the vectors as they will be read from it."""
    precision = np.float16 if compact else np.float32
    entities = model.entities.astype(precision, copy=False)
    relations = model.relations.astype(precision, copy=False)
    read = replace(model, entities=entities.astype(np.float32, copy=False), relations=relations.astype(np.float32))
    return store.put({"entities": entities, "relations": relations}), read


def saved_signals(
    store: Store, signals: Mapping[str, Signal], lacking: Mapping[str, Sequence[str]]
) -> dict[str, SignalEntry]:
    entries = {}
    for name, signal in signals.items():
        state = signal.saved()
        entries[name] = SignalEntry(
            settings=signal.settings.model_dump(mode="json"),
            arrays=store.put(state.arrays),
            shared=state.shared,
            reference=None if state.reference is None else Weights.model_validate(state.reference),
            notes=tuple(lacking.get(name, ())),
        )
    return entries


def as_array(value: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_array(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())
