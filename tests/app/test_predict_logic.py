"""The Predict page with no browser."""

import base64
import json
import threading

import numpy as np
import pytest

import kgcore
from kgcore.analysis import asking
from kgcore.analysis.examples import examples
from kgcore.display import board
from kgcore.display.query_map import query_map
from kgcore.rerank.weights import ZERO, Weights
from kgcore.signals.registry import WEIGHTS
from kgcore.signals.signal import Unavailable
from kgcore.signals.text import TextSignal
from pages.session.link import to_link
from pages.session.query import QueryChoice
from pages.session.state import Session
from pages.widgets import downloads

MIXED = {"alpha": 0.3, "beta": 0.5, "gamma": 0.15, "epsilon": 0.9, "mu": 0.7, "lambda": 2}


def link_to(graph, *row, **more):
    return to_link(Session("", query=QueryChoice.of_row(graph, *row))) | more


def shared(**values):
    return json.dumps({"shared": values})


def unpack(text):
    return np.frombuffer(base64.b64decode(text), "<f4")


def browser_order(data, weights):
    """The sum that the browser works out from what it was sent."""
    scores = unpack(data["base"]).copy()
    for column in data["signalScores"]:
        scores += np.float32(weights[column["key"]]) * unpack(column["values"])
    return np.array(data["entities"])[np.argsort(-scores, kind="stable")[: data["rows"]]].tolist()


@pytest.fixture
def calibrated(monkeypatch):
    """The small graph is too noisy to be given probabilities, so its scores stand in for log-odds."""
    monkeypatch.setattr("kgcore.workspace.view.calibration_key", lambda signals, part: "ranks.valid")
    monkeypatch.setattr("kgcore.workspace.view.Odds.of", lambda odds, scores: scores - odds.summary.best)


def test_a_held_out_answer_has_the_rank_of_the_metrics(open_app, built, model):
    visitor = open_app("predict", built)
    for split in ("valid", "test"):
        results = model.results(split, Weights(shared=MIXED))
        for index in range(0, len(results.rows), 45):
            visitor.follow(link_to(model.graph, *results.rows[index], weights=shared(**MIXED)))
            answer = visitor.data("board")["answer"]
            assert answer["before"] == results.ranks["base"][index]
            assert answer["after"] == results.ranks["reranked"][index]


def test_a_question_gets_the_list_of_the_command_line(open_app, built, model, command, calibrated):
    graph, visitor = model.graph, open_app("predict", built)
    for entity, relation, _ in graph.directed(graph.valid)[::130].tolist():
        query = QueryChoice.of_row(graph, entity, relation)
        given = "--head" if query.side == "tail" else "--tail"
        _, out, _ = command("predict", built, given, query.entity, "--relation", query.relation, "--json")
        listed = json.loads(out)["candidates"]
        data = visitor.follow(link_to(graph, entity, relation)).data("board")
        assert [graph.entities.ids[each] for each in data["confirmed"]] == [found["id"] for found in listed]
        shown = [data["probabilities"].get(str(each)) for each in data["confirmed"]]
        assert any(shown) and shown == pytest.approx([found["probability"] for found in listed])


def test_no_held_out_answer_is_picked_unasked(open_app, demo):
    listed = kgcore.open("demo").predict(tail="Peru", relation="place located in", weights={"lambda": 0})
    link = link_to(demo.graph, *asking.query(demo.graph, None, "place located in", "Peru"))
    data = open_app(**link, weights=shared(**{"lambda": 0})).data("board")
    assert data["answer"] is None
    assert [demo.graph.entities.ids[each] for each in data["confirmed"]] == listed["id"].tolist()


