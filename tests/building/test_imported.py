import json

import numpy as np
import pandas as pd
import pytest

import kgcore
from kgcore.analysis import reports
from kgcore.rerank.tuning import defaults

QUICK = {"signals": [], "map": "pca"}


@pytest.fixture(scope="module")
def labelled(graph):
    return {
        split: reports.facts(graph, graph.facts(split))[["head id", "relation id", "tail id"]].to_numpy(str)
        for split in ("train", "valid", "test")
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "options", "inverse"),
    [
        ("ComplEx", {}, False),
        ("ComplEx", {}, True),
        ("DistMult", {}, True),
        ("TransE", {}, False),
        ("TransE", {"scoring_fct_norm": 2}, True),
        ("TransH", {}, False),
    ],
)
def test_a_pykeen_model_keeps_its_ranks(labelled, tmp_path, name, options, inverse):
    from pykeen.pipeline import pipeline
    from pykeen.triples import TriplesFactory

    training = TriplesFactory.from_labeled_triples(labelled["train"], create_inverse_triples=inverse)
    same = {"entity_to_id": training.entity_to_id, "relation_to_id": training.relation_to_id}
    validation, testing = (TriplesFactory.from_labeled_triples(labelled[split], **same) for split in ("valid", "test"))
    result = pipeline(
        training=training,
        validation=validation,
        testing=testing,
        model=name,
        model_kwargs={"embedding_dim": 8, **options},
        epochs=1,
        random_seed=0,
        use_tqdm=False,
        device="cpu",
        training_kwargs={"batch_size": 1024},
        evaluation_kwargs={"batch_size": 256},
    )
    ranks = (
        kgcore.bring_pykeen(result, tmp_path, validation, testing, **QUICK)
        .workspace.model()
        .results("test")
        .ranks["base"]
    )
    assert ranks.mean() == pytest.approx(result.get_metric("both.realistic.arithmetic_mean_rank"), abs=0.01)
    assert (1 / ranks).mean() == pytest.approx(result.get_metric("both.realistic.inverse_harmonic_mean_rank"), abs=1e-5)


def test_vectors_from_a_file_in_any_order(built, model, command, tmp_path):
    graph, vectors, order = model.graph, model.reranker.base.embeddings, np.random.default_rng(0).permutation(300)
    arrays = {"entities": vectors.entities[order], "entity_ids": np.array(graph.entities.ids)[order]}
    np.savez(
        tmp_path / "v.npz",
        **arrays,
        relations=vectors.relations[:6],
        inverse_relations=vectors.relations[6:],
        relation_ids=graph.relations.ids,
    )
    assert (
        command(
            "build",
            built,
            "--out",
            tmp_path / "w",
            "--vectors",
            tmp_path / "v.npz",
            "--model=complex",
            "--signals=none",
            "--map=pca",
        )[0]
        == 0
    )
    assert (
        json.loads(command("evaluate", tmp_path / "w", "--json")[1])["base"]
        == json.loads(command("evaluate", built, "--json")[1])["base"]
    )


def test_a_split_that_was_drawn_only_after_training_is_undone(model, labelled, command, tmp_path):
    vectors = model.reranker.base.embeddings
    ids = {"entity_ids": model.graph.entities.ids, "relation_ids": model.graph.relations.ids}
    np.savez(tmp_path / "v.npz", entities=vectors.entities, relations=vectors.relations[:6], **ids)
    np.savetxt(tmp_path / "facts.tsv", labelled["train"], "%s", "\t")
    options = ("--vectors", tmp_path / "v.npz", "--model=complex", "--map=pca")
    assert (
        "neither tuned nor measured" in command("build", tmp_path / "facts.tsv", "--out", tmp_path / "w", *options)[2]
    )
    lab = kgcore.open(tmp_path / "w")
    assert len(lab.graph.train) == len(labelled["train"])
    assert lab.workspace.model().tuned == defaults(["prototypes", "evidence"])
    with pytest.raises(kgcore.UserError, match="no test metrics"):
        lab.evaluate()


@pytest.mark.parametrize("seen", [("train",), ("train", "valid", "test")])
def test_a_loaded_graph_keeps_its_split(tmp_path, recwarn, seen):
    pairs = np.random.default_rng(0).integers(150, size=(500, 2))
    graph = kgcore.load(pd.DataFrame({"head": pairs[:, 0], "relation": "knows", "tail": pairs[:, 1] + 150}))
    # A ComplEx that knows its facts by heart, with a dimension for each. Like any other, it never met the orphans.
    facts = np.concatenate([graph.facts(split) for split in seen])
    met = np.unique(facts[:, ::2])
    vectors = (met[:, None] == facts[:, 0]) + 1j * (met[:, None] == facts[:, 2])
    ids = [f"{graph.entities.ids[entity]} " for entity in met]
    lab = kgcore.bring(graph, tmp_path, "complex", vectors, ids, np.full((1, len(facts)), 1j), ["knows"], **QUICK)
    assert graph.orphans.any() and lab.graph.fingerprint == graph.fingerprint
    assert "The split was drawn here" in lab.workspace.model().entry.notes[0]
    assert any("has seen them" in str(each.message) for each in recwarn) == (len(seen) > 1)


@pytest.mark.parametrize(
    ("entities", "kept", "message"),
    [
        (np.ones((299, 4)), 299, "no vector for the entity"),
        (np.ones((300, 6)), 300, "do not make a DistMult"),
        (np.full((300, 4), np.nan), 300, "NaN"),
        (np.ones(300), 300, "one row"),
    ],
)
def test_vectors_that_do_not_fit_are_refused(graph, tmp_path, entities, kept, message):
    with pytest.raises(kgcore.UserError, match=message):
        kgcore.bring(
            graph, tmp_path, "distmult", entities, graph.entities.ids[:kept], np.ones((6, 4)), graph.relations.ids
        )
