"""A method is a model with only some of its signals, and ranks as if the others had never been built."""

import json

import numpy as np
import pytest

from kgcore.building.build import build
from kgcore.data.change import Change
from kgcore.errors import UserError
from kgcore.rerank.methods import subsets
from kgcore.rerank.weights import Weights
from kgcore.workspace.what_if import WhatIf
from kgcore.workspace.workspace import Workspace


def test_each_subset_has_one_label():
    assert subsets([]) == {"base": (), "reranked": ()}
    assert list(subsets(["text"])) == ["base", "reranked"]
    assert list(subsets(["prototypes", "text"])) == ["base", "prototypes alone", "text alone", "reranked"]
    assert subsets(["prototypes", "evidence", "text"])["without evidence"] == ("prototypes", "text")
    assert subsets(["prototypes", "evidence", "text", "fame"])["prototypes and text"] == ("prototypes", "text")


def test_a_method_ranks_as_a_model_that_was_built_with_only_its_signals(model, graph, request_for, copy):
    assert "evidence" in model.reranker.references["text"].signals()
    build(graph, copy, request_for(["prototypes", "text"], name="papers"))
    apart = Workspace(copy).model("papers")
    for name, other in (("papers", apart), ("text", apart.method("text"))):
        method = model.method(name)
        assert method.tuned == other.tuned
        ours, theirs = (each.results("test", Weights(shared={"lambda": 30})).ranks for each in (method, other))
        assert np.array_equal(ours["reranked"], theirs["reranked"])
        assert not np.array_equal(ours["reranked"], ours["base"])
        for entity, relation, _ in graph.directed(graph.test)[::40].tolist():
            read = (each.score_query(entity, relation).signal_scores["lambda"].entities for each in (method, other))
            assert np.array_equal(*read)


def test_a_methods_saved_ranks_are_those_that_it_gives_and_a_what_if_keeps_its_shortlist(model):
    assert model.methods == ["base", "prototypes", "text", "papers", "everything"]
    for method in map(model.method, model.methods):
        results = method.results("valid")
        anew = method.reranker.ranks(results.rows, "valid", [method.tuned])[0]
        assert np.array_equal(results.ranks["reranked"], anew)
    view = WhatIf(model.method("text"), Change(added=(("a newcomer", model.graph.relations.ids[0], "e1"),)))
    scored = view.score_query(0, 0)
    unknown = np.setdiff1d(np.arange(len(scored.base)), scored.query.filtered)
    assert list(scored.signal_scores) == ["lambda"]
    assert set(scored.signal_scores["lambda"].entities) == set(unknown[np.argsort(-scored.base[unknown])[:4]])


def test_the_command_line_takes_a_method(built, model, command):
    _, out, _ = command("evaluate", built, "--method", "text", "--json")
    assert json.loads(out)["reranked"]["mrr"] == pytest.approx((1 / model.results("test").ranks["text alone"]).mean())
    code, _, err = command("evaluate", built, "--method", "text", "--weight", "mu=1")
    assert code and "leaves out the evidence signal" in err
    with pytest.raises(UserError, match="It has: base, prototypes, text, papers, everything"):
        model.method("magic")
