"""What the Python API takes, and the check of it."""

import inspect as inspection
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeAlias, TypeVar

import pandas as pd
from pydantic import ConfigDict, ValidationError, validate_call

from kgcore.data.options import Role
from kgcore.errors import UserError, first_problem

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Name = str | int
Place = str | Path
Source: TypeAlias = Place | pd.DataFrame | Mapping[Role, Place | pd.DataFrame] | None
Facts: TypeAlias = Source | list[tuple[Name, Name, Name]]


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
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