def test_the_cap_on_candidates_cuts_and_a_release_still_gives_the_true_list(open_app, demo, monkeypatch):
    model, random = demo.model(), np.random.default_rng(0)
    entity, relation, answer = examples(model, "fixed")[0].tolist()
    scored = model.score_query(entity, relation, "valid", answer)
    settings = [{key: each.most * random.choice([0, 0.1, 0.5, 1]) for key, each in WEIGHTS.items()} for _ in range(40)]
    orders = [model.predict(scored, Weights(shared=weights)).order(10).tolist() for weights in settings]

    whole = open_app().data("board")
    assert 20 < len(whole["entities"]) < len(model.graph.entities) / 10
    assert [browser_order(whole, weights) for weights in settings] == orders

    monkeypatch.setattr(board, "MOST_CANDIDATES", 12)
    visitor = open_app()
    capped = visitor.data("board")
    assert len(capped["entities"]) <= 12 + 20 < len(whole["entities"])
    assert set(model.predict(scored, ZERO).order(10).tolist()) <= set(capped["entities"])
    cut = [index for index, order in enumerate(orders) if not set(order) <= set(capped["entities"])]
    assert cut
    for index in cut[:3]:
        data = visitor.slide(**settings[index]).data("board")
        assert data["confirmed"] == browser_order(data, settings[index]) == orders[index]


def test_edited_weights_say_so_everywhere_and_stay_with_their_model(open_app, demo):
    visitor = open_app()
    tuned = visitor.sliders()
    assert visitor.slide(mu=0.1).weights_label == "Edited from tuned"
    assert visitor.go("evaluate").weights_label == "Edited from tuned"
    assert "ComplEx (Edited from tuned)" in visitor.text
    visitor.go("predict").set("selectbox", "Model", "transh")
    assert (visitor.weights_label, visitor.sliders()["mu"]) == (
        "Weights: tuned",
        demo.model("transh").tuned.shared["mu"],
    )
    assert visitor.set("selectbox", "Model", "complex").sliders()["mu"] == 0.1
    assert visitor.click("Reset").sliders() == tuned
    assert visitor.slide(mu=0.1).slide(mu=tuned["mu"]).weights_label == "Weights: tuned"
    visitor.slide(beta=0.3).set("segmented_control", "Method", "prototypes")
    assert visitor.weights_label == "Weights: tuned"
    assert visitor.set("segmented_control", "Method", "everything").sliders()["beta"] == 0.3


def test_all_tuned_resets_only_the_relation_in_view(open_app, demo):
    visitor = open_app()
    first = visitor.link["relation"]
    other = next(id_ for id_ in demo.graph.relations.ids if id_ != first)
    visitor.slide(beta=0.9).set("selectbox", "Relation", other)
    untouched = visitor.sliders()
    assert visitor.slide(beta=0.4, mu=0.1).slide(reset=True).sliders() == untouched
    assert visitor.set("selectbox", "Relation", first).sliders()["beta"] == 0.9
    assert visitor.slide(reset=True).weights_label == "Weights: tuned"
    assert "weights" not in visitor.link


def test_a_caption_is_shown_only_over_a_ranking_that_bears_it_out(open_app):
    visitor = open_app()
    assert "that reranking fixed" in visitor.text
    visitor.set("segmented_control", "Method", "base")
    answer = visitor.data("board")["answer"]
    assert answer["before"] == answer["after"]
    assert "that reranking fixed" not in visitor.text


def test_each_method_opens_with_an_answer_that_its_own_weights_fix(open_app, demo):
    visitor = open_app()
    for method, keys in (
        ("prototypes", {"beta", "gamma"}),
        ("text", {"lambda"}),
        ("papers", {"beta", "gamma", "lambda"}),
    ):
        visitor.set("segmented_control", "Method", method)
        answer = visitor.data("board")["answer"]
        assert answer["before"] > answer["after"] == 1
        assert keys <= {key for key, value in visitor.sliders().items() if value}
        assert "mu" not in visitor.sliders()
    assert open_app(**visitor.link).data("board")["answer"] == answer
    asked = visitor.click("Broken").link["entity"]
    assert visitor.set("segmented_control", "Method", "text").link["entity"] == asked


