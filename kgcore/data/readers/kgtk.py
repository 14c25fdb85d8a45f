"""KGTK's edge files, in which a tail may be a value: a label, a string, a date, a place or a number."""

import re

import numpy as np

from kgcore.data.parts import Attributes
from kgcore.data.readers.captions import Captions, Kind
from kgcore.data.readers.columns import Columns
from kgcore.data.readers.grid import Grid, as_id
from kgcore.data.readers.headers import NUMBER
from kgcore.data.readers.texts import unescape
from kgcore.data.wording import counted, quoted

KINDS: dict[str, Kind] = {"label": "name", "description": "description", "alias": "synonym"}
STRING = re.compile(r"""'(.*)'@([\w-]+)|"(.*)\"""", re.DOTALL)
DATE_OR_PLACE = re.compile(r"\^[-+]?\d.*|@[-+]?\d.*/.*")
QUANTITY = re.compile(r"[-+]?\.?\d[\d.eE+-]*(\[.*\])?(Q\d+)?")


def take_literals(
    grid: Grid, columns: Columns, language: str | None, notes: list[str]
) -> tuple[Grid, dict[str, Attributes]]:
    """The rows that link two entities, and the text that the other rows give."""
    heads, relations, tails = (grid.column(columns[field]) for field in ("head", "relation", "tail"))
    captioned = np.isin(relations, [code for code, word in enumerate(grid.words) if word.lower() in KINDS])
    captions = Captions(grid.name)
    for head, relation, tail in zip(heads[captioned], relations[captioned], tails[captioned], strict=True):
        string = STRING.fullmatch(grid.words[tail])
        text = unescape(string[1] or string[3] or "") if string else grid.words[tail]
        captions.add(as_id(grid.words[head]), KINDS[grid.words[relation].lower()], text, string[2] if string else None)

    numbered = any(map(NUMBER.fullmatch, grid.distinct(columns["head"])))
    patterns = [STRING, DATE_OR_PLACE] if numbered else [STRING, DATE_OR_PLACE, QUANTITY]
    is_value = np.array([any(pattern.fullmatch(word) for pattern in patterns) for word in grid.words])
    left_out = is_value[tails]
    if "id" in grid.header:
        left_out |= grid.used(grid.header.index("id"))[heads]  # a qualifier, which speaks of another edge
    left_out &= ~captioned
    if left_out.any():
        labels = grid.take(left_out).distinct(columns["relation"])
        rows = counted(left_out.sum(), "row")
        notes.append(
            f"{grid.name}: left out {rows} with a value or an edge in place of an entity: {quoted(labels, 5)}."
        )
    return grid.take(~captioned & ~left_out), captions.choose(language, notes)
