"""What each file or sheet of a source is for: by its name or, where that says nothing, by what it holds."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from kgcore.data.options import (
    FACT_ROLES,
    NUMBERING_ROLES,
    TEXT_ROLES,
    TRAINING_ROLES,
    Role,
    TableMapping,
    TableOptions,
)
from kgcore.data.readers import tables
from kgcore.data.readers.columns import fact_columns, holds_weights, match_layout, named_columns, named_text_columns
from kgcore.data.readers.decoding import WrongEncoding
from kgcore.data.readers.files import File
from kgcore.data.readers.formats import BY_SUFFIX, READABLE, TABLES, format_of, reader_of
from kgcore.data.readers.grid import Grid
from kgcore.data.readers.headers import facts_body, text_body
from kgcore.data.readers.layouts import UNNAMED, UNUSED, FileLayout, column_key, file_layout
from kgcore.data.readers.records import list_names
from kgcore.data.readers.workbooks import chosen_sheet, sheet_names
from kgcore.errors import UserError

# As Spark, Dask, DuckDB and Hugging Face name them: part-00000-…, part.0, data_0, train-00000-of-00002.
SHARD = re.compile(r"(?P<set>.*?)[-_.]?(\bpart[-_.]?\d+.*|\d+-of-(?P<total>\d+).*)")
NUMBERED_PARQUET = re.compile(r"(?P<set>|.*[-_.])\d+")
SAMPLE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Candidate:
    """A file, or a sheet of a workbook that has several. Without a `role` it is not used."""

    file: File
    sheet: str | None = None
    layout: FileLayout = UNNAMED
    role: Role | None = None
    by_look: bool = False
    """Its role comes from what it holds, since its name says nothing."""
    several: bool = False
    """It is of a kind that comes in several files for one graph."""

    @property
    def name(self) -> str:
        return f'{self.file.name}, sheet "{self.sheet}"' if self.sheet else self.file.name

    @property
    def shard_set(self) -> tuple[str, str] | None:
        """The folder and the name that it shares with the other shards of one table."""
        stem = self.file.stem
        match = SHARD.fullmatch(stem) or (self.file.suffix == ".parquet" and NUMBERED_PARQUET.fullmatch(stem))
        return (str(PurePosixPath(self.file.name).parent), match["set"].rstrip("-_.")) if match else None

    def mapping(self) -> TableMapping:
        """How to read it in its role, as far as its name tells."""
        fixed = dict(self.layout.columns) if self.layout.role == self.role else {}
        return TableMapping(
            file=str(self.file.path),
            member=self.file.member,
            sheet=self.sheet,
            role=self.role or "triples",
            columns=fixed,
            separator=self.layout.separator,
            header=False if fixed and self.file.suffix != ".json" else None,
        )


def guess_roles(files: list[File], options: TableOptions, by_file_name: bool = True) -> list[Candidate]:
    """Every file and sheet with its likeliest role. `options.sheet` names the sheet of facts."""
    candidates = [candidate for file in files for candidate in _named(file, options, by_file_name)]
    candidates = _without_lesser_names(candidates)
    # A benchmark's folder is complete as named, and holds other tables too.
    if any(candidate.role == "train" and candidate.sheet is None for candidate in candidates):
        return candidates
    unnamed = [each for each in candidates if each.layout is UNNAMED and each.role is None and _is_readable(each.file)]
    if not unnamed:
        return candidates
    sampled = [each for each in candidates if each in unnamed or each.role in FACT_ROLES]
    samples = {each: _sample(each, options.separator, options.encoding) for each in sampled}
    return [_by_look(each, samples) if each in unnamed else each for each in candidates]


def one_reading(where: str, candidates: list[Candidate], options: TableOptions, notes: list[str]) -> list[Candidate]:
    """The candidates to read where nobody is there to choose. Refuses a source that could be read in two ways."""
    training = [each for each in candidates if each.role in TRAINING_ROLES]
    if options.sheet is not None:
        training = [each for each in training if each.sheet in (None, options.sheet)]
    training = [each for each in training if not each.by_look] or training
    training = [each for each in training if each.role != "links"] or training
    if not training:
        for candidate in (each for each in candidates if each.layout is UNNAMED):
            reader_of(candidate.file)
        raise _no_facts(where, candidates)
    # Whether two columns are links, and of what relation, is for the user to say.
    training = [replace(each, role="triples") if each.role == "links" else each for each in training]
    used = training + [each for each in candidates if each.role not in (None, *TRAINING_ROLES)]
    _check_one_table(where, training, candidates)
    for role in ("valid", "test"):
        _check_one_table(where, [each for each in used if each.role == role], candidates)
    if len(training) > 1 or (len(used) > 1 and any(each.by_look for each in used)):
        roles = {each.role: [other for other in used if other.role == each.role] for each in used}
        notes.append(f"Read {'; '.join(f'{_listed(group)} as {role}' for role, group in roles.items())}.")
    names = {each.name for each in used}
    if unused := [each for each in candidates if each.name not in names]:
        notes.append(f"Not used from {where}: {_listed(unused)}.")
    return used


def _is_readable(file: File) -> bool:
    known = BY_SUFFIX.get(file.suffix)
    return known is not None and known.reader not in (None, "archive")


def _layout_of(file: File) -> FileLayout:
    """By its name or, for a shard whose name says nothing, by its folder's."""
    if file.suffix and not _is_readable(file):
        return UNNAMED
    shard_set = Candidate(file).shard_set
    stems = [shard_set[1], PurePosixPath(shard_set[0]).stem] if shard_set else [file.stem]
    layouts = [file_layout(stem, file.suffix) for stem in stems]
    return next((layout for layout in layouts if layout is not UNNAMED), UNNAMED)


