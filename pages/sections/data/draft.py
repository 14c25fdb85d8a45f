"""What a visitor has brought and chosen on the Data page. It outlasts every widget, and a visit to another page."""

import itertools
import tempfile
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, cast

import streamlit as st

from kgcore.building.jobs import Job
from kgcore.data.options import Field, Role, TableMapping
from kgcore.data.preview import Suggestion
from kgcore.errors import UserError
from kgcore.files import write_whole

UNSET = object()


@dataclass
class Card:
    """One file or sheet. What the visitor has not chosen follows the suggestion."""

    key: str
    suggestion: Suggestion
    choices: dict[str, Any] = field(default_factory=dict)
    """By the name of the control: `role`, `separator`, `head_prefix` and so on."""
    columns: dict[Field, str] = field(default_factory=dict)
    filters: list[dict[str, Any]] = field(default_factory=list)

    @property
    def role(self) -> Role | None:
        return cast(Role | None, self.choices.get("role", self.suggestion.role))

    @property
    def mapping(self) -> TableMapping:
        return self.suggestion.mapping


@dataclass
class Draft:
    name: str
    """Each task has its own: a new workspace, a change, an import of decisions."""
    choices: dict[str, Any] = field(default_factory=dict)
    """By the name of the control."""
    uploads: dict[str, Path] = field(default_factory=dict)
    upload_round: int = 0
    """Counts the uploads that were taken in. Each gets a new, empty uploader."""
    started: dict[str, Job] = field(default_factory=dict)
    """The last build that each button started."""
    _cards: dict[tuple[str, str | None, str | None], Card] = field(default_factory=dict)
    _numbers: Iterator[int] = field(default_factory=itertools.count)
    _cache: dict[Hashable, tuple[Any, Any]] = field(default_factory=dict)

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        """It goes when the visit does."""
        return tempfile.TemporaryDirectory(prefix="rerank-lab-")

    def upload(self, name: str, content: bytes) -> Path:
        """A file of the same name is replaced, and keeps its choices."""
        name = PurePosixPath(name.replace("\\", "/")).name.lstrip(".") or "upload"
        self.uploads[name] = write_whole(Path(self._folder.name) / name, content)
        return self.uploads[name]

    def remove(self, name: str) -> None:
        path = self.uploads.pop(name, None)
        if path is not None:
            path.unlink(missing_ok=True)
            self._cards = {place: card for place, card in self._cards.items() if place[0] != str(path)}
            self.forget_readings()

    def cards(self, suggestions: list[Suggestion]) -> list[Card]:
        """A card for each suggestion. One that the visitor has worked on keeps its role when more files come."""
        found = []
        for suggestion in suggestions:
            place = suggestion.mapping.file, suggestion.mapping.member, suggestion.mapping.sheet
            if place not in self._cards:
                self._cards[place] = Card(f"{self.name}-table{next(self._numbers)}", suggestion)
            card = self._cards[place]
            if suggestion.role is not None and not (card.columns or any(card.filters)):
                card.suggestion = suggestion
            found.append(card)
        return found

    def cached[Value](self, slot: Hashable, key: Any, compute: Callable[[], Value]) -> Value:
        """The last result in `slot`, or its refusal, for as long as `key` stays the same."""
        if self._cache.get(slot, (UNSET,))[0] != key:
            try:
                self._cache[slot] = key, compute()
            except UserError as error:
                self._cache[slot] = key, error
        result = self._cache[slot][1]
        if isinstance(result, UserError):
            raise result.with_traceback(None)
        return cast(Value, result)

    def forget_readings(self) -> None:
        self._cache.clear()


def drafts() -> dict[str, Draft]:
    return cast(dict[str, Draft], st.session_state.setdefault("data.drafts", {}))


def current_draft(name: str) -> Draft:
    return drafts().setdefault(name, Draft(name))


def start_over(draft: Draft) -> None:
    drafts()[draft.name] = Draft(draft.name, upload_round=draft.upload_round + 1)


def stamp(path: str | Path) -> tuple[int, int] | None:
    """Changes whenever the file does."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def control(
    widget: Callable[..., Any], label: str, key: str, value: Any, change: Callable[[Any], None], **options: Any
) -> None:
    """A widget that shows `value`. It is set only where it differs, so that what is being typed is left alone."""
    if st.session_state.get(key, UNSET) != value:
        st.session_state[key] = value
    widget(label, key=key, on_change=lambda: change(st.session_state[key]), **options)


def ask(
    widget: Callable[..., Any], label: str, store: dict[str, Any], key: str, default: Any = None, **options: Any
) -> Any:
    """A widget whose answer is kept in `store`, under the last part of its `key`.

    An answer that is no longer among the `options` gives way to the default, and comes back when they do.
    """
    name = key.rpartition(".")[2]
    value = store.get(name, default)
    if "options" in options and not options.get("accept_new_options"):
        offered = options["options"]
        if isinstance(value, list):
            value = [each for each in value if each in offered]
        elif value is not None and value not in offered:
            value = default
    control(widget, label, key, value, lambda answer: store.__setitem__(name, answer), **options)
    return value
