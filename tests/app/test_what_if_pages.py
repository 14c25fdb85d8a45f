"""Asking about something new, and asking what if, with no browser."""

import json
import re

import pytest

from kgcore.data.change import Change
from kgcore.data.parts import Attributes
from kgcore.errors import UserError
from kgcore.signals.evidence import Evidence
from kgcore.workspace.what_if import WhatIf
from pages.sections.learn.steps import STEPS
from pages.sections.predict.pasted import read_facts
from pages.session import access, views, what_if
from pages.session.link import to_link
from pages.session.query import QueryChoice
from pages.session.state import Session


@pytest.fixture(scope="module")
def couple(lacking):
    married = set(map(tuple, lacking[1].query("relation == 'spouse'")[["head", "tail"]].to_numpy()))
    return min(pair for pair in married if pair[::-1] in married)


@pytest.fixture
def made(monkeypatch):
    """The what-if views that the pages have built."""
    built = []
    build = views.changed
    monkeypatch.setattr(views, "changed", lambda *arguments: built.append(build(*arguments)) or built[-1])
    return built


def example(graph, row, change=what_if.NOTHING):
    return to_link(Session("", query=QueryChoice.of_row(graph, *row), what_if=change)) | {"workspace": "workspace"}


def names_on_board(visitor):
    data = visitor.data("board")
    names = dict(zip(data["entities"], data["names"], strict=True))
    return [names[entity] for entity in data["confirmed"]]


def chips(visitor, key="what_if"):
    return [f"{chip['kind']} {chip['title']}".strip() for chip in visitor.data(key)["chips"]]


def click_chip(visitor, key, index=0):
    return visitor.send(key, "clicked", visitor.data(key)["chips"][index]["key"])


def traces(visitor):
    return {trace["name"]: trace for trace in json.loads(visitor.app.get("plotly_chart")[0].proto.spec)["data"]}


def test_a_visitor_of_a_shared_app_asks_about_a_new_entity(open_app, lacking, couple, made, monkeypatch):
    monkeypatch.setattr(access, "is_local", lambda: False)
    lab, (mother, father) = lacking[0], couple
    folder, graph = lab.workspace.store.folder, lab.workspace.current
    files = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    visitor = open_app("predict", folder).click("New entity")
    assert "Give it a name, a description or a fact" in visitor.click("Ask about it").text
    visitor.set("selectbox", "Its relation", "child of").send("other_end", "picked", graph.entities.position[mother])
    visitor.widget("text_input", "Name").set_value("baby")
    visitor.widget("text_area", "Or paste facts").set_value(f"{mother}, parent of, Baby")
    visitor.click("Ask about it").set("segmented_control", "Direction", "tail").set("selectbox", "Relation", "child of")
    told = [("baby", "child of", mother), (mother, "parent of", "baby")]
    assert names_on_board(visitor) == lab.predict(head="baby", relation="child of", assuming=told)["name"].tolist()
    assert names_on_board(visitor)[0] == father and visitor.data("board")["map"]["points"]
    assert names_on_board(open_app(**visitor.link)) == names_on_board(visitor)

    made.clear()
    visitor.slide(mu=0.4).send("board", "picked", graph.entities.position[father])
    assert any(mother in chip for chip in chips(visitor, "cited.evidence"))
    assert traces(visitor.go("prototypes"))["invented"]["customdata"] == [len(graph.entities)]
    assert not made
    cited = chips(visitor.go("predict"), "cited.evidence")
    click_chip(visitor, "cited.evidence", next(index for index, chip in enumerate(cited) if "baby" not in chip))
    assert "the rest of the what-if" in visitor.text and len(made) == 1
    assert "rest of the what-if" not in click_chip(visitor, "what_if", -1).text
    for page in ("tune", "evaluate", "discover"):
        assert chips(visitor.go(page))[:2] == ["invented baby", f"assuming baby → child of → {mother}"]

    other = open_app("prototypes")
    assert "invented" not in traces(other) and "baby" not in other.app.get("plotly_chart")[0].proto.spec
    assert "baby" not in str(other.send("find", "typed", {"typed": "baby"}).data("find")["matches"])
    click_chip(visitor.go("predict"), "what_if")
    assert "what_if" not in visitor.link and "baby" not in visitor.text and "nothing with the id" not in visitor.text
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == files


