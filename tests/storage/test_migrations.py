import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import kgcore
from kgcore.errors import Notice
from kgcore.storage.manifest import Manifest
from kgcore.storage.migrations import from_format_1, split_anew

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.filterwarnings("ignore::kgcore.errors.Notice")
@pytest.mark.parametrize(
    ("name", "signals"),
    [("workspace-v1", ["prototypes", "evidence"]), ("workspace-v1-text", ["prototypes", "evidence", "text"])],
)
def test_a_format_1_workspace_opens_whole(name, signals, monkeypatch):
    monkeypatch.chdir(FIXTURES)  # where its encoder lies
    lab = kgcore.open(name)
    expected = json.loads(Path(f"{name}.json").read_text())
    assert lab.models[["signals", "finished"]].to_numpy().tolist() == [[", ".join(signals), True]]
    assert lab.evaluate().loc["reranked", "mrr"] == pytest.approx(expected["mrr"])
    found = lab.predict(**expected["query"], preset="kept")
    assert found["id"].tolist() == expected["ids"]
    assert found["score"].tolist() == pytest.approx(expected["scores"], abs=0.02)
    assert lab.table("reviews")["decision"].tolist() == ["accepted"]
    assert len(lab.table("map")) == len(lab.graph.entities)


def test_one_with_a_split_of_its_own_is_calibrated_by_the_next_build(tmp_path):
    folder = shutil.copytree(FIXTURES / "workspace-v1", tmp_path / "w")
    before = kgcore.open(folder).workspace.model()
    assert not before.warnings and not before.entry.calibrated
    after = kgcore.build(folder, folder).workspace.model()
    assert after.entry.calibrated
    assert (after.entry.vectors, after.entry.signals, after.tuned) == (
        before.entry.vectors,
        before.entry.signals,
        before.tuned,
    )


def test_one_that_was_split_by_pairs_names_the_command_that_mends_it(tmp_path, monkeypatch, command):
    # Its map is a UMAP, which would go on compiling in the background for a minute.
    monkeypatch.setattr("kgcore.building.mapping.spawn", lambda module, folders: None)
    monkeypatch.chdir(FIXTURES)
    folder = shutil.copytree("workspace-v1-text", tmp_path / "w")
    old = kgcore.open(folder)
    with pytest.warns(Notice, match=f"Mend it with: kgcore retrain {folder}"):
        old.evaluate()
    before = old.workspace.model().entry
    assert command("retrain", folder)[0] == 0
    lab = kgcore.open(folder)
    model = lab.workspace.model()
    assert (model.warnings, model.answering.view_name, lab.graph.split_seed) == ((), "final", 3)
    assert sorted(lab.graph.merged.train.tolist()) == sorted(old.graph.merged.train.tolist())
    assert (model.entry.training.dimensions, model.entry.signals["text"].settings["k"]) == (16, 3)
    assert list(model.entry.signals) == list(before.signals)
    assert list(lab.workspace.presets.all()) == ["kept"] and len(lab.table("reviews")) == 1


def test_a_cold_start_is_split_anew_as_one(graph):
    note = 'Held out 9 "r0" facts for valid and 9 for test, each head with all of its "r0" facts (seed 0).'
    old = replace(graph, target=0, notes=(note,), split_here=("valid", "test"), split_by_pairs=True)
    assert split_anew(old).cold_start == "head"


def test_a_build_that_was_killed_under_format_1_is_unfinished():
    content = json.loads((FIXTURES / "workspace-v1" / "manifest.json").read_text())
    content["models"]["complex"]["calibrated"] = False
    assert Manifest.model_validate(from_format_1(content)).models["complex"].lacks() == ["It lacks the text signal."]
