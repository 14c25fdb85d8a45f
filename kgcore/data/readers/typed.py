"""Parquet files and DataFrames, whose columns have types. Every value becomes the text that a person would see."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from kgcore.data import limits
from kgcore.data.readers.files import File
from kgcore.data.readers.grid import Codes, Grid, from_codes, tidy
from kgcore.data.wording import text_of
from kgcore.errors import UserError

# A column as its codes, with -1 for a missing value, and their texts.
CodedColumn = tuple[Codes, list[str]]


def read_parquet(file: File, notes: list[str], limit: int | None = None) -> Grid:
    table = parquet_table(file)[:limit]
    with _as_parquet(file):
        columns = [_coded(column) for column in table.columns]
    return _from_columns(file.name, table.column_names, columns, notes)


def parquet_table(file: File) -> Any:
    """As Arrow holds it, with each distinct text stored once."""
    data = pa.py_buffer(file.content())
    with _as_parquet(file):
        meta = pq.read_metadata(pa.BufferReader(data))
        limits.check_cells(file.name, meta.num_rows * meta.num_columns)
        limits.check_size(file.name, sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups)))
        schema = meta.schema.to_arrow_schema()
        names = [name for name in schema.names if not name.startswith("__index_level_")]
        strings = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
        return pq.ParquetFile(pa.BufferReader(data), read_dictionary=strings).read(names)


@contextmanager
def _as_parquet(file: File) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise UserError(f"Cannot read {file.name} as Parquet: {cause}. Fetch or save it again.") from None


def read_frame(name: str, frame: pd.DataFrame, notes: list[str]) -> Grid:
    columns = [coded_column(column) for _, column in frame.items()]
    return _from_columns(name, [str(label) for label in frame.columns], columns, notes)


def coded_column(column: pd.Series) -> CodedColumn:
    # Among mixed objects, 1 and True would count as one value, and lists cannot be counted at all.
    codes, values = (column.map(text_of, na_action="ignore") if column.dtype == object else column).factorize()
    return codes.astype(np.int32), [text_of(value) for value in values.tolist()]


def _coded(column: Any) -> CodedColumn:
    # Arrow counts the distinct values of plain types only. Lists, UUIDs and the like are made text first.
    if not (pa.types.is_dictionary(column.type) or pa.types.is_integer(column.type) or column.type == pa.float64()):
        column = pa.chunked_array([[text_of(value) for value in column.to_pylist()]], pa.large_string())
    coded = column.dictionary_encode().combine_chunks()
    words = [text_of(value) for value in coded.dictionary.to_pylist()]
    return coded.indices.cast(pa.int32()).fill_null(-1).to_numpy(), words


def _from_columns(name: str, header: list[str], columns: list[CodedColumn], notes: list[str]) -> Grid:
    rows = len(columns[0][0]) if columns else 0
    words, cells = [""], np.empty((rows, len(columns)), dtype=np.int32)
    for index, (codes, texts) in enumerate(columns):
        cells[:, index] = np.where(codes < 0, 0, codes + len(words))
        words += texts
    grid = from_codes(name, words, cells.ravel(), np.full(rows, len(columns)), np.arange(1, rows + 1), notes, "row")
    return replace(grid, header=tuple(map(tidy, header)))
