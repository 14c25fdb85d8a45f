from unittest.mock import Mock

import pytest
from torch.distributed.elastic.multiprocessing.errors import ProcessFailure

from kgcore.cli import terminal
from kgcore.errors import UserError


@pytest.mark.parametrize("rank", [0, 1])
def test_under_torchrun_the_first_worker_speaks_first_and_torchrun_can_repeat_it(rank, monkeypatch, tmp_path, capsys):
    file = str(tmp_path / "error.json")
    for name, value in {"RANK": str(rank), "TORCHELASTIC_RUN_ID": "none", "TORCHELASTIC_ERROR_FILE": file}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(terminal.time, "sleep", sleep := Mock())
    terminal.tell_error(UserError("No such file."))
    assert (capsys.readouterr().err, sleep.call_count) == ("Error: No such file.\n", rank)
    assert ProcessFailure(rank, 1, 1, file).message["extraInfo"]["py_callstack"] == "Error: No such file."
