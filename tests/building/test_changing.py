"""Adding and removing facts, and undoing that."""

import errno
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import kgcore
from benchmarks.own_graphs import hidden_fact_mrr
from kgcore.errors import Notice, UserError
from kgcore.storage.store import Store

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def lab(lacking, tmp_path):
    return kgcore.open(shutil.copytree(lacking[0].workspace.store.folder, tmp_path / "w"))


def facts(lab):
    return set(map(tuple, lab.table("facts")[["head id", "relation id", "tail id"]].to_numpy()))


def test_a_second_family_tree_and_a_new_relation_are_answered_and_undone_exactly(lab, lacking):
    _, given, hidden = lacking
    before = lab.predict(head="person 0", relation="spouse")
    twin, asked = (each.assign(head="other " + each["head"], tail="other " + each["tail"]) for each in (given, hidden))
    friends = given[given["relation"] == "sibling"].assign(relation="friend of")
    said = lab.add(pd.concat([twin, friends[1:]]))
    assert '1 new relation ("friend of")' in said
    assert hidden_fact_mrr(lab, twin, asked[:40], candidates=sorted({*twin["head"], *twin["tail"]})).reranked > 0.75
    assert hidden_fact_mrr(lab, given, hidden[:40]).reranked > 0.75
    head, _, tail = friends.iloc[0]
    assert lab.predict(tail=tail, relation="friend of")["id"][0] == head
    with pytest.warns(Notice, match="Measure again with: kgcore retrain"):
        lab.evaluate()
    lab.undo()
    pd.testing.assert_frame_equal(lab.predict(head="person 0", relation="spouse"), before)
    with pytest.raises(UserError, match="no change to undo"):
        lab.undo()


def test_the_whole_updated_file_from_the_command_line(lab, lacking, command, tmp_path):
    _, given, hidden = lacking
    folder, updated = lab.workspace.store.folder, pd.concat([given[3:], hidden[:20]])
    updated.to_csv(tmp_path / "facts.csv", index=False)
    before = Store(folder).manifest_path.read_bytes()
    shown = command("add", folder, tmp_path / "facts.csv", "--dry-run")[1]
    assert "20 facts added" in shown and "lacks 3 facts" in shown and "Without being told them" in shown
    assert Store(folder).manifest_path.read_bytes() == before
    assert "20 facts added, 3 facts removed" in command("add", folder, tmp_path / "facts.csv", "--sync")[1]
    assert facts(kgcore.open(folder)) == set(map(tuple, updated.to_numpy()))
    assert "Nothing was changed" in command("add", folder, tmp_path / "facts.csv")[2]
    hidden[:1].to_csv(tmp_path / "wrong.csv", index=False)
    assert "1 fact removed" in command("remove", folder, tmp_path / "wrong.csv")[1]
    log = json.loads(command("changes", folder, "--json")[1])
    assert [each["mrr before they went in"] and each["mrr before they went in"] > 0.6 for each in log["changes"]] == [
        True,
        None,
    ]
    assert command("undo", folder)[1] == "Undone: 1 fact removed.\n"


def test_accepted_facts_go_in_and_rejected_ones_are_never_suggested_again(lab):
    def suggested():
        return list(
            map(tuple, lab.discover(relation="spouse", top=6)[["head id", "relation id", "tail id"]].to_numpy())
        )

    good, bad, *_ = suggested()
    lab.review(*good, "accepted")
    lab.review(*bad, "rejected")
    lab.save_preset("mine", {"mu": 0.4})
    assert "1 fact added" in lab.add_accepted()
    assert good in facts(lab) and not {good, bad} & set(suggested())
    assert list(lab.workspace.presets.all()) == ["mine"] and len(lab.table("reviews")) == 2


def test_discover_can_keep_to_entities_with_no_answer_yet(lab, lacking):
    housed = lacking[1].query("relation == 'lives in'")["head"]
    found = lab.discover(relation="lives in", unanswered=True)
    assert len(found) and not found[found["asked"] == "tail"]["head id"].isin(housed).any()


def test_a_stop_at_any_write_loses_nothing(lab, lacking, monkeypatch):
    store, sync = lab.workspace.store, os.fsync
    before = store.manifest()
    for allowed in range(0, 40, 2):
        left = iter(range(allowed))

        def filling(file, left=left):
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            sync(file)

        monkeypatch.setattr(os, "fsync", filling)
        try:
            lab.add(lacking[2][:2])
            break
        except UserError:
            assert store.manifest() == before and store.damage(before, "complex") is None
    assert allowed > 2 and len(store.manifest().changes) == 1


def test_later_builds_keep_the_changes_and_retraining_measures_them(lab, lacking):
    folder, (head, relation, tail) = lab.workspace.store.folder, lacking[2].iloc[0]
    lab.add([(head, relation, tail), ("a newcomer", "lives in", "town 0")])
    settings = {"epochs": 1, "dimensions": 4, "n3": 0}
    second = kgcore.build(folder, folder, "distmult", signals=[], map="pca", sample=20, settings=settings)
    assert "town 0" not in second.predict(head="a newcomer", relation="lives in", top=999)["id"].tolist()
    copied = kgcore.build(folder, folder.with_name("copy"), signals=[], map="pca", sample=20, settings=settings)
    assert facts(copied) == facts(lab) and not copied.workspace.drift()
    second.undo()
    with pytest.raises(UserError, match="No entity is named"):
        second.predict(head="a newcomer", relation="lives in")
    copied.add([("a latecomer", "lives in", "town 1")])
    expected = facts(copied)
    again = kgcore.retrain(copied.workspace.store.folder)
    assert facts(again) == expected and not again.workspace.drift() and len(again.table("changes")) == 1


@pytest.mark.filterwarnings("ignore::kgcore.errors.Notice")
def test_a_format_1_workspace_with_text_accepts_a_new_entity(tmp_path, monkeypatch):
    monkeypatch.chdir(FIXTURES)
    lab = kgcore.open(shutil.copytree("workspace-v1-text", tmp_path / "w"))
    labels, mrr = lab.graph.entities, lab.evaluate().loc["reranked", "mrr"]
    twin = pd.DataFrame({"id": ["twin"], "name": labels.names[0], "description": labels.descriptions[0]})
    lab.add({"triples": pd.DataFrame({"head": ["twin"], "relation": "r0", "tail": "e1"}), "entities": twin})
    vectors = lab.workspace.model().answering.reranker.signals["evidence"].artifact("text")["vectors"].astype(float)
    assert vectors[-1] @ vectors[0] > 0.98
    assert set(lab.predict(head="twin", relation="r0", weights={"lambda": 1})["view"]) == {"final"}
    assert lab.evaluate().loc["reranked", "mrr"] == mrr and list(lab.workspace.presets.all()) == ["kept"]
