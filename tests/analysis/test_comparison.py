import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kgcore
from kgcore.analysis.comparison import Comparison
from kgcore.analysis.systems import system
from kgcore.errors import UserError


@pytest.fixture(scope="module")
def lab(built):
    return kgcore.open(built)


def test_the_gain_is_b_over_a_and_its_p_is_that_of_a_paired_test(demo):
    a, b = (system(demo, name, demo.model()) for name in ("transe", "distmult"))
    rows = np.array([[entity, 0, 9] for entity in range(5)])
    ranks_a, ranks_b = np.array([1.0, 2, 4, 10, 1]), np.array([1.0, 1, 1, 5, 2])
    # B lacks the first row, and lists the others backwards.
    found = Comparison.paired(a, b, [(rows, ranks_a), (rows[:0:-1], ranks_b[:0:-1])], split="test")
    differences = [1 / 2, 3 / 4, 1 / 10, -1 / 2]
    assert found.gain == pytest.approx(0.85 / 4)
    assert found.margin == pytest.approx(1.959964 * stats.sem(differences))
    assert found.p == pytest.approx(2 * stats.norm.sf(np.mean(differences) / stats.sem(differences)), rel=1e-5)
    assert found.counts == {"better": 3, "worse": 1, "same": 0}
    assert found.disagreements()["A rank"].tolist() == [4, 2, 1, 10]
    assert "do not tell" in found.verdict() and "Only those that both have ranked" in repr(found)


def test_the_command_and_python_agree_with_evaluate(command, built, lab):
    evaluated = lab.evaluate()
    printed = json.loads(command("compare", built, "base", "complex", "--json", "--by", "relation")[1])
    found = lab.compare("base", "everything")
    expected = evaluated.loc["reranked", ["gain", "gain margin", "p"]].tolist()
    assert [printed[key] for key in ("gain", "margin", "p")] == pytest.approx(expected)
    assert [found.gain, found.margin, found.p] == pytest.approx(expected)
    assert lab.compare("everything", "base").gain == pytest.approx(-found.gain)
    groups = pd.DataFrame(printed["groups"])
    assert np.average(groups["gain"], weights=groups["queries"]) == pytest.approx(found.gain)


def test_each_disagreement_has_the_ranks_that_predict_gives(lab):
    for row in lab.compare("base", "papers").disagreements().head(3).to_dict("records"):
        triple = row["head id"], row["relation id"], row["tail id"]
        ranks = lab.explain(*triple, asked=row["asked"], method="papers").attrs
        assert (row["A rank"], row["B rank"]) == (ranks["base_rank"], ranks["rank"])


def test_a_preset_is_ranked_anew_and_a_restriction_holds_for_both(copy):
    lab = kgcore.open(copy)
    lab.save_preset("strong", {"mu": 2, "lambda": 0})
    some = list(lab.graph.entities.ids[::2])
    found = lab.compare("popularity", "complex:strong", candidates=some, metric="hits@3")
    evaluated = lab.evaluate(preset="strong", candidates=some).loc["reranked"]
    assert found.metrics()["hits@3"][1] == evaluated["hits@3"] and len(found.rows) == evaluated["queries"]
    assert found.ranks_a.max() <= len(some)


def test_a_bare_method_is_of_the_chosen_model(demo):
    lab = kgcore.Lab(demo)
    own = lab.evaluate(model="transe")["mrr"]
    for found in (lab.compare("base", "transe", model="transe"), lab.compare("transe:base", "transe:tuned")):
        assert found.gain == pytest.approx(own["reranked"] - own["base"])


def test_the_scatter_counts_every_query_once(lab):
    found = lab.compare("base", "everything")
    cells, cell_of_row = found.cells
    assert np.bincount(cell_of_row).tolist() == cells["queries"].tolist()
    assert np.allclose(cells["B rank"].to_numpy()[cell_of_row], found.ranks_b, rtol=0.16)


@pytest.mark.parametrize(
    ("names", "options", "said"),
    [
        (("base", "rotate"), {}, "nothing called .*complex.*papers.*nearest neighbours"),
        (("base", "rotate:base"), {}, 'no model called "rotate"'),
        (("base", "text"), {"metric": "auc"}, "Choose from: mrr"),
        (("base", "text"), {"split": "train"}, "valid or the test"),
    ],
)
def test_a_mistake_names_the_choices(lab, names, options, said):
    with pytest.raises(UserError, match=said):
        lab.compare(*names, **options)
