"""Training settings by recipe. `fast` and `best` follow the graph's size and shape, never its name."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from kgcore.data.graph import Graph
from kgcore.models.embeddings import Embeddings
from kgcore.models.function import ScoreFunction
from kgcore.training.paper_recipes import paper_recipe
from kgcore.training.settings import TrainingConfig, ValidationPoint

Recipe = Literal["fast", "best", "paper"]
# Operations that a run may spend: about 2 and 8 minutes of two laptop cores. And all the runs that pick a penalty.
BUDGET = {"fast": 1.1e13, "best": 4.5e13}
SEARCH_BUDGET = {"fast": 6e12, "best": 6.75e13}
MOST_EPOCHS = {"fast": 40, "best": 80}
# The product models level off sooner, and `fast` stops them there: with fewer and with more than `MANY_FACTS`.
FAST_PRODUCT_EPOCHS = (16, 10)
MANY_FACTS = 150_000
# Dimensions on dense and on sparse graphs, unless the entity table would pass its limit.
WIDTHS = {"fast": (384, 256), "best": (1024, 512)}
TABLE_NUMBERS = 160_000_000
# The fewest and the most entities that a batch draws, on dense and on sparse graphs.
NEGATIVES = {"fast": ((256, 256), (512, 1536)), "best": ((256, 256), (1536, 1536))}
ENTITIES_A_NEGATIVE = 40
# The product models' N3 weights, on dense and on sparse graphs.
PENALTIES = {"fast": (0.05, 0.08), "best": (0.065, 0.12)}
# With no more than these, predicting the relation has little to teach, and a strong dose of it harms.
FEW_RELATIONS = 100
# The N3 weights that validation picks among, as multiples of the recipe's.
PENALTY_FACTORS = (1, 0.25, 2)
# How many of them it tries, on dense and on sparse graphs. A short run under a firmer penalty never leaves zero.
MOST_TRIALS = {"fast": (2, 1), "best": (3, 3)}
FEWEST_FACTS_TO_PICK = 100
PROVISIONAL_BUDGET = 1e11
PROVISIONAL_WIDTH = 64
PROVISIONAL_EPOCHS = 6
# After a change, a run goes on for its own length times the share of changed facts and of new vectors, times this.
PER_CHANGE = 2.5
# At a constant learning rate a run ends by early stopping, after about this many checks.
CHECKS_TO_STOP = 12


def training(graph: Graph, function: ScoreFunction, recipe: Recipe) -> TrainingConfig:
    if recipe == "paper":
        return paper_recipe(graph, function, sparse=graph.is_sparse)
    return _strong(graph, function, recipe)


def likely_epochs(settings: TrainingConfig) -> int:
    stops_early = settings.check_every and not settings.decay
    return min(settings.epochs, CHECKS_TO_STOP * settings.check_every) if stops_early else settings.epochs


def operations(graph: Graph, settings: TrainingConfig) -> float:
    """Roughly what a whole run costs. Each row meets the batch's own entities and the drawn ones, three times over."""
    facts = 2 * len(graph.train)
    entities = len(graph.entities)
    epochs = likely_epochs(settings)
    if settings.loss != "softmax":
        return 150.0 * epochs * facts * (2 + settings.negatives) * settings.dimensions
    rows = facts / (1.6 if graph.is_sparse else 3.4)
    met = (
        min(entities, settings.negatives + settings.batch * (1 + facts / max(1, rows)))
        if settings.negatives
        else entities
    )
    return 6.0 * epochs * rows * settings.dimensions * (met + 400)


