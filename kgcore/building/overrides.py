"""Settings that depart from a recipe's, as `--set` gives them."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from kgcore.errors import UserError, first_problem
from kgcore.signals.registry import INSTALLED, SIGNALS

TRAINING = ""
TUNER = "tuner"


def departures(saved: dict[str, Any], standard: BaseModel) -> dict[str, Any]:
    usual = standard.model_dump(mode="json")
    return {key: value for key, value in saved.items() if value != usual.get(key)}


def by_part(settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    parts: dict[str, dict[str, Any]] = {part: {} for part in (TRAINING, TUNER, *SIGNALS)}
    for key, value in settings.items():
        part, _, name = (TUNER, "", "") if key == TUNER else key.rpartition(".")
        if part not in parts or (part == TUNER and name):
            raise UserError(f"--set {key}: a setting is training's, or starts with one of: {', '.join(INSTALLED)}.")
        parts[part][name] = value
    return parts


def overridden[Config: BaseModel](settings: Config, overrides: dict[str, Any], prefix: str) -> Config:
    try:
        return settings.model_validate(settings.model_dump() | overrides)
    except ValidationError as error:
        problem = first_problem(error)
    unknown = f"there is no such setting. Choose from: {', '.join(type(settings).model_fields)}"
    raise UserError(f"--set {prefix}{problem.where}: {unknown if problem.unknown else problem.what}.")
