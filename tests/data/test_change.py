from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small import graph_of

from kgcore.data.change import Change, applied, facts_by_id
from kgcore.data.change_reading import read_change
from kgcore.data.parts import Attributes
from kgcore.data.split import split_further
from kgcore.errors import UserError

GRAPH = graph_of([(0, 0, 1), (1, 0, 2), (2, 1, 3)])
FACTS = st.lists(
    st.tuples(*map(st.sampled_from, (["e0", "e1", "e2", "x"], ["r0", "r1", "q"], ["e1", "e2", "e3", "y"])))
)


def by_id(graph, split="train"):
    return set(facts_by_id(graph, graph.facts(split)))


@given(FACTS, FACTS)
def test_a_change_is_set_arithmetic_and_keeps_every_position(added, removed):
    expected = (by_id(GRAPH) | set(added)) - set(removed)
    difference = applied(GRAPH, Change(tuple(added), tuple(removed))) if expected else None
    if difference is not None:
        after = difference.after
        assert by_id(after) == expected and len(after.train) == len(expected)
        assert (after.entities.ids[:4], after.relations.ids[:2]) == (GRAPH.entities.ids, GRAPH.relations.ids)
        assert set(facts_by_id(after, difference.added)) == expected - by_id(GRAPH)
        assert set(facts_by_id(after, difference.removed)) == by_id(GRAPH) - expected


def test_a_name_stands_for_its_one_bearer_and_is_refused_where_it_has_two():
    named = replace(GRAPH, entities=replace(GRAPH.entities, names=["Lyon", "Paris", "Paris", "Nice"]))
    assert applied(named, Change(added=(("Lyon", "r0", "Nice"),))).added.tolist() == [[0, 0, 3]]
    with pytest.raises(UserError, match='"e1", "e2"'):
        applied(named, Change(added=(("Lyon", "r0", "Paris"),)))
    own = applied(named, Change(entities={"Paris": Attributes(name="Paris, Texas")}))
    assert str(own) == '1 new entity ("Paris, Texas")'


def test_text_that_is_left_empty_stays():
    described = replace(GRAPH, entities=replace(GRAPH.entities, descriptions=list("abcd")))
    difference = applied(described, Change(entities={"e1": Attributes(type="town"), "e2": Attributes(description="z")}))
    assert (list(difference.after.entities.descriptions), difference.after.entities.types[1]) == (list("abzd"), "town")
    assert (difference.edited.tolist(), difference.reworded.tolist()) == ([1, 2], [2])


def test_tables_by_relation_make_room_for_new_ones():
    difference = applied(GRAPH, Change(added=(("e0", "q", "e1"),)))
    assert difference.widened(np.array([1, 2, 3, 4])).tolist() == [1, 2, 0, 3, 4, 0]


def test_a_table_of_entities_alone_is_a_change(tmp_path):
    (tmp_path / "entities.csv").write_text("id,name,description\nx,Xanten,a town on the Rhine\n")
    change = read_change(tmp_path / "entities.csv")
    assert (change.added, change.entities["x"][:2]) == ((), ("Xanten", "a town on the Rhine"))


def test_what_a_source_denies_stays_denied_after_measuring_again(tmp_path):
    (tmp_path / "train.tsv").write_text("e0\tr0\tnew\n")
    (tmp_path / "valid_negatives.tsv").write_text("e1\tr0\tnew\n")
    difference = applied(GRAPH, read_change(tmp_path))
    assert str(difference).endswith("1 fact denied")
    assert split_further(GRAPH, difference.after).denied == (("e1", "r0", "new"),)


def test_measuring_again_keeps_each_facts_side_and_deals_the_new_ones(graph):
    measured = replace(graph, split_here=("valid", "test"))
    ids = graph.entities.ids
    new = tuple((f"new {i % 40}", "r0", ids[i]) for i in range(240))
    gone = facts_by_id(graph, graph.test[:5])
    again = split_further(measured, applied(graph.merged, Change(new, gone)).after)
    for split, dealt in {"train": 200, "valid": 20, "test": 20}.items():
        assert by_id(again, split) - set(new) == by_id(graph, split) - set(gone)
        assert len(by_id(again, split) & set(new)) == dealt