def _strong(graph: Graph, function: ScoreFunction, recipe: Recipe) -> TrainingConfig:
    facts = len(graph.train)
    entities = len(graph.entities)
    sparse = graph.is_sparse
    best = recipe == "best"
    values: dict[str, Any] = {
        "dimensions": min(WIDTHS[recipe][sparse], max(64, TABLE_NUMBERS // entities // 64 * 64)),
        "batch": int(np.clip(facts // (24 if sparse else 256), 32, 512 if facts > 2_000_000 else 256)),
        "negatives": int(np.clip(entities // ENTITIES_A_NEGATIVE, *NEGATIVES[recipe][sparse])),
        "learning_rate": 0.5 if sparse else 0.3,
    }
    if function.family == "product":
        # Facts that repeat one another, as inverses do, are best learned by heart.
        values["n3"] = round(PENALTIES[recipe][sparse] * (1.05 - _repeated(graph) ** 2), 4)
        values["relation_loss"] = 0 if sparse else 0.4 if best and len(graph.relations) > FEW_RELATIONS else 0.15
    elif function.family == "typed":
        values |= {"n3": 0.04 if sparse else 0.005, "init_scale": 0.05}
    else:
        values |= {"n3": 0 if sparse else 0.02, "dimensions": min(values["dimensions"], 512 if best else 256)}
        if best:
            values |= {"learning_rate": 0.15} if sparse else {"learning_rate": 0.5, "n3": 0.001}
    an_epoch = operations(graph, TrainingConfig(epochs=1, **values))
    # On a large graph, distance models gain little from the second half of the budget.
    budget = BUDGET[recipe] * (0.5 if function.family == "distance" else 1)
    stops_soon = function.family == "product" and not best
    most = FAST_PRODUCT_EPOCHS[facts > MANY_FACTS] if stops_soon else MOST_EPOCHS[recipe]
    return TrainingConfig(epochs=int(np.clip(budget // an_epoch, 3, most)), **values)


def provisional(graph: Graph, settings: TrainingConfig) -> TrainingConfig:
    """A run of a second or so, or of one epoch on a large graph. So short a run wants a light penalty."""
    changes = {"dimensions": min(settings.dimensions, PROVISIONAL_WIDTH), "negatives": 256, "n3": settings.n3 / 2}
    narrow = settings.model_copy(update=changes | {"batch": 256, "epochs": 1})
    epochs = int(np.clip(PROVISIONAL_BUDGET // operations(graph, narrow), 1, PROVISIONAL_EPOCHS))
    return narrow.model_copy(update={"epochs": epochs, "check_every": epochs})


def trials(graph: Graph, settings: TrainingConfig, recipe: Recipe) -> list[TrainingConfig]:
    """The right penalty differs between graphs of one size. Where runs are cheap, validation picks among a few."""
    if recipe == "paper" or not settings.n3 or len(graph.evaluation_triples("valid")) < FEWEST_FACTS_TO_PICK:
        return [settings]
    affordable = max(1, int(SEARCH_BUDGET[recipe] // operations(graph, settings)))
    factors = PENALTY_FACTORS[: min(affordable, MOST_TRIALS[recipe][graph.is_sparse])]
    return [settings.model_copy(update={"n3": settings.n3 * factor}) for factor in factors]


def continued(
    settings: TrainingConfig, checks: Sequence[ValidationPoint], changed_facts: float, new_vectors: float
) -> TrainingConfig:
    """For training on from a run's vectors, given the shares of facts that changed and of vectors that are new."""
    ran = checks[-1].epoch if checks else settings.epochs
    epochs = min(ran, math.ceil(ran * PER_CHANGE * (changed_facts + new_vectors)))
    share = epochs / ran
    # A shorter run takes smaller steps, so that it unsettles no more than it has time to settle.
    rate = settings.learning_rate * math.sqrt(share)
    return settings.model_copy(update={"epochs": epochs, "minutes": share * settings.minutes, "learning_rate": rate})


def best_trial(
    trials: Sequence[TrainingConfig], train: Callable[[TrainingConfig], tuple[Embeddings, tuple[ValidationPoint, ...]]]
) -> tuple[TrainingConfig, Embeddings, tuple[ValidationPoint, ...]]:
    """Later trials lie on either side of the first, so once one of them beats it the other need not run."""

    def mrr(run: tuple[TrainingConfig, Embeddings, tuple[ValidationPoint, ...]]) -> float:
        return max((check.mrr for check in run[2]), default=0)

    runs = ((settings, *train(settings)) for settings in trials)
    first = next(runs)
    return next((run for run in runs if mrr(run) > mrr(first)), first)


def _repeated(graph: Graph) -> float:
    """The share of training facts whose two entities are linked by another fact too."""
    ends = np.sort(graph.train[:, ::2], axis=1)
    counts = np.unique(ends[:, 0] * len(graph.entities) + ends[:, 1], return_counts=True)[1]
    return float(counts[counts > 1].sum() / len(ends))
