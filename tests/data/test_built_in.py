import numpy as np
import pytest

from benchmarks.synthetic import synthetic_graph
from kgcore.data import demo
from kgcore.data.load import load
from kgcore.data.options import ImportOptions
from kgcore.errors import UserError


@pytest.fixture(scope="module")
def atlas():
    return demo.demo_graph()


@pytest.mark.parametrize("name", ["demo", "synthetic"])
def test_no_fact_stands_twice_and_held_out_entities_are_in_train(name, atlas):
    graph = atlas if name == "demo" else synthetic_graph(500, 7, 9000, held_out=800)
    everything = np.concatenate([graph.train, graph.valid, graph.test])
    assert len(np.unique(everything, axis=0)) == len(everything)
    assert (len(graph.valid), len(graph.test)) == (800, 800)
    assert graph.degrees[everything[:, ::2]].min() >= 1


def test_the_atlas_is_named_described_and_credited(atlas):
    city = atlas.entities.names.index("Traverse City")
    assert "Michigan" in atlas.entities.descriptions[city]
    assert all(atlas.entities.descriptions)
    assert "Princeton" in atlas.credit


def test_a_target_leaves_the_atlas_as_its_weights_expect_it(atlas):
    graph = load("demo", ImportOptions(target="member of"))
    assert graph.relations.ids[graph.target] == "member of"
    assert graph.entities.ids == atlas.entities.ids
    assert np.array_equal(graph.train, atlas.train)


def test_a_generated_graph_has_its_size_and_follows_its_seed():
    one, same, other = (synthetic_graph(200, 4, 1000, seed=seed, text=True) for seed in (1, 1, 2))
    assert (len(one.entities), len(one.relations), len(one.train)) == (200, 4, 800)
    assert one.fingerprint == same.fingerprint != other.fingerprint
    assert one.has_text
    with pytest.raises(UserError, match="cannot carry"):
        synthetic_graph(3, 1, 100)
