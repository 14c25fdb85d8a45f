"""Training as the two papers describe it. docs/papers.md says which values are ours, and what each was worth."""

import math
from typing import Any

from kgcore.data.graph import Graph
from kgcore.models.complex import ComplEx
from kgcore.models.function import ScoreFunction
from kgcore.training.settings import TrainingConfig

COMMON: dict[str, Any] = {"optimizer": "adam", "reciprocal": False, "stop_on": "hits@1"}
COMPLEX_ONLY: dict[str, Any] = {"init": "normal", "init_scale": 0.05, "clip": 1}
DISTMULT_ONLY: dict[str, Any] = {"init": "xavier"}
# The prototype paper's limit on epochs, and its interval between checks.
MOST_EPOCHS = 1000
MOST_EPOCHS_A_CHECK = 50
PATIENCE = 4
DISTMULT_STEPS = 12_000
# A small graph takes smaller batches, so that an epoch has about this many steps.
FEWEST_STEPS = 16
SMALLEST_BATCH = 64


def paper_recipe(graph: Graph, function: ScoreFunction, *, sparse: bool) -> TrainingConfig:
    if function.family == "distance":
        return _margin(graph)
    is_complex = isinstance(getattr(function, "inner", function), ComplEx)
    values = COMMON | (COMPLEX_ONLY if is_complex else DISTMULT_ONLY)
    if function.family == "typed":
        return TrainingConfig(dimensions=360 if is_complex else 180, **_typed(graph, sparse), **values)
    # A fact has two rows, and so the paper's 20 negatives. With even sides, a popular tail would be pushed down by
    # all the corrupted heads of its many facts.
    values |= {"loss": "logistic", "negatives": 10, "sides": "bernoulli", "learning_rate": 5e-3}
    if is_complex:
        return TrainingConfig(dimensions=400, l2=1e-4, **_schedule(graph, batch=8192, steps_a_check=250), **values)
    # Beside unit entities only the relations can widen the scores. That takes many steps, and any penalty stops it.
    batch = _batch(graph, 2048)
    epochs = min(MOST_EPOCHS, _epochs(graph, batch, DISTMULT_STEPS))
    return TrainingConfig(dimensions=200, unit_entities=True, batch=batch, epochs=epochs, **values)


def _margin(graph: Graph) -> TrainingConfig:
    """The text paper gives only the loss. One corruption and unit entities are as in Bordes et al. 2013."""
    return TrainingConfig(
        loss="margin",
        margin=1,
        negatives=1,
        sides="bernoulli",
        unit_entities=True,
        dimensions=200,
        init="uniform",
        init_scale=0.1,
        learning_rate=2e-3,
        epochs=100,
        patience=10,
        batch=_batch(graph, 8192),
        **COMMON,
    )


def _typed(graph: Graph, sparse: bool) -> dict[str, Any]:
    """A sampled softmax stands in for the one over all entities."""
    # Its cost grows with the square of the batch, and Adam's with the entities. This keeps the two alike.
    size = max(256, len(graph.entities) // 64)
    schedule = _schedule(graph, batch=size, steps_a_check=500)
    pace = {"learning_rate": 5e-3, "l2": 1e-3} if sparse else {"learning_rate": 1e-3, "l2": 5e-3}
    return {"theta": 20, "negatives": size} | pace | schedule


def _batch(graph: Graph, most: int) -> int:
    return min(most, max(SMALLEST_BATCH, 2 * len(graph.train) // FEWEST_STEPS))


def _epochs(graph: Graph, batch: int, steps: int) -> int:
    return math.ceil(steps * batch / (2 * len(graph.train)))


def _schedule(graph: Graph, *, batch: int, steps_a_check: int) -> dict[str, Any]:
    """A constant rate and early stopping. Checks go by steps, since a large graph passes its best before epoch 50."""
    rows = _batch(graph, batch)
    every = min(MOST_EPOCHS_A_CHECK, _epochs(graph, rows, steps_a_check))
    return {"batch": rows, "epochs": MOST_EPOCHS, "decay": False, "check_every": every, "patience": PATIENCE}
