"""What other installed packages add, through their entry points."""

import warnings
from importlib.metadata import entry_points
from typing import Any

from kgcore.errors import Notice


def plugins(group: str) -> dict[str, Any]:
    """By name. One that fails to load is left out with a notice, so that it cannot stop all else from working."""
    found = {}
    for point in entry_points(group=group):
        try:
            found[point.name] = point.load()
        except Exception as error:  # a stranger's module may raise anything
            warnings.warn(f"The plug-in {point.value} was left out: {error!r}", Notice, stacklevel=2)
    return found
