import errno
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest

import kgcore
from kgcore.building.build import build
from kgcore.building.request import Request
from kgcore.errors import UserError
from kgcore.rerank.weights import Weights
from kgcore.storage.store import Store
from kgcore.workspace.workspace import Workspace


def whole(folder):
    """Read every part of a workspace, and return its manifest."""
    workspace = Workspace(folder)
    for name in workspace.manifest.models:
        assert (
            len(
                kgcore.open(folder, name).predict(
                    head=workspace.graph.entities.ids[0], relation=workspace.graph.relations.ids[0]
                )
            )
            == 10
        )
        assert workspace.model(name).results("test").ranks["base"].min() >= 1
    return workspace.manifest


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_a_full_disk_at_any_write_leaves_the_old_workspace_and_the_build_resumes(
    graph, request_for, tmp_path, monkeypatch
):
    build(graph, tmp_path, request_for(["prototypes"]))
    before, again, sync = whole(tmp_path), request_for(["prototypes"], seed=1, overwrite=True), os.fsync
    for allowed in range(50):
        left = iter(range(allowed))

        def filling(file, left=left):
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            sync(file)

        monkeypatch.setattr(os, "fsync", filling)
        try:
            build(graph, tmp_path, again)
            break
        except UserError as error:
            assert "No space left" in str(error)
            assert whole(tmp_path) == before
    assert allowed > 3
    assert whole(tmp_path).models["complex"].seed == 1
    assert not [*tmp_path.rglob("*.partial"), *tmp_path.glob("work")]


def test_a_killed_build_leaves_the_workspace_whole_and_resumes(copy, command):
    before = whole(copy)
    arguments = ["build", copy, "--out", copy, "--model=distmult", "--signals=none", "--map=pca"]
    arguments += [
        f"--set={setting}" for setting in ("epochs=80", "dimensions=16", "n3=0.02", "patience=99", "batch=128")
    ]
    process = subprocess.Popen(
        [sys.executable, "-m", "kgcore", *arguments],
        env=os.environ | {"KGCORE_CHECKPOINT_SECONDS": "0"},
        stderr=subprocess.DEVNULL,
    )
    try:
        wait_for(lambda: list(copy.glob("work/*/*.checkpoint")))
        process.send_signal(signal.SIGSTOP)
        code, _, said = command(*arguments)
        assert code == 1 and "Another build is writing" in said
    finally:
        process.kill()
        process.wait()
    assert whole(copy) == before
    assert command(*arguments)[0] == 0
    assert list(whole(copy).models) == ["complex", "distmult"]


def test_nothing_is_overwritten_unasked(graph, copy, request_for, tmp_path):
    before = whole(copy)
    for other, request in [
        (graph, request_for(seed=5)),
        (graph, request_for(settings={"text.k": 2})),
        (replace(graph, test=graph.test[1:]), request_for()),
    ]:
        with pytest.raises(UserError, match="--overwrite"):
            build(other, copy, request)
    (tmp_path / "mine" / "objects").mkdir(parents=True)
    with pytest.raises(UserError, match="holds other files"):
        build(graph, tmp_path / "mine", request_for(overwrite=True))
    with pytest.raises(UserError, match="read-only"):
        build(graph, Workspace("demo").store.folder, Request())
    assert whole(copy) == before


def test_building_again_adds_only_what_is_missing(graph, request_for, tmp_path):
    stages = []
    build(graph, tmp_path, request_for([]))
    vectors = whole(tmp_path).models["complex"].vectors
    build(graph, tmp_path, Request(signals=["prototypes"]), stages.append)
    entry = whole(tmp_path).models["complex"]
    assert (entry.vectors, list(entry.signals)) == (vectors, ["prototypes"])
    assert stages and not any(step.stage.startswith("Training") for step in stages)


