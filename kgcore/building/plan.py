"""What a build is asked to do, worked out against the graph and what the workspace already holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ValidationError

from kgcore.data.graph import Graph
from kgcore.errors import UserError
from kgcore.models.registry import score_function
from kgcore.rerank.tuning import Tuner
from kgcore.signals.registry import SIGNALS
from kgcore.signals.signal import Settings
from kgcore.storage.manifest import ModelEntry
from kgcore.training import recipes
from kgcore.training.recipes import Recipe
from kgcore.training.settings import TrainingConfig

Chosen = TypeVar("Chosen", bound=BaseModel)
DEFAULT_MODEL = "complex"


@dataclass(frozen=True)
class Request:
    """None keeps what the model already has, or else takes the recipe's choice."""

    model: str | None = None
    name: str | None = None
    """What the workspace calls the model, where it holds several of one kind."""
    recipe: str | None = None
    signals: Sequence[str] | None = None
    seed: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Overrides, such as `epochs`, `text.k` or `tuner`."""
    sample: int | None = None
    map: str = "umap"
    device: str = "auto"
    overwrite: bool = False
    compact: bool = False
    """Keep vectors in fp16, and refer to the demo graph without holding it."""

    @property
    def called(self) -> str:
        return self.name or self.model or DEFAULT_MODEL


@dataclass(frozen=True)
class Plan:
    name: str
    function: str
    recipe: Recipe
    seed: int
    trials: list[TrainingConfig]
    """Empty where the saved base model stays."""
    signals: dict[str, Settings]
    """Those to fit. The model's others stay."""
    tuner: Tuner
    sample: int | None
    replaces: bool
    """Whether something that was saved is made anew."""


def plan(graph: Graph, request: Request, models: Mapping[str, ModelEntry]) -> Plan:
    name = request.called
    old = models.get(name)
    function = request.model or (old.function if old else DEFAULT_MODEL)
    if request.map not in ("umap", "pca"):
        raise UserError(f"There is no map called {request.map!r}. Choose umap or pca.")
    if request.recipe not in (None, "fast", "best", "paper"):
        raise UserError(f"There is no recipe called {request.recipe!r}. Choose from: fast, best, paper.")
    recipe = cast(Recipe, request.recipe or (old.recipe if old and old.recipe != "imported" else "fast"))
    seed = request.seed if request.seed is not None else old.seed if old else 0
    overrides = _by_part(request.settings)
    training = _overridden(recipes.training(graph, score_function(function), recipe), overrides[""], "")
    retrain = old is None or (function, seed) != (old.function, old.seed) or request.recipe not in (None, old.recipe)
    if old and not retrain and overrides[""]:
        retrain = old.training is None or any(
            getattr(training, key) != getattr(old.training, key) for key in overrides[""]
        )
    kept = {} if retrain or old is None else old.signals
    targets = _signal_names(request.signals, recipe, function)
    fits: dict[str, Settings] = {}
    for signal, kind in SIGNALS.items():
        before = kind.settings_type.model_validate(kept[signal].settings) if signal in kept else None
        settings = _overridden(before or kind.recipe(graph, recipe), overrides[signal], f"{signal}.")
        if overrides[signal] and before is None and signal not in targets:
            raise UserError(f"--set {signal}.… has no effect without that signal. Add it to --signals.")
        # A shortlist taken from the other signals is stale once they change.
        stale = bool(fits) and signal in kept and kept[signal].reference is not None
        # One with a note went without something, such as a download, that it may get now.
        stale |= request.overwrite and signal in targets and signal in kept and bool(kept[signal].notes)
        if signal in targets if before is None else settings != before or stale:
            fits[signal] = settings
    changed = [s for s in fits if s in kept and fits[s].model_dump(mode="json") != kept[s].settings]
    replaces = bool(old and (retrain or changed))
    if replaces and not request.overwrite:
        raise UserError(
            f'The workspace has a model "{name}" with other settings. '
            "Pass --overwrite to replace it, or --name to keep both."
        )
    tuner = overrides["tuner"].get(
        "", old.tuner if old and not retrain else "paper" if recipe == "paper" else "cautious"
    )
    if tuner not in ("cautious", "paper"):
        raise UserError(f"--set tuner={tuner}: choose cautious or paper.")
    trials = [training] if "n3" in overrides[""] else recipes.trials(graph, training, recipe)
    sample = request.sample or (old.sample if old and not retrain else None)
    return Plan(
        name,
        function,
        recipe,
        seed,
        trials if retrain else [],
        fits,
        tuner,
        sample,
        replaces or bool(fits.keys() & kept),
    )


def default_signals(recipe: Recipe, function: str) -> list[str]:
    return [name for name, kind in SIGNALS.items() if kind.is_default(recipe, score_function(function))]


def _signal_names(given: Sequence[str] | None, recipe: Recipe, function: str) -> list[str]:
    if given is None:
        return default_signals(recipe, function)
    names = [name.strip() for name in (given.split(",") if isinstance(given, str) else given) if name.strip() != "none"]
    if unknown := [name for name in names if name not in SIGNALS]:
        raise UserError(f"There is no signal called {unknown[0]!r}. Choose from: {', '.join(SIGNALS)}, or none.")
    return names


def _by_part(settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    parts: dict[str, dict[str, Any]] = {part: {} for part in ("", "tuner", *SIGNALS)}
    for key, value in settings.items():
        part, _, name = ("tuner", "", "") if key == "tuner" else key.rpartition(".")
        if part not in parts:
            raise UserError(f"--set {key}: a setting is training's, or starts with one of: {', '.join(SIGNALS)}.")
        parts[part][name] = value
    return parts


def _overridden(settings: Chosen, overrides: dict[str, Any], prefix: str) -> Chosen:
    try:
        return settings.model_validate(settings.model_dump() | overrides)
    except ValidationError as error:
        first = error.errors()[0]
        unknown = f"there is no such setting. Choose from: {', '.join(type(settings).model_fields)}"
        cause = unknown if first["type"] == "extra_forbidden" else first["msg"]
        raise UserError(f"--set {prefix}{first['loc'][0]}: {cause}.") from None
