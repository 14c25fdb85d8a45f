"""Counts and lists as notes and messages spell them."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """`1 entity`, `2,034 entities`."""
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def quoted(texts: Sequence[str], most: int = 10) -> str:
    """The first few texts in quotes, and how many more there are."""
    shown = ", ".join(f'"{text if len(text) <= 80 else text[:80] + "…"}"' for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
