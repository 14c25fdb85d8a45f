import bz2
import gzip
import lzma
import tracemalloc
import zipfile

import openpyxl
import pytest

from kgcore.data import limits
from kgcore.data.load import load
from kgcore.data.readers import files
from kgcore.errors import UserError


def test_a_long_line_is_named(write):
    longest = "a\tr\t" + "b" * (limits.MAX_LINE_LENGTH - 4) + "\n"
    assert len(load(write("t.tsv", longest * 2)).entities) == 2
    with pytest.raises(UserError, match="line 3: a line is longer"):
        load(write("t.tsv", longest * 2 + "a" + longest))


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


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_what_unpacks_past_a_limit_is_refused_without_being_kept(module, write, monkeypatch):
    path = write("t.tsv.gz", module.compress(b"a\tr\tb\n" * 100_000) * 100)
    monkeypatch.setattr(files, "KEPT_BYTES", 2**20)
    monkeypatch.setattr(files, "BLOCK", 2**18)
    monkeypatch.setattr(limits, "MAX_UNPACKED_MB", 40)
    tracemalloc.start()
    with pytest.raises(UserError, match="limit of 40 MB"):
        load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 2**20
    monkeypatch.setattr(limits, "SMALL_MB", 1)
    with pytest.raises(UserError, match="250 times its size"):
        load(path)


def test_a_file_too_large_to_keep_while_measured_is_read_whole(write, monkeypatch):
    monkeypatch.setattr(files, "KEPT_BYTES", 10)
    assert len(load(write("t.tsv.gz", gzip.compress(b"a\tr\tb\nb\tr\tc\n"))).entities) == 3


def test_a_very_distant_row_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SHEET_ROWS", 1000)
    book = openpyxl.Workbook()
    book.active.append(["a", "r", "b"])
    book.active["A7"] = "far"
    book.save(tmp_path / "near.xlsx")
    with zipfile.ZipFile(tmp_path / "near.xlsx") as near, zipfile.ZipFile(tmp_path / "far.xlsx", "w") as far:
        for name in near.namelist():
            far.writestr(name, near.read(name).replace(b'r="7"', b'r="4000000000"'))
    with pytest.raises(UserError, match="row past the limit of 1,000"):
        load(tmp_path / "far.xlsx")
