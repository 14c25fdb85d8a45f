"""Which rows of a table count: those that pass the user's filters, and those that the table marks as false."""

import operator

import numpy as np

from kgcore.data.graph import Mask
from kgcore.data.options import MARK_FIELDS, RowFilter
from kgcore.data.readers import tables
from kgcore.data.readers.columns import Columns
from kgcore.data.readers.grid import Grid, tidy
from kgcore.data.readers.layouts import MARK_VALUES
from kgcore.errors import UserError

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def passes(grid: Grid, rule: RowFilter) -> Mask:
    column = tables.find_column(grid, rule.column)
    used, first, inverse = np.unique(grid.values(column), return_index=True, return_inverse=True)
    cells = [grid.words[code] for code in used.tolist()]
    values = [tidy(value) for value in ([rule.value] if isinstance(rule.value, str) else rule.value)]
    if rule.op in COMPARISONS:
        bound = _number(",".join(values), f'{grid.name}, filter on "{rule.column}"')
        passed = [
            bool(cell) and COMPARISONS[rule.op](_number(cell, f'{grid.where(row)}, column "{rule.column}"'), bound)
            for cell, row in zip(cells, first.tolist(), strict=True)
        ]
    elif rule.op == "contains":
        passed = [any(value in cell for value in values) for cell in cells]
    else:
        passed = [(cell in values) == (rule.op in ("==", "in")) for cell in cells]
    return np.array(passed, dtype=bool)[inverse]


def denied_rows(grid: Grid, columns: Columns) -> Mask:
    """The rows that are negated or marked false. An empty cell marks nothing."""
    denied = np.zeros(len(grid), dtype=bool)
    for field in (field for field in MARK_FIELDS if field in columns):
        holding, denying = MARK_VALUES[field]
        used, first, inverse = np.unique(grid.column(columns[field]), return_index=True, return_inverse=True)
        marks = [grid.words[code].casefold() for code in used.tolist()]
        for mark, row in zip(marks, first.tolist(), strict=True):
            if mark and mark not in holding | denying:
                raise UserError(
                    f"{grid.where(row)}: column {columns[field] + 1} says whether a row holds, "
                    f'but "{mark}" is neither true nor false. Mend it.'
                )
        denied |= np.array([mark in denying for mark in marks], dtype=bool)[inverse]
    return denied


def _number(text: str, where: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UserError(
            f'{where}: "{text}" is not a number such as 0.5 or 1200. '
            'Mend it, or leave such rows out with a "!=" filter before this one.'
        ) from None