def test_evaluate_follows_the_method_and_a_model_without_it_uses_all_its_signals(open_app, demo):
    visitor = open_app("evaluate", tab="Signals", method="text")
    shown = visitor.app.dataframe[0].value.set_index("variant")["mrr"]
    assert list(shown.index) == ["base", "reranked"]
    assert shown["reranked"] == pytest.approx((1 / demo.model().results("valid").ranks["text alone"]).mean(), abs=1e-3)
    assert "method" not in visitor.set("selectbox", "Model", "distmult-paper").link
    assert "has no method called" in open_app(method="magic").text


def test_a_weight_tuned_to_zero_says_why_and_leads_to_where_it_counts(open_app, demo):
    visitor = open_app()
    groups = visitor.data("board")["groups"]
    for group in groups:
        assert bool(group["whyZero"]) == all(each["tuned"] == 0 for each in group["sliders"] if not each["idle"])
    (group,) = (group for group in groups if group["method"])
    values = visitor.send("board", "method", group["method"]).sliders()
    assert any(values[each["key"]] for each in group["sliders"] if not each["idle"])


@pytest.mark.parametrize("name", ["complex", "transe", "typedm"])
def test_the_query_map_puts_each_term_amid_the_entities_that_it_favours(open_app, demo, name):
    assert [anchor["key"] for anchor in open_app(model=name).data("board")["map"]["anchors"]] == [None, "beta", "gamma"]
    model = demo.model(name).method("prototypes")
    scored = model.score_query(*demo.graph.valid[0, :2].tolist())
    drawn = query_map(model.predict(scored, model.tuned), np.arange(len(scored.base)))
    terms = [scored.base, *(column.values for column in scored.signal_scores.values())]
    for anchor, values in zip(drawn["anchors"], terms, strict=True):
        favourites = np.array(drawn["points"])[np.argsort(-values)[:5]]
        assert favourites.mean(0) == pytest.approx(anchor["point"], abs=0.002)


def test_only_ranked_candidates_are_compared(open_app, built, model):
    graph = model.graph
    entity, relation, known = graph.train[0].tolist()
    visitor = open_app("predict", built, **link_to(graph, entity, relation))
    first, second, *rest = visitor.data("board")["confirmed"]
    assert visitor.send("board", "picked", known).widget("button", "Pin to compare").disabled
    for candidate in (second, first):
        visitor.send("board", "picked", candidate).click("Pin to compare")
    assert f"Why {graph.entities.names[first]} beats {graph.entities.names[second]}" in visitor.text
    pinned, ids = visitor.link, graph.entities.ids
    for change in ({"pin1": ids[known]}, {"listed": "\n".join(ids[each] for each in (first, *rest))}):
        text = visitor.follow(pinned | change).text
        assert "There is no comparison" in text and " beats " not in text


def test_a_new_entity_keeps_the_direction_and_a_new_relation_is_announced(open_app, demo):
    names = demo.graph.entities.names
    visitor = open_app()
    asked = visitor.link["relation"]
    visitor.send("entity", "picked", names.index("Lima"))
    assert (visitor.link["relation"], visitor.link["side"]) == (asked, "tail")
    visitor.send("entity", "picked", names.index("Albert Einstein"))
    assert visitor.link["relation"] != asked and "hardly suits Albert Einstein" in visitor.text
    # It is the tail of many facts, and the head of hardly any.
    assert visitor.send("entity", "picked", names.index("philosopher")).link["side"] == "tail"


def test_the_board_stays_while_a_download_stalls_and_after_it_fails(open_app, demo, monkeypatch):
    stalled = threading.Event()

    def download(signal):
        stalled.wait(60)
        raise Unavailable("The network is down.")

    monkeypatch.setattr(TextSignal, "download", download)
    downloads._downloads.clear()
    visitor = open_app(**link_to(demo.graph, demo.graph.entities.names.index("Plato"), 0))
    order = visitor.data("board")["confirmed"]
    assert "Downloading the encoder" in visitor.click("Download it").text
    assert visitor.data("board")["confirmed"] == order
    stalled.set()
    for thread in downloads._downloads().values():
        thread.join()
    assert "The network is down." in visitor.run().text
    assert visitor.data("board")["confirmed"] == order and "Download it" in visitor.buttons
