"""The mapping editor: each file or sheet with its role, its first rows and a picker for each column."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from kgcore.data.options import (
    FACT_ROLES,
    NUMBERING_ROLES,
    SEPARATOR_NAMES,
    TEXT_ROLES,
    TRIPLE_FIELDS,
    Field,
    Role,
    RowFilter,
    TableMapping,
    TableOptions,
    fields_of,
)
from kgcore.data.preview import Preview, open_table, preview
from kgcore.data.readers.decoding import COMMON_ENCODINGS, WrongEncoding
from kgcore.data.readers.grid import Grid
from kgcore.errors import UserError
from pages.sections.data.draft import Card, Draft, ask, control, stamp
from pages.sections.data.messages import tell
from pages.widgets.text import say

ROLE_TITLES: dict[Role | None, str] = {
    "triples": "Facts",
    "links": "Links of one relation",
    "entities": "Entities",
    "relations": "Relations",
    "train": "Training facts",
    "valid": "Validation facts",
    "test": "Test facts",
    "denied": "Denied facts",
    "entity_numbers": "Numbers of entities",
    "relation_numbers": "Numbers of relations",
    None: "Not used",
}
FIELD_TITLES: dict[Field, str] = {"negated": "True where negated", "truth": "True where it holds"}
AUTOMATIC = "automatic"
SEPARATORS = [AUTOMATIC, *(name for name in SEPARATOR_NAMES if name.isalpha())]
FIRST_ROWS = {True: "is a header", False: "is data"}
ENCODINGS = ["utf-8", *COMMON_ENCODINGS, "cp1250", "cp1253", "cp1254", "cp1256", "mac-roman"]
TESTS = [op for op in get_args(RowFilter.model_fields["op"].annotation) if "in" not in op.split()]


def edit_tables(draft: Draft, cards: list[Card]) -> list[TableMapping] | None:
    """Show every card. Returns how to read those that are used, or None while one of them needs an answer."""
    boxes = {card.key: st.container(border=True, key=card.key) for card in cards}
    mappings: dict[str, TableMapping | None] = {}
    facts: list[Preview] = []
    # The facts go first, since a table of text finds its id column by joining them.
    for card in sorted(cards, key=lambda card: card.role in TEXT_ROLES):
        with boxes[card.key]:
            say(card.suggestion.name, "heading")
            with (top_row := st.container(horizontal=True)):
                _role_picker(card)
            if card.role is not None:
                mappings[card.key] = _Editor(draft, card, card.role, facts).show(top_row)
    used = [mappings[card.key] for card in cards if card.key in mappings]
    return None if None in used else [mapping for mapping in used if mapping]


def _role_picker(card: Card) -> None:
    roles = {title: role for role, title in ROLE_TITLES.items()}

    def change(title: str) -> None:
        card.choices["role"] = roles[title]

    control(st.selectbox, "Role", f"{card.key}.role", ROLE_TITLES[card.role], change, options=list(roles), width=220)


class _Editor:
    """The body of a card that has a role."""

    def __init__(self, draft: Draft, card: Card, role: Role, facts: list[Preview]) -> None:
        self.draft, self.card, self.role, self.facts = draft, card, role, facts
        named = card.mapping.columns if card.mapping.role == role else {}
        self.mapping = card.mapping.model_copy(update={"role": role, "columns": named})

    def show(self, top_row: DeltaGenerator) -> TableMapping | None:
        try:
            with top_row:
                self._text_options()
            grid = self._grid()
            if grid is None or self.role in NUMBERING_ROLES:
                return self._without_columns(grid)
            with top_row:
                shown = self._first_row(grid)
            if not shown.rows:
                say("It holds no rows of data.", "quiet")
                return self.mapping
            return self._columns(grid, shown)
        except WrongEncoding as error:
            tell(str(error), "error")
            if error.likely:
                choose = self.card.choices.update
                st.button(
                    f"Preview as {error.likely}",
                    on_click=choose,
                    kwargs={"encoding": error.likely},
                    key=self._key("as"),
                )
        except UserError as error:
            tell(str(error), "error")
        return None

    def _key(self, name: str) -> str:
        return f"{self.card.key}.{name}"

    def _ask(self, widget: Any, label: str, name: str, default: Any = None, **options: Any) -> Any:
        return ask(widget, label, self.card.choices, self._key(name), default, **options)

    def _set(self, **changes: Any) -> None:
        self.mapping = self.mapping.model_copy(update=changes)

    def _text_options(self) -> None:
        reader = self.card.suggestion.reader
        if reader in ("workbook", "parquet", None):
            return
        encoding = self._ask(st.selectbox, "Encoding", "encoding", "utf-8", options=ENCODINGS, accept_new_options=True)
        separator = AUTOMATIC
        if reader == "delimited":
            separator = self._ask(st.selectbox, "Separator", "separator", AUTOMATIC, options=SEPARATORS)
        chosen = TableOptions.checked(
            encoding=None if encoding == "utf-8" else encoding,
            separator=self.mapping.separator if separator == AUTOMATIC else separator,
        )
        self._set(encoding=chosen.encoding, separator=chosen.separator)

    def _grid(self) -> Grid | None:
        key = stamp(self.mapping.file), self.mapping.encoding, self.mapping.separator
        return self.draft.cached((self.card.key, "grid"), key, lambda: _opened(self.mapping))

    def _preview(self, slot: str, grid: Grid) -> Preview:
        facts = tuple(self.facts) if self.role in TEXT_ROLES else ()
        key = grid, self.mapping, facts
        return self.draft.cached((self.card.key, slot), key, lambda: preview(grid, self.mapping, facts))

    def _without_columns(self, grid: Grid | None) -> TableMapping:
        if grid is None:
            say("Its statements say for themselves what is a fact and what is a name.", "quiet")
        else:
            _table(self._preview("plain", grid))
        return self.mapping

    def _first_row(self, grid: Grid) -> Preview:
        """The table as it reads before any column is chosen."""
        if self.role == "links":
            self._set(skip_comments=self.card.choices.get("skip_comments", True))
        if grid.header:
            return self._preview("plain", grid)
        self._set(header=self.card.choices.get("header", self.mapping.header))
        header = None
        try:
            shown = self._preview("plain", grid)
            header = shown.header
        finally:  # a refusal may ask for this very control
            self._ask(st.selectbox, "First row", "header", header, options=list(FIRST_ROWS), format_func=FIRST_ROWS.get)
        self._set(header=header)
        return shown

    def _columns(self, grid: Grid, plain: Preview) -> TableMapping | None:
        fields = fields_of(self.role)
        needed = [field for field in fields if field in (*TRIPLE_FIELDS, "id")]
        picked = {f: name for f, name in self.card.columns.items() if f in fields and name in ("", *plain.columns)}
        shown = plain
        if picked:
            self._set(columns={field: plain.chosen.get(field, "") for field in needed} | picked)
            shown = self._preview("picked", grid)
        _table(shown)
        if plain.doubt and not picked:
            tell(plain.doubt, "warning")
        with st.container(horizontal=True):
            for field in (field for field in fields if field in needed or self.role in TEXT_ROLES):
                self._picker(field, shown, needed)
            if self.role == "links":
                name = self.mapping.sheet or Path(self.card.suggestion.name).name.partition(".")[0]
                self._set(relation=self._ask(st.text_input, "Relation name", "relation", name).strip() or name)
        self._more(shown, needed)

        if missing := [field.capitalize() for field in needed if field not in shown.chosen]:
            as_links = ' If its rows all share one relation, set its Role to "Links of one relation".'
            say(f"Choose a column for: {', '.join(missing)}." + as_links * ("Relation" in missing), "info")
            return None
        if self.role in FACT_ROLES:
            self.facts.append(shown)
        self._set(columns={field: shown.chosen.get(field, "") for field in fields})
        return self.mapping

    def _picker(self, field: Field, shown: Preview, needed: Sequence[Field]) -> None:
        def pick(name: str | None) -> None:
            # Taking the column of another part of the fact swaps the two.
            rivals = [other for other in needed if field in needed and name and shown.chosen.get(other) == name]
            self.card.columns |= dict.fromkeys(rivals, shown.chosen.get(field, "")) | {field: name or ""}

        label = FIELD_TITLES.get(field) or field.replace("_", " ").capitalize()
        control(
            st.selectbox,
            label + " column" * (field in TRIPLE_FIELDS or self.role in TEXT_ROLES),
            self._key(f"column.{field}"),
            shown.chosen.get(field),
            pick,
            options=shown.columns,
            index=None,
            placeholder="Choose" if field in needed else "None",
        )

    def _more(self, shown: Preview, needed: Sequence[Field]) -> None:
        if self.role in TEXT_ROLES:
            with st.expander("Id prefix", key=self._key("more")):
                self._set(
                    id_prefix=self._ask(st.text_input, "Id prefix", "id_prefix", "", placeholder="As in the links")
                )
            return
        optional = [field for field in fields_of(self.role) if field not in needed]
        if found := [f'"{shown.chosen[field]}"' for field in optional if field in shown.chosen]:
            say(f"Also read: {', '.join(found)}.", "quiet")
        with st.expander("Names, types and filters", key=self._key("more")):
            for end in ("head", "tail"):
                with st.container(horizontal=True):
                    for field in (field for field in optional if field.startswith(end)):
                        self._picker(field, shown, needed)
            with st.container(horizontal=True):
                for field in (field for field in optional if not field.startswith(("head", "tail"))):
                    self._picker(field, shown, needed)
            with st.container(horizontal=True):
                for end in ("head", "tail"):
                    for name, label in (
                        (f"{end}_type", f"Type of every {end}"),
                        (f"{end}_prefix", f"Prefix of {end} ids"),
                    ):
                        self._set(**{name: self._ask(st.text_input, label, name, "")})
            self._filters(shown)
            if self.role == "links":
                self._ask(st.checkbox, "Skip lines that start with #", "skip_comments", True)

    def _filters(self, shown: Preview) -> None:
        """The filters so far, and an empty one. A filter counts once it has a column and a value."""
        filters, rules = self.card.filters, []
        if all(each.get("column") for each in filters):
            filters.append({})
        for number, kept in enumerate(filters):
            key = self._key(f"filter{number}")
            with st.container(horizontal=True):
                label = "And where" if number else "Keep rows where"
                column = ask(st.selectbox, label, kept, f"{key}.column", options=shown.columns, index=None)
                test = ask(st.selectbox, "Test", kept, f"{key}.test", TESTS[0], options=TESTS)
                value = ask(st.text_input, "Value", kept, f"{key}.value", "")
            if column and value:
                rules.append(RowFilter(column=column, op=test, value=value))
        self._set(filters=tuple(rules))


def _opened(mapping: TableMapping) -> Grid | None:
    with st.spinner("Reading…"):
        return open_table(mapping)


def _table(shown: Preview) -> None:
    columns = {name: [row[index] for row in shown.rows] for index, name in enumerate(shown.columns)}
    st.dataframe(columns, hide_index=True, row_height=28)
