"""What a build will do: a request, worked out against the graph and what the workspace already holds.

Whatever the request leaves open stays as the model has it, even where the model is trained again.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kgcore.building.overrides import TRAINING, TUNER, by_part, departures, overridden
from kgcore.building.request import Request
from kgcore.data.graph import Graph
from kgcore.errors import UserError
from kgcore.models.registry import score_function
from kgcore.rerank.tuning import Tuner
from kgcore.signals.registry import INSTALLED, SIGNALS, declare
from kgcore.signals.signal import Settings
from kgcore.storage.manifest import MapMethod, ModelEntry, Pending, SignalEntry, further_seed_names
from kgcore.training import recipes
from kgcore.training.recipes import Recipe
from kgcore.training.settings import TrainingConfig

DEFAULT_MODEL = "complex"


@dataclass(frozen=True)
class Plan:
    name: str
    function: str
    recipe: Recipe
    seed: int
    trials: list[TrainingConfig]
    """Empty where the saved base model stays."""
    signals: dict[str, Settings]
    """Those to fit."""
    required: Sequence[str]
    """Those that were asked for by name. The build fails without them."""
    kept: list[str]
    """The signals that stay as they were saved."""
    tuner: Tuner
    sample: int | None
    map: MapMethod | None
    """None where the saved map stays."""
    final: bool
    compact: bool
    replaces: bool
    """Whether something that was saved is made anew."""
    seeds: int = 1
    new_seeds: int = 0
    """How many of the further ones the workspace lacks."""
    seed_of: str | None = None
    lender: str | None = None
    """The model whose vectors a base of brought scores borrows. Without one, the `trials` train some."""

    @property
    def only_ranks(self) -> bool:
        """Whether it does no more than rank brought scores, which needs neither a device nor torch."""
        return self.lender is not None and not self.signals

    def pending(self) -> Pending:
        """All that comes after the base."""
        signals = {name: settings.model_dump(mode="json") for name, settings in self.signals.items()}
        return Pending(signals=signals, map=self.map, final=self.final)


@dataclass(frozen=True, eq=False)
class _Earlier:
    """The model of the same name, and the graph that it was built on."""

    entry: ModelEntry
    graph: Graph

    @property
    def recipe(self) -> Recipe:
        return "fast" if self.entry.recipe == "imported" else self.entry.recipe

    @property
    def pending(self) -> Pending:
        return self.entry.pending or Pending()

    @property
    def sample(self) -> int | None:
        return None if self.pending.sampled else self.entry.sample

    def signals(self) -> dict[str, dict[str, Any]]:
        """Their settings by name, with those that an unfinished build had still to fit."""
        return {name: signal.settings for name, signal in self.entry.signals.items()} | self.pending.signals

    def training_choices(self, same_search: bool) -> dict[str, Any]:
        """What departs from its recipe. The penalty that validation picked counts only for the `same_search`."""
        if self.entry.training is None:
            return {}
        standard = recipes.training(self.graph, score_function(self.entry.function), self.recipe)
        chosen = departures(self.entry.training.model_dump(), standard)
        picked = self.entry.training.n3 in [standard.n3 * factor for factor in recipes.PENALTY_FACTORS]
        chosen.pop("n3", None)
        return chosen if picked and not same_search else chosen | {"n3": self.entry.training.n3}

    def signal_choices(self, name: str) -> dict[str, Any]:
        """A fitted signal was made with the default of any setting that its release lacked."""
        kind = SIGNALS[name]
        saved = self.signals().get(name, {})
        if name in self.entry.signals:
            saved = kind.settings_type.model_validate(saved).model_dump(mode="json")
        return departures(saved, kind.recipe(self.graph, self.recipe))


def model_name(request: Request, models: Mapping[str, ModelEntry]) -> str:
    if request.scores is not None and request.as_signal is None:
        return request.scores_name
    return request.name or request.model or next(iter(models), DEFAULT_MODEL)


def plan(
    graph: Graph,
    request: Request,
    models: Mapping[str, ModelEntry],
    *,
    earlier_graph: Graph | None = None,
    anew: bool = False,
    lenders: Mapping[str, ModelEntry] | None = None,
) -> Plan:
    """`earlier_graph` is the one that `models` were built on, if it is another. `anew` rules out keeping the base.

    `lenders` are given for a base of brought scores: the models whose vectors it may borrow.
    """
    name = model_name(request, models)
    if name in models and models[name].is_provisional:
        request = request.after(name, models[name])
        models = {other: entry for other, entry in models.items() if other != name}
    earlier = _Earlier(models[name], earlier_graph or graph) if name in models else None
    old = models.get(name)
    function = request.model or (old.function if old else DEFAULT_MODEL)
    recipe = request.recipe or (earlier.recipe if earlier else "fast")
    seed = _given_or(request.seed, old.seed if old else 0)
    _declare_signals(request, models.keys() - {name})
    overrides = by_part(request.settings)

    same_search = earlier is not None and (earlier.graph, earlier.entry.function, earlier.recipe) == (
        graph,
        function,
        recipe,
    )
    chosen = (earlier.training_choices(same_search) if earlier else {}) | overrides[TRAINING]
    training = overridden(recipes.training(graph, score_function(function), recipe), chosen, "")
    retrain = anew or old is None or not same_search or _changes_base(request, old, training, overrides[TRAINING])

    settings = _signal_settings(graph, request, earlier, recipe=recipe, function=function, overrides=overrides)
    saved = {} if retrain or old is None else old.signals
    fitted = _to_fit(settings, saved)
    changed = [signal for signal in saved if signal not in settings or _differs(settings[signal], saved[signal])]
    if old and (retrain or changed) and not request.overwrite:
        lost = f"{old.function}, with {', '.join(old.signals) or 'no signals'}" if retrain else ", ".join(changed)
        raise UserError(
            f'The workspace has a model "{name}" with other settings. Pass --name to keep both, or --overwrite to '
            f"replace what it learned ({lost})."
        )

    trials = [training] if "n3" in chosen or lenders is not None else recipes.trials(graph, training, recipe)
    lender = _lender(request, lenders or {}) if retrain and not overrides[TRAINING] else None
    lent_map = lender and lenders and lenders[lender].map_method
    seeds = _seeds(request, name, seed, models)
    return Plan(
        name=name,
        function=function,
        recipe=recipe,
        seed=seed,
        trials=trials if retrain else [],
        signals=fitted,
        required=_asked_for(request),
        kept=[signal for signal in saved if signal in settings and signal not in fitted],
        tuner=_tuner(overrides, earlier, recipe),
        sample=request.sample or (earlier.sample if earlier else None),
        map=None if lent_map and request.map in (None, lent_map) else _map(request, earlier, retrain),
        final=_final(graph, request, earlier),
        compact=request.compact or bool(old and old.compact),
        replaces=old is not None and (retrain or bool(changed) or bool(fitted.keys() & saved)),
        seeds=seeds,
        new_seeds=len(further_seed_names(name, seed, seeds).keys() - models.keys()),
        seed_of=None if retrain or old is None else old.seed_of,
        lender=lender,
    )


def _asked_for(request: Request) -> list[str]:
    return [*(request.signals or ()), *filter(None, [request.as_signal])]


def _declare_signals(request: Request, other_models: Collection[str]) -> None:
    """Brought scores and the workspace's other models become signals by being asked for as such."""
    for name in _asked_for(request):
        if name == request.as_signal or (name in other_models and name not in INSTALLED):
            declare(name)


