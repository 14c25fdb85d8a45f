"""Files that number the ids, as OpenKE's, LibKGE's and RotatE's do, and facts that are written in those numbers."""

import re
from dataclasses import dataclass, replace

import numpy as np

from kgcore.data.parts import Facts
from kgcore.data.readers.grid import Grid, as_id, tidy
from kgcore.errors import UserError

# An id may hold spaces, so the number is cut from its own side.
ID_FIRST = re.compile(r"(?P<id>.*[^\s,;])[\s,;]+(?P<number>\d+)")
NUMBER_FIRST = re.compile(r"(?P<number>\d+)[\s,;]+(?P<id>.+)")


@dataclass(frozen=True, eq=False)
class Numbering:
    origin: str
    ids: dict[str, str]
    """By number."""

    def is_used_by(self, written: list[str]) -> bool:
        """Whether facts that hold these values are written in its numbers, and not in its ids."""
        return all(map(str.isdecimal, written)) and not set(written) <= set(self.ids.values())

    def translate(self, facts: Facts, columns: slice) -> Facts:
        position = {number: code for code, number in enumerate(self.ids, len(facts.words))}
        found = np.array([position.get(word, -1) for word in facts.words], dtype=np.int32)[facts.codes[:, columns]]
        if (found < 0).any():
            row, column = np.argwhere(found < 0)[0].tolist()
            line = "" if facts.lines is None else f", line {facts.lines[row]}"
            raise UserError(
                f"{facts.origin}{line}: {facts.words[facts.codes[row, columns][column]]} is not in {self.origin}. "
                "If the columns come in another order, pass --columns HEAD,RELATION,TAIL."
            )
        codes = facts.codes.copy()
        codes[:, columns] = found
        return replace(facts, words=[*facts.words, *self.ids.values()], codes=codes)


def read_numbering(origin: str, lines: list[str], number_first: bool) -> Numbering:
    """Lines of an id and its number, below a count or not. `number_first` counts only where either order would do."""
    rows = [(line, text) for line, text in enumerate(map(tidy, lines), 1) if text]
    if rows and rows[0][1].isdecimal():
        _check_count(origin, rows[0][1], len(rows) - 1)
        rows = rows[1:]
    patterns = (NUMBER_FIRST, ID_FIRST) if number_first else (ID_FIRST, NUMBER_FIRST)
    pattern = max(patterns, key=lambda pattern: sum(bool(pattern.fullmatch(text)) for _, text in rows[:100]))
    ids: dict[str, str] = {}
    seen = set()
    for line, text in rows:
        match = pattern.fullmatch(text)
        if match is None or match["number"] in ids or match["id"] in seen:
            raise UserError(f"{origin}, line {line}: expected an id and its number, neither of them used before.")
        ids[match["number"]] = as_id(match["id"])
        seen.add(match["id"])
    return Numbering(origin, ids)


def without_count(grid: Grid) -> Grid:
    """The facts below OpenKE's first line, which counts them."""
    if not len(grid) or grid.filled[0] != 1 or not grid.row(0)[0].isdecimal():
        return grid
    _check_count(grid.name, grid.row(0)[0], len(grid) - 1)
    return grid.take(slice(1, None))


def _check_count(origin: str, stated: str, found: int) -> None:
    if stated != str(found):
        raise UserError(
            f"{origin}: the first line promises {stated} rows, but {found} follow. "
            "Fetch the file again if it was cut off, or mend the count."
        )
