"""What people add to a workspace: presets and review decisions. Both go by ids, and so outlive any retraining."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, TypeVar

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from kgcore.errors import UserError
from kgcore.files import write_whole
from kgcore.rerank.weights import Weights
from kgcore.signals.registry import SIGNALS
from kgcore.storage.manifest import BASE, BORROWED, RERANKED

Content = TypeVar("Content")
Decision = Literal["accepted", "rejected"]
NAME_LENGTH = 80


class Review(BaseModel):
    model_config = ConfigDict(frozen=True)

    head: str
    relation: str
    tail: str
    decision: Decision


@dataclass(frozen=True)
class JsonFile(Generic[Content]):
    """A JSON file that several processes may add to."""

    path: Path
    shape: TypeAdapter[Content]
    empty: bytes

    def read(self) -> Content:
        try:
            return self.shape.validate_json(self.path.read_bytes() if self.path.exists() else self.empty)
        except (ValidationError, OSError):
            raise UserError(f"{self.path} is damaged. Mend it or move it away; it is left as it is.") from None

    def change(self, edit: Callable[[Content], Content]) -> None:
        """Read and write under one lock, so that two writers both keep their change."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.with_name(".notes.lock"), timeout=30):
                write_whole(self.path, self.shape.dump_json(edit(self.read()), indent=1) + b"\n")
        except OSError as error:
            raise UserError(f"Cannot write {self.path}: {error.strerror or 'it is locked'}.") from None


def check_relations(weights: Weights, relations: Collection[str]) -> None:
    if unknown := [id_ for id_ in weights.relations if id_ not in relations]:
        raise UserError(
            f'These weights belong to another graph: this one has no relation "{unknown[0]}". '
            'To use the rest, remove the unknown ids under "relations" in their file.'
        )


def _is_built_in(name: str) -> bool:
    """Whether a model's variant has this name, or will once a signal is added."""
    signal = "|".join(map(re.escape, SIGNALS))
    variants = rf"tuned|{BASE}|{RERANKED}|(({signal}) alone|without ({signal}))({re.escape(BORROWED)})?"
    return re.fullmatch(variants, name, re.IGNORECASE) is not None


class Presets:
    def __init__(self, folder: Path) -> None:
        self._file = JsonFile(folder / "presets.json", TypeAdapter(dict[str, Weights]), b"{}")

    def all(self) -> dict[str, Weights]:
        return self._file.read()

    def save(self, name: str, weights: Weights, overwrite: bool = False) -> None:
        name = name.strip()
        if not 0 < len(name) <= NAME_LENGTH:
            raise UserError(f"Give the preset a name of 1 to {NAME_LENGTH} characters.")
        if _is_built_in(name):
            raise UserError(f'"{name}" is the name of built-in weights. Choose another name for the preset.')

        def add(presets: dict[str, Weights]) -> dict[str, Weights]:
            if name in presets and not overwrite:
                raise UserError(f'A preset called "{name}" exists. Choose another name, or ask to overwrite it.')
            return presets | {name: weights}

        self._file.change(add)

    def delete(self, name: str) -> None:
        self._file.change(lambda presets: {key: value for key, value in presets.items() if key != name})


class Reviews:
    def __init__(self, folder: Path) -> None:
        self._file = JsonFile(folder / "reviews.json", TypeAdapter(list[Review]), b"[]")

    def all(self) -> dict[tuple[str, str, str], Decision]:
        return {(review.head, review.relation, review.tail): review.decision for review in self._file.read()}

    def decide(self, fact: tuple[str, str, str], decision: Decision | None) -> None:
        """None takes a decision back."""
        head, relation, tail = fact
        new = [] if decision is None else [Review(head=head, relation=relation, tail=tail, decision=decision)]
        self._file.change(lambda old: [each for each in old if (each.head, each.relation, each.tail) != fact] + new)
