"""A table of figures on a page."""

from typing import Any

import pandas as pd
import streamlit as st

from kgcore.data.export import to_csv_bytes

SMALLEST_P = 0.001


def p_value(p: float) -> str:
    if pd.isna(p):
        return ""
    return f"< {SMALLEST_P}" if p < SMALLEST_P else f"{p:.3f}"


def table(frame: pd.DataFrame, name: str, *, select: bool = False, **options: Any) -> int | None:
    """With its CSV export, which keeps every digit. Returns the position of the selected row."""
    shown = frame.assign(p=frame["p"].map(p_value)) if "p" in frame else frame
    figures = [column for column in shown.select_dtypes("float") if not str(column).endswith(" rank")]
    event: Any = st.dataframe(
        shown,
        hide_index=True,
        column_config={column: st.column_config.NumberColumn(format="%.3f") for column in figures},
        on_select="rerun" if select else "ignore",
        selection_mode="single-row",
        **options,
    )
    st.download_button(
        "CSV",
        lambda: to_csv_bytes(frame),
        file_name=f"{name}.csv",
        mime="text/csv",
        key=f"csv.{name}",
        icon=":material/download:",
        on_click="ignore",
    )
    return next(iter(event.selection.rows), None) if select else None
