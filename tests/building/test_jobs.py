import time
from unittest.mock import Mock

import pytest
from filelock import FileLock

from kgcore.building import background, jobs
from kgcore.building.jobs import jobs_of, start_job
from kgcore.building.request import Request
from kgcore.storage.store import Store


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
