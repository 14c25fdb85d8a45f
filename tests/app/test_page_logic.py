"""The other pages, and what all of them share, with no browser."""

import json

import numpy as np
import pytest
from headless import ROOT

from kgcore.data.markup import cell_text
from kgcore.errors import UserError
from kgcore.rerank.weights import Weights
from kgcore.signals.registry import SIGNALS
from kgcore.workspace.model import Model
from kgcore.workspace.workspace import Workspace
from pages.sections.evaluate import breakdown
from pages.sections.learn.steps import STEPS


def tune_presets(visitor):
    visitor.app.session_state["presets"] = True
    return visitor.run()


def upload(visitor, weights):
    visitor.app.file_uploader[0].set_value(("weights.json", json.dumps(weights).encode(), "application/json"))
    return tune_presets(visitor)


def save(visitor, name):
    visitor.widget("text_input", "Preset name").set_value(name)
    visitor.widget("button", "Save preset").click()
    return tune_presets(visitor)


def test_after_an_import_the_sliders_are_what_is_saved(open_app, copy):
    visitor = upload(tune_presets(open_app("tune", copy)), {"shared": {"mu": 0.5, "beta": 0.3}})
    assert {key: value for key, value in visitor.sliders("tuner").items() if value} == {"mu": 0.5, "beta": 0.3}
    save(visitor, "imported")
    save(tune_presets(visitor.slide("tuner", mu=1.4)), "moved")
    saved = Workspace(copy).presets.all()
    assert [(saved[name].shared["mu"], saved[name].shared["beta"]) for name in saved] == [(0.5, 0.3), (1.4, 0.3)]
    assert visitor.weights_label == "Preset: moved"


def test_a_built_in_name_and_another_graphs_weights_are_refused(open_app, copy):
    visitor = tune_presets(open_app("tune", copy))
    assert "built-in weights" in save(visitor, "base").text
    assert "another graph" in upload(visitor, {"relations": {"_hypernym": {"beta": 0.3}}}).text
    assert visitor.weights_label == "Weights: tuned"
    presets = Workspace(copy).presets
    for name in ("Base", "reranked", "tuned", "text alone", "without evidence (shared shortlist)"):
        with pytest.raises(UserError, match="built-in"):
            presets.save(name, Weights(), overwrite=True)
    assert presets.all() == {}


def test_the_command_line_refuses_the_same_presets(command, copy, tmp_path):
    (tmp_path / "other.json").write_text(json.dumps({"relations": {"_hypernym": {"beta": 0.3}}}))
    code, _, error = command("presets", copy, "--save", "mine", "--file", tmp_path / "other.json")
    assert code and "_hypernym" in error
    code, _, error = command("presets", copy, "--save", "base")
    assert code and "built-in" in error
    assert Workspace(copy).presets.all() == {}


def test_damaged_notes_leave_the_pages_working_and_the_files_alone(open_app, copy):
    for name in ("presets.json", "reviews.json"):
        (copy / name).write_text("{")
    visitor = open_app("predict", copy, preset="base")
    assert "presets.json is damaged" in visitor.text and len(visitor.data("board")["confirmed"]) == 10
    assert visitor.go("evaluate").app.dataframe
    assert "presets.json is damaged" in save(tune_presets(visitor.go("tune")), "mine").text
    assert visitor.data("tuner")["figures"]
    assert "reviews.json is damaged" in visitor.go("discover").text
    assert visitor.widget("button", "Accept").disabled and "Inspect" in visitor.buttons
    assert {(copy / name).read_text() for name in ("presets.json", "reviews.json")} == {"{"}


def test_a_decision_that_cannot_be_saved_gives_a_message(open_app, copy):
    visitor = open_app("discover", copy, weights=json.dumps({"shared": {"lambda": 0}}))
    assert "Accepted" in visitor.click("Accept").buttons
    (copy / "reviews.json").write_text("{")
    assert "The decision was not saved" in visitor.click("Reject").text


