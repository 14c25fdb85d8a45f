import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small import graph_of

import kgcore
from kgcore.analysis import reports
from kgcore.building.build import build
from kgcore.data.export import write_table
from kgcore.models.registry import MODELS

QUICK = {"signals": [], "map": "pca", "settings": {"epochs": 1, "dimensions": 4, "n3": 0}}


@pytest.fixture(scope="module")
def lab(built):
    return kgcore.open(built)


@pytest.fixture(scope="module")
def query(graph):
    return {"head": graph.entities.ids[graph.valid[0, 0]], "relation": graph.relations.ids[graph.valid[0, 1]]}


def test_predictions_add_up_and_leave_out_training_facts(lab, graph, query):
    table = lab.predict(**query, top=300, weights={"beta": 0.2, "mu": 1, "lambda": 2})
    known = lab.workspace.model().reranker.base.train.answers(*graph.valid[0, :2])
    assert set(table["id"]) == set(graph.entities.ids) - {graph.entities.ids[entity] for entity in known}
    assert table["rank"].is_monotonic_increasing
    np.testing.assert_allclose(
        table[["base_score", "prototypes", "evidence", "text"]].sum(axis=1), table["score"], atol=1e-6
    )


def test_a_batch_gives_what_single_queries_give(lab, query):
    queries = pd.DataFrame([query, {"tail": query["head"], "relation": query["relation"]}])
    batch = lab.predict_many(queries, top=3)
    single = [lab.predict(**query, top=3), lab.predict(tail=query["head"], relation=query["relation"], top=3)]
    assert batch["id"].tolist() == pd.concat(single)["id"].tolist()
    assert batch["asked"].tolist() == ["tail"] * 3 + ["head"] * 3


def test_ids_that_were_numbers_can_be_asked_for_as_numbers(tmp_path):
    facts = pd.DataFrame(np.random.default_rng(0).integers([30, 2, 30], size=(200, 3)), columns=["s", "p", "o"])
    lab = kgcore.build(facts, tmp_path, **QUICK)
    tails, heads = lab.predict(head="0", relation="1", top=3), lab.predict(tail="0", relation="1", top=3)
    pd.testing.assert_frame_equal(lab.predict(head=0, relation=np.int64(1), top=3), tails)
    pd.testing.assert_frame_equal(lab.predict(tail=0.0, relation=1, top=3), heads)
    # The gaps make floats of both columns.
    batch = lab.predict_many(pd.DataFrame({"Head": [0, None], "Relation": 1, "Tail": [None, 0]}), top=3)
    assert batch["id"].tolist() == [*tails["id"], *heads["id"]]
    some = tails["id"].astype(int)[1:]
    assert lab.predict(head=0, relation=1, candidates=some)["id"].tolist() == tails["id"].tolist()[1:]
    assert lab.explain(0, 1, some[1]).attrs["rank"] == 2
    lab.review(0, 1, 2, "accepted")
    assert lab.workspace.reviews.all() == {("0", "1", "2"): "accepted"}


def test_a_lab_that_a_later_build_outdated_is_not_called_damaged(graph, tmp_path):
    kgcore.build(graph, tmp_path, **QUICK)
    old = kgcore.open(tmp_path)
    kgcore.build(graph, tmp_path, seed=1, overwrite=True, **QUICK)
    with pytest.raises(kgcore.UserError, match="built again after it was opened"):
        old.evaluate()


def test_a_restriction_applies_before_the_shortlist_and_in_the_metrics(lab, graph, query):
    last = lab.predict(**query, top=300, weights={"mu": 1})["id"].tolist()[-5:]
    with pytest.warns(UserWarning, match="Atlantis"):
        kept = lab.predict(**query, candidates=[*last, "Atlantis"], weights={"mu": 1})
    assert set(kept["id"]) == set(last)
    assert (kept["evidence"] > 0).all()
    kind = graph.entities.types[graph.test[0, 2]]
    typed = lab.evaluate(types=[kind])
    assert typed.loc["base", "queries"] == sum(
        graph.entities.types[entity] == kind for entity in graph.test[:, ::2].ravel()
    )


def test_explain_agrees_with_predict(lab, query):
    first = lab.predict(**query).iloc[0]
    parts = lab.explain(query["head"], query["relation"], first["id"])
    assert parts["score"].sum() == pytest.approx(first["score"], abs=1e-4)


def test_discover_suggests_only_new_facts_once_each(lab, graph):
    table = lab.discover(top=40, searched=300)
    ids = graph.entities.ids, graph.relations.ids, graph.entities.ids
    known = {
        tuple(of[i] for of, i in zip(ids, fact, strict=True))
        for fact in np.concatenate([graph.train, graph.valid, graph.test])
    }
    facts = set(zip(table["head id"], table["relation id"], table["tail id"], strict=True))
    assert len(facts) == 40 and not facts & known
    weighted = lab.discover(top=3, searched=20, weights={"mu": 1.23})
    assert weighted["probability"].isna().all() and "tuned weights only" in weighted.attrs["remarks"][0]


@pytest.mark.parametrize("by", reports.BREAKDOWNS)
def test_a_breakdown_adds_up_to_the_whole(lab, by):
    groups = lab.evaluate(by=by)
    assert np.average(groups["reranked"], weights=groups["queries"]) == pytest.approx(
        lab.evaluate().loc["reranked", "mrr"]
    )


