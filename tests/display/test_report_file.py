import html
import pickle
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from listing import best, listed

import kgcore
from kgcore.analysis import reports
from kgcore.building.plan import plan
from kgcore.building.request import Request
from kgcore.errors import UserError
from kgcore.rerank.queries import held_out_queries


def commands(path):
    return [shlex.split(html.unescape(line)) for line in re.findall(r"<pre>(kgcore .*)</pre>", path.read_text("utf-8"))]


def test_its_commands_make_it_again(command, copy, model, monkeypatch, tmp_path):
    monkeypatch.chdir(copy.parent)
    chosen = {"method": "prototypes", "weights": {"beta": 0.25}, "against": "popularity", "split": "valid", "top": 3}
    first = kgcore.open(copy).report(tmp_path / "first.html", **chosen)
    reporting, building = commands(first)
    assert command(*reporting[1:])[0] == 0
    assert (copy.parent / "report.html").read_bytes() == first.read_bytes()
    assert "These are not the tuned weights" in first.read_text("utf-8")

    options = list(zip(building[3::2], building[4::2], strict=True))
    given = {option[2:]: value for option, value in options if option not in ("--set", "--out")}
    settings = dict(value.split("=", 1) for option, value in options if option == "--set")
    again = plan(model.graph, Request(**given, settings=settings), {})
    assert again.trials == [model.entry.training] and again.seed == model.entry.seed
    saved = {name: signal.settings for name, signal in model.entry.signals.items()}
    assert {name: own.model_dump(mode="json") for name, own in again.signals.items()} == saved


def test_it_says_what_a_build_lacks_and_names_no_folder(copy, tmp_path):
    manifest = copy / "manifest.json"
    manifest.write_text(re.sub(r'"map": "[^"]+"', '"map": null', manifest.read_text()))
    with pytest.warns(UserWarning, match="not finished"):
        text = kgcore.open(copy).report(tmp_path / "report.html", method="base").read_text("utf-8")
    assert "It lacks the map. Finish it with: kgcore build copy --out copy" in text
    assert str(copy.parent) not in text


def test_a_graph_with_nothing_held_out_has_predictions_and_no_metrics(tmp_path):
    facts = pd.DataFrame([("a", "r", "b"), ("b", "r", "c"), ("c", "r", "a")], columns=["head", "relation", "tail"])
    settings = {"epochs": 1, "dimensions": 4, "n3": 0}
    lab = kgcore.build(kgcore.load(facts, holdout=0), tmp_path / "w", signals=[], map="pca", settings=settings)
    text = lab.report(tmp_path / "report.html").read_text("utf-8")
    assert "nothing was measured" in text and "<rerank-board" in text and 'id="metrics"' not in text


@pytest.mark.filterwarnings("ignore::kgcore.errors.Notice")
def test_brought_scores_are_compared_and_reported_with_what_they_leave_out(copy, graph, model, tmp_path):
    queries = held_out_queries(graph)
    table = listed(graph, model.reranker.base.embeddings.scores, best(20), queries[::2])
    lab = kgcore.bring_scores(copy, copy, table, name="theirs", signals=["prototypes"])
    assert lab.compare("theirs:base", "complex:base").gain > 0
    asked = reports.facts(graph, np.column_stack([queries[:2], [0, 0]]))
    asked = asked.assign(**{end: asked[f"{end} id"].where(asked["asked"] != end, "?") for end in ("head", "tail")})
    asked = asked[["head", "relation", "tail"]]
    text = lab.report(tmp_path / "theirs.html", queries=asked).read_text("utf-8")
    assert text.count("<rerank-board data") == text.count("do not cover this query") == 1
    assert "came from elsewhere" in text
    assert "do not cover this query" not in lab.report(tmp_path / "examples.html").read_text("utf-8")
    assert "Of theirs: " in lab.report(tmp_path / "ours.html", model="complex", method="base").read_text("utf-8")


def test_mistakes_leave_no_file(built, graph, tmp_path):
    lab = kgcore.open(built)
    many = pd.DataFrame({"head": graph.entities.ids[:51], "relation": graph.relations.ids[0]})
    mistakes = {
        "End report.pdf in .html": ("report.pdf", {}),
        "at most 50 queries": ("report.html", {"queries": many}),
        "nothing called": ("report.html", {"against": "rotate"}),
        "as it is saved": ("report.html", {"assuming": [("new", graph.relations.ids[0], graph.entities.ids[0])]}),
    }
    for said, (name, options) in mistakes.items():
        with pytest.raises(UserError, match=said):
            lab.report(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_prediction_is_still_a_table(built, graph):
    found = kgcore.open(built).predict(head=graph.entities.ids[0], relation=graph.relations.ids[0])
    for other in (found.head(3), pickle.loads(pickle.dumps(found))):
        assert "<table" in other._repr_html_() and "rerank-board" not in other._repr_html_()
    assert "remarks" in found.attrs
