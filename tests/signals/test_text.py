from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small import graph_of

from kgcore.data.graph import Labels
from kgcore.signals.pretrained import load_pretrained
from kgcore.signals.signal import Unavailable
from kgcore.signals.text import encoder as cross_encoder
from kgcore.signals.text.finetune import finetune, wrong_answers
from kgcore.signals.text.inputs import pair_for, share
from kgcore.training import checkpoints
from kgcore.training.checkpoints import Checkpoint


def test_the_papers_input():
    labels = Labels(["a", "b"], ["Cuba", "republic"], ["An island nation.", "A form of rule."], ["", ""])
    graph = replace(graph_of([(0, 0, 1)]), entities=labels)
    assert pair_for(graph, (0, 0, 1), "paper", 500) == ("An island nation. A form of rule.", "Cuba r0 republic")
    assert pair_for(graph, (0, 0, 1), "paper", 20) == ("An island A form of", "Cuba r0 republic")


@given(st.text("ab ", max_size=60), st.text("ab ", max_size=60), st.integers(2, 80))
def test_descriptions_are_cut_evenly_and_only_when_they_must_be(one, other, limit):
    cut = share(one, other, limit)
    assert one.startswith(cut[0]) and other.startswith(cut[1])
    assert len(cut[0]) + len(cut[1]) <= limit
    assert cut[0] == one or len(one) > max(limit // 2, limit - len(other))


def test_the_papers_negative_is_the_top_answer_that_train_lacks(model):
    base = model.reranker.base
    rows = base.graph.directed(base.graph.train[:30])
    for (entity, relation, _), wrong in zip(
        rows, wrong_answers(base, base.embeddings, rows, 1, np.random.default_rng(0)), strict=True
    ):
        order = np.argsort(-base.embeddings.scores(np.array([entity]), np.array([relation]))[0])
        assert wrong == next(c for c in order if c not in base.train.answers(entity, relation))


@pytest.fixture
def examples(graph):
    one, other = graph.relations.names[:2]
    return [((one, name), (other, name)) for name in graph.entities.names]


def test_fine_tuning_learns_and_resumes(encoder, examples, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    how = (encoder, None), examples, 16, 0.01, 0, "cpu"

    def stop(step):
        if step.done == 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        finetune(*how, Checkpoint(tmp_path / "c"), stop)
    steps = []
    resumed, unbroken = finetune(*how, Checkpoint(tmp_path / "c"), steps.append), finetune(*how, Checkpoint())
    assert steps[0].done == 10
    assert all(np.array_equal(resumed[name], unbroken[name]) for name in unbroken)
    scores = cross_encoder.probabilities(
        encoder, None, "learned", resumed, [p for pair in examples for p in pair], "cpu", "fp32"
    )
    assert scores[::2].mean() > 0.8 > 0.2 > scores[1::2].mean()


def test_reading_only_the_first_token_last_changes_no_score(encoder, examples):
    tokenizer, model = load_pretrained("AutoModelForSequenceClassification", encoder, num_labels=1)
    batch = tokenizer(*examples[0][0], return_tensors="pt")
    whole = model(**batch).logits.item()
    cross_encoder._read_first_token_only(model)
    assert model(**batch).logits.item() == pytest.approx(whole, abs=1e-5)


def test_a_score_is_computed_once_and_a_visitors_edit_is_kept_nowhere(model, monkeypatch):
    text, asked = model.reranker.signals["text"], []
    read = cross_encoder.probabilities
    monkeypatch.setattr("kgcore.signals.text.probabilities", lambda *given: asked.append(len(given[4])) or read(*given))
    for _ in range(2):
        text.probabilities([("never", "seen")] * 3)
        text.probabilities([("an", "edit"), ("another", "edit")], private=True)
    assert asked == [1, 2, 2]


def test_an_unknown_encoder_is_a_plain_message():
    with pytest.raises(Unavailable, match="could not be loaded"):
        load_pretrained("AutoModel", "no-such/encoder")
