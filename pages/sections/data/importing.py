"""The Data page's first half: from uploads or a name to an audited graph."""

import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, get_args

import streamlit as st

from kgcore.data import audit
from kgcore.data.benchmarks import BENCHMARKS
from kgcore.data.options import (
    SEPARATOR_NAMES,
    ImportMapping,
    ImportOptions,
    LinkTable,
    Role,
    RowFilter,
    TableOptions,
    save_mapping,
)
from kgcore.data.preview import Preview, preview
from kgcore.errors import UserError
from kgcore.files import write_whole
from pages.widgets.text import distinct_names, say

AUTO = "automatic"
HEADERS: dict[str | bool, str] = {AUTO: AUTO, True: "is a header", False: "is a fact"}
FORMATS = (
    "TSV, CSV, xlsx, Parquet, N-Triples, Turtle or an archive. Several files may be train, valid, test, entities "
    "and relations, or link tables."
)


@dataclass(frozen=True)
class Source:
    """A name or a path, with the uploads that it refers to."""

    name: str
    where: str | dict[Role, str] | None
    options: ImportOptions
    uploads: tuple[Path, ...] = ()

    def keep(self, folder: Path) -> None:
        """Copy the uploads into `folder` with their mapping, so that `kgcore build` can repeat the import."""
        if str(self.where).lower().endswith(".json"):
            return
        for path in self.uploads:
            write_whole(folder / "files" / path.name, path.read_bytes())

        def moved(path: str) -> str:
            return str(folder / "files" / Path(path).relative_to(self.uploads[0].parent)) if self.uploads else path

        links = tuple(link.model_copy(update={"file": moved(link.file)}) for link in self.options.links)
        where = (
            {role: moved(path) for role, path in self.where.items()}
            if isinstance(self.where, dict)
            else self.where and moved(self.where)
        )
        mapping = ImportMapping(source=where, options=self.options.model_copy(update={"links": links}))
        save_mapping(mapping, folder / "mapping.json", overwrite=True)


def _saved(files: list[Any]) -> list[Path]:
    """The uploads as files in a folder that goes when the visit does."""
    ids = [file.file_id for file in files]
    names = [PurePosixPath(file.name.replace("\\", "/")).name.lstrip(".") or "upload" for file in files]
    if len(set(names)) < len(names):
        raise UserError("Two uploads have the same name. Remove one, or rename it.")
    # A mapping may name any file of this machine.
    if any(name.lower().endswith(".json") for name in names):
        raise UserError(
            "A .json mapping cannot be uploaded. Give its path under 'A path', or upload the tables themselves."
        )
    if st.session_state.get("uploaded", [None])[0] != ids:
        folder = tempfile.TemporaryDirectory(prefix="rerank-lab-")
        for name, file in zip(names, files, strict=True):
            write_whole(Path(folder.name) / name, file.getvalue())
        st.session_state["uploaded"] = ids, folder
    return [Path(st.session_state["uploaded"][1].name) / name for name in names]


def _layout(path: Path) -> tuple[dict[str, Any], Preview | None]:
    """One table's reading options, and its first rows under them."""
    with st.container(horizontal=True):
        separators = [AUTO, *(name for name in SEPARATOR_NAMES if name.isalpha())]
        chosen = {
            "separator": st.selectbox("Separator", separators, key=f"separator.{path}"),
            "header": st.selectbox(
                "First row",
                list(HEADERS),
                format_func=HEADERS.__getitem__,
                key=f"header.{path}",
            ),
            "encoding": st.selectbox(
                "Encoding",
                [AUTO, "utf-8", "cp1252", "utf-16", "cp1251", "gb18030", "shift_jis"],
                key=f"encoding.{path}",
                accept_new_options=True,
            ),
        }
        options = {name: value for name, value in chosen.items() if value != AUTO}
        shown = preview(path, TableOptions.checked(**options), 6)
        if shown and len(shown.sheets) > 1:
            options["sheet"] = st.selectbox("Sheet", shown.sheets, key=f"sheet.{path}")
            shown = preview(path, TableOptions.checked(**options), 6)
    if shown:
        st.dataframe(
            {name: [row[index] for row in shown.rows] for index, name in enumerate(shown.columns)}, hide_index=True
        )
    return options, shown


def _triples(path: Path) -> dict[str, Any]:
    options, shown = _layout(path)
    if shown is None or len(shown.columns) < 3:
        return options
    defaults = shown.roles or shown.columns[:3]
    with st.container(horizontal=True):
        roles = tuple(
            st.selectbox(f"{role} column", shown.columns, shown.columns.index(name))
            for role, name in zip(("Head", "Relation", "Tail"), defaults, strict=True)
        )
    return options | {"columns": roles}


