import json
from urllib.parse import parse_qsl, urlsplit


def followed(open_app, link):
    return open_app("predict", **dict(parse_qsl(urlsplit(link).query))).data("board")["answer"]["after"]


def test_a_disagreement_opens_in_predict_at_each_systems_rank(open_app, built):
    link = {"a": "complex:prototypes", "weights": json.dumps({"shared": {"mu": 0.1}}), "test": "on"}
    visitor = open_app("evaluate", built, tab="Compare", **link)
    assert "Edited from tuned (B)" in visitor.text and "prototypes (A)" in visitor.text
    first = visitor.app.dataframe[-1].value.iloc[0]
    assert [followed(open_app, first[f"under {side}"]) for side in "AB"] == [first["A rank"], first["B rank"]]


def test_a_baseline_has_no_link_and_a_system_agrees_with_itself(open_app, built):
    visitor = open_app("evaluate", built, tab="Compare", a="nearest neighbours")
    assert list(visitor.app.dataframe[-1].value)[-2:] == ["B rank", "under B"]
    assert "They rank every answer alike" in visitor.set("selectbox", "System A", "complex").text


def test_the_seeds_tab_says_when_there_is_one(open_app, built):
    assert "has one seed" in open_app("evaluate", built, tab="Seeds").text


def test_queries_are_added_to_a_report_once_and_removed(open_app, built):
    visitor = open_app("evaluate", built, tab="Report").click("Add this query")
    assert visitor.widget("button", "Add this query").disabled and "(held out: " in visitor.text
    assert "held-out examples" in visitor.click("Remove").text
