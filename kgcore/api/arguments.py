"""What the Python API takes, and the check of it."""

import inspect as inspection
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ConfigDict, ValidationError, validate_call

from kgcore.building.request import Request
from kgcore.data.options import Role
from kgcore.errors import UserError, first_problem
from kgcore.signals.functions import SignalFunction

Name = str | int
Place = str | Path
type Source = Place | pd.DataFrame | Mapping[Role, Place | pd.DataFrame] | None
type Facts = Source | list[tuple[Name, Name, Name]]
type Signals = str | SignalFunction | Sequence[str | SignalFunction] | Mapping[str, SignalFunction] | None


def functions_among(signals: Signals) -> dict[str, SignalFunction]:
    """By name: their own, unless they come in a dictionary."""
    if isinstance(signals, Mapping):
        return dict(signals)
    functions: dict[str, SignalFunction] = {}
    for function in filter(callable, signals if isinstance(signals, Sequence) else [signals]):
        name = getattr(function, "__name__", "")
        if not name.isidentifier() or functions.setdefault(name, function) is not function:
            raise UserError('Each function needs a name of its own. Give it one with signals={"name": function}.')
    return functions


def request_of(signals: Signals = None, **options: Any) -> tuple[Request, dict[str, SignalFunction]]:
    """And the functions among its signals."""
    functions = functions_among(signals)
    if not functions:
        return Request.checked(signals=signals, **options), {}
    names = [name for name in signals if isinstance(name, str)] if isinstance(signals, Sequence) else []
    return Request.checked(signals=[*names, *functions], **options), functions


def checked[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Hold a function's arguments to its annotations, and make a `UserError` of any that is wrong."""
    validated = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)
    names = {str(index): name for index, name in enumerate(inspection.signature(function).parameters)}

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return validated(*arguments, **keywords)
        except ValidationError as error:
            problem = first_problem(error)
        where = problem.where.partition(".")[0]
        what = "there is no such argument" if problem.unknown else problem.what
        raise UserError(f"Wrong argument {names.get(where, where)!r}: {what}.")

    return call
