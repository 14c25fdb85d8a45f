from dataclasses import replace

import numpy as np
import pytest
from small import base_of, graph_of

from benchmarks.synthetic import synthetic_graph
from kgcore.building.build import build
from kgcore.data.graph import Labels
from kgcore.metrics.summary import fold_of, query_ids
from kgcore.progress import silent
from kgcore.signals.evidence import network, paths, training, walks
from kgcore.signals.evidence.adjacency import build_adjacency
from kgcore.signals.evidence.examples import Examples
from kgcore.signals.evidence.fitting import shortlists
from kgcore.signals.evidence.mentions import FIRST, IN_NAME, LATER, find_mentions
from kgcore.signals.evidence.neighbourhood import ConstantRules
from kgcore.signals.evidence.prior import read_prior
from kgcore.signals.evidence.reasons import USED
from kgcore.workspace.workspace import Workspace

NO_MENTIONS = np.empty((0, 3), np.int32)
# r0 is "born in", r1 "city of", r2 "citizen of". People 0–3, cities 4 and 5, countries 6 and 7. Person 2 emigrated.
TOWNS = graph_of([(0, 0, 4), (1, 0, 4), (2, 0, 5), (3, 0, 4), (4, 1, 6), (5, 1, 6), (0, 2, 6), (1, 2, 6), (2, 2, 7)])


def test_a_rule_is_counted_on_train_and_applied():
    links = build_adjacency(TOWNS, NO_MENTIONS)
    rules = paths.mine(base_of(TOWNS, "distmult", np.ones((8, 1)), np.ones((3, 1))), links, 2, 1000, True, silent)
    own = slice(*rules["starts"][2:4])
    assert (rules["codes"][own].tolist(), rules["hits"][own].tolist(), rules["totals"][own].tolist()) == (
        [(links.steps + 1) + 2],
        [2],
        [3],
    )
    evidence = paths.PathEvidence(links, 2, rules["codes"][own], np.array([0.25], np.float32))
    assert np.flatnonzero(evidence.strengths(3)).tolist() == [6]
    assert evidence.features(np.arange(8))[0]["best"].tolist() == [0, 0, 0, 0, 0, 0, 0.25, 0]


def walked(links, source):
    """Each path's end and code."""
    room = walks.Walk.empty()
    bundles = room.bundles[1 : walks.walk(links, source, 4, room)]
    return [(end, int(own["code"])) for own in bundles for end in room.ends[own["start"] : own["stop"]].tolist()]


def test_a_walk_finds_every_simple_path():
    links, edges = build_adjacency(TOWNS, NO_MENTIONS), TOWNS.directed(TOWNS.train).tolist()
    routes, expected = [([3], 0)], []
    for _ in range(4):
        routes = [
            ([*seen, t], code * (links.steps + 1) + r + 1)
            for seen, code in routes
            for h, r, t in edges
            if h == seen[-1] and t not in seen
        ]
        expected += [(seen[-1], code) for seen, code in routes]
    assert sorted(walked(links, 3)) == sorted(expected)


def test_work_on_a_hub_is_bounded():
    graph = synthetic_graph(3000, 20, 150_000, held_out=10)
    found = walked(build_adjacency(graph, NO_MENTIONS), int(graph.degrees.argmax()))
    assert 1000 < len(found) <= sum(walks.MOST_PATHS)


def test_peers_vote_for_their_own_answers():
    rules = ConstantRules(build_adjacency(TOWNS, NO_MENTIONS), 2)
    assert np.flatnonzero(rules.strengths(3)).tolist() == [6]
    assert rules.features(np.array([6]))[1][["hits", "total"]].tolist() == [(2, 2)]


def test_mentions():
    names, about = ["Traverse City", "town", "Michigan", "city"], ["One of the towns in northern Michigan.", "", "", ""]
    graph = replace(graph_of([(0, 0, 3)]), entities=Labels(list("abcd"), names, about, [""] * 4))
    assert find_mentions(graph).tolist() == [[0, FIRST, 1], [0, LATER, 2], [0, IN_NAME, 3]]


def test_every_reason_cites_only_training_facts_and_was_used(demo):
    model, facts, told = demo.model(), set(map(tuple, demo.graph.train.tolist())), []
    for entity, relation, answer in demo.graph.directed(demo.graph.valid[:25]).tolist():
        scored = model.score_query(entity, relation, "valid", answer)
        for candidate in model.predict(scored, model.tuned).order(3).tolist():
            told += model.reranker.explain(scored, candidate)["evidence"].reasons
    assert {reason.kind for reason in told} == {"path", "rule", "analogy", "text"}
    assert {(e.head, e.relation, e.tail) for reason in told for e in reason.edges if e.relation is not None} <= facts
    assert all(reason.effect >= USED and (reason.hits or 0) <= (reason.total or 0) for reason in told)


