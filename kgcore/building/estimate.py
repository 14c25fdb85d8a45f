"""Roughly how long a build takes on this machine, said before it starts."""

import numpy as np

from kgcore.building.plan import Plan
from kgcore.data.graph import Graph
from kgcore.signals.evidence import EvidenceSettings
from kgcore.signals.text import TextSettings
from kgcore.training.pace import LAPTOP_FLOPS, known_flops
from kgcore.training.recipes import operations

# Operations for one token of the default encoders.
TOKEN = 2.6e7
MAP_SECONDS = 45


def seconds(graph: Graph, todo: Plan, device: str = "cpu", with_map: bool = True) -> dict[str, float]:
    """By stage. Matrix work goes by the measured pace; the rest by what one laptop core does in Python."""
    pace, entities = known_flops(device) or LAPTOP_FLOPS, len(graph.entities)
    queries = min(
        1.3 * (len(graph.evaluation_triples("valid")) + len(graph.evaluation_triples("test"))),
        2 * (todo.sample or np.inf),
    )
    ranking = queries * (3e-4 + entities * 3e-8)
    stages = {"base": sum(operations(graph, trial) for trial in todo.trials) / min(pace / 1.5, 2e11) + ranking}
    described = np.mean([len(text) for text in graph.entities.descriptions[:: 1 + entities // 1000]])
    for name, settings in todo.signals.items():
        stages[name] = 2 * ranking
        if isinstance(settings, EvidenceSettings):
            stages[name] += (
                15 + (2.5e-3 + entities * 5e-8) * (queries + 4000) + 4e-4 * min(settings.walks, len(graph.train))
            )
            if graph.has_text and settings.text:
                retrieval = 4e6 * min(settings.retrieval_rows, 24 * len(graph.train))
                stages[name] += (entities * min(48, 8 + described / 4.5) * TOKEN + retrieval) / pace
        if isinstance(settings, TextSettings):
            tokens = 14 + min(settings.characters, 2 * described) / 4.5
            training = min(
                60 * settings.minutes, 16 * len(graph.evaluation_triples("train")) * 3 * tokens * TOKEN / pace
            )
            stages[name] += training + 1.2 * queries * settings.k * tokens * TOKEN / pace
    return stages | ({"map": MAP_SECONDS} if with_map else {})


def in_words(total: float) -> str:
    if total < 90:
        return "about a minute" if total > 40 else "under a minute"
    return f"about {total / 60:.0f} minutes" if total < 5400 else f"about {total / 3600:.1f} hours"
