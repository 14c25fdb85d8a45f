"""The pages over a workspace whose build has not ended."""

from unittest.mock import Mock

from kgcore.building import background
from kgcore.building.jobs import Status, start_job
from kgcore.building.request import Request
from kgcore.storage.manifest import Pending
from kgcore.storage.store import Store
from pages.session import access


def test_a_running_build_is_followed_and_a_stopped_one_says_how_to_finish(open_app, copy, graph, monkeypatch):
    monkeypatch.setattr(background.subprocess, "Popen", Mock())
    store = Store(copy)
    manifest = store.manifest()
    entry = manifest.models["complex"].model_copy(update={"pending": Pending(provisional=True)})
    store.publish(manifest.model_copy(update={"models": {"complex": entry}}))
    job = start_job(copy, graph, Request())
    visitor = open_app("predict", copy)
    assert "This model's build goes on. It is provisional" in visitor.text
    assert "Finish it with" not in visitor.text
    with monkeypatch.context() as shared:
        shared.setattr(access, "is_local", lambda: False)
        assert "This model's build goes on" not in visitor.run().text
    job._report(Status(state="cancelled"))
    assert "will answer better. Finish it with: kgcore build" in visitor.run().text
