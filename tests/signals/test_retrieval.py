import shutil

import numpy as np
import pytest
import torch
from small import graph_of

import kgcore
from kgcore.building.build import build
from kgcore.data.change import Change
from kgcore.errors import UserError
from kgcore.progress import silent
from kgcore.signals.evidence.adjacency import build_adjacency
from kgcore.signals.evidence.features import FeatureExtractor
from kgcore.signals.evidence.head import fit_head
from kgcore.signals.evidence.messages import Edges, received
from kgcore.signals.evidence.retrieval import Retrieval
from kgcore.signals.evidence.sentences import unit_length
from kgcore.workspace.what_if import WhatIf

NO_MENTIONS = np.empty((0, 3), np.int32)


@pytest.fixture(scope="module")
def lab(graph, request_for, tmp_path_factory):
    folder = tmp_path_factory.mktemp("messages")
    settings = {"evidence.messages": True, "evidence.retrieve_back": True}
    build(graph, folder, request_for(["evidence"], settings, sample=60, final=False))
    return kgcore.open(folder)


@pytest.mark.parametrize("as_array", [np.asarray, torch.tensor])
def test_messages_are_scaled_and_shifted_by_their_relation(as_array):
    """Entity 0 has 1 by r0 and by r1's inverse, and 2 by r1. Its text link sends nothing, and 3 has no facts."""
    graph = graph_of([(0, 0, 1), (0, 1, 2), (1, 1, 0)], entities=4)
    adjacency = build_adjacency(graph, np.array([[0, 0, 3]], np.int32))
    text, gains, shifts = (
        as_array(np.float32(rows)[:, None]) for rows in ([1, 10, 100, 7], [1, 2, 3, 4], [0, 5, 0, 0])
    )
    whole = received(gains, shifts, text, Edges.of(adjacency, np.array([0, 3])))
    without = received(gains, shifts, text, Edges.of(adjacency, np.array([0, 0]), left_out=np.array([1, 2])))
    assert whole[:, 0].tolist() == pytest.approx([(10 + 205 + 40) / 3**0.5, 0])
    assert without[:, 0].tolist() == pytest.approx([205, 50 / 2**0.5])


def test_only_a_head_with_messages_finds_an_answer_by_what_it_is_linked_to():
    """Each person owns a pet of their town, and no pet's own text says where it is."""
    random = np.random.default_rng(0)
    people, pets, towns = np.arange(400), np.arange(400, 800), 800 + random.integers(20, size=400)
    facts = [
        np.column_stack([ends, np.full(400, r), to])
        for r, (ends, to) in enumerate([(people, towns), (pets, towns), (people, pets)])
    ]
    graph = graph_of(np.concatenate(facts)[:-100])
    text = unit_length(random.normal(size=(820, 32)).astype(np.float32))
    text[:800] /= 10

    def in_right_town(with_messages):
        head = fit_head(graph, text, rows=30_000, with_messages=with_messages, seed=0, device="cpu", progress=silent)
        logits = Retrieval(head, text, build_adjacency(graph, NO_MENTIONS), None).logits(people[-100:], np.full(100, 2))
        return np.mean(towns[-100:][logits[:, pets[-100:]].argmax(1)] == towns[-100:])

    assert in_right_town(True) > 0.8 > 0.4 > in_right_town(False)


def test_retrieving_back_is_the_candidates_own_query(lab):
    model = lab.workspace.model()
    extractor = model.reranker.signals["evidence"].extractor
    entity, relation, _ = model.graph.valid[0].tolist()
    scored = model.score_query(entity, relation)
    (found,) = extractor.extract([scored.query], [scored.base], 20)
    back = extractor.retrieval.logits(found.order, np.full(len(found.order), model.graph.inverse(relation)))
    np.testing.assert_allclose(found.column("retrieval_back.score"), back[:, entity], atol=1e-3)


def test_messages_follow_a_what_if(lab):
    model = lab.workspace.model()
    what_if = WhatIf(model, Change(added=(("new", "r5", "e299"),)))
    before, after = (view.reranker.signals["evidence"].extractor.retrieval for view in (model, what_if))
    fresh = Retrieval(after.head, after.text, after.adjacency, None).candidates.outputs
    np.testing.assert_allclose(after.candidates.outputs, fresh, atol=1e-5)
    assert np.flatnonzero(abs(fresh[:-1] - before.candidates.outputs).max(1) > 1e-4).tolist() == [299]


def test_messages_go_along_a_new_relation(lab, tmp_path):
    grown = kgcore.open(shutil.copytree(lab.workspace.store.folder, tmp_path / "grown"))
    grown.add([("e1", "admires", "e2")])
    gains = grown.workspace.model().answering.reranker.signals["evidence"].artifact("head")["candidate_gain"]
    assert np.flatnonzero((gains == 1).all(1)).tolist() == [6, 13]
    assert len(grown.predict(head="e3", relation="admires")) == 10


@pytest.mark.parametrize(("role", "name"), [("text", "vectors"), ("head", "candidate_gain")])
def test_tables_of_another_graph_are_refused_before_compiled_code_reads_them(lab, role, name):
    evidence = lab.workspace.model().reranker.signals["evidence"]
    parts = {each: evidence.artifact(each) for each in evidence.state.shared}
    parts[role] = parts[role] | {name: parts[role][name][:-1]}
    with pytest.raises(UserError, match="damaged"):
        FeatureExtractor(evidence.base, evidence.settings, parts)


def test_reasons_are_the_same_from_a_batchs_features_as_from_fresh_ones(lab):
    model = lab.workspace.model()
    evidence = model.reranker.signals["evidence"]

    def check(scored, rows):
        candidate = int(scored.signal_scores["mu"].entities[2])
        (fresh,) = evidence.extractor.extract([scored.query], [scored.base], 0, np.array([candidate]))
        kept = evidence.features_of(scored, candidate)
        np.testing.assert_allclose(kept.values, fresh.values, atol=2e-3)
        assert kept.path_rules.tolist() == fresh.path_rules.tolist()
        return scored in evidence._extracted

    assert sum(model.reranker.each(check, model.graph.train[:40, :2], "train")) > 20
