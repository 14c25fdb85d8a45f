"""Changes as background jobs, and renaming and deleting a workspace."""

import shutil
from unittest.mock import Mock

import pytest

from kgcore.building import background, managing
from kgcore.building.updates import start_update, update_of
from kgcore.data.change import Change
from kgcore.data.options import ImportMapping, ImportOptions, TableMapping, save_mapping
from kgcore.data.parts import Attributes
from kgcore.errors import UserError
from kgcore.files import write_whole
from kgcore.storage.places import DEMO_FOLDER
from kgcore.storage.store import Store
from kgcore.workspace.workspace import Workspace

NEWCOMER = Change(added=(("n", "lives in", "town 0"),), entities={"n": Attributes("a newcomer")})
ACTIONS = [managing.delete, lambda folder: managing.rename(folder, "other")]


@pytest.fixture
def folder(lacking, tmp_path, monkeypatch):
    """A workspace of the app's. No process starts: a test runs a job itself."""
    monkeypatch.setattr(background.subprocess, "Popen", Mock())
    monkeypatch.setenv("KGCORE_HOME", str(tmp_path))
    return shutil.copytree(lacking[0].workspace.store.folder, tmp_path / "w")


def test_an_update_can_be_cancelled_and_resumed_but_never_runs_twice(folder):
    job = start_update(Workspace(folder), "add", "1 fact added", NEWCOMER)
    assert background.subprocess.Popen.call_args.args[0][3] == "kgcore.building.updates"
    with pytest.raises(UserError, match="being built or changed"):
        start_update(Workspace(folder), "undo", "")
    job.cancel()
    job.run()
    assert (job.status().state, Workspace(folder).manifest.changes) == ("cancelled", [])
    job.resume()
    update_of(folder).run()
    assert (job.status().state, Workspace(folder).current.entities.names[-1]) == ("done", "a newcomer")
    job.run()
    assert "has changed since" in job.status().message and len(Workspace(folder).manifest.changes) == 1
    job.discard()
    assert update_of(folder) is None


@pytest.mark.parametrize("action", ACTIONS)
def test_what_must_not_be_renamed_or_deleted(action, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("kgcore.building.updates.DEMO_FOLDER", shutil.copytree(folder, tmp_path / DEMO_FOLDER.name))
    with pytest.raises(UserError, match="demo is read-only"):
        action(tmp_path / "demo")
    foreign = write_whole(tmp_path / "site" / "manifest.json", b'{"name": "a web site"}')
    with pytest.raises(UserError, match="not a workspace"):
        action(foreign.parent)
    with Store(folder).writing(), pytest.raises(UserError, match="Another build"):
        action(folder)
    start_update(Workspace(folder), "retrain", "")
    with pytest.raises(UserError, match="being built or changed"):
        action(folder)
    assert list(foreign.parent.iterdir()) == [foreign] and Workspace(folder).model().answering.reranker


def test_renaming_keeps_everything_and_takes_no_other_folder(folder, tmp_path):
    Workspace(folder).reviews.decide(("a", "r", "b"), "rejected")
    (tmp_path / "taken").mkdir()
    for name in ("taken", "Demo", "../out", ""):
        with pytest.raises(UserError, match=r"name|Name"):
            managing.rename(folder, name)
    assert managing.rename(folder, " new name ") == tmp_path / "new name" and not folder.exists()
    assert Workspace("new name").reviews.all() == {("a", "r", "b"): "rejected"}


def test_deleting_removes_only_the_workspaces_own_files(folder, tmp_path):
    start_update(Workspace(folder), "undo", "").run()
    Workspace(folder).reviews.decide(("a", "r", "b"), "rejected")
    write_whole(folder / "work" / "0123456789abcdef" / "base.checkpoint", b"")
    upload = write_whole(folder / "source" / "files" / "facts.csv", b"")
    options = ImportOptions(tables=(TableMapping(file=str(upload)),))
    save_mapping(ImportMapping(options=options), folder / "source" / "mapping.json")
    bare = shutil.copytree(folder, tmp_path / "bare")
    (bare / "manifest.json").write_text("{")
    managing.delete(bare)
    assert not bare.exists()

    theirs = ["job/offer.txt", "objects/mine.parquet", "source/files/original.csv", "thesis.tex", "work/draft/a.txt"]
    for name in theirs:
        write_whole(folder / name, b"mine")
    assert managing.foreign_files(folder) == theirs
    managing.delete(folder)
    assert sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()) == theirs
