"""Which column holds what: by the layouts' words in a header, by position, and by what the columns hold."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import cast

from kgcore.data.options import BESIDE_FIELDS, MARK_FIELDS, TEXT_FIELDS, TRIPLE_FIELDS, Field
from kgcore.data.readers import layouts, tables
from kgcore.data.readers.grid import Grid, as_id
from kgcore.data.readers.layouts import FACT_LAYOUTS, FactLayout, column_key

Columns = dict[Field, int]
ID_ENDING = re.compile("(index|id|curie|uri|code)$")
ROW_NUMBER = re.compile(r"\d+(\.\d+)?([eE]\+?\d+)?")
FRACTION = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")


def _relation_keys(words: Iterable[str]) -> list[str]:
    return [word + ending for word in words for ending in layouts.RELATION_ENDINGS]


HEAD_KEYS = {layout.head + ending for layout in FACT_LAYOUTS for ending in layout.endings}
# The words that mean something on their own too, in a header that mixes two layouts or has words of its own.
_WORDY = [layout for layout in FACT_LAYOUTS if not layout.whole]
SINGLE_KEYS: dict[Field, list[str]] = {
    "head": [layout.head + ending for layout in _WORDY for ending in layout.endings],
    "relation": _relation_keys(dict.fromkeys(word for layout in _WORDY for word in layout.relations)),
    "tail": [layout.tail + ending for layout in _WORDY for ending in layout.endings],
}


@dataclass(frozen=True)
class Match:
    """A layout's columns in a header. `relations` may each be the relation, the likeliest first."""

    layout: FactLayout
    head: int
    tail: int
    relations: list[int]


@dataclass(frozen=True)
class FactIds:
    """What a table of text must join: the ids that the facts use, and whether their columns are called an index."""

    ids: Set[str] = frozenset()
    by_index: bool = False


def match_layout(header: Sequence[str]) -> Match | None:
    """The first layout whose head and tail the header names, by preference with the same ending."""
    places = _places(header)
    if places.keys().isdisjoint(HEAD_KEYS):
        return None
    for layout in FACT_LAYOUTS:
        heads = {ending: places[key] for ending in layout.endings if (key := layout.head + ending) in places}
        tails = {ending: places[key] for ending in layout.endings if (key := layout.tail + ending) in places}
        relations = _found(places, _relation_keys(layout.relations)) if heads and tails else []
        if heads and tails and (relations or not layout.whole):
            alike = ((heads[ending], tails[ending]) for ending in heads if ending in tails)
            head, tail = next(alike, (next(iter(heads.values())), next(iter(tails.values()))))
            return Match(layout, head, tail, relations)
    return None


def named_columns(header: Sequence[str]) -> Columns:
    """Those of head, relation and tail that a header names: as a layout's set, or else word by word."""
    if match := match_layout(header):
        found: dict[Field, list[int]] = {"head": [match.head], "relation": match.relations, "tail": [match.tail]}
    else:
        places = _places(header)
        found = {field: _found(places, keys) for field, keys in SINGLE_KEYS.items()}
    return {field: columns[0] for field, columns in found.items() if columns}


def fact_columns(grid: Grid, chosen: Mapping[Field, str], with_relation: bool = True) -> Columns:
    """The `chosen` columns, and for each other field the column that the table shows to hold it, if there is one."""
    columns = _looked_up(grid, chosen)
    wanted = [field for field in TRIPLE_FIELDS if with_relation or field != "relation"]
    if any(field not in chosen for field in wanted):
        guessed = _triple_columns(grid, wanted)
        columns |= {field: guessed[field] for field in guessed if field not in chosen}
    taken = set(columns.values())
    more = _mark_columns(grid, taken) | _beside_columns(grid.header, columns)
    return columns | {field: column for field, column in more.items() if field not in chosen and column not in taken}


def named_text_columns(header: Sequence[str], by_index: bool = False) -> Columns:
    return {field: found[0] for field in TEXT_FIELDS if (found := _text_places(header, field, by_index))}


