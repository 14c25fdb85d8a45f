"""Roughly how long a build takes on this machine, said before it starts."""

from dataclasses import replace

import numpy as np

from kgcore.building.plan import Plan
from kgcore.data.graph import Graph
from kgcore.models.registry import score_function
from kgcore.rerank.calibration import QUERIES
from kgcore.signals.registry import SIGNALS
from kgcore.signals.signal import Workload
from kgcore.training import recipes
from kgcore.training.pace import LAPTOP_FLOPS, known_flops
from kgcore.training.recipes import operations

# Each fact is asked from both ends, and facts share queries.
QUERIES_A_FACT = 1.3
MAP_SECONDS = 10
FINAL_SHARE = 0.15


def seconds(graph: Graph, todo: Plan, device: str = "cpu") -> dict[str, float]:
    """By stage. Matrix work goes by the measured pace; the rest by what one laptop core does in Python."""
    pace = known_flops(device) or LAPTOP_FLOPS
    held_out = len(graph.evaluation_triples("valid")) + len(graph.evaluation_triples("test"))
    queries = min((QUERIES_A_FACT * held_out) + QUERIES * bool(held_out), 3 * (todo.sample or np.inf))
    ranking = queries * (3e-4 + len(graph.entities) * 3e-8)
    training = sum(operations(graph, trial) for trial in todo.trials) / min(pace / 1.5, 2e11)
    stages = {"base": ranking + (0 if todo.lender else training)}
    for name, settings in todo.signals.items():
        stages[name] = 2 * ranking + SIGNALS[name].seconds(Workload(graph, queries, pace), settings)
    if todo.final:
        stages["final"] = FINAL_SHARE * sum(stages.values())
    if todo.seeds > 1:
        stages["seeds"] = _further_seeds(graph, todo, device)
    return stages | ({"map": MAP_SECONDS} if todo.map == "umap" else {})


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
