"""Rows of text cells, whatever file they came from. Each distinct text is stored once, so the rest is integer work."""

import re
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
# Spaces that look like the plain one, and that text copied from a web page or a word processor brings along.
ODD_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u205f]")
# What a spreadsheet shows where a formula failed, in English and its commonest translations.
ERROR_VALUE = re.compile(
    r"#(N/A|N/D|NV|Н/Д|[¡¿]?(DIV/0|REF|VALUE|NAME|NUM|NULL|SPILL|CALC|WERT|BEZUG|VALEUR|VALOR|NOM|NOMBRE)[!?])"
)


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
    hashed: tuple[int, ...] = ()
    """The positions of the words that start with `#`."""

    def __len__(self) -> int:
        return len(self.starts)

    def row(self, index: int) -> list[str]:
        return [self.words[code] for code in self.cells[self.starts[index] :][: self.widths[index]].tolist()]

    def column(self, index: int) -> Codes:
        return np.where(index < self.widths, self.cells.take(self.starts + index, mode="clip"), 0)

    def values(self, index: int) -> Codes:
        """A column in which a failed formula, such as `#N/A`, counts as an empty cell."""
        codes = self.column(index)
        errors = [code for code in self.hashed if ERROR_VALUE.fullmatch(self.words[code])]
        return np.where(np.isin(codes, errors), 0, codes) if errors else codes

    def texts(self, index: int) -> list[str]:
        return [self.words[code] for code in self.values(index).tolist()]

    def used(self, index: int) -> Mask:
        """Which of `words` a column holds, leaving out the empty text."""
        used = np.zeros(len(self.words), dtype=bool)
        used[self.values(index)] = True
        used[0] = False
        return used

    def distinct(self, index: int, most: int | None = None) -> list[str]:
        return [self.words[code] for code in np.flatnonzero(self.used(index))[:most].tolist()]

    def where(self, index: int) -> str:
        return f"{self.name}, {self.unit} {self.lines[index]}"

    def take(self, rows: Mask | Ints | slice) -> Grid:
        return replace(self, starts=self.starts[rows], widths=self.widths[rows], lines=self.lines[rows])

    @cached_property
    def filled(self) -> Ints:
        """How many cells of each row hold something."""
        before = np.concatenate([[0], np.cumsum(self.cells != 0, dtype=np.int32)], dtype=np.int64)
        return before[self.starts + self.widths] - before[self.starts]

    @cached_property
    def commented(self) -> Mask:
        """The rows that start with `#`."""
        return np.isin(self.values(0), self.hashed)


def tidy(text: str) -> str:
    """An id without stray spaces, its accents composed."""
    return unicodedata.normalize("NFC", text.strip(STRAY))


def as_id(text: str) -> str:
    """A tidy text with every space inside it made plain, so that ids which look the same are the same."""
    return text if text.isascii() else ODD_SPACE.sub(" ", text)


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
    hashed = tuple(code for word, code in position.items() if word.startswith("#"))
    starts = np.cumsum(widths) - widths
    grid = Grid(name, list(position), recode[cells], starts, widths, lines, unit, hashed=hashed)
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
