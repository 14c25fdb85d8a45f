"""What a user asks of a build."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, PositiveInt, ValidationError, field_validator
from pydantic.dataclasses import dataclass

from kgcore.errors import UserError, first_problem
from kgcore.signals.hub import located
from kgcore.storage.manifest import MapMethod, ModelEntry, Pending
from kgcore.training.recipes import Recipe

Seed = Annotated[int, Field(ge=0, lt=2**32)]
MOST_SEEDS = 50


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Request:
    """None keeps what the model already has, or else takes the recipe's choice."""

    model: str | None = None
    name: Annotated[str, Field(min_length=1, max_length=80)] | None = None
    """What the workspace calls the model, where it holds several of one kind."""
    recipe: Recipe | None = None
    signals: Sequence[str] | None = None
    """To add to those that the model has. An empty list, with `overwrite`, removes them."""
    without: Sequence[str] = ()
    """Signals to give up: those that an unfinished build had still to fit, and with `overwrite` any."""
    seed: Seed | None = None
    """Of training. The split has its own."""
    seeds: Annotated[int, Field(ge=1, le=MOST_SEEDS)] | None = None
    """Under how many seeds to train, from `seed` up."""
    scores: str | None = None
    """A file of another model's scores, to take as the base."""
    as_signal: str | None = None
    """The name of the signal that the brought scores are to be instead."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Overrides, such as `epochs`, `text.k` or `tuner`."""
    sample: PositiveInt | None = None
    map: MapMethod | None = None
    final: bool | None = None
    """Whether to make the final view. By default it is made unless the user gave the split."""
    device: str = "auto"
    overwrite: bool = False
    compact: bool = False
    """Keep vectors in fp16, and refer to the demo graph without holding it."""

    @field_validator("signals", "without", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        names = [name.strip() for name in given.split(",")] if isinstance(given, str) else given
        return [] if names == ["none"] else names

    @field_validator("settings")
    @classmethod
    def _with_full_paths(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """A workspace must find an encoder's folder from any directory."""
        return {key: located(str(value)) if key.endswith(".encoder") else value for key, value in given.items()}

    @property
    def scores_name(self) -> str:
        """What the brought scores go by: the signal's name, the model's, or else their file's."""
        return self.as_signal or self.name or Path(self.scores or "").name.partition(".")[0][:80] or "brought"

    def after(self, name: str, provisional: ModelEntry) -> Self:
        """With what it leaves open as it was asked of the build that got no further than that model."""
        pending = provisional.pending or Pending()
        first: dict[str, Any] = {
            "model": provisional.function,
            "recipe": provisional.recipe,
            "seed": provisional.seed,
            "seeds": provisional.seeds,
            "map": pending.map,
            "final": pending.final,
        }
        left_open = {key: value for key, value in first.items() if getattr(self, key) is None}
        asked = [] if self.overwrite and self.signals is not None else list(pending.signals)
        signals = list(dict.fromkeys([*asked, *(self.signals or ())]))
        return replace(self, name=name, signals=signals, **left_open)

    @classmethod
    def checked(cls, **values: Any) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            problem = first_problem(error)
        if problem.unknown:
            raise UserError(f"A build has no option called {problem.where!r}.")
        raise UserError(f"The build's option {problem}.")
