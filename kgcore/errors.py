"""The one exception and the one warning that users are meant to see."""

from dataclasses import dataclass

lazy from pydantic import ValidationError


class UserError(Exception):
    """A mistake that the user can mend. Its message names the cause and the fix, and is shown without a traceback."""


class Notice(UserWarning):
    """Something that the user should know of a result."""


@dataclass(frozen=True)
class Problem:
    """What is wrong with one value of a user's settings or file."""

    where: str
    """Its dotted path, or "" for the whole."""
    what: str
    unknown: bool
    """Whether no value of that name exists."""

    def __str__(self) -> str:
        return f"{self.where or 'top level'}: {self.what}"


def first_problem(error: ValidationError) -> Problem:
    first = error.errors()[0]
    unknown = first["type"] in ("extra_forbidden", "unexpected_keyword_argument")
    return Problem(".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, "), unknown)
