"""Where the marks of a report's charts go, in shares of the plot's width and height."""

from typing import Any

import numpy as np
import pandas as pd

from kgcore.analysis.comparison import Comparison
from kgcore.display import colours

LEAST_RADIUS = 1.5
MOST_RADIUS = 13


def interval_bars(table: pd.DataFrame, metric: str) -> list[dict[str, Any]]:
    """For the rows of `reports.models`, on a scale from 0 to 1."""
    return [
        {
            "value": row[metric],
            "low": max(0, row[metric] - row["margin"]),
            "high": min(1, row[metric] + row["margin"]),
            "colour": colours.of_variant(row["variant"]),
        }
        for row in table.to_dict("records")
    ]


def rank_dots(comparison: Comparison) -> pd.DataFrame:
    """The scatter's cells, each with a radius in pixels that follows its count, and the colour of its winner."""
    cells, _ = comparison.cells
    share = np.sqrt(cells["queries"] / cells["queries"].max())
    lead = np.sign(cells["A rank"] - cells["B rank"])
    return cells.assign(
        radius=LEAST_RADIUS + (MOST_RADIUS - LEAST_RADIUS) * share,
        colour=lead.map({1: colours.BETTER, 0: colours.BASE, -1: colours.WORSE}),
    )


def rank_scatter(comparison: Comparison) -> dict[str, Any]:
    """On log axes."""
    dots = rank_dots(comparison)
    decades = max(1, np.log10(dots[["A rank", "B rank"]].to_numpy().max()))
    placed = dots.assign(x=np.log10(dots["A rank"]) / decades, y=np.log10(dots["B rank"]) / decades)
    ticks = {10**power: power / decades for power in range(int(decades) + 1)}
    return {"dots": placed.to_dict("records"), "ticks": ticks}
