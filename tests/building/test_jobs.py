import time
from unittest.mock import Mock

import pytest
from filelock import FileLock
from small import FAMILIES

import kgcore
from benchmarks.own_graphs import hidden_fact_mrr, hide
from kgcore.building import background, jobs
from kgcore.building.build import build
from kgcore.building.jobs import jobs_of, start_job
from kgcore.building.request import Request
from kgcore.errors import Notice
from kgcore.storage.store import Store
from kgcore.workspace.workspace import Workspace


def ended(job):
    deadline = time.monotonic() + 120
    while (status := job.status()).active:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return status


@pytest.fixture
def spawn(monkeypatch):
    """No process starts. A test runs a job itself."""
    monkeypatch.setattr(background.subprocess, "Popen", spawn := Mock())
    return spawn


def test_a_background_job_can_be_cancelled_and_resumed(graph, request_for, tmp_path):
    job = start_job(tmp_path / "new", graph, request_for([]))
    job.cancel()
    assert ended(job).state == "cancelled"
    job.resume()
    assert (ended(job).state, len(job.status().curve)) == ("done", 4)
    assert list(Store(job.workspace).manifest().models) == ["complex"]


def test_each_request_keeps_its_own_job_and_waits_for_its_turn(graph, tmp_path, spawn, monkeypatch):
    monkeypatch.setattr(jobs, "build", build := Mock())
    first, second, again = (start_job(tmp_path, graph, Request(model)) for model in ("complex", "transe", "complex"))
    assert (again, set(jobs_of(tmp_path)), spawn.call_count) == (first, {first, second}, 2)
    with FileLock(tmp_path / "job" / "turn"):
        first.cancel()
        first.run()
    assert (first.status().state, first.status().stage) == (
        "cancelled",
        "Waiting for the other build of this workspace",
    )
    second.run()
    assert [call.args[2].model for call in build.call_args_list] == ["transe"]
    assert (first.status().state, second.status().state) == ("cancelled", "done")
    first.discard()
    assert jobs_of(tmp_path) == [second]


def test_a_job_whose_encoder_cannot_be_had_can_finish_without_text(graph, request_for, tmp_path, spawn):
    settings = {"epochs": 1, "text.encoder": str(tmp_path)}
    job = start_job(tmp_path / "new", graph, request_for(["text"], settings, final=False))
    job.run()
    assert (job.status().state, job.status().can_skip) == ("failed", ["text"])
    job.resume_without(job.status().can_skip)
    job.run()
    entry = Store(job.workspace).manifest().models["complex"]
    assert (job.status().state, entry.signals, entry.lacks()) == ("done", {}, [])


@pytest.mark.parametrize(
    ("platform", "detached"), [("win32", {"creationflags": 0x08000200}), ("linux", {"start_new_session": True})]
)
def test_a_job_is_detached_as_its_system_does_it(platform, detached, graph, tmp_path, spawn, monkeypatch):
    monkeypatch.setattr(background, "sys", Mock(platform=platform))
    start_job(tmp_path, graph, Request())
    options = spawn.call_args.kwargs
    assert {key: options[key] for key in ("creationflags", "start_new_session") if key in options} == detached


def stopped_while_training(folder, graph, request):
    """A build for first answers, cancelled at the first step of its real training."""

    def progress(step):
        if step.stage.startswith("Training"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build(graph, folder, request, progress, first_answers=True)
    return Workspace(folder).model()


def test_a_new_workspace_answers_with_reasons_before_its_training_starts(tmp_path):
    given, hidden = hide(FAMILIES, 0.1)
    graph = kgcore.load(given)
    model = stopped_while_training(tmp_path, graph, Request(map="pca"))
    lab = kgcore.open(tmp_path)
    with pytest.warns(Notice, match="provisional"):
        found = hidden_fact_mrr(lab, given, hidden[:40])
        answers = lab.predict(head=hidden["head"].iloc[0], relation=hidden["relation"].iloc[0], reasons=1)
    assert (model.entry.is_provisional, list(model.entry.signals)) == (True, ["prototypes", "evidence"])
    assert found.reranked > found.base + 0.05
    assert answers["reason"][0]
    assert "not got that far" in answers.attrs["remarks"][0]


def test_a_provisional_model_leaves_no_trace_in_the_finished_one(tmp_path, monkeypatch):
    graph = kgcore.load(FAMILIES[::3])
    request = Request("distmult", name="mine", signals=["evidence"], seed=3, map="pca", final=False)
    stopped_while_training(tmp_path / "resumed", graph, request)
    published = []
    publish = Store.publish
    monkeypatch.setattr(
        Store, "publish", lambda store, manifest: (published.append(manifest), publish(store, manifest))
    )
    build(graph, tmp_path / "resumed", Request())
    assert [list(manifest.models["mine"].signals) for manifest in published] == [["evidence"]]
    build(graph, tmp_path / "direct", request)
    resumed, direct = (Store(tmp_path / name) for name in ("resumed", "direct"))
    one, other = (
        store.manifest().models["mine"].model_dump(exclude={"seconds", "checks"}) for store in (resumed, direct)
    )
    assert one == other
    assert sorted(path.name for path in resumed.folder.glob("objects/*")) == sorted(
        path.name for path in direct.folder.glob("objects/*")
    )
