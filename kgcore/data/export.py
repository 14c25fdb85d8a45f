"""Tables going out, in which text stays text, and query files coming in."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from openpyxl import Workbook
lazy from openpyxl.cell import WriteOnlyCell

from kgcore.data.graph import Graph
from kgcore.data.lookup import resolve
from kgcore.data.markup import to_latex, to_markdown
from kgcore.data.options import TRIPLE_FIELDS, TableOptions
from kgcore.data.readers.decoding import WrongEncoding
from kgcore.errors import UserError
from kgcore.files import write_whole
lazy from kgcore.data.readers import tables
lazy from kgcore.data.readers.columns import fact_columns, named_columns
lazy from kgcore.data.readers.files import File
lazy from kgcore.data.readers.headers import facts_body

DEFAULTS = TableOptions()
# Text that already starts with apostrophes gets one more, so that removing one always restores it.
FORMULA = re.compile(r"^(?='*(\s*[=+\-@]|[\t\r]))")
SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH = 1_048_575, 16_384, 32_767


def to_csv_bytes(frame: pd.DataFrame, separator: str = ",") -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. The index is not written."""
    guarded = frame.rename(columns=_as_text)
    for index, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            guarded.isetitem(index, frame.iloc[:, index].astype(object).map(_as_text))
    # Without the byte-order mark, Excel reads UTF-8 as a local code page.
    return guarded.to_csv(sep=separator, index=False, lineterminator="\r\n").encode("utf-8-sig", "backslashreplace")


def table_bytes(frame: pd.DataFrame, name: str) -> bytes:
    """In the format that the suffix of the file's name says."""
    match Path(name).suffix.lower():
        case ".csv":
            return to_csv_bytes(frame)
        case ".tsv":
            return to_csv_bytes(frame, "\t")
        case ".xlsx":
            return _to_xlsx_bytes(frame, name)
        case ".parquet":
            return frame.to_parquet(index=False)
        case ".json":
            return frame.to_json(orient="records", double_precision=15, date_format="iso").encode() + b"\n"
        case ".tex":
            return to_latex(frame).encode()
        case ".md":
            return to_markdown(frame).encode()
    raise UserError(f"Cannot tell the format of {name}. End it in .csv, .tsv, .xlsx, .parquet, .json, .tex or .md.")


def write_table(frame: pd.DataFrame, path: str | Path, overwrite: bool = False) -> Path:
    """The file is written whole or not at all."""
    return write_whole(path, table_bytes(frame, Path(path).name), overwrite)


def read_queries(
    source: str | Path | pd.DataFrame, graph: Graph, options: TableOptions = DEFAULTS
) -> list[tuple[int, int]]:
    """(entity, directed relation) for each row of head, relation, tail in which head or tail is empty or `?`."""
    table = File.at(source) if isinstance(source, str | Path) else source
    with _in_utf8():
        grid = facts_body(tables.read_grid(table, options, []), options.header, (), [])
    if not len(grid):
        raise UserError(f"{grid.name} holds no queries. Give rows of head, relation and tail, with ? for the unknown.")
    # Under a header, a file that only asks for tails needs no tail column.
    found = named_columns(grid.header) | fact_columns(grid, {})
    columns = [found.get(field) for field in TRIPLE_FIELDS] if grid.header else [0, 1, 2]
    if columns[1] is None or (columns[0] is None and columns[2] is None):
        raise UserError(f"{grid.name}: name its columns {', '.join(TRIPLE_FIELDS)}.")
    tables.check_width(grid, range(len(grid.header) or 3))
    cells = [[""] * len(grid) if column is None else grid.texts(column) for column in columns]
    queries = []
    for index, (head, relation, tail) in enumerate(zip(*cells, strict=True)):
        asks_head, asks_tail = head in ("", "?"), tail in ("", "?")
        if asks_head == asks_tail or not relation:
            raise UserError(f"{grid.where(index)}: give a relation and one entity, and leave the other empty or ?.")
        try:
            entity = resolve(graph.entities, tail if asks_head else head)
            position = resolve(graph.relations, relation, "relation")
        except UserError as error:
            raise UserError(f"{grid.where(index)}: {error}") from None
        queries.append((entity, graph.inverse(position) if asks_head else position))
    return queries


def read_names(path: str | Path) -> list[str]:
    """The lines of a list of candidates."""
    with _in_utf8():
        lines = File.at(path).text().split("\n")
    if not (names := [line for line in lines if line.strip()]):
        raise UserError(f"{path} lists no candidates. Give one id or name a line.")
    return names


@contextmanager
def _in_utf8() -> Iterator[None]:
    """The commands that read queries and candidates have no option for an encoding."""
    try:
        yield
    except WrongEncoding as error:
        raise UserError(f"{error.where}. Save the file as UTF-8.") from None


def _as_text(value: Any) -> Any:
    return FORMULA.sub("'", value) if isinstance(value, str) else value


def _to_xlsx_bytes(frame: pd.DataFrame, name: str) -> bytes:
    instead = "Write .csv or .parquet instead."
    if len(frame) > SHEET_ROWS or frame.shape[1] > SHEET_COLUMNS:
        raise UserError(f"{name}: a sheet holds at most {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns. {instead}")
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    rows = [[_sheet_value(value) for value in row] for row in [list(map(str, frame.columns)), *values]]
    if any(isinstance(value, str) and len(value) > CELL_LENGTH for row in rows for value in row):
        raise UserError(f"{name}: a cell holds at most {CELL_LENGTH:,} characters. {instead}")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Rerank Lab")
    for row in rows:
        cells = [WriteOnlyCell(sheet, value) for value in row]
        for cell in (cell for cell in cells if isinstance(cell.value, str)):
            cell.data_type = "s"  # openpyxl would store "=1+1" as a formula and "#N/A" as an error
        sheet.append(cells)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _sheet_value(value: Any) -> Any:
    """XML cannot hold control characters, so xlsx spells them as _x001B_."""
    if value is None or (isinstance(value, int | float) and abs(value) != float("inf")):
        return value
    return re.sub("[\0-\x08\x0b-\x1f\ufffe\uffff]", lambda match: f"_x{ord(match[0]):04X}_", str(value))