def _named(file: File, options: TableOptions, by_file_name: bool) -> list[Candidate]:
    """A file, or its sheets, with the roles that their names give."""
    layout = _layout_of(file) if by_file_name else UNNAMED
    sheets = _sheets(file, layout, options)
    if len(sheets) < 2:
        return [Candidate(file, None, layout, layout.role)]
    if layout.role in (*TEXT_ROLES, *NUMBERING_ROLES):
        return [
            Candidate(file, sheets[0], layout, layout.role),
            *(Candidate(file, each, UNUSED) for each in sheets[1:]),
        ]
    found = []
    for sheet in sheets:
        own = file_layout(sheet)
        if sheet == options.sheet and own.role not in FACT_ROLES:
            own = layout if layout.role else file_layout("triples")
        elif own.role in (None, "triples") and layout.role not in (None, "triples"):
            own = layout if options.sheet is None else UNUSED
        found.append(Candidate(file, sheet, own, own.role))
    return found


def _sheets(file: File, layout: FileLayout, options: TableOptions) -> list[str]:
    """The tables of a workbook or of a JSON object, with the sheet that the user chose even if it is hidden."""
    try:
        if file.suffix == ".json" and layout.role in (None, "triples") and format_of(file).reader == "json":
            return list_names(file, options.encoding)
        if file.suffix not in BY_SUFFIX or BY_SUFFIX[file.suffix].reader != "workbook":
            return []
        sheets, others = sheet_names(file)
    except UserError:  # it is told when the file is read, if it is needed
        return []
    if options.sheet is not None and layout.role not in TEXT_ROLES and (len(sheets) > 1 or options.sheet in others):
        return list(dict.fromkeys([*sheets, chosen_sheet(file, options.sheet, sheets, sheets + others)]))
    return sheets


def _without_lesser_names(candidates: list[Candidate]) -> list[Candidate]:
    """`train` wins over `train_sample`, over `train2id` and over `triples`."""

    def rank(each: Candidate) -> tuple[bool, bool]:
        name = each.sheet or (each.shard_set[1] if each.shard_set else each.file.stem)
        return each.layout.numbered, name.strip().lower() not in each.layout.names

    ranks = defaultdict(list)
    for each in candidates:
        ranks[each.role].append(rank(each))
    numbered = min(ranks["train"], default=(False,))[0]

    def is_lesser(each: Candidate) -> bool:
        if each.role not in ("triples", "train", "valid", "test"):
            return False
        beside_train = each.role == "triples" and bool(ranks["train"])
        return beside_train or rank(each) > min(ranks[each.role]) or (each.layout.numbered and not numbered)

    return [replace(each, role=None) if is_lesser(each) else each for each in candidates]


