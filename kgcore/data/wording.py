"""Values, counts and lists as tables, notes and messages spell them."""

import datetime
import math
from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """`1 entity`, `2,034 entities`."""
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def quoted(texts: Sequence[str], most: int = 10) -> str:
    """The first few texts in quotes, and how many more there are."""
    shown = ", ".join(f'"{text if len(text) <= 80 else text[:80] + "…"}"' for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def text_of(value: object) -> str:
    """A typed value as a person would see it in a table."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():  # a column of whole numbers with a gap is stored as floats
        return str(int(value))
    if isinstance(value, list):
        return "|".join(map(text_of, value))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
