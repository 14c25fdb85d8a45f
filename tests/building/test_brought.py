import json
import shutil

import numpy as np
import pandas as pd
import pytest
from listing import best, listed
from small import graph_of

import kgcore
from kgcore.building.brought import ScoreSource
from kgcore.errors import Notice, UserError
from kgcore.rerank.queries import held_out_queries
from kgcore.storage.store import Store

pytestmark = pytest.mark.filterwarnings("ignore::kgcore.errors.Notice")
K = 20
TINY = {"settings": {"epochs": 1, "dimensions": 4}, "map": "pca", "signals": []}


def names(graph, query):
    entity, relation = query
    given = "head" if graph.side(relation) == "tail" else "tail"
    return {given: graph.entities.ids[entity], "relation": graph.relations.ids[graph.undirected(relation)]}


@pytest.fixture(scope="module")
def table(graph, model):
    return listed(graph, lambda *query: 7 * model.reranker.base.embeddings.scores(*query), best(K))


@pytest.fixture(scope="module")
def uncovered(graph):
    covered = set(map(tuple, held_out_queries(graph).tolist()))
    return next(query for query in map(tuple, graph.train[:, :2].tolist()) if query not in covered)


@pytest.fixture(scope="module")
def lab(built, table, request_for, tmp_path_factory):
    folder = shutil.copytree(built, tmp_path_factory.mktemp("brought") / "w")
    settings = {key: value for key, value in request_for(["evidence"]).settings.items() if "." in key}
    return kgcore.bring_scores(folder, folder, table, name="theirs", settings=settings, final=True)


def test_unlisted_candidates_tie_below_the_listed(tmp_path):
    graph = graph_of([(0, 0, 1), (2, 0, 3), (4, 0, 5)], test=[(0, 0, 3), (2, 0, 5)])
    rows = [("e0", "e2", -5), ("e0", "e3", -7), ("e2", "e0", 9), ("e2", "e1", 8)]
    table = pd.DataFrame(rows, columns=["head", "tail", "score"]).assign(relation="r0", asked="tail")
    lab = kgcore.bring_scores(graph, tmp_path, table, **TINY)
    # e5 ties with e2 and e4 for places 3 to 5. The head queries have no list, so five candidates tie in each.
    assert lab.table("ranks")["base rank"].tolist() == [2, 4, 3, 3]
    (warning,) = lab.workspace.model().warnings
    assert "do not cover 2 of the 4 test queries" in warning and "alone, MRR is 0.375" in warning
    assert "does not list it" in lab.explain("e2", "r0", "e5")["detail"][0]


def test_a_table_is_the_base_and_is_reranked(lab, model, table, graph):
    theirs = lab.workspace.model("theirs")
    own = model.results("test").ranks["base"]
    ranks = theirs.results("test").ranks
    assert (ranks["base"] == own)[ranks["base"] <= K].all() and (ranks["base"] > 100)[own > K].all()
    assert (1 / ranks["reranked"]).mean() > (1 / ranks["base"]).mean() + 0.02
    assert (theirs.entry.vectors, theirs.entry.map) == (model.entry.vectors, model.entry.map)
    assert 'borrow those of "complex"' in " ".join(theirs.entry.notes) and not theirs.warnings
    found = lab.predict(**names(graph, held_out_queries(graph)[0]), preset="base", top=3)
    assert np.isin(found["base_score"], table["score"]).all()
    # Only queries with a held-out answer are covered, and a probability fitted on those would be far too high.
    found = lab.predict(**names(graph, held_out_queries(graph)[0]))
    assert found["probability"].isna().all() and "for probabilities" in found.attrs["remarks"][0]


def test_a_query_that_is_not_covered_says_so(lab, graph, uncovered):
    asked = names(graph, uncovered)
    fact = [(asked["head"], asked["relation"], graph.entities.ids[7])]
    for choices in ({}, {"assuming": fact}):
        with pytest.raises(UserError, match="do not cover this query"):
            lab.predict(**asked, **choices)
    both = pd.DataFrame([names(graph, held_out_queries(graph)[0]), asked], columns=["head", "relation", "tail"])
    with pytest.warns(Notice, match="do not cover 1 of the 2 queries.*query 2"):
        assert len(lab.predict_many(both, top=3)) == 3
    found = lab.discover(searched=30, top=5)
    assert "were not searched" in found.attrs["remarks"][0] and len(found) == 5