def test_what_a_first_place_rests_on_is_what_switching_it_off_shows(open_app, lacking, couple):
    mother, father = couple
    baby = Change(added=(("b", "child of", mother),), entities={"b": Attributes("baby")})
    link = {"entity": "b", "relation": "child of", "what_if": what_if.to_text(baby)}
    visitor = open_app("predict", lacking[0].workspace.store.folder, **link)
    before = names_on_board(visitor)
    promise = re.search(r"it falls to rank \S+, and (.+) leads", visitor.click("What does this rest on?").text)
    assert before[0] == father != promise[1]
    visitor.app.button(key="support.off").click()
    visitor.run()
    assert next(name for name in names_on_board(visitor) if name != mother) == promise[1]
    assert "rests on" not in visitor.text
    assert names_on_board(visitor.follow(link)) == before


def test_a_cited_fact_goes_from_the_measured_view_and_the_board_says_what_moved(open_app, built, model):
    graph, row = model.graph, model.results("valid").rows[0].tolist()
    visitor = open_app("predict", built, **example(graph, row))
    before = visitor.data("board")["confirmed"]
    click_chip(visitor.send("board", "picked", before[0]), "cited.evidence")
    change = what_if.from_text(visitor.link["what_if"])
    view = WhatIf(model, change)
    expected = view.predict(view.score_query(*row[:2], "valid", row[2]), model.tuned)
    data = visitor.data("board")
    assert len(change.removed) == 1 and data["confirmed"] == expected.order(10).tolist() != before
    assert data["answer"]["after"] == expected.candidate(row[2]).rank
    for place, entity in enumerate(before):
        if entity in data["confirmed"]:
            moved = data["confirmed"].index(entity) != place
            assert data["earlier"].get(str(entity)) == (f"was {place + 1}" if moved else None)
    data = click_chip(visitor, "what_if").data("board")
    assert (data["confirmed"], data["earlier"]) == (before, {})


def test_an_assumed_answer_is_known_and_a_known_one_can_compete(open_app, built, model):
    graph = model.graph
    entity, relation, answer = graph.valid[0].tolist()
    visitor = open_app("predict", built, **example(graph, (entity, relation, answer)))
    data = visitor.click("What if?").send("fact_tail", "picked", answer).click("Assume it").data("board")
    assert data["answer"] is None and answer not in data["confirmed"]
    entity, relation, known = graph.train[0].tolist()
    visitor.follow(example(graph, (entity, relation)) | {"listed": graph.entities.ids[known] + "\ne1\ne2"})
    data = visitor.send("board", "picked", known).click("Switch this fact off").data("board")
    assert data["earlier"][str(known)] == "was known"
    assert "what_if" not in visitor.click("Assume this fact").link


def test_an_edited_description_reaches_both_signals_that_read_and_can_be_undone(open_app, built, model):
    graph, row = model.graph, model.graph.valid[0].tolist()
    visitor = open_app("predict", built, **example(graph, row))
    before = visitor.data("board")
    first = before["confirmed"][0]
    words = f"close to {graph.entities.names[first]}"
    visitor.send("board", "picked", first).widget("text_area", "The query entity's description").set_value(words)
    after = visitor.click("Rescore").data("board")
    assert f"Edited: {words}" in visitor.text and chips(visitor) == [f"edited {graph.entities.names[row[0]]}"]
    visitor.send("board", "picked", after["confirmed"][0])
    assert any(words in each.proto.body for each in visitor.app.html if 'class="rl-quote"' in each.proto.body)
    evidence = [next(each for each in data["signalScores"] if each["key"] == "mu") for data in (before, after)]
    assert evidence[0]["values"] != evidence[1]["values"]
    assert visitor.click("Take all back").data("board")["signalScores"] == before["signalScores"]


