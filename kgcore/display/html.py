"""The HTML templates. Whatever goes into one is escaped, unless it is the project's own script or style sheet."""

from functools import cache
from typing import Any

lazy from jinja2 import Environment, PackageLoader, StrictUndefined

from kgcore.data.markup import cell_texts, numeric_columns, printable


def _shown(value: Any) -> Any:
    """A mark that reorders a line must not reach past the name that holds it."""
    return printable(value) if type(value) is str else value


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("kgcore.display"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"cell_texts": cell_texts, "numeric_columns": numeric_columns, "count": "{:,}".format}
    return environment


def rendered(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)
