"""Training as the two papers describe it. docs/papers.md says which values are ours, and what each was worth."""

import math
from typing import Any

from kgcore.data.graph import Graph
from kgcore.models.complex import ComplEx
from kgcore.models.function import ScoreFunction
from kgcore.training.settings import TrainingConfig

COMMON: dict[str, Any] = {"optimizer": "adam", "reciprocal": False, "stop_on": "hits@1"}
# The prototype paper's limit on epochs, and its interval between checks.
MOST_EPOCHS = 1000
MOST_EPOCHS_A_CHECK = 50
PATIENCE = 4
# A small graph takes smaller batches, so that an epoch has about this many steps.
FEWEST_STEPS = 16
SMALLEST_BATCH = 64


def paper_recipe(graph: Graph, function: ScoreFunction) -> TrainingConfig:
    if function.family == "distance":
        return _margin(graph)
    is_complex = isinstance(getattr(function, "inner", function), ComplEx)
    values: dict[str, Any] = COMMON | {"epochs": MOST_EPOCHS, "patience": PATIENCE, "decay": False}
    values |= {"init": "normal", "init_scale": 0.05, "clip": 1} if is_complex else {"init": "xavier"}
    if function.family == "typed":
        return TrainingConfig(dimensions=360 if is_complex else 180, **_typed(graph), **values)
    # A fact has two rows, and so the paper's 20 negatives. With even sides, a popular tail would be pushed down by
    # all the corrupted heads of its many facts.
    values |= {"loss": "logistic", "negatives": 10, "sides": "bernoulli", "learning_rate": 5e-3}
    if is_complex:
        return TrainingConfig(dimensions=400, l2=1e-4, **_schedule(graph, batch=8192, steps_a_check=250), **values)
    # Beside unit entities only the relations can widen the scores. That takes many steps, and any penalty stops it.
    schedule = _schedule(graph, batch=4096, steps_a_check=1500)
    return TrainingConfig(dimensions=200, unit_entities=True, **schedule, **values)


def _margin(graph: Graph) -> TrainingConfig:
    """The text paper gives only the loss. One corruption and unit entities are as in Bordes et al. 2013."""
    return TrainingConfig(
        loss="margin",
        margin=1,
        negatives=1,
        sides="bernoulli",
        unit_entities=True,
        dimensions=100,
        init="uniform",
        init_scale=0.1,
        learning_rate=3e-3,
        epochs=200,
        patience=10,
        batch=_batch(graph, 8192),
        **COMMON,
    )


def _typed(graph: Graph) -> dict[str, Any]:
    """A sampled softmax stands in for the one over all entities."""
    # Its cost grows with the square of the batch, and Adam's with the entities. This keeps the two alike.
    size = max(256, len(graph.entities) // 64)
    schedule = _schedule(graph, batch=size, steps_a_check=500)
    return {"theta": 20, "negatives": size, "learning_rate": 5e-3, "l2": 1e-3} | schedule


def _batch(graph: Graph, most: int) -> int:
    return min(most, max(SMALLEST_BATCH, 2 * len(graph.train) // FEWEST_STEPS))


def _schedule(graph: Graph, *, batch: int, steps_a_check: int) -> dict[str, Any]:
    """Checks are spaced by steps, since a large graph can pass its best long before epoch 50."""
    rows = _batch(graph, batch)
    epochs = math.ceil(steps_a_check * rows / (2 * len(graph.train)))
    return {"batch": rows, "check_every": min(epochs, MOST_EPOCHS_A_CHECK)}