def test_new_text_offers_the_sentence_encoder_and_is_read_once_it_has_come(open_app, built, monkeypatch):
    link = {"entity": "n", "relation": "r0", "what_if": what_if.to_text(Change(entities={"n": Attributes("Nova")}))}
    with monkeypatch.context() as patch:
        patch.setattr(Evidence, "missing_download", lambda signal: "the encoder tiny")
        visitor = open_app("predict", built, **link)
        assert "has not read the new text" in visitor.text and "Download it" in visitor.buttons
        unread = visitor.data("board")["base"]
    assert "has not read" not in visitor.run().text and "Download it" not in visitor.buttons
    assert visitor.data("board")["base"] != unread and "Nova has no facts" in visitor.text


def test_a_bad_what_if_in_a_link_gives_a_message_and_the_plain_ranking(open_app, built, model):
    link = example(model.graph, model.graph.valid[0].tolist())
    visitor = open_app("predict", built, **link)
    plain = visitor.data("board")["confirmed"]
    causes = {
        '{"assume":[["e1","r0"': "cut short",
        '{"assume":[["e1","r0"]]}': "cut short or damaged at",
        '{"assume":[["e1","r0","nobody"]]}': 'nothing with the id "nobody"',
        '{"without":[["e1","r9","e2"]]}': 'nothing with the id "r9"',
        '{"without":[["e1","r0","e1"]]}': "not changed by 1 fact",
        '{"text":{"n":["",""]}}': "needs a short id and a name",
        json.dumps({"assume": [["e1", "r0", f"e{n}"] for n in range(51)]}): "at most 50 facts",
        "x" * 5000: "too long for a link",
        "…": "too long for a link",
    }
    for text, cause in causes.items():
        assert cause in visitor.follow(link | {"what_if": text}).text
        assert visitor.data("board")["confirmed"] == plain


def test_a_what_if_too_long_for_a_link_stays_with_its_visitor(open_app, built, model):
    visitor = open_app("tune", built)
    start = visitor.link
    visitor.app.session_state["session"].suppose(Change(entities={"e1": Attributes(description="é" * 1000)}))
    assert visitor.run().link["what_if"] == "…" and "a reload loses it" in visitor.text
    assert len(chips(visitor.follow(visitor.link | {"scope": "r1"}))) == 1
    assert "What if" not in visitor.follow(start).text


def test_pasted_facts(graph):
    name = graph.entities.names[2]
    text = f"r0, e1\n\n{name.upper()}\tr1\tNova\n? → r2 → e3"
    assert read_facts(text, graph, "n", "Nova") == [("n", "r0", "e1"), ("e2", "r1", "n"), ("n", "r2", "e3")]
    assert read_facts(f"?, r0, {name}", graph, "n", name) == [("n", "r0", "e2")]
    for line, cause in {"r0": "a head, a relation", "e1, r0, e2": "Neither end", "r0, nobody": "No entity"}.items():
        with pytest.raises(UserError, match=f"Line 2.*{cause}"):
            read_facts(f"r0, e1\n{line}", graph, "n", "Nova")


def test_the_class_invents_a_place_with_no_network(open_app, demo):
    names = demo.graph.entities.names
    visitor = open_app("learn", step=str(len(STEPS)))
    visitor.set("text_input", "Its name", "Oz").send("place_in", "picked", names.index("France"))
    neighbours = traces(visitor)["its neighbours"]["text"]
    assert sum("France" in each for each in neighbours) >= 4
    assert "Oz" in traces(visitor)["invented"]["text"][0] and "what_if" not in visitor.link
    assert open_app("learn", **visitor.link).text == visitor.text
