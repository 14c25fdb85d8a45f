"""Names, descriptions and types: from entity and relation tables, and from KG-BERT's text files."""

import re

from kgcore.data.options import TableOptions
from kgcore.data.parts import Text
from kgcore.data.readers import tables
from kgcore.data.readers.grid import tidy
from kgcore.data.readers.sources import SHEETS, File
from kgcore.data.readers.typed import sheet_names
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError

NAMES = (
    ("id", "entityid", "relationid", "nodeid", "identifier", "uri", "iri", "entity", "relation", "node", "key"),
    ("name", "entityname", "relationname", "nodename", "label", "title"),
    ("description", "desc", "definition", "text", "comment", "gloss", "abstract", "summary"),
    ("type", "entitytype", "nodetype", "kind", "category", "class"),
)
ESCAPES = {"n": " ", "r": " ", "t": " ", '"': '"', "\\": "\\"}


def read_texts(table: tables.Table, encoding: str | None, notes: list[str]) -> dict[str, Text]:
    """Columns go by their names or, without a header, in the order id, name, description, type."""
    # --sheet speaks of the facts, so a workbook of text is read from its first table.
    sheets = sheet_names(table) if isinstance(table, File) and table.suffix in SHEETS else []
    grid = tables.read_grid(table, TableOptions(encoding=encoding, sheet=next(iter(sheets), None)), notes)
    if not len(grid):
        notes.append(f"{grid.name} holds no rows.")
        return {}
    if not grid.header:
        start = tables.first_full_row(grid)
        index = tables.find_row(grid.take(slice(start + 5)), _is_header)
        grid = grid if index is None else tables.with_header(grid, index, notes)
    columns = _columns(list(grid.header))
    width = len(grid.header) or max(4, len(tables.column_names(grid)))
    if columns == [None] * 4:
        columns = [column if column < width else None for column in range(4)]
        if len(tables.column_names(grid)) > 1:
            notes.append(f"{grid.name} has no known header: its columns were read as id, name, description, type.")
    if columns[0] is None:
        columns[0] = 0 if 0 not in columns else columns[1]
    if columns[0] is None:
        raise UserError(f'{grid.name} has no id column among {quoted(grid.header)}. Name one of them "id".')
    tables.check_width(grid, range(width))
    tables.note_unused(grid, [column for column in columns if column is not None], notes)
    ids, *fields = ([""] * len(grid) if column is None else grid.texts(column) for column in columns)
    if "" in ids:
        raise UserError(f"{grid.where(ids.index(''))}: the id is missing. Fill it in or delete the {grid.unit}.")
    return _first_of_each(grid.name, list(zip(ids, map(Text, *fields), strict=True)), notes)


def read_kg_bert(file: File, encoding: str | None, notes: list[str], long: bool = False) -> dict[str, Text]:
    """Lines of id, tab, text. The text is a name, "name, gloss" in the WordNet sets, or with `long` a description."""
    pairs = id_lines(file, encoding, notes)
    if long:
        texts = [Text(description=unescape(re.sub('^"(.*)"@en$', r"\1", text))) for _, text in pairs]
    elif sum(", " in text for _, text in pairs) > 0.9 * len(pairs) and file.stem.lower() == "entity2text":
        notes.append(f"{file.name}: the text before the first comma was read as the name, the rest as the description.")
        texts = [Text(*map(tidy, text.split(", ", 1))) for _, text in pairs]
    else:
        texts = [Text(text) for _, text in pairs]
    return _first_of_each(file.name, [(id_, text) for (id_, _), text in zip(pairs, texts, strict=True)], notes)


def id_lines(file: File, encoding: str | None, notes: list[str]) -> list[tuple[str, str]]:
    grid = tables.read_grid(file, TableOptions(encoding=encoding), notes)
    if len(grid) and grid.filled.max() < 2:
        raise UserError(f"{grid.where(0)}: expected an id, a tab and a text. Separate them with a tab.")
    tables.check_width(grid, (0, 1))
    return list(zip(grid.texts(0), grid.texts(1), strict=True))


def unescape(text: str) -> str:
    """Freebase's backslash escapes, with line ends as spaces. A text that was cut short may end in half of one."""
    return re.sub(r'\\([nrt"\\])', lambda match: ESCAPES[match[1]], text).removesuffix("\\").strip()


def _columns(row: list[str]) -> list[int | None]:
    keys = [tables.key(cell) for cell in row]
    return [next((keys.index(name) for name in names if name in keys), None) for names in NAMES]


def _is_header(row: list[str]) -> bool:
    return 4 - _columns(row).count(None) >= 2 or tables.key(row[0]) == "id"


def _first_of_each(name: str, rows: list[tuple[str, Text]], notes: list[str]) -> dict[str, Text]:
    texts = dict(reversed(rows))
    if differing := list(dict.fromkeys(id_ for id_, text in rows if texts[id_] != text)):
        several = counted(len(differing), "id")
        notes.append(f"{name}: kept the first of several different rows for {several}: {quoted(differing, 3)}.")
    return texts
