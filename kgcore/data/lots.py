"""Random-looking numbers that follow from their keys alone, and so are the same in any process and any row order."""

import numpy as np

from kgcore.data.graph import Ints

LOTS = 1 << 40


def scrambled(keys: Ints) -> Ints:
    """A number below `LOTS` for each key. Saved workspaces rely on it for their folds and samples."""
    mixed = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return (mixed >> np.uint64(24)).astype(np.int64)


def lots(seed: int, *columns: Ints) -> Ints:
    """A number below `LOTS` for each row of the columns, and another under each seed."""
    drawn = scrambled(np.array([seed]) + 1)
    for column in columns:
        drawn = scrambled(drawn + scrambled(column + 1))
    return drawn
