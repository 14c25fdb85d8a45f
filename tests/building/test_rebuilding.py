"""A further build changes what it was asked to change, and nothing else."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import kgcore
from kgcore.analysis.exports import split_facts
from kgcore.building.build import build
from kgcore.building.plan import plan
from kgcore.building.request import Request
from kgcore.errors import Notice, UserError
from kgcore.storage.store import Store
from kgcore.workspace.workspace import Workspace

TINY = {"epochs": 1, "dimensions": 4, "n3": 0}
QUICK = {"signals": [], "map": "pca", "sample": 20}
FLAGS = ["--signals=none", "--map=pca", "--sample=20", *(f"--set={key}={value}" for key, value in TINY.items())]


@pytest.fixture(scope="module")
def facts(graph, tmp_path_factory):
    path = tmp_path_factory.mktemp("facts") / "facts.csv"
    table = split_facts(graph)[["head id", "relation id", "tail id"]]
    table.set_axis(["head", "relation", "tail"], axis=1).to_csv(path, index=False)
    return path


def models(folder):
    return Store(folder).manifest().models


@pytest.mark.parametrize(
    "change", [{"settings": {"epochs": 3}}, {"seed": 1}, {"recipe": "best"}, {"model": "distmult", "name": "complex"}]
)
def test_retraining_keeps_every_other_setting_and_signal(model, change):
    old = model.entry
    todo = plan(model.graph, Request(overwrite=True, **change), {"complex": old})
    (training,) = todo.trials
    epochs = change.get("settings", {}).get("epochs", old.training.epochs)
    assert (training.epochs, training.dimensions, training.n3, training.batch) == (epochs, 32, 0.02, 128)
    assert (list(todo.signals), todo.map) == (["prototypes", "evidence", "text"], "pca")
    assert (todo.signals["text"].k, todo.signals["evidence"].k) == (4, 20)


def test_a_request_that_names_no_model_is_of_the_first(model):
    saved = {"mine": model.entry.model_copy(update={"function": "distmult"})}
    todo = plan(model.graph, Request(signals=["prototypes"]), saved)
    assert (todo.name, todo.trials, todo.signals, todo.map) == ("mine", [], {}, None)


def test_an_offer_to_overwrite_names_what_would_be_lost(graph, copy):
    with pytest.raises(UserError, match=r"--name to keep both.*\(complex, with prototypes, evidence, text\)"):
        build(graph, copy, Request(seed=1))
    with pytest.raises(UserError, match=r"deletes its models \(complex\)"):
        build(replace(graph, test=graph.test[1:]), copy, Request())


def test_the_splits_seed_is_apart_from_trainings_and_the_same_in_python(facts, command, tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    assert command("build", facts, "--out", one, "--split-seed=3", *FLAGS)[0] == 0
    assert command("build", facts, "--out", one, "--split-seed=3", "--seed=1", "--name=again", *FLAGS)[0] == 0
    assert [entry.seed for entry in models(one).values()] == [0, 1]
    lab = kgcore.build(facts, two, seed=1, split_seed=3, settings=TINY, **QUICK)
    assert lab.graph.fingerprint == Workspace(one).graph.fingerprint != kgcore.load(facts).fingerprint
    assert models(two)["complex"].vectors == models(one)["again"].vectors


def test_bringing_a_model_again_leaves_it_the_default(graph, tmp_path):
    vectors = np.ones((300, 4)), graph.entities.ids, np.ones((6, 4)), graph.relations.ids
    for name, overwrite in (("first", False), ("second", False), ("first", True)):
        kgcore.bring(graph, tmp_path, "distmult", *vectors, name=name, overwrite=overwrite, **QUICK)
    assert list(models(tmp_path)) == ["first", "second"]


def test_edited_types_arrive_and_a_users_own_files_stay(graph, copy):
    (copy / "objects" / "mine.parquet").write_text("mine")
    before = models(copy)["complex"].results
    build(replace(graph, entities=replace(graph.entities, types=["thing"] * 300)), copy, Request())
    assert set(Workspace(copy).graph.entities.types) == {"thing"}
    assert models(copy)["complex"].results == before
    assert (copy / "objects" / "mine.parquet").read_text() == "mine"


def test_another_map_is_drawn_on_request(model):
    assert plan(model.graph, Request(map="umap"), {"complex": model.entry}).map == "umap"


def test_a_given_split_gets_its_final_view_on_request_and_marks_held_out_facts_until_then(graph, copy):
    head, relation, tail = graph.valid[0]
    query = {"head": graph.entities.ids[head], "relation": graph.relations.ids[relation], "top": 300}
    listed = kgcore.open(copy).predict(**query).set_index("id").loc[graph.entities.ids[tail]]
    assert (listed["status"], listed["view"]) == ("held out", "measured")
    before = models(copy)["complex"].results
    assert graph.entities.ids[tail] not in kgcore.build(copy, copy, final=True).predict(**query)["id"].tolist()
    assert models(copy)["complex"].results == before


def test_a_stopped_build_says_so_everywhere_and_the_next_completes_it(graph, request_for, command, tmp_path):
    def stop(step):
        if step.stage == "Counting path rules":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build(graph, tmp_path, request_for(["prototypes", "evidence"], sample=20), stop)
    query = ("--head", graph.entities.ids[0], "--relation", graph.relations.ids[0])
    for arguments in (("evaluate", tmp_path), ("predict", tmp_path, *query)):
        _, shown, said = command(*arguments, "--json")
        assert "lacks the evidence signal" in said and "not finished" in json.loads(shown)["warnings"][0]
    with pytest.warns(Notice, match="not finished"):
        kgcore.open(tmp_path).evaluate()
    assert command(*said.partition("Finish it with: kgcore ")[2].splitlines()[0].split())[0] == 0
    model = Workspace(tmp_path).model()
    assert (model.warnings, model.entry.signals["evidence"].settings["k"], model.map_methods) == ((), 20, ["pca"])


def test_a_build_that_lacked_its_encoder_is_unfinished_until_it_gets_it(
    graph, encoder, request_for, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    later = "encoder"  # a name on the Hub, which is offline, until a folder has it
    request = request_for(["evidence", "text"], sample=20, settings={"evidence.encoder": later, "text.encoder": later})
    build(graph, tmp_path / "w", replace(request, signals=None, recipe="best"))
    (warning,) = Workspace(tmp_path / "w").model().warnings
    assert "lacks the text signal" in warning and "lacks its sentence vectors" in warning
    shutil.copytree(encoder, later)
    build(graph, tmp_path / "w", Request())
    model = Workspace(tmp_path / "w").model()
    assert not model.warnings and "text" in model.entry.signals["evidence"].shared and "text" in model.entry.signals


def test_overwrite_repairs_damaged_objects_and_keeps_the_settings(graph, request_for, tmp_path):
    build(graph, tmp_path, request_for(["prototypes"], sample=20))
    before = models(tmp_path)["complex"]
    for path in (tmp_path / "objects").iterdir():
        path.write_bytes(b"damaged")
    with pytest.raises(UserError, match=r"damaged.*--overwrite"):
        build(graph, tmp_path, Request())
    build(graph, tmp_path, Request(overwrite=True))
    assert (models(tmp_path)["complex"].vectors, Workspace(tmp_path).model().warnings) == (before.vectors, ())


def test_a_diverged_ranker_is_not_saved(graph, request_for, tmp_path):
    settings = {"evidence.learning_rate": 1, "evidence.weight_decay": 1e6}
    with pytest.raises(UserError, match="diverged"):
        build(graph, tmp_path, request_for(["evidence"], sample=20, settings=settings))
    assert "evidence" not in models(tmp_path)["complex"].signals


def test_reranking_that_is_clearly_worse_is_said_first(copy, command):
    store, model = Store(copy), Workspace(copy).model()
    ranks = model.saved["ranks.test"].copy()
    ranks[-1] = 2 * ranks[0]
    entry = model.entry.model_copy(update={"results": store.put(model.saved | {"ranks.test": ranks})})
    store.publish(store.manifest().model_copy(update={"models": {"complex": entry}}))
    assert command("evaluate", copy)[2].startswith("Note: Reranking makes this model worse")
    assert "Reranking makes this model worse" in command("build", copy, "--out", copy)[2]


def test_a_folder_called_demo_is_not_mistaken_for_the_shipped_one(facts, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "kgcore app ./demo" in command("build", facts, "--out", "demo", *FLAGS)[2]