def test_discover_gives_reasons_with_every_weight_at_zero(open_app):
    text = open_app("discover", preset="base", discover="entity").text
    assert "such cases" in text or "like that" in text


def test_two_models_follow_the_weights(open_app):
    visitor = open_app("evaluate", tab="Two models", preset="base")
    ours, theirs = (table.value for table in visitor.app.dataframe)
    assert ours["rank"].tolist() == ours["base rank"].tolist()
    assert theirs["rank"].tolist() != theirs["base rank"].tolist()
    assert "Weights: base." in visitor.text and "Weights: tuned." in visitor.text


@pytest.mark.parametrize(("page", "tab"), [("tune", ""), ("evaluate", "Training")])
def test_a_page_that_cannot_follow_a_restriction_says_so(open_app, built, page, tab):
    visitor = open_app(page, built, tab=tab)
    assert "not apply" not in visitor.text
    assert "not apply" in visitor.follow(visitor.link | {"listed": "e1\ne2"}).text


def test_the_calibration_tab_shows_the_recorded_error_and_says_that_it_is_recorded(open_app, monkeypatch):
    monkeypatch.setattr(Model, "reliability", lambda model, split: np.array([[30, 0.1, 0.2], [10, 0.9, 0.6]]))
    visitor = open_app("evaluate", tab="Calibration", preset="base")
    assert visitor.app.metric[0].value == "0.150"
    assert "not apply" in visitor.text


def test_evaluate_offers_the_download_that_its_figures_need(open_app):
    visitor = open_app("evaluate", tab="Signals", types="person")
    assert "needs the encoder" in visitor.text and visitor.buttons.count("Download it") == 1


def test_discover_offers_only_a_download_that_its_search_lacked(open_app):
    visitor = open_app("discover", discover="entity")
    assert "needs the encoder" in visitor.text and visitor.buttons.count("Download it") == 1
    assert "Download it" not in visitor.set("segmented_control", "Method", "prototypes").buttons


def test_the_breakdown_says_when_its_chart_leaves_groups_out(open_app, built, monkeypatch):
    monkeypatch.setattr(breakdown, "CHARTED_GROUPS", 4)
    visitor = open_app("evaluate", built, tab="Breakdown")
    assert "the 4 largest of 6 groups" in visitor.text
    assert len(visitor.app.dataframe[0].value) == 6


def test_a_small_p_is_not_printed_as_zero(open_app):
    assert [cell_text("p", p) for p in (1e-30, 0.0004, 0.0312, float("nan"))] == ["< 0.001", "< 0.001", "0.031", ""]
    shown = open_app("evaluate", tab="Signals").app.dataframe[0].value["p"].tolist()
    assert "< 0.001" in shown and "0.000" not in shown


def view_of(visitor):
    widgets = [*visitor.app.selectbox, *visitor.app.toggle, *visitor.app.segmented_control, *visitor.app.number_input]
    return visitor.text, [(widget.label, widget.value) for widget in widgets]


def pin_and_open(visitor):
    first, second = visitor.data("board")["confirmed"][:2]
    visitor.send("board", "picked", first).click("Pin to compare").send("board", "picked", second)
    visitor.set("toggle", "Hide the answer", True)


def pick_tab(visitor):
    visitor.set("toggle", "Test figures", True).follow(visitor.link | {"tab": "Breakdown"})
    visitor.set("segmented_control", "By", "direction")


JOURNEYS = {
    "predict": pin_and_open,
    "tune": lambda visitor: visitor.set("selectbox", "Relation", "r2").set("toggle", "Test figures", True),
    "prototypes": lambda visitor: visitor.set("selectbox", "Relation", "r5").set("segmented_control", "Side", "head"),
    "evaluate": pick_tab,
    "discover": lambda visitor: visitor.set("segmented_control", "Scope", "graph").set("number_input", "Page", 2),
    "learn": lambda visitor: visitor.set("segmented_control", "Step", "3").set(
        "toggle", "Filter out the other right answers", True
    ),
}


