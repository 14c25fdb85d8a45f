import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgcore.data.load import load
from kgcore.data.options import ImportOptions
from kgcore.errors import UserError

RING = [(f"e{i:02}", f"r{step % 2}", f"e{(i + step) % 50:02}") for i in range(50) for step in range(1, 5)]


def split(rows, **options):
    return load(pd.DataFrame(rows), ImportOptions(**options))


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    st.sets(st.tuples(*map(st.sampled_from, ("abcdefghij", "rst", "abcdefghij"))), min_size=1, max_size=40).map(sorted),
    st.integers(0, 2**63 - 1),
    st.sampled_from([None, "target", "head", "tail"]),
)
def test_any_split_is_sound(facts, rows, seed, mode):
    options = {"target": rows[0][1] if mode else None, "cold_start": mode if mode in ("head", "tail") else None}
    graph = split(rows, seed=seed, holdout=0.3, **options)
    train, valid, test = (facts(graph, name) for name in ("train", "valid", "test"))
    assert facts(graph) == rows
    assert {fact[1] for fact in train} == {fact[1] for fact in rows}
    if mode:
        assert {frozenset(fact[::2]) for fact in valid + test} == {
            frozenset(fact[::2]) for fact in valid + test if fact[1] == options["target"]
        }
    for name in ("valid", "test"):
        entities, relations, _ = graph.evaluation_rows(name).T
        assert (graph.degrees[entities] > 0).all()
        if options["cold_start"]:
            assert not {*zip(entities, relations, strict=True)} & {*map(tuple, graph.directed(graph.train)[:, :2])}
    assert split(rows[::-1], seed=seed, holdout=0.3, **options).fingerprint == graph.fingerprint


def test_sizes_follow_the_holdout_and_the_target():
    def sizes(**options):
        graph = split(RING, **options)
        return len(graph.train), len(graph.valid), len(graph.test)

    assert sizes() == (160, 20, 20)
    assert sizes(holdout=0.05) == (180, 10, 10)
    assert sizes(holdout=0) == (200, 0, 0)
    assert sizes(target="r1") == (180, 10, 10)


def test_a_seed_means_the_same_split_everywhere(facts):
    assert facts(split(RING, holdout=0.005), "valid", "test") == [("e08", "r1", "e11"), ("e40", "r0", "e44")]
    assert facts(split(RING, seed=1), "test") != facts(split(RING), "test")


def couples(one_way=0.0, back="spouse"):
    """500 married couples in ten towns. A share of the marriages is recorded from one side only."""
    rows = [(f"{sex}{i}", "lives in", f"town{i % 10}") for sex in "ab" for i in range(500)]
    rows += [(f"a{i}", "spouse", f"b{i}") for i in range(500)]
    return rows + [(f"b{i}", back, f"a{i}") for i in range(int(500 * one_way), 500)]


def share_with_a_mirror_in_train(graph, facts):
    linked = {fact[::2] for fact in facts(graph, "train")}
    held = [fact for fact in facts(graph, "valid", "test") if fact[1] != "lives in"]
    return sum(fact[::-2] in linked for fact in held) / len(held)


@pytest.mark.parametrize("back", ["spouse", "wed to"])
def test_facts_that_are_always_stored_both_ways_go_missing_both_ways(facts, back):
    assert share_with_a_mirror_in_train(split(couples(back=back)), facts) == 0


@pytest.mark.parametrize(("one_way", "least", "most"), [(0.2, 0.6, 0.85), (0.04, 0.2, 0.5)])
def test_facts_that_often_lack_their_mirror_go_missing_singly(facts, one_way, least, most):
    assert least < share_with_a_mirror_in_train(split(couples(one_way)), facts) < most


def test_a_cold_start_counts_the_genes_that_have_no_other_disease():
    rows = [(f"d{i}", "caused by", gene) for i in range(400) for gene in (f"common{i % 20}", f"only{i}")]
    rows += [(f"d{i}", "shows", f"symptom{i % 20}") for i in range(400)]
    graph = split(rows, target="caused by", cold_start="head")
    assert (len(graph.evaluation_rows("test")), len(graph.answerable_rows("test"))) == (80, 40)
    assert {graph.side(relation) for relation in graph.evaluation_rows("test")[:, 1]} == {"tail"}
    assert "For 50% of the held-out queries" in " ".join(graph.notes)


def test_valid_is_carved_from_train_when_only_test_is_given(facts):
    graph = load({"train": pd.DataFrame(RING), "test": pd.DataFrame([("e00", "r0", "new")])})
    assert (len(graph.train), len(graph.valid), facts(graph, "test")) == (180, 20, [("e00", "r0", "new")])


@pytest.mark.parametrize("side", ["head", "tail"])
def test_a_cold_start_holds_out_whole_entities(side, facts):
    rows = [(f"d{i}", "caused by", f"g{(i + j) % 40}") for i in range(40) for j in range(3)]
    rows += [(f"{kind}{i}", "like", f"{kind}{(i + 1) % 40}") for kind in "dg" for i in range(40)]
    graph = split(rows, target="caused by", cold_start=side)
    column = 0 if side == "head" else 2
    asked = [{f[column] for f in facts(graph, name) if f[1] == "caused by"} for name in ("train", "valid", "test")]
    assert [len(entities) for entities in asked] == [32, 4, 4]
    assert len(set.union(*asked)) == 40


def test_a_cold_start_needs_a_target_and_replaces_a_given_split():
    source = {"train": pd.DataFrame(RING[:190]), "valid": pd.DataFrame(RING[190:])}
    with pytest.raises(UserError, match="--target"):
        load(source, ImportOptions(cold_start="head"))
    graph = load(source, ImportOptions(cold_start="head", target="r0"))
    assert len(graph.test) >= 10
    assert "given split was set aside" in graph.notes[0]


@pytest.mark.parametrize(
    ("rows", "held", "note"),
    [
        ([(f"leaf{i}", "r", "hub") for i in range(50)], 0, "No fact can be held out without orphaning"),
        ([("a", "r", "b"), ("b", "r", "c"), ("c", "r", "a")], 0, "too few facts"),
        ([(f"e{i}", f"r{min(i, 47)}", f"e{(i + 1) % 50}") for i in range(50)] + [("e48", "r", "e1")], 2, "too sparse"),
    ],
)
def test_a_sparse_or_small_graph_loads_and_says_so(rows, held, note):
    graph = split(rows, columns="1,2,3")
    assert len(graph.valid) + len(graph.test) == held
    assert note in " ".join(graph.notes)
