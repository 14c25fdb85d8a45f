"""Whatever ranks a workspace's queries, by name: a model, one of its methods, a preset or a baseline."""

from dataclasses import dataclass

from kgcore.data.graph import Ints, Mask, Split
from kgcore.errors import UserError
from kgcore.metrics.ranks import Ranks
from kgcore.progress import Progress, silent
from kgcore.rerank.baselines import BASELINES, baseline_ranks
from kgcore.rerank.methods import EVERYTHING, METHODS, RERANKED
from kgcore.rerank.weights import Weights
from kgcore.workspace.model import Model
from kgcore.workspace.workspace import Workspace

OF_MODEL = ":"
TUNED = "tuned"


@dataclass(frozen=True, eq=False)
class System:
    title: str
    model: Model
    """A baseline takes only its held-out queries from it."""
    weights: Weights
    preset: str | None = None
    """The name of the weights, unless they are the model's tuned ones."""
    baseline: str | None = None

    @classmethod
    def of(cls, model: Model, weights: Weights, label: str = "", preset: str | None = None) -> System:
        """`label` names any weights but the tuned ones."""
        whole_reranking = model is model.whole and bool(model.entry.signals)
        return cls(title_of(model, label or RERANKED * whole_reranking), model, weights, preset)

    def ranks(self, split: str, allowed: Mask | None = None, progress: Progress = silent) -> tuple[Ints, Ranks]:
        """The split's rows and their ranks: the saved ones, where the build measured these weights.

        `allowed` may go on past the measured graph's entities.
        """
        allowed = None if allowed is None else allowed[: len(self.model.graph.entities)]
        saved = self.model.results(split)
        if self.baseline is not None:
            return self._baseline_ranks(self.baseline, saved.split, saved.rows, allowed)
        measured = [label for label, weights in self.model.built_in_weights.items() if weights == self.weights]
        if measured and allowed is None:
            return saved.rows, saved.ranks[measured[0]]
        results = self.model.results(split, self.weights, allowed, progress)
        return results.rows, results.ranks[RERANKED]

    def _baseline_ranks(self, name: str, split: Split, rows: Ints, allowed: Mask | None) -> tuple[Ints, Ranks]:
        rows = rows if allowed is None else rows[allowed[rows[:, 2]]]
        return rows, baseline_ranks(self.model.graph, name, rows, split, allowed)


def title_of(model: Model, weights: str = "") -> str:
    """The model's title, with its method and the name of its weights where they are not the default."""
    method = METHODS[model.method_name].title.lower() if model.method_name in METHODS else model.method_name
    return ", ".join(filter(None, [model.title, "" if method == EVERYTHING else method, weights]))


def _of_model(model: Model, presets: dict[str, Weights]) -> dict[str, System]:
    """Its methods, its other variants, then the presets. The first to have a name keeps it."""
    whole = model.whole
    methods = {name: whole.method(name) for name in [*whole.methods, *whole.entry.references]}
    found = {name: System.of(method, method.tuned) for name, method in methods.items()}
    for name, weights in (whole.built_in_weights | presets).items():
        if name != RERANKED:
            found.setdefault(name, System.of(whole, weights.only(whole.entry.signals), name, preset=name))
    return found


def systems(workspace: Workspace, model: Model, presets: dict[str, Weights]) -> dict[str, System]:
    """By full name: `model`'s, the other models', then the baselines."""
    found = {}
    for name in dict.fromkeys([model.name, *workspace.manifest.models]):
        own = _of_model(workspace.model(name), presets)
        found[name] = own.pop(EVERYTHING)
        found |= {f"{name}{OF_MODEL}{choice}": system for choice, system in own.items()}
    for baseline in BASELINES:
        found.setdefault(baseline.lower(), System(baseline, model.whole, model.whole.tuned, baseline=baseline))
    return found


def system(workspace: Workspace, name: str, model: Model) -> System:
    """A method or a preset is `model`'s, unless it is written MODEL:NAME."""
    presets = workspace.presets.all()
    known = systems(workspace, model, presets)
    for spelling in (name, f"{model.name}{OF_MODEL}{name}", name.lower().replace("-", " ")):
        if spelling in known:
            return known[spelling]
    owner, _, choice = name.rpartition(OF_MODEL)
    whole = workspace.model(owner or model.name)
    if choice in (EVERYTHING, RERANKED, TUNED):
        return known[whole.name]
    if choice in METHODS:
        # A method that holds all of a model's signals is the model. Of any other, this says what is lacking.
        return known[whole.method(choice).name]
    raise UserError(
        f'There is nothing called "{name}" to compare. Name a model ({", ".join(workspace.manifest.models)}), a method '
        f"or a preset ({', '.join(_of_model(whole, presets))}), or a baseline ({', '.join(BASELINES).lower()}). "
        f"Write MODEL{OF_MODEL}NAME for another model's method or preset."
    )
