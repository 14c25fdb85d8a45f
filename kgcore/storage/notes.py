"""What people add to a workspace: presets and review decisions. Both go by ids, and so outlive any retraining."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from kgcore.data.change import Fact
from kgcore.errors import UserError
from kgcore.files import write_whole
from kgcore.rerank.weights import Weights
from kgcore.signals.registry import SIGNALS
from kgcore.storage.manifest import BASE, BORROWED, RERANKED

Decision = Literal["accepted", "rejected"]
NAME_LENGTH = 80


class Review(BaseModel):
    model_config = ConfigDict(frozen=True)

    head: str
    relation: str
    tail: str
    decision: Decision | None = None
    note: str = ""


class ReviewEdit(TypedDict, total=False):
    """What is left out stays as it is. None takes a decision back."""

    decision: Decision | None
    note: str


@dataclass(frozen=True)
class JsonFile[Content]:
    """A JSON file that several processes may add to."""

    path: Path
    shape: TypeAdapter[Content]
    empty: bytes

    def read(self) -> Content:
        try:
            return self.shape.validate_json(self.path.read_bytes() if self.path.exists() else self.empty)
        except ValidationError, OSError:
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

    def read(self) -> dict[Fact, Review]:
        """The latest last. One may be a note alone."""
        return _by_fact(self._file.read())

    def all(self) -> dict[Fact, Decision]:
        return {fact: review.decision for fact, review in self.read().items() if review.decision}

    def decide(self, fact: Fact, decision: Decision | None, note: str | None = None) -> None:
        """None takes a decision back. Without a `note`, the one that the fact has stays."""
        self.edit({fact: {"decision": decision} if note is None else {"decision": decision, "note": note}})

    def edit(self, edits: Mapping[Fact, ReviewEdit]) -> None:
        def edited(old: list[Review]) -> list[Review]:
            reviews = _by_fact(old)
            for fact, edit in edits.items():
                head, relation, tail = fact
                review = reviews.pop(fact, Review(head=head, relation=relation, tail=tail))
                reviews[fact] = review.model_copy(update=edit)
            return [review for review in reviews.values() if review.decision or review.note]

        self._file.change(edited)


def _by_fact(reviews: list[Review]) -> dict[Fact, Review]:
    return {(review.head, review.relation, review.tail): review for review in reviews}