def _sample(candidate: Candidate, separator: str | None, encoding: str | None) -> Grid | None:
    """The top of a table. None for a file of another kind, or one that cannot be read as it stands."""
    try:
        if format_of(candidate.file).reader not in TABLES:
            return None
        reading = TableOptions(separator=separator, encoding=encoding, sheet=candidate.sheet)
        return tables.read_grid(candidate.file, reading, [], SAMPLE_ROWS)
    except WrongEncoding as error:  # its shape shows all the same, and the refusal comes when it is read
        return _sample(candidate, separator, error.likely) if error.likely and not encoding else None
    except UserError:
        return None


def _by_look(candidate: Candidate, samples: dict[Candidate, Grid | None]) -> Candidate:
    grid = samples[candidate]
    found = replace(candidate, role="triples", by_look=True)
    if grid is None:
        return replace(found, several=BY_SUFFIX[candidate.file.suffix].reader in ("rdf", "obo"))
    if not len(grid):
        return found
    try:
        body = facts_body(grid, None, (), [])
    except UserError:
        return found
    header = body.header
    if match := match_layout(header):
        has_relation = "relation" in fact_columns(body, {})
        return replace(found, role="triples" if has_relation else "links", several=match.layout.several)
    others = [other for other in samples.values() if other is not None and other is not grid]
    text_header = text_body(grid, None, (), []).header
    if _is_text_header(text_header) or ("relation" not in named_columns(header) and _describes(grid, others)):
        of_relations = any(column_key(name).startswith(("relation", "predicate")) for name in text_header[:1])
        return replace(found, role="relations" if of_relations else "entities")
    width = len(tables.column_names(grid))
    weighted = width == 3 and "relation" not in named_columns(header) and holds_weights(grid, 2)
    return replace(found, role="links") if width == 2 or weighted else found


def _is_text_header(header: tuple[str, ...]) -> bool:
    named = named_text_columns(header)
    id_columns = [name for name in header if re.search(r"(?i)(^|[\W_])id$", name)]
    has_text = "name" in named or "description" in named or ":id" in map(column_key, header)
    return len(named) >= 2 and has_text and len(id_columns) < 2


def _describes(grid: Grid, others: list[Grid]) -> bool:
    """Whether each row has a value that other tables use, and beside it a text of its own that they do not."""
    elsewhere = {word for other in others for word in other.words}
    ids, texts = grid.distinct(0), grid.distinct(1)
    joins = sum(id_ in elsewhere for id_ in ids) >= max(2, min(len(ids), len(elsewhere)) / 4)
    own_text = len(texts) >= 0.8 * len(grid) and sum(text in elsewhere for text in texts) <= 0.2 * len(texts)
    return len(ids) == len(grid) and joins and own_text


def _check_one_table(where: str, group: list[Candidate], candidates: list[Candidate]) -> None:
    """Refuse rivals for one role. Shards, RDF files, Neo4j's tables and KGX's `…_edges` are parts of one."""
    sets = {each.shard_set for each in group}
    if len(sets) == 1 and None not in sets:
        return _check_shards(where, group)
    stems = {each.file.stem.lower() for each in group}
    by_origin = len(stems) == len(group) and all(stem.endswith("edges") for stem in stems)
    if len(group) < 2 or by_origin or all(each.several for each in group):
        return None
    if all(each.sheet and each.file is group[0].file for each in group):
        chosen_sheet(group[0].file, None, [each.sheet for each in group if each.sheet], [])
    if group[0].by_look:
        raise _no_facts(where, candidates)
    raise UserError(f"{where} has more than one {group[0].role} file: {_listed(group)}. Keep one of them.")


def _check_shards(where: str, shards: list[Candidate]) -> None:
    match = SHARD.fullmatch(shards[0].file.stem)
    if match and match["total"] and int(match["total"]) != len(shards):
        raise UserError(f"{where} holds {len(shards)} of {int(match['total'])} shards: {_listed(shards)}. Fetch all.")


def _no_facts(where: str, candidates: list[Candidate]) -> UserError:
    return UserError(
        f"{where} has no train or triples file (it holds {_listed(candidates) or 'no files'}). "
        f"Name the file of facts train or triples, or give it directly, as {READABLE}."
    )


def _listed(candidates: list[Candidate]) -> str:
    more = f" and {len(candidates) - 10:,} more" if len(candidates) > 10 else ""
    return ", ".join(each.name for each in candidates[:10]) + more
