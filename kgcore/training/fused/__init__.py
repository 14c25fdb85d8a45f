"""Training's steps as compiled loops for the CPU.

For the logistic and the margin loss, autograd gathers [rows, negatives, width] vectors and passes over them many
times. These loops score one row and add its gradients while its vectors are still in the cache. They give what
`losses.py` gives, which serves every other score function and device.
"""

import numpy as np

from kgcore.data.graph import Floats
from kgcore.models.complex import ComplEx
from kgcore.models.distmult import DistMult
from kgcore.models.function import ScoreFunction
from kgcore.models.transe import TransE
from kgcore.models.transh import TransH
from kgcore.training.batches import Batch
from kgcore.training.settings import TrainingConfig
lazy from kgcore.training.fused.kernels import Loss, Rows, distance_rows, product_rows

# Matched by exact type, since a subclass may score in another way.
FUNCTIONS = (DistMult, ComplEx, TransE, TransH)


def covers(function: ScoreFunction, settings: TrainingConfig, device: str) -> bool:
    return device == "cpu" and settings.loss != "softmax" and type(function) in FUNCTIONS


def covers_softmax(function: ScoreFunction, settings: TrainingConfig, device: str) -> bool:
    """Whether `softmax.py` can take the whole step, as it can for the product models' strong recipes."""
    plain = settings.reciprocal and not (settings.theta or settings.l2 or settings.clip)
    as_in_recipes = plain and settings.loss == "softmax" and settings.optimizer == "adagrad"
    return device == "cpu" and as_in_recipes and type(function) in (DistMult, ComplEx)


def add_gradients(
    function: ScoreFunction,
    settings: TrainingConfig,
    batch: Batch,
    *,
    rows: slice,
    tables: tuple[Floats, Floats],
    gradients: tuple[Floats, Floats],
) -> None:
    """Add the gradient of the loss on the batch's `rows`.

    `tables` and `gradients` are those of the entities and of the directed relations.
    """
    assert batch.candidates is not None and batch.false is not None
    own_rows = Rows(
        entities=np.ascontiguousarray(batch.entities[rows]),
        relations=np.ascontiguousarray(batch.relations[rows]),
        candidates=np.ascontiguousarray(batch.candidates[rows]),
        false=np.ascontiguousarray(batch.false[rows]),
    )
    loss = Loss(settings.loss == "logistic", float(settings.margin))
    if function.family == "distance":
        distance_rows(own_rows, loss, tables, gradients, isinstance(function, TransH))
    else:
        product_rows(own_rows, loss, tables, gradients, isinstance(function, ComplEx))
