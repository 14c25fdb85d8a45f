"""The pages over a workspace that has gained an entity and a relation, and lost a fact, since it was measured."""

import json
import shutil

import pytest

import kgcore
from kgcore.data.change import Change, facts_by_id
from kgcore.data.parts import Attributes
from pages.session.link import to_link
from pages.session.query import QueryChoice
from pages.session.state import Session

NO_TEXT = json.dumps({"shared": {"lambda": 0}})


@pytest.fixture(scope="module")
def changed(built, graph, tmp_path_factory):
    lab = kgcore.open(shutil.copytree(built, tmp_path_factory.mktemp("changed") / "changed"))
    lab.add([("newcomer", "r0", "e1"), ("newcomer", "admires", "e2"), ("e3", "admires", "e2")])
    lab.remove(facts_by_id(graph, graph.valid[:1]))
    return lab


def ids_on_board(visitor, lab):
    return [lab.workspace.current.entities.ids[entity] for entity in visitor.data("board")["confirmed"]]


def test_predict_finds_what_was_added_and_gives_the_list_of_the_command_line(open_app, changed):
    visitor = open_app("predict", changed.workspace.store.folder, weights=NO_TEXT)
    (match, *_) = visitor.send("entity", "typed", {"typed": "newcomer"}).data("entity")["matches"]
    visitor.send("entity", "picked", match["entity"]).set("selectbox", "Relation", "admires")
    expected = changed.predict(head="newcomer", relation="admires", weights={"lambda": 0})
    assert ids_on_board(visitor, changed) == expected["id"].tolist()
    # A head query's number moves with the count of relations.
    visitor.follow({"entity": "e2", "relation": "r1", "side": "head", "weights": NO_TEXT, "listed": "newcomer\ne5\ne6"})
    expected = changed.predict(tail="e2", relation="r1", weights={"lambda": 0}, candidates=["newcomer", "e5", "e6"])
    assert ids_on_board(visitor, changed) == expected["id"].tolist() and "newcomer" in expected["id"].tolist()


def test_held_out_examples_and_figures_stay_on_the_measured_graph(open_app, changed, model):
    results = model.results("valid")
    removed = results.rows.tolist().index(model.graph.valid[0].tolist())
    visitor = open_app("predict", changed.workspace.store.folder, open="newcomer")
    for index in (removed, -1):
        link = to_link(Session("changed", query=QueryChoice.of_row(model.graph, *results.rows[index])))
        answer = visitor.follow(link | {"open": "newcomer", "pin1": "newcomer"}).data("board")["answer"]
        assert answer["after"] == results.ranks["reranked"][index]
    listed = "\n".join(["newcomer", *model.graph.entities.ids[:10]])
    visitor.follow({"listed": listed, "weights": NO_TEXT}).go("evaluate")
    assert "those whose answer is allowed" in visitor.text
    asked = QueryChoice.of_row(model.graph, *results.rows[-1])
    visitor.go("tune").send("tuner", "opened", len(results.rows) - 1)
    assert visitor.app.session_state["session"].query == asked and asked.side == "head"


def test_a_what_if_on_a_held_out_example_names_later_entities_by_id(open_app, changed, model):
    graph = model.graph
    added = (("mine", "r0", "e1"), ("newcomer", "r1", "e2"), ("mine", "admires", "e2"))
    change = Change(added=added, entities={"mine": Attributes("Mine")})
    session = Session("changed", query=QueryChoice.of_row(graph, *graph.valid[1]), what_if=change, listed="Mine\ne1")
    visitor = open_app("predict", changed.workspace.store.folder, **to_link(session))
    # Here the invented entity has the position that the newcomer has in the final view.
    data = visitor.data("board")
    assert data["marks"] == {"300": "invented"} and 300 in data["confirmed"] and 301 not in data["entities"]
    assert "not changed by 1 fact" in visitor.text
    assert visitor.send("board", "picked", 300).link["open"] == "mine"
    traces = json.loads(visitor.go("prototypes").app.get("plotly_chart")[0].proto.spec)["data"]
    shown = {trace["name"]: trace.get("customdata") for trace in traces}
    assert shown["invented"] == [301] and 301 in shown["candidates"] and 300 not in shown["candidates"]


def test_the_map_holds_what_was_added(open_app, changed):
    visitor = open_app("prototypes", changed.workspace.store.folder, map_relation="admires", map_entity="newcomer")
    entities, relations = (json.loads(chart.proto.spec)["data"] for chart in visitor.app.get("plotly_chart")[::2])
    (heads,) = (trace for trace in entities if trace["name"] == "heads")
    assert heads["customdata"] == [3, 300]
    assert "newcomer has similarity" in visitor.text and "heads of admires" in relations[0]["text"]
