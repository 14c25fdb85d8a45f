import json
import math
import re

import pandas as pd
from browsing import button, choose, drag, idle, order, pick_entity, settled, slide, type_into
from playwright.sync_api import expect

from kgcore.analysis.tuning_set import TuningSet
from kgcore.metrics.summary import summarise
from kgcore.rerank.weights import Weights
from pages.sections.learn.steps import STEPS


def downloaded(page, name, within="body"):
    with page.expect_download() as download:
        buttons = page.locator(within).get_by_test_id("stDownloadButton")
        buttons.filter(has_text=name).first.get_by_role("button").click()
    return download.value.path()


def test_tune(app, visit, demo):
    model, page = demo.model(), visit(f"{app}/tune")
    mrr, tuned = page.locator(".figure b").first, f"{summarise(model.results('valid').ranks['reranked'])['mrr']:.3f}"
    expect(mrr).to_have_text(tuned)
    weights = model.tuned.edited(Weights(shared={"mu": slide(page, "mu", 0.1)}))
    expect(mrr).to_have_text(f"{summarise(model.results('valid', weights).ranks['reranked'])['mrr']:.3f}")
    expect(page.get_by_role("combobox", name="Weights")).to_have_value("Edited from tuned")
    page.get_by_text("Presets: save").click()
    expect(button(page, "Save preset")).to_be_in_viewport()
    type_into(page, "Preset name", "*low* μ")
    button(page, "Save preset").click()
    expect(page).to_have_url(re.compile("preset="))
    assert Weights.read(downloaded(page, "Export these weights").read_bytes()) == weights
    button(page, "Auto-tune").click()
    tuning_set = TuningSet(model, None, "valid")
    retuned = tuning_set.ranks(tuning_set.auto_tuned(weights, "cautious"))
    expect(mrr).to_have_text(f"{summarise(retuned)['mrr']:.3f}")
    choose(page, "Relation", "member of")
    expect(page.get_by_text("likely to overfit")).to_be_visible()
    page.locator(".surface").nth(2).locator(".cell").last.click()
    settled(page)
    expect(page.locator("input[data-key=gamma]")).to_have_value("1.5")
    page.locator(".mover").first.click()
    expect(page.locator(".st-key-heading")).to_contain_text("→ member of →")
    expect(page.locator("input[data-key=gamma]")).to_have_value("1.5")


def test_prototypes(app, visit):
    page = visit(f"{app}/prototypes")
    expect(page.locator(".js-plotly-plot")).to_have_count(3)
    expect(page.get_by_text("tail prototype", exact=True)).to_be_visible()
    idle(page)
    box = page.locator(".js-plotly-plot").first.bounding_box()
    for index, (x, y) in enumerate([(0.2, 0.3), (0.8, 0.3), (0.8, 0.8), (0.2, 0.8)]):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
        if index == 0:
            page.mouse.down()
    page.mouse.up()
    expect(page.get_by_text("entities in the lasso")).to_be_in_viewport()
    page.get_by_role("tab", name="Outliers").click()
    names = page.locator(".rl-entities b").filter(visible=True)
    expect(names).to_have_count(8)
    assert names.evaluate_all("names => names.every(name => name.scrollWidth <= name.clientWidth)")
    pick_entity(page, "Find on the map", "Traverse City")
    expect(page.get_by_text("Traverse City has similarity")).to_be_attached()
    page.get_by_text("PCA", exact=True).click()
    page.get_by_text("Type", exact=True).click()
    expect(page.locator(".legendtext", has_text="person")).to_be_visible()
    for chart in page.locator(".js-plotly-plot").all():
        legend, tools = (chart.locator(part).bounding_box() for part in (".legend", ".modebar"))
        assert legend["x"] + legend["width"] <= tools["x"]


def test_evaluate(app, visit, demo):
    page = visit(f"{app}/evaluate")
    table = pd.read_csv(downloaded(page, "CSV", within=".st-key-csv-models")).set_index(["model", "variant"])["mrr"]
    assert round(table["TransH", "reranked"], 6) == round(
        summarise(demo.model("transh").results("valid").ranks["reranked"])["mrr"], 6
    )
    assert table["Popularity", "base"] < table["ComplEx", "base"]
    shown = {
        "Signals": "The ceiling",
        "Two models": "DistMult:",
        "Training": "epoch",
        "Papers": "kgcore reproduce",
    }
    for tab, text in (shown | {"Breakdown": "Select a query to open it"}).items():
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_text(text).filter(visible=True).first).to_be_attached()
    page.reload()
    expect(page.get_by_role("tab", name="Breakdown")).to_have_attribute("aria-selected", "true")
    expect(page.get_by_text("Select a query to open it")).to_be_attached()
    idle(page)
    page.locator("[data-testid=stDataFrame]").first.click(position={"x": 15, "y": 50})
    expect(page.get_by_text(re.compile(r"\d queries of "))).to_be_in_viewport()
    idle(page)
    page.locator("[data-testid=stDataFrame]").last.click(position={"x": 15, "y": 50})
    expect(page.locator(".verdict")).to_contain_text("Held-out answer")


def test_discover(app, visit, home):
    page = visit(f"{app}/discover")
    button(page, "Accept").click()
    expect(button(page, "Accepted")).to_be_visible()
    page.reload()
    expect(button(page, "Accepted")).to_be_visible()
    assert pd.read_csv(downloaded(page, "1 decision"))["decision"].tolist() == ["accepted"]
    expect(page.locator("kbd").first).to_be_visible()
    idle(page)
    for key in "jx":
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="2 decisions")).to_be_visible()
    saved = json.loads((home / ".demo-notes" / "reviews.json").read_text())
    assert [review["decision"] for review in saved] == ["accepted", "rejected"]
    button(page, "Inspect").click()
    expect(page.get_by_text("This is not a known fact.")).to_be_attached()


def test_learn(app, visit):
    page = visit(f"{app}/learn")
    for number, step in enumerate(STEPS, 1):
        page.get_by_text(f"{number} · {step.title}").click()
        expect(page.get_by_text(step.ask)).to_be_attached()
        idle(page)
        key = {"Prototypes": "beta", "Text": "lambda", "Graph evidence": "mu", "When it hurts": "lambda"}.get(
            step.title
        )
        if key is None:
            expect(page.locator(".katex-display").first).to_be_in_viewport()
            continue
        first, weight = order(page)[0], drag(page, key, 0.7)
        assert order(page)[0] != first
        # The thumb is still held.
        numbers = re.findall(r"-?[\d.]+", page.locator(".formula .numbers").inner_text().replace("−", "-"))
        base, *factors, total = map(float, numbers)
        assert factors[0] == weight
        assert abs(base + math.prod(factors) - total) < 0.00501
        page.mouse.up()
        settled(page)
