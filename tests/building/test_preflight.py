from pathlib import Path

import pytest

from kgcore.building.build import build
from kgcore.signals.signal import Unavailable


@pytest.mark.parametrize(
    ("signal", "name", "said"),
    [("evidence", "~/no/such", "no such folder"), ("text", "some/encoder", "not downloaded")],
)
def test_an_encoder_that_cannot_serve_is_refused_before_training(graph, request_for, tmp_path, signal, name, said):
    steps = []
    with pytest.raises(Unavailable, match=said):
        build(graph, tmp_path, request_for([signal], {f"{signal}.encoder": name}), steps.append)
    assert [step.stage for step in steps] == ["Fetching and trying the encoder"]


def test_a_relative_folder_is_saved_by_its_full_path(encoder, request_for, monkeypatch):
    folder = Path(encoder).resolve()
    monkeypatch.chdir(folder.parent)
    assert request_for(["text"], {"text.encoder": folder.name}).settings["text.encoder"] == str(folder)
