"""How large an input may be. Each limit lies well above real use, and is checked before the work that it bounds."""

from kgcore.errors import UserError

MAX_UNPACKED_MB = 4096
# Graphs pack to a tenth or a fiftieth. What packs far smaller is refused as soon as it passes SMALL_MB unpacked.
MAX_EXPANSION, SMALL_MB = 250, 128
MAX_SHEET_ROWS = 1_048_576
MAX_ARCHIVE_FILES = 10_000
MAX_LINE_LENGTH = 1_000_000
MAX_CELLS = 500_000_000
MAX_ENTITIES = 20_000_000
MAX_RELATIONS = 2**22 - 1


def check_size(name: str, size: int) -> None:
    if size > MAX_UNPACKED_MB * 2**20:
        raise UserError(f"{name} holds more than the limit of {MAX_UNPACKED_MB:,} MB unpacked. Load a part of it.")


def check_unpacked(name: str, size: int, packed: int) -> None:
    check_size(name, size)
    if size > max(SMALL_MB * 2**20, MAX_EXPANSION * packed):
        raise UserError(
            f"{name} unpacks to more than the limit of {MAX_EXPANSION} times its size. "
            "If it is a graph, unpack it first."
        )


def check_row(name: str, number: int) -> None:
    if number > MAX_SHEET_ROWS:
        raise UserError(f"{name} has a row past the limit of {MAX_SHEET_ROWS:,}. Copy its table into a new workbook.")


def check_files(name: str, count: int) -> None:
    if count > MAX_ARCHIVE_FILES:
        raise UserError(f"{name} holds more than the limit of {MAX_ARCHIVE_FILES:,} files. Pack only the graph's.")


def check_cells(name: str, count: int) -> None:
    if count > MAX_CELLS:
        raise UserError(f"{name} has more than the limit of {MAX_CELLS:,} cells. Keep only the columns that you need.")


def check_lines(name: str, text: str) -> None:
    """Jumps from line end to line end a whole limit at a time, so a large file costs a few hundred searches."""
    start = 0
    while len(text) - start > MAX_LINE_LENGTH:
        end = text.rfind("\n", start, start + MAX_LINE_LENGTH + 1)
        if end < 0:
            line = text.count("\n", 0, start) + 1
            raise UserError(
                f"{name}, line {line}: a line is longer than the limit of {MAX_LINE_LENGTH:,} characters. "
                "Put one fact a line."
            )
        start = end + 1


def check_counts(name: str, entities: int, relations: int) -> None:
    if entities > MAX_ENTITIES:
        raise UserError(f"{name} has {entities:,} entities, and the limit is {MAX_ENTITIES:,}. Load a part of it.")
    # A directed fact is looked up as one int64.
    most = min(MAX_RELATIONS, (2**63 - 1) // (2 * max(entities, 1) ** 2))
    if relations > most:
        raise UserError(
            f"{name} has {relations:,} relations, and the limit with {entities:,} entities is {most:,}. "
            "If the wrong column was taken as the relation, pass --columns HEAD,RELATION,TAIL."
        )