def text_columns(grid: Grid, chosen: Mapping[Field, str], facts: FactIds) -> Columns:
    """By their names or, without any, in the order id, name, description, type. The id is a column that joins."""
    named = named_text_columns(grid.header, facts.by_index)
    if named or not chosen:
        width = len(tables.column_names(grid))
        guessed = named or dict(zip(TEXT_FIELDS[:4], range(width), strict=False))
    else:
        guessed = {}
    if "id" not in chosen and len(grid):
        first = guessed.get("id", guessed.get("name", 0) if 0 in guessed.values() else 0)
        guessed["id"] = _joining_column(grid, first, facts)
        if not named and guessed["id"] == guessed.get("name"):
            guessed["name"] = first
    if "name" in guessed and guessed["name"] != guessed.get("id") and _holds_row_numbers(grid, guessed["name"]):
        del guessed["name"]
    return {field: column for field, column in guessed.items() if field not in chosen} | _looked_up(grid, chosen)


def _holds_row_numbers(grid: Grid, column: int) -> bool:
    """Whether a column counts the rows from 0 or 1, in any order. A title or a few gaps do not hide that."""
    numbers = {float(word) for word in grid.distinct(column) if ROW_NUMBER.fullmatch(word)}
    counting = [number for number in numbers if number <= 1.2 * len(grid)]
    return len(counting) >= 0.7 * len(grid)


def holds_weights(grid: Grid, column: int) -> bool:
    """Whether a column is named as a measure is, or holds numbers below its top cell, most of them fractions."""
    top = grid.take(slice(tables.TOP)).texts(column)
    if grid.header and column_key(grid.header[column]) in layouts.WEIGHT_WORDS:
        return True
    fractions = sum(bool(FRACTION.fullmatch(cell)) for cell in top[1:])
    return 2 * fractions > len(top) and fractions + sum(map(str.isdecimal, top[1:])) == len(top) - 1


def is_vague(name: str) -> bool:
    """Whether a column of this name need not be the relation."""
    return not column_key(name).startswith((*layouts.RELATION_WORDS, ":type"))


def _places(header: Sequence[str]) -> dict[str, int]:
    """Each column by its key. Two that share a key count as neither."""
    keys = [column_key(name) for name in header]
    counts = Counter(keys)
    return {key: column for column, key in enumerate(keys) if counts[key] == 1}


def _looked_up(grid: Grid, chosen: Mapping[Field, str]) -> Columns:
    return {field: tables.find_column(grid, name) for field, name in chosen.items() if name}


def _found(places: dict[str, int], keys: Sequence[str]) -> list[int]:
    """The columns that have one of `keys`, in the order of these."""
    return [places[key] for key in sorted(filter(keys.__contains__, places), key=keys.index)]


def _triple_columns(grid: Grid, wanted: list[Field]) -> Columns:
    """Those that a layout names. Others are taken in their order, where the table's width leaves no choice."""
    match = match_layout(grid.header)
    known = {field: column for field, column in named_columns(grid.header).items() if field in wanted}
    if match and "relation" in known:
        del known["relation"]
        if (relation := _best_relation(grid, match.relations)) is not None:
            known["relation"] = relation
    if grid.header:
        filled = [column for column, name in enumerate(grid.header) if name]
    else:
        filled = tables.filled_columns(grid, 0.5)
        filled = filled if len(filled) >= len(wanted) else tables.filled_columns(grid)
    marks = _mark_columns(grid, known.values()).values()
    free = [column for column in filled if column not in known.values() and column not in marks]
    if match:
        free = [column for column in free if _may_be_relation(grid, column)] if len(free) == 1 else free
    missing = [field for field in wanted if field not in known]
    if len(free) == len(missing):
        return known | dict(zip(missing, free, strict=True))
    # Among other columns, one word of a set says too little: "source" may be where a fact comes from.
    return known if match else {field: known[field] for field in known if field == "relation"}


