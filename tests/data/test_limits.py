import gzip
import zipfile

import pytest

from kgcore.data import limits
from kgcore.data.load import load
from kgcore.errors import UserError


def test_a_long_line_is_named(write):
    longest = "a\tr\t" + "b" * (limits.MAX_LINE_LENGTH - 4) + "\n"
    assert len(load(write("t.tsv", longest * 2)).entities) == 2
    with pytest.raises(UserError, match="line 3: a line is longer"):
        load(write("t.tsv", longest * 2 + "a" + longest))
    with pytest.raises(UserError, match="a line is longer"):
        load(write("t.tsv.gz", gzip.compress(bytes(5 * limits.MAX_LINE_LENGTH))))


@pytest.mark.parametrize("name", ["t.tsv", "t.tsv.gz", "t.zip", "t.xlsx"])
def test_the_unpacked_size_is_bounded(name, write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_MB", 1)
    content = b"a\tr\tb\n" * 200_000
    path = write(name, gzip.compress(content) if name.endswith("gz") else content)
    if "tsv" not in name:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("train.tsv", content)
    with pytest.raises(UserError, match="limit of 1 MB"):
        load(path)


@pytest.mark.parametrize(
    ("limit", "word"), [("MAX_ENTITIES", "entities"), ("MAX_RELATIONS", "--columns"), ("MAX_CELLS", "cells")]
)
def test_counts_are_bounded(limit, word, write, monkeypatch):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(UserError, match=word):
        load(write("t.tsv", "a\tr\tb\nb\ts\ta\n"))


def test_every_directed_fact_must_fit_one_number():
    limits.check_counts("g", 2**24, 2**14 - 1)
    with pytest.raises(UserError, match="16,383"):
        limits.check_counts("g", 2**24, 2**14)
