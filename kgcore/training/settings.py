"""Everything that decides how a base model is trained."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

# Early stopping looks at a fixed sample of validation rows, by default up to this many times.
CHECK_ROWS = 3000
CHECKS = 10


class TrainingConfig(BaseModel):
    """The defaults are those of the strong recipes; `recipes.py` fills in what depends on the graph."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    dimensions: int = Field(gt=0, le=32_768)
    """Real numbers in an entity's vector; a complex number counts as two."""
    epochs: int = Field(gt=0, le=1_000_000)
    batch: int = Field(default=1024, gt=0, le=1_000_000)
    """Rows in a step. A row is one query with up to `group` of its answers."""
    group: int = Field(default=16, gt=0, le=1_000_000)
    loss: Literal["softmax", "logistic", "margin"] = "softmax"
    negatives: int = Field(default=0, ge=0, le=100_000)
    """Softmax: entities drawn for each batch, beside its own; 0 takes all. Otherwise: corruptions of each row."""
    sides: Literal["even", "bernoulli"] = "even"
    """Which end of a fact is corrupted: each once, or more often the one with fewer answers (Wang et al. 2014)."""
    margin: PositiveFloat = 1
    theta: NonNegativeFloat = 0
    """If set, the softmax is over θ·exp(score), as in equations 14 and 15 of the prototype paper."""
    relation_loss: NonNegativeFloat = 0
    """Weight of also predicting the relation from its two entities, for ComplEx and DistMult."""
    reciprocal: bool = True
    """Learn a second vector for each relation's head queries."""
    optimizer: Literal["adagrad", "adam"] = "adagrad"
    learning_rate: PositiveFloat = 0.1
    decay: bool = True
    """Lower the learning rate in a straight line to zero."""
    n3: NonNegativeFloat = 0
    l2: NonNegativeFloat = 0
    """Weight of a triple's three squared lengths, for each fact and each of its corruptions."""
    init: Literal["normal", "xavier", "uniform"] = "normal"
    init_scale: PositiveFloat = 1e-3
    """The normal's deviation, or the uniform's bound."""
    unit_entities: bool = False
    """Scale entity vectors to length 1 after each epoch."""
    clip: NonNegativeFloat = 0
    """If set, the largest norm of the gradient of a step's mean loss over its facts."""
    check_every: NonNegativeInt = 0
    """Epochs between validation checks; 0 makes up to ten checks in all."""
    patience: PositiveInt = 5
    """Checks without a better validation figure before training stops."""
    stop_on: Literal["mrr", "hits@1"] = "mrr"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    minutes: NonNegativeFloat = 0
    """If set, stop after this long. The result then depends on the machine's load."""

    @property
    def gives_logits(self) -> bool:
        """Whether the trained scores are those of a softmax over the entities."""
        return self.loss == "softmax" and not self.theta

    def rate_at(self, epochs_done: float) -> float:
        return self.learning_rate * (1 - self.decay * epochs_done / self.epochs)


class ValidationPoint(BaseModel):
    """One point of a training curve, on a sample of validation rows."""

    model_config = ConfigDict(frozen=True)

    epoch: int
    seconds: float
    mrr: float
    hits1: float
