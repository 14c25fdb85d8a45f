"""A table of figures on a page."""

from typing import Any

import pandas as pd
import streamlit as st

from kgcore.data.export import to_csv_bytes


def table(frame: pd.DataFrame, name: str, select: bool = False, **options: Any) -> int | None:
    """With its CSV export. Returns the position of the selected row."""
    digits = {
        column: st.column_config.NumberColumn(format="%.3f")
        for column in frame.select_dtypes("float")
        if not str(column).endswith(" rank")
    }
    event: Any = st.dataframe(
        frame,
        hide_index=True,
        column_config=digits,
        on_select="rerun" if select else "ignore",
        selection_mode="single-row",
        **options,
    )
    st.download_button(
        "CSV",
        lambda: to_csv_bytes(frame),
        f"{name}.csv",
        "text/csv",
        key=f"csv.{name}",
        icon=":material/download:",
        on_click="ignore",
    )
    return next(iter(event.selection.rows), None) if select else None
