"""Rebuild the shipped demo: `python -m kgcore.building.demo FOLDER`. Run it again to resume."""

import sys
from pathlib import Path

from kgcore.building.build import build
from kgcore.building.request import Request
from kgcore.data.demo import demo_graph
from kgcore.progress import Step
from kgcore.signals.registry import SIGNALS
from kgcore.storage.places import PAPERS_ONLY

MODELS = ("complex", "distmult", "transe", "transh", "typedm", "typecomplex")
# Small enough that all six, with their signals, stay under 30 MB. The models share one text adapter.
SETTINGS = {"dimensions": 80, "text.pairs": 26_000}


def rebuild(folder: Path) -> None:
    graph = demo_graph()
    stages = [""]

    def progress(step: Step) -> None:
        if step.stage != stages[-1]:
            stages.append(step.stage)
            print(step.stage, file=sys.stderr, flush=True)

    for model in MODELS:
        build(graph, folder, Request(model, signals=list(SIGNALS), settings=SETTINGS, compact=True), progress)
    # The same ComplEx with only the papers' two rerankers, so that text reads a shortlist that evidence never touched.
    request = Request(MODELS[0], PAPERS_ONLY, signals=["prototypes", "text"], settings=SETTINGS, compact=True)
    build(graph, folder, request, progress)


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]))
