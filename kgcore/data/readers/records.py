"""JSON as tables: a list of records, one record a line, or an object from id to text, as CoDEx has."""

import json
import re
from dataclasses import replace
from itertools import islice
from typing import Any

from kgcore.data.options import TableOptions
from kgcore.data.readers.files import File
from kgcore.data.readers.grid import Grid, from_rows, tidy
from kgcore.data.readers.workbooks import chosen_sheet
from kgcore.data.wording import text_of
from kgcore.errors import UserError

SPACE = re.compile(r"\s*")


def list_names(file: File, encoding: str | None) -> list[str]:
    """The lists of an object such as `{"nodes": […], "edges": […]}`, which are read as a workbook's sheets are."""
    return _list_names(_parsed(file, encoding))


def read_records(file: File, options: TableOptions, notes: list[str], limit: int | None = None) -> Grid:
    name, value = file.name, _parsed(file, options.encoding)
    if lists := _list_names(value):
        title = chosen_sheet(file, options.sheet, lists, lists)
        name, value = f'{file.name}, "{title}"', value[title]
    if isinstance(value, dict):
        value = [item | {"id": id_} if isinstance(item, dict) else [id_, item] for id_, item in value.items()]
    kinds = {type(item) for item in value} if isinstance(value, list) else {type(value)}
    if not isinstance(value, list) or kinds not in ({dict}, {list}, set()):
        raise UserError(f"{name} holds no table. Give a list of records or of rows, or an object from id to text.")
    header = list(dict.fromkeys(key for item in value for key in item)) if kinds == {dict} else []
    rows = ([item.get(key) for key in header] if header else item for item in islice(value, limit))
    grid = from_rows(name, enumerate(([*map(text_of, row)] for row in rows), 1), notes, "record")
    return replace(grid, header=tuple(map(tidy, header)))


def _parsed(file: File, encoding: str | None) -> Any:
    """Several values in a row, as in JSON Lines, make a list."""
    text, decoder = file.text(encoding), json.JSONDecoder()
    values, end = [], 0
    try:
        while (space := SPACE.match(text, end)) and space.end() < len(text):
            value, end = decoder.raw_decode(text, space.end())
            values.append(value)
    except json.JSONDecodeError as error:
        raise UserError(f"{file.name}, line {error.lineno}: not JSON ({error.msg}). Mend it.") from None
    except RecursionError, ValueError:
        raise UserError(f"{file.name} is nested too deeply, or holds too long a number, to be a table.") from None
    return values[0] if len(values) == 1 and file.suffix == ".json" else values


def _list_names(value: Any) -> list[str]:
    if not isinstance(value, dict):
        return []
    return [key for key, item in value.items() if isinstance(item, list) and item and isinstance(item[0], dict | list)]
