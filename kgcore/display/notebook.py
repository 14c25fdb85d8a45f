"""What a notebook shows of a prediction."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from kgcore.analysis.asking import RankingConfig
from kgcore.display.html import rendered
from kgcore.display.standalone import script, standalone_board

MOST_ROWS = 20


class PredictionTable(pd.DataFrame):
    """A DataFrame of one query's answers. Whatever is derived from it, a copy too, is a plain one."""

    _board: Callable[[], dict[str, Any]] | None = None

    @classmethod
    def of(cls, table: pd.DataFrame, config: RankingConfig, query: tuple[int, int]) -> PredictionTable:
        """The board is worked out only when it is shown."""
        shown = cls(table)
        shown.attrs = table.attrs
        if len(table):
            shown._board = partial(standalone_board, config, *query, rows=min(len(table), MOST_ROWS))
        return shown

    def _repr_html_(self) -> str | None:
        """The table stays beneath the board, since a viewer that runs no scripts shows nothing else."""
        table = self.copy()._repr_html_()
        if self._board is None:
            return table
        return rendered("notebook.html", query=self._board(), script=script(), table=table or "")