def _lender(request: Request, lenders: Mapping[str, ModelEntry]) -> str | None:
    """The first that is of the kind asked for. One that has borrowed its own vectors is the last choice."""
    trained = {name: entry for name, entry in lenders.items() if not entry.is_provisional}
    suited = [name for name, entry in trained.items() if request.model in (None, name, entry.function)]
    return min(suited, key=lambda name: lenders[name].scores is not None, default=None)


def _seeds(request: Request, name: str, seed: int, models: Mapping[str, ModelEntry]) -> int:
    old = models.get(name)
    seeds = request.seeds or (old.seeds if old else 1)
    if old and old.seed_of and seeds > 1:
        raise UserError(f'"{name}" is itself a further seed of "{old.seed_of}". Ask for more seeds of that model.')
    if old and seeds < old.seeds and not request.overwrite:
        raise UserError(f'"{name}" has {old.seeds} seeds. Pass --overwrite to delete all but {seeds}.')
    for other in further_seed_names(name, seed, seeds):
        if other in models and models[other].seed_of != name:
            raise UserError(f'A further seed would replace the model "{other}". Give this one another --name.')
    return seeds


def _changes_base(request: Request, old: ModelEntry, training: TrainingConfig, overrides: dict[str, Any]) -> bool:
    other_seed = request.seed not in (None, old.seed)
    other_precision = request.compact and old.compact is False
    return other_seed or other_precision or (bool(overrides) and training != old.training)


