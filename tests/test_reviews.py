"""Notes on decisions, and decisions that come back in a table."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import kgcore
from kgcore.analysis import exports
from kgcore.analysis.reviewing import import_reviews
from kgcore.data.export import write_table
from kgcore.data.graph import Graph, Labels
from kgcore.errors import UserError
from kgcore.storage.notes import Reviews

NAMES = {"007": "Bond", "7": "seven", "0042": "0042", "SEPT2": "septin", "-x": "=1+1", "p1": "Paris", "p2": "Paris"}
HEADER = "head;relation;tail;decision;head id;relation id;tail id;note\n"


@pytest.fixture
def workspace(tmp_path):
    """All that an import needs of one."""
    blank = [""] * len(NAMES)
    facts = np.array([[0, 0, 1]])
    entities = Labels(list(NAMES), list(NAMES.values()), blank, blank)
    graph = Graph("odd ids", entities, Labels.bare(["r"]), facts, facts[:0], facts[:0])
    return SimpleNamespace(current=graph, reviews=Reviews(tmp_path))


def test_a_file_without_notes_opens_and_a_note_outlasts_its_decision(tmp_path):
    fact = ("a", "r", "b")
    old = [{"head": "a", "relation": "r", "tail": "b", "decision": "accepted"}]
    (tmp_path / "reviews.json").write_text(json.dumps(old))
    reviews = Reviews(tmp_path)
    assert reviews.all() == {fact: "accepted"}
    reviews.edit({fact: {"note": "ask again"}})
    assert reviews.all() == {fact: "accepted"}
    reviews.decide(fact, None)
    assert (reviews.all(), reviews.read()[fact].note) == ({}, "ask again")
    reviews.decide(fact, None, note="")
    assert reviews.read() == {}


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "json"])
def test_an_export_imports_as_it_was(workspace, tmp_path, suffix):
    workspace.reviews.decide(("-x", "r", "007"), "accepted", '=SUM(A1), "so"\nthey say')
    workspace.reviews.decide(("p2", "r", "7"), "rejected", "#N/A")
    workspace.reviews.decide(("p1", "r", "7"), None, "'tis unclear")
    saved = workspace.reviews.read()
    file = write_table(exports.reviews(workspace), tmp_path / f"decisions.{suffix}")
    (tmp_path / "reviews.json").unlink()
    assert import_reviews(workspace, file) == "Imported: 1 accepted, 1 rejected, 3 notes."
    assert workspace.reviews.read() == saved


def test_what_a_spreadsheet_rewrote_is_found_again(workspace, tmp_path):
    workspace.reviews.decide(("p1", "r", "p2"), "accepted", "kept")
    workspace.reviews.decide(("p2", "r", "p1"), "accepted")
    rows = [
        "Bond;r;42;Accepted ;7;r;42;vérifié",
        "seven;r;septin;no;7;r;02. Sep;",
        "Paris;r;Paris;;p1;r;p2;",
        "Paris;r;Paris;undecided;p2;r;p1;",
        ";;;;;;;",
    ]
    file = tmp_path / "saved.csv"
    file.write_bytes((HEADER + "\r\n".join(rows)).encode("cp1252"))
    with pytest.raises(UserError, match="pass --encoding cp1252"):
        import_reviews(workspace, file)
    assert "replaces 1 earlier decision" in import_reviews(workspace, file, "cp1252")
    assert {fact: (each.decision, each.note) for fact, each in workspace.reviews.read().items()} == {
        ("p1", "r", "p2"): ("accepted", "kept"),
        ("007", "r", "0042"): ("accepted", "vérifié"),
        ("7", "r", "SEPT2"): ("rejected", ""),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "Bond;r;seven;yes;;;;\nseven;r;Bond;maybe;;;;", 'line 3: "maybe" is no decision'),
        (HEADER + "Bond;r;seven;yes;;;;\nParis;r;Bond;yes;;;;", "line 3: More than one entity"),
        (HEADER + "Bond;r;seven;yes;;;;\nBond;r;seven;no;;;;", "line 3: an earlier row gives this fact another"),
        (HEADER + "Bond;r;seven;;;;;", "holds no decision"),
        ("head,relation,tail\nBond,r,seven", 'no column "decision"'),
        ("", 'no column "head"'),
    ],
)
def test_a_faulty_table_imports_nothing(workspace, tmp_path, text, message):
    (tmp_path / "faulty.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        import_reviews(workspace, tmp_path / "faulty.csv")
    assert workspace.reviews.read() == {}


def test_from_discover_through_a_spreadsheet_and_back_on_the_command_line(lacking, command, tmp_path):
    folder = shutil.copytree(lacking[0].workspace.store.folder, tmp_path / "w")
    file = tmp_path / "suggestions.csv"
    assert command("discover", folder, "--relation=spouse", "--top=3", "--out", file)[0] == 0
    table = pd.read_csv(file).assign(decision=["accepted", "rejected", ""])
    table.to_csv(file, sep=";", decimal=",", index=False)
    assert command("review", folder, "--file", file)[1] == "Imported: 1 accepted, 1 rejected.\n"
    first = table.iloc[0]
    fact = [f"--{part}={first[part]}" for part in ("head", "relation", "tail")]
    assert command("review", folder, "accepted", *fact, "--note", "seen it")[0] == 0
    assert "or else a --file" in command("review", folder, "accepted", "--file", file)[2]
    lab = kgcore.open(folder)
    assert lab.discover(relation="spouse", top=1).loc[0, ["decision", "note"]].tolist() == ["accepted", "seen it"]
    given = "head" if first["asked"] == "tail" else "tail"
    predicted = lab.predict(relation="spouse", **{given: first[given]}).set_index("id")
    assert predicted.loc[first[first["asked"]], "score"] == pytest.approx(first["score"], rel=1e-4)