@pytest.mark.parametrize("page", JOURNEYS)
def test_a_link_and_back_give_the_same_view(open_app, built, page):
    visitor = open_app(page, built, weights=json.dumps({"shared": {"lambda": 0}}))
    start, before = visitor.link, view_of(visitor)
    JOURNEYS[page](visitor)
    after = view_of(visitor)
    assert after != before
    assert view_of(open_app(page, **visitor.link)) == after
    assert view_of(visitor.follow(start)) == before


@pytest.mark.parametrize("page", JOURNEYS)
def test_nonsense_in_a_link_falls_back_to_the_defaults(open_app, built, page):
    names = (
        "open pin1 types rows scope map map_relation map_entity tab metric page discover_relation step example preset"
    )
    visitor = open_app(page, built, weights=json.dumps({"shared": {"lambda": 0}}), **dict.fromkeys(names.split(), "?"))
    assert not any(
        "rl-error" in element.proto.body for element in visitor.app.html if "<style" not in element.proto.body
    )
    assert "All candidates are shown" in visitor.text


def test_a_click_that_comes_with_an_outdated_address_is_not_taken_for_back(open_app):
    visitor = open_app()
    outdated = visitor.link
    visitor.slide(mu=0.1)
    visitor.app.query_params.clear()
    visitor.app.query_params.update(outdated)
    sliders = visitor.slide(beta=0.3).sliders()
    assert (sliders["mu"], sliders["beta"]) == (0.1, 0.3)


def test_a_quick_second_move_does_not_choose_the_tuned_weights_again(open_app):
    visitor = open_app()
    not_yet_redrawn = visitor.widget("selectbox", "Weights")
    visitor.slide(mu=0.1)
    not_yet_redrawn.set_value("Weights: tuned").run()
    assert visitor.sliders()["mu"] == 0.1
    assert visitor.set("selectbox", "Weights", "Weights: tuned").sliders()["mu"] != 0.1


def test_the_lesson_shows_p_itself_and_the_paths_that_it_asks_about(open_app, demo):
    number = {step.title: str(index) for index, step in enumerate(STEPS, 1)}
    visitor = open_app("learn", step=number["Text"])
    formula = visitor.data("lesson.text")["formula"]
    assert (formula["term"], formula["scale"]) == ("p", demo.model().reranker.base.temperature)
    link = visitor.slide("lesson.text", **{"lambda": 4}).link
    assert open_app("learn", **link).sliders("lesson.text") == {"lambda": 4}
    visitor.set("segmented_control", "Step", number["Graph evidence"])
    data = visitor.data("lesson.evidence")
    assert data["answer"]["entity"] in data["confirmed"]
    assert "; " in visitor.text and "such cases" in visitor.text


def test_the_map_can_be_read_without_hovering(open_app, demo):
    visitor = open_app("prototypes")
    layout = json.loads(visitor.app.get("plotly_chart")[0].proto.spec)["layout"]
    captions = [caption["text"] for caption in layout["annotations"]]
    landmarks = {caption.rpartition("<br>")[2] for caption in captions} & set(demo.graph.entities.names)
    assert "<b>typical head</b>" in captions and len(landmarks) >= 6
    assert any(caption.startswith("<b>person</b>") for caption in captions)


def test_no_page_names_a_signal_but_those_about_one():
    about_one = {"prototypes", "prototypes.py", "learn", "data"}
    pages = ROOT / "pages"
    for path in pages.rglob("*.py"):
        if not about_one & set(path.relative_to(pages).parts):
            source = path.read_text("utf-8")
            assert not [name for name in SIGNALS if f'"{name}"' in source or f"signals.{name}" in source], path


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ({"workspace": "../.."}, "no workspace called"),
        ({"model": "x", "entity": "x", "relation": "y"}, "nothing with the id"),
        ({"weights": "{", "side": "up"}, "weights were not applied"),
    ],
)
def test_a_stale_link_gives_a_message(open_app, link, message):
    visitor = open_app(**link)
    assert message in visitor.text and len(visitor.data("board")["confirmed"]) == 10
