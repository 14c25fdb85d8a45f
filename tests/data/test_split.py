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
    assert {word for fact in train for word in fact} == {word for fact in rows for word in fact}
    pairs = [{frozenset(fact[::2]) for fact in part} for part in (train, valid, test)]
    assert sum(map(len, pairs)) == len(set.union(*pairs))
    if mode:
        assert pairs[1] | pairs[2] == {frozenset(fact[::2]) for fact in valid + test if fact[1] == options["target"]}
    if options["cold_start"]:
        warm = {end for fact in train if fact[1] == options["target"] for end in fact[::2]}
        assert not any(pair <= warm for pair in pairs[1] | pairs[2])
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
    assert facts(split(RING, holdout=0.005), "valid", "test") == [("e21", "r1", "e22"), ("e29", "r1", "e32")]
    assert facts(split(RING, seed=1), "test") != facts(split(RING), "test")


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
        ([(f"leaf{i}", "r", f"hub{i % 2}") for i in range(50)] + [("hub0", "r", "hub1")], 1, "too sparse"),
    ],
)
def test_a_sparse_or_small_graph_loads_and_says_so(rows, held, note):
    graph = split(rows)
    assert len(graph.valid) + len(graph.test) == held
    assert note in " ".join(graph.notes)
