"""What a build finds out before it spends any time on training."""

from kgcore.building.plan import Plan
from kgcore.building.request import Request
from kgcore.data.graph import Graph
from kgcore.progress import Progress, Step
from kgcore.signals.hub import Unreachable
from kgcore.signals.registry import SIGNALS


def check_encoders(graph: Graph, request: Request, plan: Plan, progress: Progress) -> None:
    """Try each that the user named, or that the build cannot do without. Only the former may be out of reach."""
    for name, settings in plan.signals.items():
        kind = SIGNALS[name]
        needed = kind.reads_descriptions and name in plan.required
        if graph.has_text and (needed or f"{name}.encoder" in request.settings):
            progress(Step("Fetching and trying the encoder"))
            try:
                kind.check(settings)
            except Unreachable:
                if needed:
                    raise
