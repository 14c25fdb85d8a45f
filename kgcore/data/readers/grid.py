"""Rows of text cells, whatever file they came from. Each distinct text is stored once, so the rest is integer work."""

import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kgcore.data import limits
from kgcore.data.graph import Ints, Mask
from kgcore.data.wording import counted

Codes = NDArray[np.int32]
# Every kind of space, and what is invisible at the edge of a cell: NUL padding, zero-width spaces, byte-order marks.
STRAY = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"


@dataclass(frozen=True, eq=False)
class Grid:
    """Row i is `cells[starts[i]:][:widths[i]]`, as positions in `words`, where 0 is the empty text. No row is empty.

    `header` is empty until column names are known.
    """

    name: str
    words: list[str]
    cells: Codes
    starts: Ints
    widths: Ints
    lines: Ints
    unit: str = "line"
    header: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.starts)

    def row(self, index: int) -> list[str]:
        return [self.words[code] for code in self.cells[self.starts[index] :][: self.widths[index]].tolist()]

    def column(self, index: int) -> Codes:
        return np.where(index < self.widths, self.cells.take(self.starts + index, mode="clip"), 0)

    def texts(self, index: int) -> list[str]:
        return [self.words[code] for code in self.column(index).tolist()]

    def where(self, index: int) -> str:
        return f"{self.name}, {self.unit} {self.lines[index]}"

    def take(self, rows: Mask | slice) -> "Grid":
        return replace(self, starts=self.starts[rows], widths=self.widths[rows], lines=self.lines[rows])

    @cached_property
    def filled(self) -> Ints:
        """How many cells of each row hold something."""
        before = np.concatenate([[0], np.cumsum(self.cells != 0, dtype=np.int32)], dtype=np.int64)
        return before[self.starts + self.widths] - before[self.starts]

    @cached_property
    def commented(self) -> Mask:
        """The rows that start with `#`."""
        return np.array([word.startswith("#") for word in self.words])[self.column(0)]


def tidy(text: str) -> str:
    """An id without stray spaces, its accents composed."""
    return unicodedata.normalize("NFC", text.strip(STRAY))


def from_codes(
    name: str, words: Sequence[str], cells: Codes, widths: Ints, lines: Ints, notes: list[str], unit: str = "line"
) -> Grid:
    """`words` may repeat and need not be tidy."""
    position = {"": 0}
    tidied = [tidy(word) for word in words]
    recode = np.array([position.setdefault(word, len(position)) for word in tidied], dtype=np.int32)
    if changed := [word for word, clean in zip(words, tidied, strict=True) if clean and word != clean]:
        notes.append(
            f"{name}: trimmed spaces or composed accents in {counted(len(changed), 'value')}, "
            f'such as "{changed[0][:60]}". Values that differ only in this way are one.'
        )
    grid = Grid(name, list(position), recode[cells], np.cumsum(widths) - widths, widths, lines, unit)
    return grid if grid.filled.all() else grid.take(grid.filled > 0)


def from_rows(name: str, rows: Iterable[tuple[int, Sequence[str]]], notes: list[str], unit: str = "line") -> Grid:
    """From (line number, cells)."""
    position: dict[str, int] = {}
    cells, widths, lines = array("i"), array("q"), array("q")
    for line, row in rows:
        cells.extend([position.setdefault(cell, len(position)) for cell in row])
        widths.append(len(row))
        lines.append(line)
        limits.check_cells(name, len(cells))
    return from_codes(name, list(position), np.asarray(cells), np.asarray(widths), np.asarray(lines), notes, unit)
