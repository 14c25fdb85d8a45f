"""Rebuild the shipped demo: `python -m kgcore.building.demo FOLDER`. Run it again to resume."""

import sys
from pathlib import Path

from kgcore.building.build import build
from kgcore.building.mapping import finish_maps
from kgcore.building.request import Request
from kgcore.data.demo import demo_graph
from kgcore.progress import Step
from kgcore.signals.registry import INSTALLED
from kgcore.storage.store import Store

MODELS = ("complex", "distmult", "transe", "transh", "typedm", "typecomplex")
# Small enough that all six, with their signals, stay under 30 MB. The models share one text adapter.
SETTINGS = {"dimensions": 80, "epochs": 16, "text.pairs": 26_000}
# So narrow a base wants a longer run. The one that the app opens on gets it.
FIRST_SETTINGS = SETTINGS | {"epochs": 40, "negatives": 1536}
PAPER_DISTMULT = Request("distmult", "distmult-paper", recipe="paper", settings={"dimensions": 80}, compact=True)


def rebuild(folder: Path) -> None:
    graph = demo_graph()
    stages = [""]

    def progress(step: Step) -> None:
        if step.stage != stages[-1]:
            stages.append(step.stage)
            print(step.stage, file=sys.stderr, flush=True)

    for model in MODELS:
        settings = FIRST_SETTINGS if model == MODELS[0] else SETTINGS
        build(graph, folder, Request(model, signals=list(INSTALLED), settings=settings, compact=True), progress)
    # A weaker base, where prototypes have most to give.
    build(graph, folder, PAPER_DISTMULT, progress)
    finish_maps(Store(folder), progress, wait=True)
    Store(folder).sweep()


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]))
