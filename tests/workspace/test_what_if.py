import json

import numpy as np
import pandas as pd
import pytest

from kgcore.data.change import Change, applied, facts_by_id
from kgcore.data.parts import Attributes
from kgcore.errors import UserError
from kgcore.signals.evidence import reasons, sentences
from kgcore.signals.evidence.mentions import find_mentions, mentions_after
from kgcore.signals.signal import Unavailable
from kgcore.training.fold_in import HUB
from kgcore.workspace.what_if import WhatIf


@pytest.fixture(scope="module")
def lab(lacking):
    return lacking[0]


@pytest.fixture(scope="module")
def couple(lacking):
    """Two who are recorded as married, from both sides."""
    married = set(map(tuple, lacking[1].query("relation == 'spouse'")[["head", "tail"]].to_numpy()))
    return min(pair for pair in married if pair[::-1] in married)


def test_a_new_entity_is_answered_from_its_facts_and_nothing_is_saved(lab, couple, command, tmp_path):
    folder, (mother, father) = lab.workspace.store.folder, couple
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    told = [("baby", "child of", mother), (mother, "parent of", "baby")]
    found = lab.predict(head="baby", relation="child of", assuming=told, reasons=1)
    assert (found["id"][0], found["base_rank"][0] <= 5, found["view"][0]) == (father, True, "what-if")
    assert mother in found["reason"][0]
    pd.DataFrame(told, columns=["head", "relation", "tail"]).to_csv(tmp_path / "baby.csv", index=False)
    query = "--head=baby", "--relation=child of"
    _, shown, said = command("predict", folder, *query, "--with", tmp_path / "baby.csv", "--json")
    assert [each["id"] for each in json.loads(shown)["candidates"]] == found["id"].tolist()
    assert '1 new entity ("baby")' in said
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before
    with pytest.raises(UserError, match="No entity is named"):
        lab.predict(head="baby", relation="child of")


def test_what_a_first_place_rests_on_is_checked_by_removing_it(lab, couple):
    mother, father = couple
    told = [("baby", "child of", mother)]
    grounds = lab.rests_on("baby", "child of", father, assuming=told)
    facts = list(map(tuple, grounds[["head id", "relation id", "tail id"]].to_numpy()))
    assert grounds.attrs["enough"] and 0 < len(facts) <= 3
    without = lab.predict(head="baby", relation="child of", assuming=told, without=facts)
    assert without["id"][0] != father
    with pytest.raises(UserError, match="first place"):
        lab.rests_on("baby", "child of", "town 0", assuming=told)


def test_a_fact_that_is_switched_off_leaves_every_signal_and_the_vectors_concerned(model):
    graph = model.graph
    entity, relation, _ = graph.valid[0].tolist()
    own = graph.train[(graph.train[:, ::2] == entity).any(1)]
    view = WhatIf(model, Change(removed=facts_by_id(graph, own)))
    moved = (view.reranker.base.embeddings.entities != model.reranker.base.embeddings.entities).any(1)
    assert set(np.flatnonzero(moved)) == {end for end in own[:, ::2].ravel() if graph.degrees[end] <= HUB}
    # The model keeps this query's shortlist, which must not be served.
    before, after = (each.score_query(entity, relation).signal_scores["mu"] for each in (model, view))
    assert before.entities.tolist() != after.entities.tolist()
    cited = view.reranker.explain(view.score_query(entity, relation), int(after.entities[0]))["evidence"].reasons
    facts = [edge for each in cited for edge in each.edges if edge.relation is not None]
    assert not any(entity in (edge.head, edge.tail) for edge in facts)
    assert not np.array_equal(*(each.reranker.signals["prototypes"].vectors[own[0, 1]] for each in (model, view)))


def test_an_entity_with_only_a_description_starts_among_those_that_read_like_it(model):
    labels = model.graph.entities
    view = WhatIf(model, Change(entities={"twin": Attributes(labels.names[7], labels.descriptions[7])}))
    text = view.reranker.signals["evidence"].artifact("text")["vectors"].astype(np.float32)
    assert text[-1] @ text[7] > 0.995
    alike = np.argsort(-text[:-1] @ text[-1])[:5]
    vectors = view.reranker.base.embeddings.entities
    np.testing.assert_allclose(vectors[-1], vectors[alike].mean(0), atol=1e-6)
    assert len(view.predict(view.score_query(300, 0), model.tuned).candidates(10)) == 10


def test_text_that_could_not_be_read_is_cited_by_no_reason(model, monkeypatch):
    def unavailable(*arguments):
        raise Unavailable("No network.")

    def kinds():
        view = WhatIf(model, Change(entities={"new": Attributes("Xanten", "a town")}))
        scored = view.score_query(300, 0)
        listed = scored.signal_scores["mu"].entities.tolist()
        return {each.kind for one in listed for each in view.reranker.explain(scored, one)["evidence"].reasons}

    monkeypatch.setattr(reasons, "USED", -np.inf)
    assert "text" in kinds()
    monkeypatch.setattr(sentences, "read", unavailable)
    assert "text" not in kinds()


def test_text_links_after_an_edit_are_those_of_the_edited_graph(graph):
    names = graph.entities.names
    texts = {
        "e3": Attributes(description=f"a friend of {names[9]} and of Xanten"),
        "new": Attributes("Xanten", f"near {names[5]}"),
    }
    difference = applied(graph, Change(entities=texts))
    updated = sorted(mentions_after(difference, find_mentions(graph)).tolist())
    assert updated == sorted(find_mentions(difference.after).tolist())
    assert [3, 0, 9] in updated and [3, 1, 300] in updated and [300, 0, 5] in updated


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"assuming": [("person 0", "admires", "person 1")]}, 'no relation "admires"'),
        ({"without": [("person 0", "spouse", "town 0")]}, "never told 1 fact"),
    ],
)
def test_a_what_if_that_cannot_be_is_refused(lab, choices, cause):
    with pytest.raises(UserError, match=cause):
        lab.predict(head="person 0", relation="spouse", **choices)


def test_a_what_if_that_encodes_only_changed_rows_has_the_vectors_of_encoding_all(model):
    ids = model.graph.entities.ids
    change = Change(added=(("a newcomer", model.graph.relations.ids[0], ids[1]),))
    view = WhatIf(model, change)
    extractor = view.reranker.signals["evidence"].extractor
    assert not np.array_equal(extractor.principal.inputs[1], model.reranker.base.embeddings.entities[1])
    for encoded in (extractor.principal, extractor.retrieval.candidates):
        assert len(encoded.outputs) == len(ids) + 1
        np.testing.assert_allclose(encoded.outputs, encoded.encode(encoded.inputs), atol=1e-5)
