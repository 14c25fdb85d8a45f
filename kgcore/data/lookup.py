"""From what a person typed to positions: one entity, a list of suggestions, or a set of allowed candidates."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike
lazy from rapidfuzz import fuzz, process

from kgcore.data.graph import Labels, Mask
from kgcore.data.wording import text_of
from kgcore.errors import UserError

# An id or a name. One that was a number in the user's table may be given as that number.
Name = str | int
LISTED = 10
EXACT, PREFIX, WORD, INSIDE, ALL_WORDS, FUZZY, NO_MATCH = range(7)


@dataclass(frozen=True, eq=False)
class Restriction:
    """The candidates that stay, and the pasted names that matched none."""

    allowed: Mask
    unmatched: tuple[str, ...]


def resolve(labels: Labels, name: Name, what: str = "entity") -> int:
    """The position of an exact id, else of a unique name, else of a unique name in any letter case, or synonym."""
    found = _matches(labels, text := text_of(name))
    if len(found) == 1:
        return found[0]
    if found:
        lines = [f"  {labels.ids[i]}: {labels.descriptions[i][:100] or labels.names[i]}" for i in found[: 2 * LISTED]]
        more = [f"  and {len(found) - len(lines):,} more"] if len(found) > len(lines) else []
        raise UserError("\n".join([f'More than one {what} is named "{text}". Give one of these ids:', *lines, *more]))
    close = dict.fromkeys(f'"{labels.names[i]}"' for i in search(labels, text, limit=3))
    if close and text.strip():
        raise UserError(f'No {what} is named "{text}". Did you mean {" or ".join(close)}?')
    examples = ", ".join(f'"{name}"' for name in labels.names[:3])
    raise UserError(f'No {what} is named "{text}". Give an id or a name from the graph, such as {examples}.')


def search(labels: Labels, text: str, limit: int = 50, weight: ArrayLike | None = None) -> list[int]:
    """Positions by how well a name, id or synonym matches: exact, prefix, word, substring, then near misses.

    Case, accents and underscores are ignored. Ties go to the greater `weight`, and empty text lists the heaviest.
    """
    index, query = _index(labels), _loose(text)
    heavy = np.zeros(len(labels)) if weight is None else np.asarray(weight, dtype=np.float64)
    if not query:
        return np.argsort(-heavy, kind="stable")[:limit].tolist()
    tier = np.full(len(labels), float(NO_MATCH))
    words = query.split()
    for column in index.columns:
        hits = np.flatnonzero(np.strings.find(column.array, max(words, key=len)) >= 0)
        for word in words if len(words) > 1 else ():
            hits = hits[np.strings.find(column.array[hits], word) >= 0]
        texts = column.array[hits]
        start = np.strings.find(texts, query)
        cases = [texts == query, start == 0, np.strings.find(texts, " " + query) >= 0, start > 0]
        found = np.select(cases, [EXACT, PREFIX, WORD, INSIDE], ALL_WORDS)
        np.minimum.at(tier, column.owners[hits], found + column.handicap)
    if np.count_nonzero(tier < NO_MATCH) < limit:
        for column in index.columns:
            for _, score, i in process.extract(query, column.texts, scorer=fuzz.ratio, limit=limit, score_cutoff=65):
                tier[column.owners[i]] = min(tier[column.owners[i]], FUZZY + 1 - score / 100)
    hits = np.flatnonzero(tier < NO_MATCH)
    return hits[np.lexsort((-heavy[hits], tier[hits]))[:limit]].tolist()


def restrict(labels: Labels, types: Iterable[Name] = (), names: Iterable[Name] = ()) -> Restriction:
    """The entities of the given types together with those listed by id or name. With neither, every entity."""
    kinds = [types] if isinstance(types, str) else list(map(text_of, types))
    given = [name for name in (names.splitlines() if isinstance(names, str) else map(text_of, names)) if name.strip()]
    allowed = np.full(len(labels), not kinds and not given)
    for type_ in kinds:
        allowed[_of_type(labels, type_)] = True
    unmatched = []
    for name in dict.fromkeys(given):
        found = _matches(labels, name)
        allowed[found] = True
        if not found:
            unmatched.append(name.strip())
    if not allowed.any():
        listed = ", ".join(f'"{name}"' for name in unmatched[:LISTED])
        raise UserError(f"No candidate is left: no entity matches {listed}. List one id or name a line.")
    allowed.setflags(write=False)
    return Restriction(allowed, tuple(unmatched))


class _SearchColumn:
    """Texts in their loose form, each with the position that it belongs to. A `handicap` ranks its matches lower."""

    def __init__(self, texts: Sequence[str], owners: ArrayLike | None = None, handicap: float = 0) -> None:
        self.texts = [_loose(text) for text in texts]
        self.array = np.array(self.texts, dtype=np.dtypes.StringDType())
        self.owners = np.arange(len(texts)) if owners is None else np.asarray(owners)
        self.handicap = handicap


class _Index:
    """Look-up tables, each built on first use. It holds no `Labels`, so the cache does not keep a graph alive."""

    def __init__(self, labels: Labels) -> None:
        self._ids, self._names, self._types = labels.ids, labels.names, labels.types
        self._synonyms = labels.synonyms

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        return _grouped(self._names)

    @cached_property
    def by_type(self) -> dict[str, list[int]]:
        return _grouped(self._types)

    @cached_property
    def synonyms(self) -> list[tuple[str, int]]:
        """Each with its position."""
        return [(text, position) for position, id_ in enumerate(self._ids) for text in self._synonyms.get(id_, ())]

    @cached_property
    def by_synonym(self) -> dict[str, list[int]]:
        groups = _grouped([text for text, _ in self.synonyms])
        return {key: sorted({self.synonyms[i][1] for i in found}) for key, found in groups.items()}

    @cached_property
    def columns(self) -> list[_SearchColumn]:
        columns = [_SearchColumn(self._names)]
        if list(self._names) != list(self._ids):
            columns.append(_SearchColumn(self._ids))
        if self.synonyms:
            texts, owners = zip(*self.synonyms, strict=True)
            columns.append(_SearchColumn(texts, owners, handicap=0.5))
        return columns


_INDEXES: WeakKeyDictionary[Labels, _Index] = WeakKeyDictionary()


def _index(labels: Labels) -> _Index:
    if labels not in _INDEXES:
        _INDEXES[labels] = _Index(labels)
    return _INDEXES[labels]


def _matches(labels: Labels, text: str) -> list[int]:
    typed = unicodedata.normalize("NFC", text.strip())
    for id_ in (text, typed):
        if id_ in labels.position:
            return [labels.position[id_]]
    found = _index(labels).by_name.get(_caseless(text), [])
    exact = [i for i in found if labels.names[i] in (text, typed)]
    return exact or found or _index(labels).by_synonym.get(_caseless(text), [])


def _of_type(labels: Labels, type_: str) -> list[int]:
    by_type = _index(labels).by_type
    if type_.strip() and (found := by_type.get(_caseless(type_))):
        return [i for i in found if labels.types[i] == type_] or found
    known = [labels.types[found[0]] for key, found in sorted(by_type.items(), key=lambda kv: -len(kv[1])) if key]
    if not known:
        raise UserError('This graph has no types. Add a "type" column to its entities table, or list the candidates.')
    close = [known[i] for i in search(Labels.bare(known), type_, limit=3)]
    hint = "Did you mean {}?" if close else "The commonest types are {}."
    raise UserError(f'No entity has the type "{type_}". ' + hint.format(", ".join(close or known[:LISTED])))


def _grouped(texts: Sequence[str]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for position, text in enumerate(texts):
        groups.setdefault(_caseless(text), []).append(position)
    return groups


def _caseless(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split())).casefold()


def _loose(text: str) -> str:
    if not text.isascii():
        # Surrogates stand for undecodable bytes of a command line, and NumPy's strings refuse them.
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if unicodedata.category(c) not in ("Mn", "Cs"))
    return " ".join(text.replace("_", " ").casefold().split())
