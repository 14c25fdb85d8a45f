"""Frozen sentence vectors of the entities."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
lazy import torch

from kgcore.data.graph import Floats, Graph, Ints, Labels
from kgcore.models.function import Array, library, squares
from kgcore.progress import Progress, Step, silent
from kgcore.signals.pretrained import by_length, load_pretrained, padded, trial_of
from kgcore.signals.signal import Arrays
lazy from kgcore.training.hardware import product_dtype

TOKENS = 48
_ENCODER_BUSY = threading.Lock()


def unit_length(vectors: Array) -> Array:
    return vectors / library(vectors).sqrt(squares(vectors) + 1e-12)[..., None]


def principal_axes(vectors: Floats, dimensions: int) -> Arrays:
    """The vectors' `centre`, and their main `axes` as columns."""
    centre = vectors.mean(0)
    sample = vectors[:: max(1, len(vectors) // 50_000)] - centre
    return {"centre": centre, "axes": np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :dimensions].copy()}


def on_axes(vectors: Floats, axes: Arrays) -> Floats:
    """Centred, and along the `principal_axes` of these or of other vectors."""
    return (vectors - axes["centre"]) @ axes["axes"]


def principal(vectors: Floats, dimensions: int) -> Floats:
    """Centred vectors along their main axes."""
    return on_axes(vectors, principal_axes(vectors, dimensions))


def projected(vectors: Floats, axes: Arrays) -> np.ndarray:
    """Sentence vectors as they are kept."""
    return unit_length(on_axes(vectors, axes)).astype(np.float16)


def encode(graph: Graph, encoder: str, dimensions: int, device: str, progress: Progress) -> Arrays:
    """Every entity's vector, and the axes that a later entity's is put on."""
    vectors = read(graph.entities, np.arange(len(graph.entities)), encoder, device, progress)
    axes = principal_axes(vectors, dimensions)
    return axes | {"vectors": projected(vectors, axes)}


@lru_cache(maxsize=1)
def _loaded(encoder: str, device: str) -> tuple[Any, Any]:
    tokenizer, model = load_pretrained("AutoModel", encoder)
    reader = model.get_encoder() if model.config.is_encoder_decoder else model
    return tokenizer, reader.to(device, product_dtype(device))


def check(encoder: str) -> None:
    """Fetch an encoder, and have it read a batch that needs padding, so that one which cannot is refused early."""
    with trial_of(encoder):
        read(Labels.bare(["a", "a longer text"]), np.arange(2), encoder, "cpu", silent)


def read(labels: Labels, entities: Ints, encoder: str, device: str, progress: Progress) -> Floats:
    """The mean token vector of each entity's name and description."""
    progress(Step("Reading descriptions"))
    texts = [f"{labels.names[entity]}: {labels.descriptions[entity]}"[: 12 * TOKENS] for entity in entities.tolist()]
    with _ENCODER_BUSY, torch.inference_mode():
        tokenizer, model = _loaded(encoder, device)
        encoded = tokenizer(texts, truncation=True, max_length=TOKENS)
        vectors = np.empty((len(texts), model.config.hidden_size), np.float32)
        done = 0
        for rows in by_length([len(ids) for ids in encoded["input_ids"]], device):
            batch = padded(tokenizer, encoded, rows, device)
            tokens = model(**batch).last_hidden_state.float() * batch["attention_mask"][..., None]
            vectors[rows] = unit_length(tokens.sum(1)).cpu().numpy()
            done += len(rows)
            progress(Step("Reading descriptions", done, len(texts)))
    return vectors
