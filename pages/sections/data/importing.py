"""Where a new graph comes from: uploads, a benchmark, or a path on this machine."""

from dataclasses import dataclass, replace
from pathlib import Path

import streamlit as st

from kgcore.data.benchmarks import BENCHMARKS
from kgcore.data.graph import Graph
from kgcore.data.load import is_mapping_file, load
from kgcore.data.options import FACT_ROLES, ImportMapping, ImportOptions, save_mapping
from kgcore.data.preview import suggest
from kgcore.errors import UserError
from kgcore.files import user_path, write_whole
from pages.sections.data.draft import Draft, ask, stamp, start_over
from pages.sections.data.editor import edit_tables
from pages.widgets.text import say

UPLOAD, BENCHMARK, PATH = "Upload", "A benchmark", "A path"
FORMATS = "TSV, CSV, xlsx, Parquet, JSON, RDF, OBO or an archive. Add as many as you like, whatever they are called."


@dataclass(frozen=True)
class Import:
    """A benchmark's name or a mapping file as `source`, or else the tables that `options` list."""

    name: str
    source: str | None
    options: ImportOptions
    uploads: tuple[Path, ...] = ()

    @property
    def stamps(self) -> list[tuple[int, int] | None]:
        return [stamp(file) for file in [self.source or "", *(table.file for table in self.options.tables)]]

    def load(self) -> Graph:
        graph = load(self.source, self.options)
        return graph if self.source else replace(graph, name=self.name)

    def keep(self, folder: Path) -> None:
        """Copy the uploads into `folder` with their mapping, so that `kgcore build` can repeat the import."""
        if self.source and self.source not in BENCHMARKS:
            return
        kept = {str(path): write_whole(folder / "files" / path.name, path.read_bytes()) for path in self.uploads}
        tables = [
            table.model_copy(update={"file": str(kept.get(table.file, table.file))}) for table in self.options.tables
        ]
        options = self.options.model_copy(update={"tables": tuple(tables)})
        save_mapping(ImportMapping(source=self.source, options=options), folder / "mapping.json", overwrite=True)


def choose_import(draft: Draft) -> Import | None:
    """None until there is something to read."""
    kind = ask(
        st.segmented_control,
        "Source",
        draft.choices,
        "data.kind",
        UPLOAD,
        options=[UPLOAD, BENCHMARK, PATH],
        required=True,
        label_visibility="collapsed",
    )
    return {UPLOAD: _uploads, BENCHMARK: _benchmark, PATH: _path}[kind](draft)


def _benchmark(draft: Draft) -> Import | None:
    titles = {
        name: f"{each.title}  ·  {each.entities:,} entities, {each.train:,} training facts"
        for name, each in BENCHMARKS.items()
    }
    name = ask(
        st.selectbox,
        "Benchmark",
        draft.choices,
        "data.benchmark",
        options=list(titles),
        index=None,
        format_func=titles.get,
        placeholder="Choosing one downloads it",
    )
    st.button("Try again", on_click=draft.forget_readings, disabled=not name)
    return Import(name, name, ImportOptions()) if name else None


def _path(draft: Draft) -> Import | None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = "A file, folder, archive or saved mapping on this machine"
        typed = ask(st.text_input, label, draft.choices, "data.path", "").strip().strip('"')
        st.button("Read it again", disabled=not typed, on_click=draft.forget_readings)
    if not typed:
        return None
    if stamp(user_path(typed)) is None:
        raise UserError(f'There is no file or folder "{typed}".')
    path = user_path(typed).resolve()
    name = path.name.partition(".")[0]
    if is_mapping_file(path):
        return Import(name, str(path), ImportOptions())
    found = _edited(draft, [path])
    return found and replace(found, name=name)


def _uploads(draft: Draft) -> Import | None:
    # The files move into the draft at once, since an uploader forgets them when its page is left.
    if files := st.session_state.get(f"{draft.name}.upload{draft.upload_round}"):
        draft.upload_round += 1
        for file in files:
            draft.upload(file.name, file.getvalue())
    st.file_uploader(FORMATS, accept_multiple_files=True, key=f"{draft.name}.upload{draft.upload_round}")
    with st.container(horizontal=True):
        for number, name in enumerate(draft.uploads):
            with st.container(horizontal=True, vertical_alignment="center", width="content", gap="xsmall"):
                with st.container(width="content"):
                    say(name, "quiet")
                st.button("Remove", key=f"data.remove{number}", on_click=draft.remove, args=(name,), type="tertiary")
        if draft.uploads:
            st.space("stretch")
            st.button(
                "Start over",
                on_click=start_over,
                args=(draft,),
                help="Forget these files and every choice made for them.",
            )
    # A mapping may name any file of this machine.
    if mapping := next((name for name, path in draft.uploads.items() if is_mapping_file(path)), None):
        raise UserError(f'{mapping} is a saved mapping. Remove it and give it under "{PATH}", or upload its tables.')
    paths = tuple(draft.uploads.values())
    found = _edited(draft, list(paths)) if paths else None
    return found and replace(found, uploads=paths)


def _edited(draft: Draft, paths: list[Path]) -> Import | None:
    """The tables of these files, as the visitor maps them."""
    suggestions = draft.cached("suggestions", [(path, stamp(path)) for path in paths], lambda: suggest(paths))
    tables = edit_tables(draft, draft.cards(suggestions))
    if tables is None:
        return None
    first = next((Path(table.file) for table in tables if table.role in FACT_ROLES), paths[0])
    return Import(first.name.partition(".")[0], None, ImportOptions(tables=tuple(tables)))