def test_a_signal_that_must_be_fitted_again_stays_until_that_is_done(graph, request_for, tmp_path):
    build(graph, tmp_path, request_for(["text"]))
    published = set()
    build(
        graph,
        tmp_path,
        request_for(["prototypes"]),
        lambda step: published.add(tuple(Store(tmp_path).manifest().models["complex"].signals)),
    )
    assert published == {("text",)}
    assert list(whole(tmp_path).models["complex"].signals) == ["prototypes", "text"]


def test_the_base_model_can_be_explored_while_text_trains(graph, request_for, tmp_path):
    seen = []

    def look(step):
        if step.stage == "Training the cross-encoder" and not seen:
            seen.append(list(whole(tmp_path).models["complex"].signals))

    build(
        graph, tmp_path, request_for(["prototypes", "text"], model="complex", settings={"text.negatives": "base"}), look
    )
    assert seen == [["prototypes"]]


def test_early_figures_are_of_a_sample_that_a_resumed_build_does_not_keep(graph, request_for, tmp_path, monkeypatch):
    def stop(step):
        if step.stage == "Counting path rules":
            raise KeyboardInterrupt

    def measured_rows():
        return len(Workspace(tmp_path).model().results("valid").rows)

    monkeypatch.setattr("kgcore.building.stages.EARLY_QUERIES", 20)
    with pytest.raises(KeyboardInterrupt):
        build(graph, tmp_path, request_for(["evidence"], {"evidence.text": False}), stop)
    assert 20 <= measured_rows() < 100
    build(graph, tmp_path, Request())
    assert (measured_rows(), whole(tmp_path).models["complex"].sample) == (2 * len(graph.valid), None)


def test_presets_and_reviews_survive_a_retraining_on_a_changed_graph(graph, copy, request_for):
    workspace, fact = Workspace(copy), (graph.entities.ids[0], graph.relations.ids[0], graph.entities.ids[1])
    workspace.presets.save("mine", Weights(shared={"beta": 0.5}))
    workspace.reviews.decide(fact, "rejected")
    with pytest.raises(UserError, match="exists"):
        workspace.presets.save("mine", Weights())
    build(replace(graph, train=graph.train[5:]), copy, request_for([], overwrite=True))
    assert Workspace(copy).presets.all() == {"mine": Weights(shared={"beta": 0.5})}
    assert Workspace(copy).reviews.all() == {fact: "rejected"}


def test_every_damaged_or_missing_object_is_named(copy):
    for path in sorted((copy / "objects").iterdir()):
        content = path.read_bytes()
        for damage in (lambda p=path, c=content: p.write_bytes(c[:-1] + bytes([c[-1] ^ 1])), path.unlink):
            damage()
            with pytest.raises(UserError, match=f"damaged: objects/{path.name}"):
                whole(copy)
                model = Workspace(copy).model()
                model.reranker.signals["evidence"].warm_up()
                model.score_query(0, 0)
                model.map()
        path.write_bytes(content)


@pytest.mark.parametrize(
    ("change", "message", "repairable"),
    [
        (lambda text: text[:40], "not JSON", True),
        (lambda text: '{"name": "a web app"}', "another program", False),
        (lambda text: text.replace('"format": 2', '"format": 3'), "Upgrade", False),
        (lambda text: text.replace('"vectors": "', '"vectors": "../../'), "models.complex.vectors", True),
    ],
)
def test_only_overwrite_replaces_a_damaged_manifest_and_nothing_a_foreign_or_newer_one(
    graph, copy, request_for, change, message, repairable
):
    Workspace(copy).presets.save("mine", Weights(shared={"beta": 0.5}))
    path = Store(copy).manifest_path
    path.write_text(changed := change(path.read_text()))
    for attempt in (lambda: Workspace(copy), lambda: build(graph, copy, Request(overwrite=not repairable))):
        with pytest.raises(UserError, match=message):
            attempt()
    assert path.read_text() == changed
    if repairable:
        build(graph, copy, request_for([], overwrite=True))
        assert list(whole(copy).models) == ["complex"] and list(Workspace(copy).presets.all()) == ["mine"]