def test_brought_scores_outlast_a_change_and_say_that_they_do_not_follow_it(graph, table, tmp_path):
    lab = kgcore.bring_scores(graph, tmp_path, table, **TINY)
    asked = names(graph, next(query for query in held_out_queries(graph) if graph.side(query[1]) == "head"))
    before = lab.predict(**asked).set_index("id")["base_score"]
    lab.add([("newcomer", "a new relation", graph.entities.ids[0])])
    with pytest.warns(Notice, match="base scores are as they were brought"):
        after = lab.predict(**asked).set_index("id")["base_score"]
    shared = before.index.intersection(after.index)
    assert len(shared) > 5 and before[shared].equals(after[shared])
    with pytest.raises(UserError, match="do not cover"):
        lab.predict(head="newcomer", relation=graph.relations.ids[0])


def test_from_the_exported_queries_to_a_base_and_a_signal_on_the_command_line(
    model, command, graph, tmp_path, uncovered
):
    folder = tmp_path / "w"
    kgcore.build(graph, folder, **TINY)
    assert command("export", folder, "queries", "--out", tmp_path / "q.csv")[0] == 0
    asked = pd.read_csv(tmp_path / "q.csv").query("needed_for == 'metrics'")
    directed = asked["relation_index"] + len(graph.relations) * (asked["asked"] == "head")
    np.save(tmp_path / "good.npy", model.reranker.base.scores(asked["entity_index"].to_numpy(), directed.to_numpy()))
    bring = ("build", folder, "--out", folder, "--scores", tmp_path / "good.npy", "--signals=none")
    assert command(*bring)[0] == 0 and command(*bring)[0] == 0
    theirs = json.loads(command("evaluate", folder, "--model=good", "--json")[1])["base"]["mrr"]
    assert theirs == (1 / model.results("test").ranks["base"]).mean()

    assert command("build", folder, "--out", folder, "--signals=good")[0] == 0
    figures = json.loads(command("evaluate", folder, "--json")[1])
    assert figures["base"]["mrr"] < theirs / 2 and figures["reranked"]["mrr"] > 0.95 * theirs
    options = [f"--{key}={value}" for key, value in names(graph, uncovered).items()]
    assert "do not cover this query" in json.loads(command("predict", folder, *options, "--json")[1])["missing"]["good"]

    saved = Store(folder).manifest_path.read_bytes()
    np.save(tmp_path / "good.npy", np.zeros((3, 300)))
    code, _, said = command(*bring, "--overwrite")
    assert code == 1 and "has 3 rows" in said and Store(folder).manifest_path.read_bytes() == saved


def test_a_function_may_order_its_columns_and_is_cut_without_regard_to_answers(graph, model):
    order = np.random.default_rng(0).permutation(300)

    def scores(queries):
        directed = queries["relation_index"] + len(graph.relations) * (queries["asked"] == "head")
        return model.reranker.base.scores(queries["entity_index"].to_numpy(), directed.to_numpy())[:, order]

    ids = [f" {graph.entities.ids[entity]}" for entity in order]
    lists = ScoreSource(scores, "held-out", ids, top=K).read(graph, "f").lists
    for query in held_out_queries(graph)[::40].tolist():
        known = model.reranker.base.train.answers(*query)
        ranking = np.argsort(-model.reranker.base.scores(*np.array([query]).T)[0])
        assert set(lists.listed(graph, query)) == {*ranking[~np.isin(ranking, known)][:K], *known}


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (lambda queries: np.zeros((len(queries), 7)), {}, r"shape \(\d+, 7\)"),
        (lambda queries: np.full((len(queries), 300), np.nan), {}, "NaN"),
        (lambda queries: queries["nothing"], {}, "failed when called.*KeyError"),
        (lambda queries: None, {}, "gave a NoneType"),
        (lambda queries: np.zeros(1), {"entity_ids": ["nobody"]}, 'no entity with the id "nobody"'),
        ([1, 2], {}, "Give scores as a table"),
        (lambda queries: np.zeros(300), {"as_signal": "mu"}, "is taken"),
        (lambda queries: np.zeros(300), {"seeds": 2}, "has one seed"),
    ],
)
def test_scores_that_cannot_be_used_leave_nothing_behind(graph, tmp_path, scores, options, message):
    with pytest.raises(UserError, match=message):
        kgcore.bring_scores(graph, tmp_path / "w", scores, queries="held-out", **options)
    assert not (tmp_path / "w").exists()
