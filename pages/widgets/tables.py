"""A table of figures on a page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from kgcore.data.export import table_bytes
from kgcore.data.markup import cell_text, is_rank
from pages.widgets.layout import row

# By button: the file's suffix and its media type.
EXPORTS = {"CSV": ("csv", "text/csv"), "LaTeX": ("tex", "text/x-tex"), "Markdown": ("md", "text/markdown")}


def grid(
    frame: pd.DataFrame, *, select: bool = False, columns: Mapping[str, Any] | None = None, **options: Any
) -> int | None:
    """Returns the position of the selected row."""
    shown = frame.assign(p=frame["p"].map(partial(cell_text, "p"))) if "p" in frame else frame
    figures = [column for column in shown.select_dtypes("float") if not is_rank(column)]
    event: Any = st.dataframe(
        shown,
        hide_index=True,
        column_config={column: st.column_config.NumberColumn(format="%.3f") for column in figures}
        | {**(columns or {})},
        on_select="rerun" if select else "ignore",
        selection_mode="single-row",
        **options,
    )
    return next(iter(event.selection.rows), None) if select else None


def export_buttons(frame: pd.DataFrame, name: str) -> None:
    """CSV keeps every digit, and the others round as the page does."""
    with row():
        for label, (suffix, mime) in EXPORTS.items():
            file = f"{name}.{suffix}"
            st.download_button(
                label,
                partial(table_bytes, frame, file),
                file_name=file,
                mime=mime,
                key=f"{suffix}.{name}",
                icon=":material/download:",
                type="tertiary",
                on_click="ignore",
            )


def table(frame: pd.DataFrame, name: str, *, select: bool = False, **options: Any) -> int | None:
    """With its exports. Returns the position of the selected row."""
    selected = grid(frame, select=select, **options)
    export_buttons(frame, name)
    return selected
