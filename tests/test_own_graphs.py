"""The product judged from outside, as `benchmarks/own_graphs.py` judges it, on small generated graphs."""

import json

import numpy as np
import pandas as pd
import pytest
from small import FAMILIES, QUICK

import kgcore
from benchmarks.own_graphs import build, hidden_fact_mrr, stated_and_true

FIRST = 100


def test_reranking_finds_the_hidden_facts_and_discover_states_how_many_are_true(lacking):
    lab, given, hidden = lacking
    found = hidden_fact_mrr(lab, given, hidden)
    assert found.reranked > max(0.8, found.base)
    stated, true = stated_and_true(lab, hidden, FIRST)
    assert true > 0.7
    assert stated == pytest.approx(true, abs=0.15)


def test_a_complete_graph_is_neither_flattered_by_its_mirrors_nor_said_to_lack_much(tmp_path):
    lab = build(FAMILIES, tmp_path, QUICK)
    assert stated_and_true(lab, FAMILIES[:0], FIRST)[0] < 0.15
    assert "already linked in train" not in lab.evaluate(by="link")["link"].tolist()


def test_a_question_is_answered_from_every_fact_and_a_held_out_one_by_the_view_that_never_saw_it(lacking, command):
    lab, given, _ = lacking
    graph, folder = lab.graph, lab.workspace.store.folder
    fact = next(fact for fact in graph.test if graph.degrees[fact[::2]].all())
    head, relation, tail = graph.entities.ids[fact[0]], graph.relations.ids[fact[1]], graph.entities.ids[fact[2]]
    own = lab.predict(head=head, relation=relation, top=1000)
    assert tail not in own["id"].tolist()
    assert (set(own["view"]), set(own["status"])) == ({"final"}, {"new"})
    _, shown, said = command("predict", folder, "--head", head, "--relation", relation, "--answer", tail, "--json")
    assert (json.loads(shown)["view"], json.loads(shown)["answer"]["status"]) == ("measured", "held out")
    assert "measured view" in said
    assert f"all {len(given):,} facts" in command("predict", folder, "--head", head, "--relation", relation)[2]
    measured = lab.workspace.model().reranker.base.embeddings.entities
    exported = lab.table("embeddings").filter(regex=r"^d\d").to_numpy()
    assert 0.8 < np.corrcoef(measured.ravel(), exported.ravel())[0, 1] < 0.999


def test_a_fact_has_one_probability_which_follows_the_ranking(lacking):
    lab = lacking[0]
    suggestions = lab.discover(top=FIRST)
    assert suggestions["probability"].is_monotonic_decreasing and suggestions["probability"].nunique() > 0.95 * FIRST
    for each in suggestions[::10].to_dict("records"):
        given = "head" if each["asked"] == "tail" else "tail"
        query = {given: each[f"{given} id"], "relation": each["relation id"]}
        listed = lab.predict(**query, top=40).set_index("id")["probability"]
        assert listed.is_monotonic_decreasing
        answer = each[f"{each['asked']} id"]
        restricted = lab.predict(**query, candidates=[answer, listed.index[-1]])["probability"][0]
        batch = lab.predict_many(pd.DataFrame([query])).set_index("id")["probability"][answer]
        explained = lab.explain(each["head id"], each["relation id"], each["tail id"], each["asked"]).attrs
        found = [listed[answer], restricted, batch, explained["probability"]]
        assert found == pytest.approx([each["probability"]] * 4, abs=0.01)


@pytest.mark.parametrize(
    ("query", "why"),
    [
        ({"head": "town 0", "relation": "spouse"}, "hardly ever have this relation"),
        ({"head": "person 0", "relation": "spouse", "weights": {"mu": 0.123}}, "tuned weights only"),
    ],
)
def test_where_there_is_no_probability_it_says_why(lacking, query, why):
    found = lacking[0].predict(**query)
    assert found["probability"].isna().all()
    assert why in found.attrs["remarks"][0]


def test_a_query_that_lacks_nothing_has_no_likely_answer(lacking):
    lab, given, _ = lacking
    housed = given[given["relation"] == "lives in"][:30].assign(tail="?")
    assert lab.predict_many(housed, top=1, reasons=0)["probability"].mean() < 0.2


def test_with_nothing_held_out_the_pre_trained_ranker_serves_alone(lacking, tmp_path):
    _, given, hidden = lacking
    lab = kgcore.build(kgcore.load(given, holdout=0), tmp_path, map="pca", settings=QUICK)
    found = hidden_fact_mrr(lab, given, hidden)
    assert found.reranked > max(0.8, found.base)
    head, relation, tail = hidden[hidden["relation"] == "spouse"].iloc[0]
    first = lab.predict(head=head, relation=relation, reasons=1).iloc[0]
    assert (first["id"], first["view"]) == (tail, "final")
    assert head in first["reason"] and tail in first["reason"]