def _signal_settings(
    graph: Graph,
    request: Request,
    earlier: _Earlier | None,
    *,
    recipe: Recipe,
    function: str,
    overrides: dict[str, dict[str, Any]],
) -> dict[str, Settings]:
    """Of every signal that the model is to have, in the order of fitting."""
    names = set(_asked_for(request))
    if request.signals is None and (earlier is None or earlier.recipe != recipe):
        names |= set(default_signals(recipe, function))
    removing = request.signals is not None and not request.signals and request.overwrite
    if earlier and not removing:
        names |= earlier.signals().keys()
    if unknown := (names ^ set(request.without)) - SIGNALS.keys():
        raise no_such_signal(min(unknown))
    names -= set(request.without)
    if idle := [name for name in SIGNALS if overrides[name] and name not in names]:
        raise UserError(f"--set {idle[0]}.… has no effect without that signal. Add it to --signals.")
    settings = {}
    for name, kind in SIGNALS.items():
        if name in names:
            chosen = (earlier.signal_choices(name) if earlier else {}) | overrides[name]
            settings[name] = overridden(kind.recipe(graph, recipe), chosen, f"{name}.")
    return settings


def no_such_signal(name: str, models: Sequence[str] = ()) -> UserError:
    return UserError(f"There is no signal called {name!r}. Choose from: {', '.join([*INSTALLED, *models])}, or none.")


def _to_fit(settings: dict[str, Settings], saved: Mapping[str, SignalEntry]) -> dict[str, Settings]:
    fitted: dict[str, Settings] = {}
    others_changed = bool(saved.keys() - settings.keys())
    for name, wanted in settings.items():
        entry = saved.get(name)
        # One with notes went without something that it may get now.
        # A shortlist that was drawn from other signals goes stale with them.
        if entry is None or _differs(wanted, entry) or entry.notes or (others_changed and entry.reference is not None):
            fitted[name] = wanted
            others_changed = True
    return fitted


def _differs(settings: Settings, entry: SignalEntry) -> bool:
    return settings != settings.model_validate(entry.settings)


def _tuner(overrides: dict[str, dict[str, Any]], earlier: _Earlier | None, recipe: Recipe) -> Tuner:
    standard: Tuner = "paper" if recipe == "paper" else "cautious"
    tuner = overrides[TUNER].get("", earlier.entry.tuner if earlier and earlier.recipe == recipe else standard)
    if tuner not in ("cautious", "paper"):
        raise UserError(f"--set tuner={tuner}: choose cautious or paper.")
    return tuner


def _final(graph: Graph, request: Request, earlier: _Earlier | None) -> bool:
    if not len(graph.valid) + len(graph.test):
        return False  # The one view has all the facts.
    if request.final is not None:
        return request.final
    if earlier and (earlier.entry.final or earlier.pending.final):
        return True
    return (earlier is None or earlier.graph is not graph) and "test" in graph.split_here


def _map(request: Request, earlier: _Earlier | None, retrain: bool) -> MapMethod | None:
    if earlier is None:
        return request.map or "umap"
    method = request.map or earlier.pending.map or earlier.entry.map_method
    drawn = earlier.entry.map is not None and not retrain and method == earlier.entry.map_method
    return None if drawn else method or "umap"


def default_signals(recipe: Recipe, function: str) -> list[str]:
    return [name for name, kind in SIGNALS.items() if kind.is_default(recipe, score_function(function))]


def _given_or(given: Any, otherwise: Any) -> Any:
    return otherwise if given is None else given
