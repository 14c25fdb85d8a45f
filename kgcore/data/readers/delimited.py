"""TSV, CSV and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgcore.data import limits
from kgcore.data.options import TableOptions
from kgcore.data.readers.files import File
from kgcore.data.readers.grid import Grid, from_codes, from_rows
from kgcore.errors import UserError

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "pipe"}
SAMPLE = 200
# A whole cell in quotes. It may hold tabs or line ends, but with both it is more likely rows between two stray quotes.
QUOTED_CELL = re.compile(r'"(?<![^\t\n]")(?:(?:[^"\t]|"")*+|(?:[^"\n]|"")*+)"(?![^\t\n])')


def read_delimited(file: File, options: TableOptions, notes: list[str], limit: int | None = None) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_LENGTH))
    text = file.text(options.encoding)
    limits.check_lines(file.name, text)
    separator = options.separator
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's own way to name the separator
        separator, text = separator or hint[1], text[hint.end() - 1 :]
    sample = _sample(text)
    separator = separator or _separator(file, sample)
    quoting = '"' in text and (separator != "\t" or file.suffix == ".csv")
    if '"' in text and not quoting and _written_with_quotes(text, sample):
        notes.append(f"{file.name}: quotes around whole cells were read as a spreadsheet writes them, not as text.")
        quoting = True
    if quoting:
        return from_rows(file.name, islice(_quoted_rows(file.name, text, separator), limit), notes)
    if limit is not None:
        text = "\n".join(text.split("\n", limit)[:limit])
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    del text
    if separator == " ":
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    else:
        rows = pc.split_pattern(lines, separator)
    del lines
    limits.check_cells(file.name, len(rows.values))
    cells, widths = rows.flatten().dictionary_encode(), np.diff(rows.offsets.to_numpy()).astype(np.int64)
    del rows
    numbers = np.arange(1, len(widths) + 1)
    return from_codes(file.name, cells.dictionary.to_pylist(), cells.indices.to_numpy(), widths, numbers, notes)


def _sample(text: str) -> list[str]:
    lines = [
        line for line in text[: 2 * limits.MAX_LINE_LENGTH].split("\n", 10 * SAMPLE)[: 10 * SAMPLE] if line.strip()
    ]
    return ([line for line in lines if not line.startswith("#")] or lines)[:SAMPLE]


def _separator(file: File, sample: list[str]) -> str:
    """The one that cuts most lines into the same number of cells, by preference three or more."""
    if file.suffix != ".csv" and 2 * sum("\t" in line for line in sample) >= len(sample):
        return "\t"
    scores = {}
    for separator in SEPARATORS:
        widths = Counter(len(row) for row in csv.reader(sample, delimiter=separator, skipinitialspace=True))
        width, lines = max(((w, n) for w, n in widths.items() if w > 1), key=lambda item: item[::-1], default=(0, 0))
        if lines and (2 * lines >= widths.total() or (width >= 3 and 4 * lines >= widths.total())):
            scores[separator] = (2 * lines >= widths.total() and width >= 3, lines)
    best = [separator for separator, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        first, second = (SEPARATORS[separator] for separator in best[:2])
        raise UserError(
            f"{file.name}: both {first} and {second} could separate its columns. "
            f"Pass --separator {first} or --separator {second}."
        )
    if best:
        return best[0]
    widths = Counter(len(line.split()) for line in sample if len(line.split()) > 1)
    return " " if widths and 4 * max(widths.values()) >= 3 * len(sample) else "\t"


def _written_with_quotes(text: str, sample: list[str]) -> bool:
    """In a TSV quotes are text, unless all wrap whole cells and either every cell has them or one needs them."""
    if '"' in QUOTED_CELL.sub("", text):
        return False
    everywhere = not QUOTED_CELL.sub("", "\n".join(sample)).strip()
    return everywhere or any(re.search('["\t\n]', cell[0][1:-1]) for cell in QUOTED_CELL.finditer(text))


def _quoted_rows(name: str, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline="\n"), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise UserError(
            f"{name}, line {line}: a value opens with a quote but does not end with one. Put the whole value in quotes "
            'and double those inside it (""), or save the table as .tsv, where quotes are ordinary characters.'
        ) from None
