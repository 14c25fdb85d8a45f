"""Reviewing suggestions, and keeping a workspace up to date, in the app."""

import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

import kgcore
from kgcore.building import background, updates
from kgcore.workspace.workspace import Workspace
from pages.session import access

IDS = ["head id", "relation id", "tail id"]
SPOUSES = {"discover_relation": "spouse"}


@pytest.fixture
def folder(lacking, tmp_path, monkeypatch):
    """No process starts: `finish` runs a job."""
    monkeypatch.setattr(background.subprocess, "Popen", Mock())
    return Path(shutil.copytree(lacking[0].workspace.store.folder, tmp_path / "w"))


def finish(visitor, folder):
    assert "Cancel" in visitor.buttons
    updates.update_of(folder).run()
    return visitor.run()


def listed(visitor):
    return [tuple(row["fact"]) for row in visitor.data("keys")["rows"] if row["shown"]]


def press(visitor, decisions, at=None):
    pressed = [{"fact": list(fact), "decision": decision} for fact, decision in decisions.items()]
    return visitor.send("keys", "pressed", {"decisions": pressed, "at": at, "stamp": 1})


def test_from_suggestions_to_decisions_to_facts(open_app, folder):
    visitor = open_app("discover", folder, **SPOUSES)
    good, bad, *rest = listed(visitor)
    press(visitor, {good: "accepted", bad: "rejected"}).set("text_input", "Note", "seen it")
    assert listed(visitor)[:-1] == [good, *rest] and Workspace(folder).reviews.read()[good].note == "seen it"
    assert listed(visitor.set("segmented_control", "Decision", "undecided"))[:-2] == rest
    assert listed(visitor.set("segmented_control", "Decision", "rejected")) == [bad]
    assert listed(visitor.click("Rejected")) == []
    assert listed(visitor.set("segmented_control", "Decision", "suggested")) == [good, bad, *rest]
    following = visitor.data("keys")["rows"][-1]["fact"]
    assert listed(press(visitor, {}, at=following))[0] == tuple(following) and visitor.link["page"] == "2"

    assert "What will change: 1 fact added." in visitor.click("Add 1 accepted fact").text
    assert updates.update_of(folder) is None
    assert "Done. 1 fact added." in finish(visitor.click("Yes, add them"), folder).text
    assert listed(visitor.set("number_input", "Page", 1))[0] != good
    assert "It is in the graph." in visitor.set("segmented_control", "Decision", "accepted").text
    assert visitor.widget("button", "Add accepted facts").disabled


def test_discover_on_a_changed_graph_is_the_engines_and_tells_namesakes_apart(open_app, folder, lacking):
    lab = kgcore.open(folder)
    facts = lacking[1].query("head == 'person 9' and relation != 'lives in'").assign(head="newcomer")
    facts.loc[-1] = "newcomer", "friend of", "person 1"
    twin = facts[:1].assign(id="newcomer", name="person 9", description="arrived in May")[["id", "name", "description"]]
    lab.add({"triples": facts, "entities": twin})
    visitor = open_app("discover", folder, discover="entity", discover_entity="newcomer", unanswered="on")
    expected = lab.discover(entity="newcomer", unanswered=True)
    assert listed(visitor) == list(map(tuple, expected[IDS].to_numpy()))
    assert "person 9 (newcomer) → lives in → town" in visitor.text and "person 9: arrived in May" in visitor.text
    first = expected.iloc[0]
    link = visitor.click("Inspect").link
    assert (link["relation"], link["side"], link["open"]) == (
        first["relation id"],
        first["asked"],
        first[first["asked"] + " id"],
    )


def test_a_change_is_shown_made_listed_and_undone(open_app, folder, lacking, tmp_path, monkeypatch):
    _, given, hidden = lacking
    file = tmp_path / "all.csv"
    file.write_text(given[2:].to_csv(index=False) + hidden[:3].to_csv(index=False, header=False))
    visitor = open_app("data", folder, data="Change the facts").set("segmented_control", "Source", "A path")
    text = visitor.set("text_input", "A file, folder, archive or saved mapping on this machine", str(file)).text
    assert "What will change: 3 facts added." in text and '"Match the whole file" removes them' in text
    assert "Without being told them" in text
    assert f"{len(given) - 2:,} facts removed" in visitor.set("segmented_control", "Change", "remove").text
    visitor.set("segmented_control", "Change", "sync").click("Make this change")
    assert "being built or changed" in visitor.text
    assert "Done. 3 facts added, 2 facts removed." in finish(visitor, folder).text

    assert "of the facts have changed: 3 facts added" in visitor.go("evaluate").text
    assert "1 change can then no longer be undone" in visitor.click("Measure again").text
    monkeypatch.setattr(updates, "retrain", retrain := Mock())
    finish(visitor.click("Yes, retrain"), folder)
    assert retrain.call_args.args == (folder,)

    visitor = open_app("data", data="History")
    assert visitor.app.dataframe[0].value["change"].tolist() == ["3 facts added, 2 facts removed"]
    assert "Yes, undo" not in visitor.click("Undo the latest").click("Not now").buttons
    finish(visitor.click("Undo the latest").click("Yes, undo"), folder)
    assert Workspace(folder).manifest.current is None and "those that the workspace was built from" in visitor.text


def test_the_workspace_that_the_app_was_started_on_is_renamed_and_deleted(open_app, folder):
    Workspace(folder).reviews.decide(("a", "r", "b"), "rejected")
    visitor = open_app("data", folder, data="Manage").click("Rename")
    assert "Name the workspace with" in visitor.click("Yes, rename").text
    visitor.set("text_input", "New name", "kin").click("Yes, rename")
    assert visitor.link["workspace"] == "kin" and not folder.exists()
    assert "1 model (complex), 0 changes, 0 presets, 1 review decision" in visitor.click("Delete").text
    assert folder.with_name("kin").exists()
    assert visitor.click("Yes, delete").link["workspace"] == "demo" and not folder.with_name("kin").exists()
    assert "Delete" not in open_app("data", data="Manage").buttons


def test_a_read_only_app_offers_and_saves_nothing(open_app, folder, lacking, monkeypatch):
    kgcore.open(folder).add(lacking[2][:1])
    monkeypatch.setattr(access, "is_local", lambda: False)
    visitor = open_app("discover", folder, discover="entity", data="Manage")
    press(visitor, {listed(visitor)[0]: "accepted"})
    assert Workspace(folder).reviews.read() == {} and set(visitor.buttons) == {"Accept", "Reject", "Inspect"}
    assert set(visitor.go("data").buttons) == {"Open"}
    assert "facts have changed" in visitor.go("evaluate").text and "Measure again" not in visitor.buttons
    assert str(folder) not in visitor.text
