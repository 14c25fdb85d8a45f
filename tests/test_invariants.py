"""The promises that the whole design rests on. The rank function's own are in tests/metrics."""

import json
from dataclasses import replace

import numpy as np
import pytest

from kgcore.analysis.answers import answer_one
from kgcore.analysis.asking import RankingConfig
from kgcore.analysis.tuning_set import TuningSet
from kgcore.building.build import build
from kgcore.data.graph import Labels
from kgcore.metrics.ranks import filtered_ranks
from kgcore.rerank.weights import ZERO, Weights
from kgcore.workspace.workspace import Workspace

MIXED = {"alpha": 0.3, "beta": 0.2, "gamma": 0.4, "epsilon": 0.1, "mu": 0.8, "lambda": 5.0}


def test_zero_weights_give_the_base_ranking(model):
    rows, embeddings = model.graph.directed(model.graph.test), model.reranker.base.embeddings
    for entity, relation, answer in rows[::20].tolist():
        scored = model.score_query(entity, relation, "test", answer)
        assert len(scored.signal_scores) == 4
        assert np.array_equal(
            model.predict(scored, ZERO).scores, embeddings.scores(np.array([entity]), np.array([relation]))[0]
        )
    assert np.array_equal(
        model.results("test").ranks["base"], filtered_ranks(embeddings.scores, rows, model.reranker.known("test"))
    )


def test_a_filter_decides_who_is_on_a_shortlist_but_never_a_value(model):
    allowed, changed = np.arange(300) % 3 > 0, 0
    for entity, relation, answer in model.graph.directed(model.graph.test)[::10].tolist():
        plain = model.score_query(entity, relation)
        for other in (
            model.score_query(entity, relation, "test", answer),
            model.score_query(entity, relation, allowed=allowed),
        ):
            for key in ("mu", "lambda"):
                one, two = (
                    dict(zip(s.signal_scores[key].entities, s.signal_scores[key].values, strict=True))
                    for s in (plain, other)
                )
                assert all(one[c] == pytest.approx(two[c], abs=0.02) and one[c] >= 0 for c in one.keys() & two.keys())
                changed += one.keys() != two.keys()
    assert changed


def test_the_answer_is_never_slipped_in(model):
    outside = 0
    for entity, relation, answer in model.graph.directed(model.graph.valid)[::4].tolist():
        asked = model.score_query(entity, relation, "valid", answer)
        # The same question, with the answer as just another rival.
        blind = replace(
            asked.query, filtered=asked.query.filtered[asked.query.filtered != answer], targets=np.empty(0, int)
        )
        (unasked,) = model.reranker.score_queries([blind])
        # One reference order serves all of a query's answers, so it counts the rival that gives way to one of them.
        gives_way = {*asked.signal_scores["mu"].entities} - {*asked.signal_scores["mu"].given(answer).entities}
        for key in ("mu", "lambda"):
            listed = asked.signal_scores[key].given(answer).entities.tolist()
            staying = [entity for entity in listed if entity not in gives_way]
            assert len(listed) == len(unasked.signal_scores[key].entities)
            assert staying == unasked.signal_scores[key].entities[: len(staying)].tolist()
            outside += answer not in unasked.signal_scores[key].entities
    assert outside


def test_changing_test_changes_nothing_that_is_learned(graph, model, request_for, tmp_path):
    taken = set(map(tuple, np.concatenate([graph.train, graph.valid]).tolist()))
    other = np.array(
        [fact for fact in sorted({(h, r, (t + 7) % 300) for h, r, t in graph.test[:90].tolist()}) if fact not in taken]
    )
    build(replace(graph, test=other), tmp_path, request_for())
    changed = Workspace(tmp_path)
    entry = changed.model().entry
    assert (entry.vectors, entry.unit, entry.variants, entry.map) == (
        model.entry.vectors,
        model.entry.unit,
        model.entry.variants,
        model.entry.map,
    )
    assert changed.manifest.shared == model.artifacts.names
    for name in ["ranks.valid", *(key for key in model.saved if key.endswith(".train"))]:
        np.testing.assert_allclose(changed.model().saved[name], model.saved[name], atol=1e-5)
    for layer in ("first", "last", "lift"):
        assert np.array_equal(
            *(each.reranker.signals["evidence"].state.arrays[layer] for each in (model, changed.model()))
        )


def test_one_rank_in_python_on_the_command_line_in_the_tuner_and_the_metrics(built, model, command):
    """The pages are held to the same ranks in `app/test_predict_logic.py`."""
    weights, graph = Weights(shared=MIXED), model.graph
    results, tuning_set = model.results("valid", weights), TuningSet(model, None, "valid")
    measured = results.ranks["reranked"]
    assert (measured != results.ranks["base"]).mean() > 0.3
    assert np.array_equal(tuning_set.rows, results.rows)
    assert np.array_equal(tuning_set.ranks(weights), measured)
    assert np.array_equal(tuning_set.before, results.ranks["base"])
    in_python = [
        answer_one(RankingConfig(model, weights), row[:2], top=1, answer=row[2]).answer["rank"]
        for row in results.rows[::5].tolist()
    ]
    assert in_python == measured[::5].tolist()
    for index in (0, 399):
        entity, relation, answer = results.rows[index]
        query = (
            "--head" if relation < 6 else "--tail",
            graph.entities.ids[entity],
            "--relation",
            graph.relations.ids[relation % 6],
        )
        _, out, _ = command(
            "predict",
            built,
            *query,
            "--answer",
            graph.entities.ids[answer],
            "--json",
            *(f"--weight={k}={v}" for k, v in MIXED.items()),
        )
        assert json.loads(out)["answer"]["rank"] == measured[index]


def test_ids_are_opaque_and_names_need_not_be_unique(graph, request_for, tmp_path):
    ids = ["007", "7", "7.0", "NA", "null", " x", "=1+1", *graph.entities.ids[7:]]
    namesakes = replace(graph, entities=Labels(ids, ["Paris"] * 300, graph.entities.descriptions, graph.entities.types))
    build(namesakes, tmp_path, request_for([]))
    workspace = Workspace(tmp_path)
    assert list(workspace.graph.entities.ids) == ids
    assert len({record["id"] for record in answer_one(RankingConfig.of(workspace), (0, 0), top=20).candidates}) == 20
