"""Roughly how long a build takes on this machine, said before it starts."""

import numpy as np

from kgcore.building.plan import Plan
from kgcore.data.graph import Graph
from kgcore.signals.registry import SIGNALS
from kgcore.signals.signal import Workload
from kgcore.training.pace import LAPTOP_FLOPS, known_flops
from kgcore.training.recipes import operations

# Each fact is asked from both ends, and facts share queries.
QUERIES_A_FACT = 1.3
MAP_SECONDS = 45


def seconds(graph: Graph, todo: Plan, device: str = "cpu", with_map: bool = True) -> dict[str, float]:
    """By stage. Matrix work goes by the measured pace; the rest by what one laptop core does in Python."""
    pace = known_flops(device) or LAPTOP_FLOPS
    held_out = len(graph.evaluation_triples("valid")) + len(graph.evaluation_triples("test"))
    queries = min(QUERIES_A_FACT * held_out, 2 * (todo.sample or np.inf))
    ranking = queries * (3e-4 + len(graph.entities) * 3e-8)
    training = sum(operations(graph, trial) for trial in todo.trials) / min(pace / 1.5, 2e11)
    stages = {"base": training + ranking}
    for name, settings in todo.signals.items():
        stages[name] = 2 * ranking + SIGNALS[name].seconds(Workload(graph, queries, pace), settings)
    return stages | ({"map": MAP_SECONDS} if with_map else {})


def in_words(total: float) -> str:
    if total < 90:
        return "about a minute" if total > 40 else "under a minute"
    return f"about {total / 60:.0f} minutes" if total < 5400 else f"about {total / 3600:.1f} hours"
