"""How a report and its model were made, as commands that make them again."""

import platform
import shlex
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any

from pydantic import BaseModel

from kgcore.models.registry import score_function
from kgcore.signals.registry import SIGNALS
from kgcore.training import recipes
from kgcore.workspace.model import Model


def command_line(words: Sequence[str], options: Sequence[tuple[str, object]]) -> str:
    """Options with no value are left out."""
    given = [str(part) for option, value in options if value is not None for part in (f"--{option}", value)]
    return shlex.join(["kgcore", *words, *given])


def _settings(saved: Mapping[str, Any], standard: BaseModel, prefix: str = "") -> list[tuple[str, object]]:
    usual = standard.model_dump(mode="json")
    return [("set", f"{prefix}{key}={value}") for key, value in saved.items() if value != usual.get(key)]


def build_command(model: Model, workspace_name: str) -> str | None:
    """With every setting that departs from the recipe. None where the workspace lacks some of what it was made from."""
    entry = model.whole.entry
    signals = entry.signals
    if entry.training is None or entry.recipe == "imported" or entry.scores is not None:
        return None
    if entry.stored_signals() or signals.keys() - SIGNALS.keys():
        return None
    options: list[tuple[str, object]] = [("out", "again"), ("model", entry.function), ("recipe", entry.recipe)]
    options += [("seed", entry.seed), ("seeds", entry.seeds if entry.seeds > 1 else None)]
    options += [("sample", entry.sample), ("signals", ",".join(signals) or "none")]
    # The penalty is always given, since a build that lacks it searches for one.
    training = entry.training.model_dump(mode="json", exclude={"n3"})
    options += [("set", f"n3={entry.training.n3}"), ("set", f"tuner={entry.tuner}")]
    options += _settings(training, recipes.training(model.graph, score_function(entry.function), entry.recipe))
    for name, signal in signals.items():
        options += _settings(signal.settings, SIGNALS[name].recipe(model.graph, entry.recipe), f"{name}.")
    return command_line(["build", workspace_name], options)


def versions() -> dict[str, str]:
    """Of what is running now."""
    found = ((name, next(iter(metadata.distributions(name=name)), None)) for name in ("rerank-lab", "numpy", "pandas"))
    return {name: package.version for name, package in found if package} | {"Python": platform.python_version()}
