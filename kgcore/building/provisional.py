"""A model for first answers. It takes seconds, and stands in a new workspace until the build has a better one."""

from dataclasses import replace

from kgcore.building.plan import Plan
from kgcore.building.request import Request
from kgcore.building.stages import ModelBuilder
from kgcore.data.graph import Graph
from kgcore.progress import Progress, Step
from kgcore.signals.registry import SIGNALS
from kgcore.storage.manifest import Manifest
from kgcore.storage.store import Store
from kgcore.training import recipes

MEASURED_QUERIES = 200


def suits(request: Request, todo: Plan, manifest: Manifest) -> bool:
    """It keeps no settings for a build that resumes. A paper's loss learns too slowly, and is not what is wanted."""
    is_plain = not request.settings and request.sample is None and request.scores is None
    return is_plain and todo.recipe != "paper" and not manifest.models


def with_provisional(store: Store, manifest: Manifest, graph: Graph, todo: Plan, progress: Progress) -> Manifest:
    """The manifest with a provisional model, which notes all that `todo` is to make."""
    settings = {name: SIGNALS[name].provisional(own) for name, own in todo.signals.items()}
    quick = replace(
        todo,
        trials=[recipes.provisional(graph, todo.trials[0])],
        signals={name: own for name, own in settings.items() if own is not None},
        sample=MEASURED_QUERIES,
    )

    def report(step: Step) -> None:
        progress(Step("Making a provisional model"))

    builder = ModelBuilder(store, manifest, graph, quick, device="cpu", progress=report)
    return builder.run_provisionally(todo.pending().model_copy(update={"provisional": True}))
