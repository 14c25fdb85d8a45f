import os

import pytest

from kgcore import files
from kgcore.errors import UserError


@pytest.fixture
def held_open(tmp_path, monkeypatch):
    """A file that cannot be replaced for a number of attempts, as on Windows while a reader has it open."""
    replace = os.replace
    monkeypatch.setattr(files.time, "sleep", lambda seconds: None)

    def hold(attempts):
        refusals = [PermissionError(13, "Access is denied")] * attempts

        def refusing(*paths):
            if refusals:
                raise refusals.pop()
            replace(*paths)

        monkeypatch.setattr(os, "replace", refusing)
        (tmp_path / "status").write_bytes(b"old")
        return tmp_path / "status"

    return hold


def test_a_write_waits_for_a_reader(held_open):
    assert files.write_whole(held_open(3), b"new").read_bytes() == b"new"


def test_a_reader_that_never_leaves_gives_a_message_and_loses_nothing(held_open):
    path = held_open(100)
    with pytest.raises(UserError, match="Access is denied"):
        files.write_whole(path, b"new")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]
