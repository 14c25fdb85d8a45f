"""Roughly how long a build takes on this machine, said before it starts."""

from dataclasses import replace

import numpy as np

from kgcore.building.plan import Plan
from kgcore.building.stages import EARLY_QUERIES
from kgcore.data.graph import Graph, Split
from kgcore.metrics.summary import query_ids
from kgcore.models.registry import score_function
from kgcore.rerank.calibration import ample_queries
from kgcore.signals.registry import SIGNALS
from kgcore.signals.signal import Workload
from kgcore.threads import speed_up
from kgcore.training import recipes
from kgcore.training.batches import Batches
from kgcore.training.pace import LAPTOP_FLOPS, known_flops
from kgcore.training.settings import CHECK_ROWS, CHECKS, TrainingConfig

START_SECONDS = 3
MAP_SECONDS = 10
# The final view trains on for this share of a run, and counts the signals' statistics anew.
FINAL_TRAINING = 0.6
FINAL_SIGNALS = 0.1
# The share of the measured pace that training's smaller products reach, and the most that its other passes allow.
TRAINING_EFFICIENCY = 0.95
MOST_TRAINING_FLOPS = 4e11
# What one laptop core takes for each of these, in seconds.
A_STEP = 4e-4
A_MOVED_NUMBER = 1.2e-9
A_QUERY = 1e-4
A_SCORE = 4e-9
A_SCORED_DIMENSION = 2.2e-11
A_RELATION = 1e-3


def seconds(graph: Graph, todo: Plan, device: str = "cpu") -> dict[str, float]:
    """By stage. Matrix work goes by the measured pace; the rest by what a laptop's cores do in Python."""
    pace = known_flops(device) or LAPTOP_FLOPS
    valid, test = (min(_distinct_queries(graph, split), todo.sample or np.inf) for split in ("valid", "test"))
    others = min(ample_queries(graph), todo.sample or np.inf) if valid else 0
    a_run = _run_seconds(graph, todo.trials[0], pace) if todo.trials and not todo.lender else 0
    a_query = _query_seconds(graph, todo.trials[0].dimensions if todo.trials else recipes.WIDTHS[todo.recipe][0])
    # Validation is scored once to tune on, and once to be ranked.
    measuring = a_query * (2 * valid + test) + A_RELATION * graph.directed_count
    early = min(measuring, a_query * 3 * EARLY_QUERIES + A_RELATION * graph.directed_count)
    calibrating = a_query * (others + min(valid, others) + min(test, others))
    stages = {"base": START_SECONDS + a_run * len(todo.trials) + measuring + calibrating}
    for name, settings in todo.signals.items():
        fitting = SIGNALS[name].seconds(Workload(graph, valid + test + others, pace), settings)
        stages[name] = fitting + early * SIGNALS[name].slow_to_fit
    if todo.final:
        stages["final"] = FINAL_TRAINING * a_run + FINAL_SIGNALS * sum(stages[name] for name in todo.signals)
    if todo.seeds > 1:
        stages["seeds"] = _further_seeds(graph, todo, device)
    return stages | ({"map": MAP_SECONDS} if todo.map == "umap" else {})


def _distinct_queries(graph: Graph, split: Split) -> int:
    return len(np.unique(query_ids(graph.evaluation_rows(split))))


def _query_seconds(graph: Graph, dimensions: int) -> float:
    """To score and rank all entities."""
    return (A_QUERY + len(graph.entities) * (A_SCORE + A_SCORED_DIMENSION * dimensions)) / speed_up()


def _run_seconds(graph: Graph, settings: TrainingConfig, pace: float) -> float:
    """A step multiplies its rows with the entities that it touches and perhaps the relations, and moves both."""
    flops = min(TRAINING_EFFICIENCY * pace, MOST_TRAINING_FLOPS)
    if settings.loss != "softmax":
        return recipes.operations(graph, settings) / flops
    batches = Batches(graph, settings)
    touched = np.exp(batches.log_probability).sum() if batches.sampled else len(graph.entities)
    columns = touched + graph.directed_count * bool(settings.relation_loss)
    products = 6 * len(batches.starts) * settings.dimensions * columns / flops
    moving = len(batches) * (A_STEP + A_MOVED_NUMBER * (touched + graph.directed_count) * settings.dimensions)
    checked = min(CHECK_ROWS, len(graph.evaluation_rows("valid")))
    checking = min(CHECKS, settings.epochs) * checked * _query_seconds(graph, settings.dimensions) / 2
    return float(recipes.likely_epochs(settings) * (products + moving) + checking)


def _further_seeds(graph: Graph, todo: Plan, device: str) -> float:
    """Each does what the first does, with no search for a penalty. A new one must also make what the first keeps."""
    again = replace(todo, seeds=1, map=None, trials=todo.trials[:1])
    kept = {name: SIGNALS[name].recipe(graph, todo.recipe) for name in todo.kept if name in SIGNALS}
    trials = again.trials or [recipes.training(graph, score_function(todo.function), todo.recipe)]
    anew = replace(again, trials=trials, signals=kept | todo.signals)
    counts = [(again, todo.seeds - 1 - todo.new_seeds), (anew, todo.new_seeds)]
    return sum(count * sum(seconds(graph, each, device).values()) for each, count in counts)


def further_signals(graph: Graph, todo: Plan, device: str = "cpu") -> dict[str, float]:
    """The seconds that each slow signal would take, of those that suit the graph and that the model will lack."""
    absent = SIGNALS.keys() - {*todo.signals, *todo.kept}
    offered = [
        name for name, kind in SIGNALS.items() if name in absent and kind.slow_to_fit and not kind.obstacle(graph)
    ]
    stages = seconds(
        graph, replace(todo, signals={name: SIGNALS[name].recipe(graph, todo.recipe) for name in offered}), device
    )
    return {name: stages[name] for name in offered}


def in_words(total: float) -> str:
    if total < 90:
        return "about a minute" if total > 40 else "under a minute"
    return f"about {total / 60:.0f} minutes" if total < 5400 else f"about {total / 3600:.1f} hours"
