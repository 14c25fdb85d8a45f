"""Users' own signals in a build: where their values come from, and how they are stored."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kgcore.building.brought import Scores, scores_of
from kgcore.building.plan import model_name, no_such_signal
from kgcore.building.request import Request
from kgcore.data.graph import Graph
from kgcore.errors import UserError
from kgcore.progress import Progress
from kgcore.rerank.queries import are_all_asked, further_queries, needed_queries
from kgcore.rerank.temperature import temperature_of_lists
from kgcore.signals.functions import Computation, SignalFunction, offer
from kgcore.signals.registry import INSTALLED, INSTALLED_FUNCTIONS, SIGNALS, declare
from kgcore.signals.signal import FitContext, Signal, SignalState, Unavailable
from kgcore.signals.stored import StoredSettings, StoredSignal
from kgcore.storage.manifest import FinalEntry, ModelEntry
from kgcore.storage.store import StoredArtifacts
from kgcore.workspace.caveats import stored_settings
from kgcore.workspace.model import Model
from kgcore.workspace.view import open_signal
from kgcore.workspace.workspace import Workspace

type Supplied = Mapping[str, Scores | SignalFunction]
"""By the name of the signal."""
# How many of a function's values are stored in all, and for each query at least.
BUDGET = 8_000_000
FEWEST_KEPT = 200


def by_name(request: Request, workspace: Workspace | None, given: Supplied, progress: Progress) -> Supplied:
    """Beside those `given`, the signals that a request names: installed functions, and the workspace's other models."""
    models = workspace.manifest.models if workspace else {}
    target = model_name(request, models)
    has = models[target].signals if target in models else {}
    found = dict(given)
    for name in request.signals or ():
        if name in found or (name in has and not request.overwrite):
            continue
        if name in INSTALLED_FUNCTIONS:
            found[name] = INSTALLED_FUNCTIONS[name]
        elif workspace and name in models and name not in (target, *INSTALLED):
            found[name] = scores_of(workspace.model(name), progress)
        elif name not in (*INSTALLED, *has):
            raise no_such_signal(name, [other for other in models if other != target])
    return found


def with_supplied(request: Request, graph: Graph, supplied: Supplied) -> Request:
    """With the settings that say what each is, so that the plan sees whether the model has it already."""
    settings = dict(request.settings)
    for name, source in supplied.items():
        declare(name)
        about: dict[str, Any] = {"values_from": "function", "about": "", "notes": (), "warnings": ()}
        if callable(source):
            computation = Computation(name, source, graph)
            about |= {"digest": computation.digest(), "about": computation.about}
            offer(name, source)
        else:
            gap = [f"{source.gap} Those are tuned and ranked without this signal."] if source.gap else []
            about |= {"values_from": "scores", "digest": source.digest}
            about |= {"notes": source.notes, "warnings": (*source.warnings, *gap)}
        settings |= {f"{name}.{key}": value for key, value in about.items()}
    return replace(request, settings=settings)


def functions_of(model: Model) -> Supplied:
    """Of all its stored signals, to compute them on other facts."""
    functions = {}
    for name in stored_settings(model.entry.signals):
        signal = model.reranker.signals.get(name)
        if not isinstance(signal, StoredSignal) or signal.function is None:
            raise UserError(
                f'The signal "{name}" of "{model.name}" was computed elsewhere, and cannot be computed again here. '
                f"Pass its function to kgcore.retrain, or remove it with: kgcore build --without {name} --overwrite"
            )
        functions[name] = signal.function
    return functions


@dataclass(frozen=True, eq=False)
class OwnSignals:
    supplied: Supplied
    earlier: ModelEntry | None
    """A model of the same graph. Stored values do not depend on the base, so its own serve any other."""
    artifacts: StoredArtifacts

    def fit(self, name: str, settings: StoredSettings, context: FitContext) -> Signal:
        saved = self.earlier.signals.get(name) if self.earlier else None
        if saved is not None and StoredSettings.model_validate(saved.settings) == settings:
            return open_signal(name, saved, context.base, self.artifacts)
        source = self.supplied.get(name, INSTALLED_FUNCTIONS.get(name))
        if source is None:
            raise Unavailable(f'The {settings.values_from} of the signal "{name}" must be given to the build again.')
        if callable(source):
            arrays = _computed(Computation(name, source, context.base.graph), settings, context)
        else:
            arrays = source.lists.arrays() | {"temperature": np.array([source.temperature], np.float32)}
        return SIGNALS[name](context.base, settings, SignalState(arrays), self.artifacts)

    def with_later_values(self, entry: ModelEntry, final: FinalEntry) -> FinalEntry:
        """Without its function, a signal keeps the values that an earlier build computed for the final view."""
        if self.earlier is None or self.earlier.final is None:
            return final
        later = {
            name: self.earlier.final.signals[name]
            for name, settings in stored_settings(final.signals).items()
            if settings.outdated and self.earlier.signals.get(name) == entry.signals[name]
        }
        return final.model_copy(update={"signals": final.signals | later})


def _computed(computation: Computation, settings: StoredSettings, context: FitContext) -> dict[str, np.ndarray]:
    graph = context.base.graph
    needed = needed_queries(graph)
    queries = np.concatenate([needed, further_queries(graph, needed)])
    affordable = len(graph.entities) if are_all_asked(graph) else max(FEWEST_KEPT, BUDGET // len(queries))
    top = settings.top or affordable
    lists = computation.lists(context.base, queries, top, context.progress)
    temperature = temperature_of_lists(graph, lists)
    return lists.arrays() | {"top": np.array([top]), "temperature": np.array([temperature], np.float32)}