def test_a_validation_query_is_scored_by_the_network_that_never_saw_it(model):
    evidence, row = model.reranker.signals["evidence"], model.graph.valid[:1]
    features = np.random.default_rng(0).normal(size=(5, len(evidence.state.arrays["mean"]))).astype(np.float32)
    fold = int(fold_of(query_ids(row), 2)[0])
    own, other = (
        network.log_probability(evidence.state.arrays, features, row[0, 1], each) for each in (fold, 1 - fold)
    )
    assert np.array_equal(evidence.log_probability(*row[0, :2], features), own)
    assert not np.allclose(own, other)


def test_a_folds_network_never_saw_its_own_queries(model):
    """Other answers for one fold's queries change every network but that fold's."""
    evidence, graph = model.reranker.signals["evidence"], model.graph
    examples = Examples.of(shortlists(evidence, graph.directed(graph.valid), "valid", silent), evidence.settings.k)
    changed = examples.features.copy()
    in_first = fold_of(query_ids(examples.queries), 2) == 0
    known = [examples.names.index(name) for name in read_prior().names if name in examples.names]
    changed[np.ix_(in_first, [0], known)] = 0
    # The features that the prior lacks are standardised on all queries, which no answer enters.
    one, other = (
        training.fit(read_prior(), each, relations=12, settings=evidence.settings, seed=0, progress=silent)["first"]
        for each in (examples, replace(examples, features=changed))
    )
    assert [np.array_equal(one[fold], other[fold]) for fold in (0, 1)] == [True, False]


def test_each_feature_holds_what_its_name_says(model):
    graph, base = model.graph, model.reranker.base
    entity, relation, _ = graph.valid[0].tolist()
    scored = model.score_query(entity, relation)
    (found,) = model.reranker.signals["evidence"].extractor.extract([scored.query], [scored.base], 300)
    order, facts = found.order, graph.train[graph.train[:, 1] == relation]
    linked = graph.adjacency().toarray()
    reverse = base.embeddings.scores(order, np.full(len(order), graph.inverse(relation)))[:, entity]
    expected = {
        "base.score": scored.base[order] / base.temperature,
        "reverse.score": reverse / base.temperature,
        "count.degree": np.log(graph.degrees[order].clip(min=1)),
        "count.as_answer": np.log1p(np.bincount(facts[:, 2], minlength=300)[order]),
        "count.as_query": np.log1p(np.bincount(facts[:, 0], minlength=300)[order]),
        "count.own_degree": np.log(graph.degrees[entity]),
        "count.itself": order == entity,
        "count.facts": np.log(len(facts)),
        "path.linked": np.log1p(1e4) * linked[entity, order] * (order != entity),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found.column(name), values, atol=1e-3, err_msg=name)
    assert (found.column("path.best") >= found.column("path.second")).all()
    kinds = [found.column(f"path.{kind}") for kind in ("one_step", "two_steps", "longer", "text_link", "through_text")]
    assert np.array_equal(found.column("path.best"), np.max(kinds, axis=0))
    assert set(found.names) - set(read_prior().names) == {"base.score", "reverse.score"}


def test_evidence_finds_nothing_in_facts_that_are_noise(graph, request_for, tmp_path):
    """A leak would show as a gain on held-out answers that nothing can predict."""
    random, known = np.random.default_rng(0), set(map(tuple, graph.train.tolist()))
    noise = [
        f
        for f in dict.fromkeys(map(tuple, random.integers([300, 6, 300], size=(900, 3)).tolist()))
        if f not in known and f[0] != f[2]
    ]
    build(
        replace(graph, valid=np.array(noise[:400]), test=np.array(noise[400:800])), tmp_path, request_for(["evidence"])
    )
    model = Workspace(tmp_path).model()
    forced = model.tuned.model_copy(update={"shared": {"mu": 1.0}})
    chance = np.mean(1 / np.arange(1, 301))
    for split in ("valid", "test"):
        assert (1 / model.results(split, forced).ranks["reranked"]).mean() == pytest.approx(chance, abs=0.012)


def test_evidence_helps_without_any_text(request_for, tmp_path):
    random = np.random.default_rng(0)
    born, within = random.integers(300, 500, 300), random.integers(500, 600, 200)
    citizens = np.column_stack([np.arange(300), np.full(300, 2), within[born - 300]])
    train = [
        *((p, 0, c) for p, c in enumerate(born)),
        *((300 + c, 1, k) for c, k in enumerate(within)),
        *citizens[:100],
    ]
    build(graph_of(train, citizens[100:200], citizens[200:]), tmp_path, request_for(["evidence"], model="distmult"))
    ranks = Workspace(tmp_path).model().results("test").ranks
    assert (1 / ranks["reranked"]).mean() > 0.9 > 0.5 > (1 / ranks["base"]).mean()
