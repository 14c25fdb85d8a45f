import numpy as np
import pytest

from kgcore.analysis.examples import examples
from kgcore.building.demo import MODELS
from kgcore.metrics.summary import summarise
from kgcore.signals import text
from kgcore.signals.registry import WEIGHTS
from kgcore.signals.signal import SignalState


def test_it_ships_six_models_with_every_signal_and_a_umap_in_30_mb(demo):
    assert list(demo.manifest.models) == [*MODELS, "distmult-paper"]
    assert all(
        len(demo.model(name).entry.signals) == 3 and demo.model(name).map_methods[0] == "umap" for name in MODELS
    )
    assert sum(path.stat().st_size for path in demo.store.folder.rglob("*")) < 30e6


@pytest.mark.parametrize("name", ["everything", "papers", "text"])
def test_its_saved_test_ranks_follow_from_the_shipped_weights_with_no_encoder(demo, monkeypatch, name):
    monkeypatch.setattr(text, "is_downloaded", lambda *given: False)
    model = demo.model().method(name)
    saved = model.results("test")
    ranks = model.reranker.ranks(saved.rows, "test", [model.tuned])[0]
    assert (ranks == saved.ranks["reranked"]).mean() > 0.995
    before, after = summarise(saved.ranks["base"])["hits@1"], summarise(ranks)["hits@1"]
    assert after >= (2 * before if name == "everything" else before + 0.10)


def test_the_papers_weights_count_in_their_methods_and_none_is_at_the_end_of_its_grid(demo):
    for name in ("prototypes", "papers"):
        tuned = demo.model().method(name).tuned.shared
        assert tuned["beta"] > 0 and tuned["gamma"] > 0
    for name in MODELS:
        assert all(
            own.shared.get("lambda", 0) < WEIGHTS["lambda"].most for own in demo.model(name).entry.variants.values()
        )


def test_a_new_query_without_the_encoder_says_so_and_keeps_its_other_signals(demo, monkeypatch):
    monkeypatch.setattr(text, "is_downloaded", lambda *given: False)
    scored = demo.model().score_query(17, 3)
    assert "needs the encoder" in scored.missing["text"]
    assert set(scored.signal_scores) == {"beta", "gamma", "mu"}


def test_its_cached_text_scores_are_those_of_the_real_encoder(demo):
    model = demo.model()
    cached = model.reranker.signals["text"]
    if cached.missing_download():
        pytest.skip("The cross-encoder has not been downloaded.")
    entity, relation, answer = examples(model, "fixed")[0].tolist()
    pairs = [
        cached.pair(entity, relation, c)
        for c in model.score_query(entity, relation, "valid", answer).signal_scores["lambda"].entities.tolist()
    ]
    empty = cached.state.arrays | {"keys": np.empty(0, np.int64)}
    fresh = text.TextSignal(cached.base, cached.settings, SignalState(empty, cached.state.shared), cached.artifacts)
    np.testing.assert_allclose(fresh.probabilities(pairs), cached.probabilities(pairs), atol=0.04)


def test_its_kept_evidence_is_what_the_ranker_computes(demo):
    model = demo.model()
    for entity, relation, _ in demo.graph.directed(demo.graph.valid[:5]).tolist():
        scored, evidence = model.score_query(entity, relation), model.reranker.signals["evidence"]
        (found,) = evidence.extractor.extract(
            [scored.query], [scored.base], 0, scored.signal_scores["mu"].entities[:10]
        )
        np.testing.assert_allclose(
            evidence.values(scored.query, found) * model.entry.unit,
            scored.signal_scores["mu"].values[:10],
            atol=0.05,
        )
