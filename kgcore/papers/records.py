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


def beside_printed(table: str, metric: str, side: str = "both", folder: Path | None = None) -> list[dict[str, Any]]:
    """For each row: the printed figure, ours under each recipe with its 95% margin, and the paired gain over our
    base.
    """
    records = latest(folder)
    at = TABLES[table].measures.index((metric, side))
    lines = []
    for row in TABLES[table].rows:
        line = {"data": row.dataset, "model": row.label, "printed": f"{row.printed[at]:.3f}"}
        for recipe in ("paper", "fast"):
            ours = records.get((table, row.dataset, row.label, recipe))
            line[f"{recipe} recipe"] = f"{ours.values[at]:.3f} ± {ours.margins[at]:.3f}" if ours else "not run"
            gained = (
                ours and ours.gains and ours.gain_margins and f"{ours.gains[at]:+.3f} ± {ours.gain_margins[at]:.3f}"
            )
            line[f"gain ({recipe})"] = gained or ""
        lines.append(line)
    return lines