def _link_table(path: Path) -> LinkTable:
    say(path.name, "heading")
    options, shown = _layout(path)
    if shown is None or len(shown.columns) < 2:
        raise UserError(f"{path.name} is not a table with two columns. Check its separator.")
    with st.container(horizontal=True):
        for index, end in enumerate(("head", "tail")):
            options[end] = st.selectbox(f"{end.capitalize()} column", shown.columns, index, key=f"{end}.{path}")
            options[f"{end}_type"] = st.text_input(
                f"{end.capitalize()} type", key=f"{end}_type.{path}", placeholder="optional"
            )
            options[f"{end}_prefix"] = st.text_input(
                f"{end.capitalize()} id prefix", key=f"{end}_prefix.{path}", placeholder="optional"
            )
    with st.container(horizontal=True):
        options["relation"] = st.text_input("Relation name", path.name.partition(".")[0], key=f"relation.{path}")
        column = st.selectbox("Keep rows where", shown.columns, None, key=f"filter.{path}", placeholder="all rows")
        test = st.selectbox(
            "Test",
            [op for op in get_args(RowFilter.model_fields["op"].annotation) if "in" not in op.split()],
            key=f"test.{path}",
        )
        value = st.text_input("Value", key=f"value.{path}")
    return LinkTable.checked(
        file=str(path), filters=[{"column": column, "op": test, "value": value}] if column else [], **options
    )


def choose_source() -> Source | None:
    kind = st.segmented_control(
        "Source", ["Upload", "A benchmark", "A path"], default="Upload", required=True, label_visibility="collapsed"
    )
    if kind == "A benchmark":
        titles = {
            name: f"{each.title}  ·  {each.entities:,} entities, {each.train:,} training facts"
            for name, each in BENCHMARKS.items()
        }
        name = st.selectbox(
            "Benchmark", list(titles), None, titles.__getitem__, placeholder="Choosing one downloads it"
        )
        return Source(name, name, ImportOptions()) if name else None
    if kind == "A path":
        with st.container(horizontal=True, vertical_alignment="bottom"):
            typed = st.text_input("A file, folder, archive or saved mapping on this machine").strip()
            st.button("Read it again", disabled=not typed, on_click=st.session_state.pop, args=("audits", None))
        path = Path(typed).expanduser()
        return Source(path.name.partition(".")[0], str(path.resolve()), ImportOptions()) if typed else None
    if not (files := st.file_uploader(FORMATS, accept_multiple_files=True)):
        return None
    paths = _saved(files)
    name, uploads = paths[0].name.partition(".")[0], tuple(paths)
    if st.toggle("These are link tables: two columns of entities, and no relation column"):
        text = next((path for path in paths if path.name.lower().startswith("entities.")), None)
        links = tuple(_link_table(path) for path in paths if path != text)
        return Source(name, {"entities": str(text)} if text else None, ImportOptions(links=links), uploads)
    if len(paths) > 1:
        return Source("my-graph", str(paths[0].parent), ImportOptions(), uploads)
    return Source(name, str(paths[0]), ImportOptions.checked(**_triples(paths[0])), uploads)


def _audit(source: Source, slot: str) -> audit.Audit:
    """Kept for this visitor until the source's name or an option changes."""
    key, kept = (source.where, source.options), st.session_state.setdefault("audits", {})
    if kept.get(slot, [None])[0] != key:
        with st.spinner("Reading and auditing…"):
            kept[slot] = key, audit.inspect(source.where, source.options)
    found: audit.Audit = kept[slot][1]
    return found


def audited(source: Source) -> tuple[Source, audit.Audit]:
    """Ask what to predict and how to split, and show what the audit finds."""
    found = _audit(source, "plain")
    names = distinct_names(found.graph.relations)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        target = st.selectbox("Target relation", list(names), None, names.__getitem__, placeholder="All relations")
        cold = st.selectbox(
            "Cold start: hold out whole",
            ["head", "tail"],
            None,
            "{}s".format,
            placeholder="No",
            disabled=target is None,
        )
        described_only = st.checkbox("Only entities with a description")
    if target or described_only:
        asked = {"target": target, "cold_start": target and cold, "described_only": described_only}
        source = Source(source.name, source.where, source.options.model_copy(update=asked), source.uploads)
        found = _audit(source, "asked")
    graph = found.graph
    counts = {
        "Entities": graph.entities,
        "Relations": graph.relations,
        "Train": graph.train,
        "Valid": graph.valid,
        "Test": graph.test,
    }
    for column, (label, part) in zip(st.columns(len(counts)), counts.items(), strict=True):
        column.metric(label, f"{len(part):,}")  # type: ignore[arg-type]
    for finding in found.findings:
        say(finding.text, "warning" if finding.level == "warning" else "plain")
    for note in found.notes:
        say(note, "quiet")
    return source, found
