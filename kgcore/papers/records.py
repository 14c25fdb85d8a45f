"""Reproduction results: those that ship with the project, and the user's own."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from kgcore.papers.printed import TABLES
from kgcore.storage.notes import JsonFile
from kgcore.storage.places import home

SHIPPED = Path(__file__).with_name("measured.json")


class Record(BaseModel):
    """One row of a table under one recipe. The lists follow the table's measures."""

    table: str
    dataset: str
    label: str
    recipe: str
    values: list[float]
    margins: list[float]
    gains: list[float] | None
    gain_margins: list[float] | None
    queries: int
    of: int
    epochs: int
    device: str
    curve: dict[int, float] = {}
    """A base model's validation Hits@1, by epoch."""

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.table, self.dataset, self.label, self.recipe


def default_folder() -> Path:
    return home() / "reproduction"


def records_file(path: Path) -> JsonFile[list[Record]]:
    return JsonFile(path, TypeAdapter(list[Record]), b"[]")


def latest(folder: Path | None = None) -> dict[tuple[str, str, str, str], Record]:
    """A user's own run takes the place of the shipped one."""
    paths = SHIPPED, (folder or default_folder()) / "results.json"
    return {record.key: record for path in paths for record in records_file(path).read()}


def curves(table: str, folder: Path | None = None) -> dict[str, dict[int, float]]:
    """The validation curve of each of a table's bases under the paper's recipe, where one was kept."""
    records = latest(folder)
    found = (records.get((table, row.dataset, row.label, "paper")) for row in TABLES[table].rows)
    return {f"{record.label}, {record.dataset}": record.curve for record in found if record and record.curve}


def beside_printed(table: str, metric: str, side: str = "both", folder: Path | None = None) -> list[dict[str, Any]]:
    """For each row: the printed figure and ours under each recipe, then the same for its gain over the base."""
    records = latest(folder)
    at = TABLES[table].measures.index((metric, side))
    bases = {(row.dataset, row.model): row for printed in TABLES.values() for row in printed.rows if not row.signal}
    lines = []
    for row in TABLES[table].rows:
        ours = {recipe: records.get((table, row.dataset, row.label, recipe)) for recipe in ("paper", "fast")}
        printed_gain = row.printed[at] - bases[row.dataset, row.model].printed[at]
        line = {"data": row.dataset, "model": row.label, "printed": f"{row.printed[at]:.3f}"}
        line |= {f"{recipe} recipe": _figure(record, at) for recipe, record in ours.items()}
        line["gain (printed)"] = f"{printed_gain:+.3f}" if row.signal else ""
        line |= {f"gain ({recipe})": _gain(record, at) for recipe, record in ours.items()}
        lines.append(line)
    return lines


def _figure(record: Record | None, at: int) -> str:
    return f"{record.values[at]:.3f} ± {record.margins[at]:.3f}" if record else "not run"


def _gain(record: Record | None, at: int) -> str:
    if record is None or record.gains is None or record.gain_margins is None:
        return ""
    return f"{record.gains[at]:+.3f} ± {record.gain_margins[at]:.3f}"
