"""OpenKE's id files: `entity2id` and `relation2id` number the ids, and `train2id` lists head, tail, relation."""

import numpy as np

from kgcore.data.graph import SPLITS
from kgcore.data.options import TableOptions
from kgcore.data.parts import ENDS, MIDDLE, Facts, Parts
from kgcore.data.readers import tables
from kgcore.data.readers.grid import tidy
from kgcore.data.readers.sources import File
from kgcore.data.wording import counted
from kgcore.errors import UserError


def read_openke(files: dict[str, File], encoding: str | None, parts: Parts) -> None:
    if missing := [name for name in ("entity2id", "relation2id") if name not in files]:
        raise UserError(f"{files['train2id'].name} holds numbers only. Put {missing[0]}.txt beside it.")
    entities, relations = (_numbered(files[name], encoding, parts.notes) for name in ("entity2id", "relation2id"))
    words = [*entities.values(), *relations.values()]
    entity_codes = {number: code for code, number in enumerate(entities)}
    relation_codes = {number: code for code, number in enumerate(relations, len(entities))}
    for split in (split for split in SPLITS if f"{split}2id" in files):
        grid = tables.read_grid(files[f"{split}2id"], TableOptions(separator=" ", encoding=encoding), parts.notes)
        if len(grid) and grid.filled[0] == 1 and grid.row(0)[0].isdecimal():
            _check_count(grid.name, grid.row(0)[0], len(grid) - 1)
            grid = grid.take(slice(1, None))
        if (wrong := grid.filled != 3).any():
            raise UserError(f"{grid.where(int(wrong.argmax()))}: expected three numbers: head, tail and relation.")
        columns = []
        for column, codes, listing in (
            (0, entity_codes, "entity2id"),
            (2, relation_codes, "relation2id"),
            (1, entity_codes, "entity2id"),
        ):
            found = np.array([codes.get(word, -1) for word in grid.words], dtype=np.int32)[grid.column(column)]
            if (found < 0).any():
                index = int(found.argmin())
                raise UserError(
                    f"{grid.where(index)}: {grid.row(index)[column]} is not in {files[listing].name}. "
                    "OpenKE's order is head, tail, relation."
                )
            columns.append(found)
        parts.add(split, Facts(words, np.stack(columns, axis=1)))
    for name, ids, used in (("entity2id", entities, parts.ids(ENDS)), ("relation2id", relations, parts.ids(MIDDLE))):
        if unused := len(ids) - len(used):
            parts.notes.append(f"{files[name].name}: left out {counted(unused, 'id')} that no fact names.")


def _numbered(file: File, encoding: str | None, notes: list[str]) -> dict[str, str]:
    """Number → id. An id may hold spaces, so the number is cut from the right."""
    lines = enumerate(map(tidy, file.text(encoding, notes).split("\n")), 1)
    rows = [(line, text.rsplit(None, 1)) for line, text in lines if text]
    if rows and len(rows[0][1]) == 1 and rows[0][1][0].isdecimal():
        _check_count(file.name, rows[0][1][0], len(rows) - 1)
        rows = rows[1:]
    ids: dict[str, str] = {}
    seen = set()
    for line, row in rows:
        if len(row) != 2 or not row[1].isdecimal() or row[1] in ids or row[0] in seen:
            raise UserError(f"{file.name}, line {line}: expected an id and its number, neither of them used before.")
        ids[row[1]] = row[0]
        seen.add(row[0])
    return ids


def _check_count(name: str, stated: str, found: int) -> None:
    if stated != str(found):
        raise UserError(
            f"{name}: the first line promises {stated} rows, but {found} follow. "
            "Fetch the file again if it was cut off, or mend the count."
        )
