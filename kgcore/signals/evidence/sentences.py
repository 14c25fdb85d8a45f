"""Frozen sentence vectors of the entities, and a light head on them that retrieves answers by their text."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np

from kgcore.data.graph import Floats, Graph, Ints, Labels
from kgcore.models.function import Array, library, rectified, rows_of, squares
from kgcore.progress import Progress, Step, silent
from kgcore.signals.pretrained import by_length, load_pretrained, padded, trial_of
from kgcore.signals.signal import Arrays

TOKENS = 48
DIMENSIONS = 256
HIDDEN = 512
BATCH = 512
DRAWN = 512
SHARPNESS = 20.0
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


def encode(graph: Graph, encoder: str, device: str, progress: Progress) -> Arrays:
    """Every entity's vector, and the axes that a later entity's is put on."""
    vectors = read(graph.entities, np.arange(len(graph.entities)), encoder, device, progress)
    axes = principal_axes(vectors, DIMENSIONS)
    return axes | {"vectors": projected(vectors, axes)}


@lru_cache(maxsize=1)
def _loaded(encoder: str, device: str) -> tuple[Any, Any]:
    from kgcore.training.hardware import product_dtype

    tokenizer, model = load_pretrained("AutoModel", encoder)
    reader = model.get_encoder() if model.config.is_encoder_decoder else model
    return tokenizer, reader.to(device, product_dtype(device))


def check(encoder: str) -> None:
    """Fetch an encoder, and have it read a batch that needs padding, so that one which cannot is refused early."""
    with trial_of(encoder):
        read(Labels.bare(["a", "a longer text"]), np.arange(2), encoder, "cpu", silent)


def read(labels: Labels, entities: Ints, encoder: str, device: str, progress: Progress) -> Floats:
    """The mean token vector of each entity's name and description."""
    import torch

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


def neighbourhoods(graph: Graph, vectors: Floats) -> tuple[Floats, Floats]:
    """The sum of each entity's distinct training neighbours' vectors, and their number."""
    linked = graph.adjacency()
    return linked @ vectors, np.diff(linked.indptr).astype(np.float32)[:, None]


def encode_query(head: dict[str, Any], own: Array, surroundings: Array, relations: Array) -> Array:
    """Query vectors, from an entity's text and the mean of its neighbours'."""
    hidden = (own @ head["own"] + surroundings @ head["surroundings"]) * rows_of(head["gain"], relations)
    hidden = rectified(hidden + rows_of(head["bias"], relations))
    keep = rows_of(head["keep"], relations)
    direct = own * keep[:, :1] + surroundings * keep[:, 1:] + rows_of(head["shift"], relations)
    return SHARPNESS * unit_length(direct + hidden @ head["query"])


def encode_candidate(head: dict[str, Any], vectors: Array) -> Array:
    """Candidate vectors."""
    return unit_length(vectors + rectified(vectors @ head["into"]) @ head["out"])


def fit_head(graph: Graph, vectors: Floats, rows: int, seed: int, device: str, progress: Progress) -> Arrays:
    """Train both encoders on about `rows` training facts, against the batch's other answers and random ones."""
    import torch

    from kgcore.training.hardware import product_dtype
    from kgcore.training.one_cycle import OneCycleAdamW

    random = np.random.default_rng(seed)
    generator = torch.Generator().manual_seed(seed)
    width = vectors.shape[1]
    relations = graph.directed_count
    facts = graph.directed(graph.train)
    shapes = {"own": (width, HIDDEN), "surroundings": (width, HIDDEN), "into": (width, HIDDEN // 2)}
    head = {name: torch.randn(shape, generator=generator) / 8 for name, shape in shapes.items()}
    head |= {"query": torch.zeros(HIDDEN, width), "out": torch.zeros(HIDDEN // 2, width)}
    head |= {"gain": torch.ones(relations, HIDDEN), "bias": torch.zeros(relations, HIDDEN)}
    head |= {"shift": torch.zeros(relations, width), "keep": torch.tensor([[1.0, 0.5]] * relations)}
    head = {name: tensor.to(device).requires_grad_() for name, tensor in head.items()}
    text, sums, counts = (torch.tensor(array, device=device) for array in (vectors, *neighbourhoods(graph, vectors)))
    sampled = BATCH * np.bincount(facts[:, 2], minlength=len(vectors)) / len(facts) + DRAWN / len(vectors)
    log_probability = torch.tensor(np.log(sampled), dtype=torch.float32, device=device)
    steps = max(20, min(rows, 12 * len(facts)) // BATCH)
    optimizer = OneCycleAdamW(list(head.values()), 6e-3, weight_decay=0.02, steps=steps, rising=0.1)
    diagonal = torch.arange(BATCH, device=device)
    for step in range(steps):
        entities, asked, answers = torch.tensor(facts[random.integers(len(facts), size=BATCH)], device=device).T
        others = torch.cat([answers, torch.tensor(random.integers(len(vectors), size=DRAWN), device=device)])
        # The answer is taken out of the neighbours, as it will be when it is unknown.
        surroundings = (sums[entities] - text[answers]) / (counts[entities] - 1).clip(min=1)
        with torch.autocast(device, torch.bfloat16, enabled=product_dtype(device) == torch.bfloat16):
            logits = (
                encode_query(head, text[entities], surroundings, asked) @ encode_candidate(head, text[others]).T
            ).float()
        logits = logits - log_probability[others]
        torch.nn.functional.cross_entropy(logits, diagonal).backward()
        optimizer.step()
        progress(Step("Learning to retrieve by text", step + 1, steps))
    return {name: tensor.detach().cpu().numpy().astype(np.float16) for name, tensor in head.items()}
