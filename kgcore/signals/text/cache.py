"""Cross-encoder scores, kept by a hash of the encoder's fingerprint and the input text."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from kgcore.files import cache_folder
from kgcore.signals.text.inputs import Pair


def key_of(fingerprint: str, pair: Pair) -> int:
    text = json.dumps([fingerprint, *pair]).encode()
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    cache_folder().mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache_folder() / "text-scores.sqlite")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS scores (key INTEGER PRIMARY KEY, score REAL)")
        yield database


def recall(keys: Sequence[int]) -> dict[int, float]:
    """A cache that cannot be read costs only time."""
    with suppress(OSError, sqlite3.Error), _database() as database:
        query = "SELECT key, score FROM scores WHERE key IN (SELECT value FROM json_each(?))"
        return dict(database.execute(query, [json.dumps(keys)]))
    return {}


def remember(scores: dict[int, float]) -> None:
    with suppress(OSError, sqlite3.Error), _database() as database:
        database.executemany("INSERT OR IGNORE INTO scores VALUES (?, ?)", scores.items())