def test_relation_kinds():
    graph = graph_of(
        [(0, 0, 1), (0, 1, 1), (0, 1, 2), (1, 2, 0), (2, 2, 0), (0, 3, 2), (0, 3, 3), (1, 3, 2), (1, 3, 3)]
    )
    assert (
        list(reports.groups(graph, np.array([(0, r, 1) for r in range(8)]), "relation kind"))
        == ["1-1", "1-N", "N-1", "N-N"] * 2
    )


def test_an_unknown_name_gets_a_suggestion(lab, graph, query):
    with pytest.raises(kgcore.UserError, match="Did you mean"):
        lab.predict(head=graph.entities.names[0] + "x", relation=query["relation"])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda lab, query: lab.predict(**query, candidates=[]), "allows no answer"),
        (lambda lab, query: lab.predict(**query, types=[]), "allows no answer"),
        (lambda lab, query: lab.predict(**query, weigths={}), "'weigths': there is no such argument"),
        (lambda lab, query: lab.predict(**query, weights=[1]), "'weights'"),
        (lambda lab, query: lab.predict(**query, top=-1), "'top'"),
        (lambda lab, query: lab.predict(head=query["head"], relation=None), "'relation'"),
        (lambda lab, query: lab.predict_many(None), "'queries'"),
        (lambda lab, query: lab.discover(searched="all"), "'searched'"),
        (lambda lab, query: lab.review("a", "b", "c", "maybe"), "'decision'"),
        (lambda lab, query: kgcore.open(None), "'workspace'"),
        (lambda lab, query: kgcore.load(3.5), "'source'"),
        (lambda lab, query: kgcore.build(lab.graph, None), "'out'"),
        (lambda lab, query: kgcore.build(lab.graph, "w", epochs=3), "no option called 'epochs'"),
        (lambda lab, query: kgcore.build(lab.graph, "w", seed=-1), "seed"),
        (lambda lab, query: kgcore.build(lab.graph, "w", settings=None), "settings"),
        (lambda lab, query: kgcore.build(lab.graph, "w", split_seed=1), "used as it is"),
    ],
)
def test_a_wrong_argument_is_a_user_error_that_names_it(lab, query, call, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(kgcore.UserError, match=cause):
        call(lab, query)
    assert not list(tmp_path.iterdir())


def test_a_target_relation_is_all_that_the_metrics_follow(graph, tmp_path):
    frame = reports.facts(graph, graph.train)[["head id", "relation id", "tail id"]].set_axis(
        ["head", "relation", "tail"], axis=1
    )
    lab = kgcore.build(kgcore.load(frame, target=graph.relations.ids[0]), tmp_path, **QUICK)
    assert len(lab.evaluate(by="relation")) == 1


def test_a_graph_that_cannot_be_split_still_predicts(tmp_path):
    star = pd.DataFrame({"head": "hub", "relation": "has", "tail": [f"leaf {i}" for i in range(12)]})
    lab = kgcore.build(star, tmp_path, map="pca", settings={"epochs": 2})
    assert len(lab.predict(tail="leaf 0", relation="has")) == 10
    assert lab.workspace.model().tuned.shared["mu"] == 0.7
    with pytest.raises(kgcore.UserError, match="holds out no test facts"):
        lab.evaluate()


@pytest.mark.parametrize("name", [name for name in MODELS if name != "complex"])
def test_every_model_works_with_every_signal(graph, copy, request_for, query, name):
    build(graph, copy, request_for(model=name, sample=60, settings={"epochs": 1, "evidence.queries": 120}))
    table = kgcore.open(copy, name).predict(**query, weights={"gamma": 0.5, "mu": 1, "lambda": 1})
    assert (table[["prototypes", "evidence", "text"]].abs().max() > 0).all()


WORDS = st.text(st.characters(exclude_categories=["Cs", "Cc", "Z", "M", "Cf"]), min_size=1, max_size=8)


@settings(max_examples=12)
@given(
    st.lists(st.one_of(WORDS, st.sampled_from(["=1+1", "007", "NA", "1e5", '"'])), min_size=3, max_size=5, unique=True),
    WORDS,
)
def test_ids_and_text_round_trip_through_import_save_and_export(ids, text):
    import unicodedata

    ids, text = (
        list(dict.fromkeys(unicodedata.normalize("NFC", id_) for id_ in ids)),
        unicodedata.normalize("NFC", text),
    )
    facts = pd.DataFrame({"head": ids, "relation": "r", "tail": ids[1:] + ids[:1]})
    about = pd.DataFrame({"id": ids, "name": text, "description": f"{text} <b>\n{text}"})
    with tempfile.TemporaryDirectory() as folder:
        lab = kgcore.build({"triples": facts, "entities": about}, Path(folder) / "w", **QUICK)
        assert set(lab.graph.entities.descriptions) == {f"{text} <b>\n{text}"}
        for suffix, read in {
            "parquet": pd.read_parquet,
            "xlsx": lambda p: pd.read_excel(p, dtype=str, keep_default_na=False),
        }.items():
            back = read(write_table(lab.table("embeddings"), Path(folder) / f"out.{suffix}"))
            assert sorted(back["id"]) == sorted(ids) and set(back["name"]) == {text}