def _best_relation(grid: Grid, candidates: list[int]) -> int | None:
    """The first that can be the relation, if any. A vague one that never changes yields to one that does."""
    possible = [column for column in candidates if _may_be_relation(grid, column)]
    telling = [column for column in possible if not is_vague(grid.header[column]) or grid.used(column).sum() > 1]
    return next(iter(telling or possible), None)


def _may_be_relation(grid: Grid, column: int) -> bool:
    key = column_key(grid.header[column])
    if key == "id" or key.endswith(layouts.MEASURE_WORDS):
        return False
    if key in layouts.MARK_WORDS["truth"] and _marks(grid, column, "truth"):
        return False
    values = _top_values(grid, column)
    return not len(grid) or 2 * sum(value in layouts.EDGE_KINDS for value in values) < len(values)


def _top_values(grid: Grid, column: int) -> list[str]:
    """The first filled cells of a column, in lower case."""
    filled = grid.take(grid.values(column) != 0)
    return [value.casefold() for value in filled.take(slice(tables.TOP)).texts(column)]


def _mark_columns(grid: Grid, taken: Collection[int]) -> Columns:
    """Columns that say whether a row holds. Without a header, that is a fourth and last column of 1 and -1."""
    if not grid.header:
        filled = tables.filled_columns(grid, 0.5)
        marked = len(filled) == 4 and filled[3] not in taken and _marks(grid, filled[3], "truth")
        return {"truth": filled[3]} if marked else {}
    found: Columns = {}
    for key, column in _places(grid.header).items():
        for field in MARK_FIELDS:
            named = key in layouts.MARK_WORDS[field] and column not in taken
            if named and (key not in layouts.VAGUE_MARKS or _marks(grid, column, field)):
                found.setdefault(field, column)
    return found


def _marks(grid: Grid, column: int, field: Field) -> bool:
    """Whether most of a column's filled cells say yes or no. The reader refuses the rest by their lines."""
    spellings = frozenset.union(*layouts.MARK_VALUES[field])
    values = _top_values(grid, column)
    return bool(values) and sum(value in spellings for value in values) >= 0.8 * len(values)


def _beside_columns(header: Sequence[str], columns: Columns) -> Columns:
    """Text beside each fact: a column named as its end's is, with another ending, as `gene name` beside `gene id`."""
    places = _places(header)
    found: Columns = {}
    for field in BESIDE_FIELDS:
        owner, attribute = cast(tuple[Field, Field], field.split("_"))
        if columns.get(owner, len(header)) >= len(header):
            continue
        key = column_key(header[columns[owner]])
        stems = filter(None, [key, ID_ENDING.sub("", key), key.removesuffix("name")])
        keys = [stem + word for stem in stems for word in layouts.TEXT_WORDS[attribute]]
        if named := [places[key] for key in keys if key in places]:
            found[field] = named[0]
    return found


def _text_places(header: Sequence[str], field: Field, by_index: bool = False) -> list[int]:
    """The columns named for a field, the likeliest first. `drug_name` counts beside `drug_id`."""
    keys = [column_key(name) for name in header]
    stems = [*layouts.TEXT_STEMS, *(ID_ENDING.sub("", key) for key in keys[:3] if ID_ENDING.search(key))]
    words = ("index", *layouts.TEXT_WORDS[field]) if field == "id" and by_index else layouts.TEXT_WORDS[field]
    return list(dict.fromkeys(keys.index(stem + word) for word in words for stem in stems if stem + word in keys))


def _joining_column(grid: Grid, first: int, facts: FactIds) -> int:
    """`first`, unless another id column holds more of the facts' ids, or it holds none of them and some column does."""

    def joined(column: int) -> int:
        return sum(id_ in facts.ids for id_ in _ids(grid, column))

    others = _text_places(grid.header, "id") if joined(first) else range(len(tables.column_names(grid)))
    return max([first, *others], key=joined) if set(others) - {first} else first


def _ids(grid: Grid, column: int) -> Iterator[str]:
    space = layouts.id_space(grid.header[column]) if grid.header else ""
    return (f"{space}:{as_id(word)}" if space else as_id(word) for word in grid.distinct(column))
