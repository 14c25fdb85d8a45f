import shutil

import numpy as np
import pytest

import kgcore
from kgcore.building import own_signals
from kgcore.errors import Notice, UserError
from kgcore.rerank import queries as asked
from kgcore.signals import functions

pytestmark = pytest.mark.filterwarnings("ignore::kgcore.errors.Notice")
TINY = {"settings": {"epochs": 1, "dimensions": 4}, "map": "pca"}


def usual(graph, queries):
    """Lifts the relation's usual answers."""
    assert not len(graph.valid) + len(graph.test)
    counts = np.zeros((2, len(graph.relations), len(graph.entities)))
    heads, relations, tails = graph.train.T
    np.add.at(counts[0], (relations, tails), 1)
    np.add.at(counts[1], (relations, heads), 1)
    return np.log1p(counts[(queries["asked"] == "head").to_numpy(int), queries["relation_index"]])


@pytest.fixture(scope="module")
def folder(graph, tmp_path_factory):
    """As of a large graph: only some queries are stored, and of each only some candidates."""
    folder = tmp_path_factory.mktemp("own") / "w"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(asked, "ALL_SCORES", 0)
        patch.setattr(asked, "QUERIES", 50)
        patch.setattr(asked, "FURTHER_QUERIES", 10)
        patch.setattr(own_signals, "BUDGET", 0)
        patch.setattr(own_signals, "FEWEST_KEPT", 60)
        kgcore.build(graph, folder, signals=[usual], final=True, **TINY)
    return folder


@pytest.fixture(autouse=True)
def new_process(folder, monkeypatch):
    monkeypatch.setattr(functions, "_OFFERED", {})


@pytest.fixture(scope="module")
def questions(folder, graph):
    """One whose values are stored, and one whose are not."""
    lists = kgcore.open(folder).workspace.model().reranker.signals["usual"].lists
    covered = lists.covers(graph, graph.train)
    return [
        {"head": graph.entities.ids[head], "relation": graph.relations.ids[relation]}
        for head, relation, _ in (graph.train[covered][0], graph.train[~covered][0])
    ]


def test_it_is_tuned_and_opens_without_its_code(folder, questions):
    assert not any(b"np.add.at" in path.read_bytes() for path in folder.rglob("*") if path.is_file())
    lab = kgcore.open(folder)
    assert lab.evaluate().loc["reranked", "gain"] > 0.01
    stored, new = questions
    found = lab.predict(**stored)
    np.testing.assert_allclose(found["base_score"] + found["usual"], found["score"])
    assert "usual answers. Its value is" in lab.explain(*stored.values(), found["id"][0])["detail"][1]
    with pytest.warns(Notice, match="no saved values for this query"):
        assert not lab.predict(**new)["usual"].any()

    with_code = kgcore.open(folder, signals=[usual])
    assert with_code.predict(**stored).equals(found) and with_code.predict(**new)["usual"].any()


def test_stored_values_are_those_that_the_function_gives_afresh(folder):
    signal = kgcore.open(folder, signals=[usual]).workspace.model().reranker.signals["usual"]
    graph = signal.base.graph
    queries = signal.lists.queries(graph)[::20]
    assert signal.lists.lengths.max() <= 61 < len(graph.entities)
    assert (signal.lists.dense(graph, queries) == signal._computed(queries).dense(graph, queries)).all()


def test_another_function_of_its_name_is_not_taken_for_it(folder, questions, tmp_path):
    other = {"usual": lambda graph, queries: -usual(graph, queries)}
    with pytest.raises(UserError, match="was built with this function"):
        kgcore.open(folder, signals=other)
    assert not kgcore.open(folder).predict(**questions[1])["usual"].any()
    copy = shutil.copytree(folder, tmp_path / "w")
    with pytest.raises(UserError, match="--overwrite"):
        kgcore.build(copy, copy, signals=other)


def test_it_follows_the_facts_with_its_function_and_says_so_without(folder, questions, graph, tmp_path):
    stored = questions[0]
    copy = shutil.copytree(folder, tmp_path / "w")
    lab = kgcore.open(copy)
    rare = lab.predict(**stored, top=300).sort_values("usual")["id"].iloc[0]
    facts = [(head, stored["relation"], rare) for head in graph.entities.ids[:40] if head != stored["head"]]

    def value(lab, **choices):
        return lab.predict(**stored, top=300, **choices).set_index("id")["usual"][rare]

    before = value(lab)
    assert value(lab, assuming=facts) == before
    lab.add(facts)
    with pytest.warns(Notice, match="from before the facts last changed"):
        assert value(lab) == before
    with pytest.raises(UserError, match="cannot be computed again here"):
        kgcore.retrain(copy)
    assert value(kgcore.open(copy, signals=[usual])) > before
    assert value(kgcore.open(folder), assuming=facts) > before


def test_later_builds_keep_its_values_until_it_is_removed(folder, questions, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "w")
    saved = kgcore.open(copy).workspace.model().entry
    model = kgcore.build(copy, copy, signals=["prototypes"], seed=5, overwrite=True).workspace.model()
    assert "usual alone" in model.entry.variants and not model.warnings
    assert model.entry.final.signals["usual"] == saved.final.signals["usual"]
    with pytest.raises(UserError, match="--overwrite"):
        kgcore.build(copy, copy, without=["usual"])
    assert kgcore.build(copy, copy, without=["usual"], overwrite=True).models["signals"][0] == "prototypes"


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        ([lambda graph, queries: 0], "needs a name"),
        ({"text": usual}, "is taken"),
        ({"a b": usual}, "cannot be called"),
        ({"one": lambda graph: 0}, r"called with \(graph, queries\)"),
        ({"few": lambda graph, queries: np.zeros(3)}, "a column for each of the 300"),
        (["usual"], "no signal called 'usual'"),
    ],
)
def test_a_faulty_signal_is_refused_before_training(graph, tmp_path, signals, message):
    with pytest.raises(UserError, match=message):
        kgcore.build(graph, tmp_path / "w", signals=signals)
    assert not (tmp_path / "w").exists()
