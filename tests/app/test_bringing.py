"""A brought model, a stored signal and several seeds, on the pages."""

import pytest
from listing import best, listed

import kgcore
from kgcore.building import jobs, managing
from kgcore.rerank.queries import held_out_queries
from pages.sections.data.draft import Draft

pytestmark = pytest.mark.filterwarnings("ignore::kgcore.errors.Notice")


@pytest.fixture
def folder(graph, tmp_path, monkeypatch):
    """Its jobs run in this process."""
    monkeypatch.setattr(jobs.Job, "resume", jobs.Job.run)
    settings = {"epochs": 1, "dimensions": 4, "n3": 0}
    kgcore.build(graph, tmp_path / "w", signals=[], map="pca", settings=settings, sample=60)
    return tmp_path / "w"


def test_from_an_upload_to_a_base_and_an_ensemble(open_app, folder, graph, model):
    draft = Draft("bring-w")
    table = listed(graph, model.reranker.base.embeddings.scores, best(20))
    draft.upload("gnn.csv", table.assign(asked="both").to_csv(index=False).encode())
    visitor = open_app("data", folder, data="Bring a model")
    visitor.app.session_state["data.drafts"] = {draft.name: draft}
    assert 'gnn.csv, line 2: "asked" is "both"' in visitor.run().text and "Bring it in" not in visitor.buttons
    draft.upload("gnn.csv", table.to_csv(index=False).encode())
    visitor.run().set("multiselect", "Signals", [])
    assert "with about 20 candidates each" in visitor.text
    assert '"w" is ready' in visitor.click("Bring it in").text
    assert not managing.foreign_files(folder) and not list(folder.glob("job/scores/*"))

    visitor.follow({"data": "Add a model or a signal"}).set("multiselect", "Signals", ["gnn"]).click(
        "Add to this workspace"
    )
    visitor.set("selectbox", "Add to", "model:gnn").set("multiselect", "Signals", ["prototypes"])
    visitor.click("Add to this workspace")
    assert kgcore.open(folder).models["signals"].tolist() == ["gnn", "prototypes"]

    visitor.follow({}).go("predict")
    assert visitor.sliders()["gnn"] > 0 and visitor.slide(gnn=0.2).sliders()["gnn"] == 0.2
    assert 'borrow those of "complex"' in visitor.follow({"model": "gnn"}).text
    covered = held_out_queries(graph).tolist()
    entity, relation = next(query for query in graph.train[:, :2].tolist() if query not in covered)
    asked = {"entity": graph.entities.ids[entity], "relation": graph.relations.ids[relation]}
    assert "do not cover this query" in visitor.follow(asked | {"model": "gnn"}).text
    assert "The ranking goes without it" in visitor.follow(asked | {"model": "complex"}).text


def test_more_seeds_and_each_candidates_ranks(open_app, folder, graph):
    visitor = open_app("data", folder, data="Add a model or a signal")
    visitor.set("multiselect", "Signals", []).set("selectbox", "Map", "pca").set("number_input", "Seeds", 2)
    visitor.click("Add to this workspace")
    asked = {"entity": graph.entities.ids[0], "relation": graph.relations.ids[0]}
    (shown,) = visitor.follow(asked).go("predict").follow(asked).app.dataframe
    expected = kgcore.open(folder).predict(head=asked["entity"], relation=asked["relation"])
    assert shown.value["by seed"].tolist() == expected["seed_ranks"].tolist()
