"""A report and a notebook's output, opened from a file in a browser with no network."""

from dataclasses import replace

import pandas as pd
import pytest
from browsing import drag, order, settled
from playwright.sync_api import expect

import kgcore
from kgcore.building.build import build
from kgcore.data.graph import Labels

HOSTILE = """</script><img src=x onerror="window.ran=1">'"&amp;{{7*7}}𝔵"""


@pytest.fixture
def open_offline(browser):
    """Any script error, refusal by the file's own policy or request for anything else fails the test."""
    context = browser.new_context(offline=True)
    faults = []

    def open_file(path):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert not faults


def test_a_slider_ranks_as_the_engine_does_with_the_network_off(open_offline, command, built, graph, tmp_path):
    lab = kgcore.open(built)
    asked = {"head": graph.entities.ids[graph.test[0, 0]], "relation": graph.relations.ids[graph.test[0, 1]]}
    pd.DataFrame([asked]).to_csv(tmp_path / "queries.csv", index=False)
    assert command("report", built, "--out", tmp_path / "report.html", "--queries", tmp_path / "queries.csv")[0] == 0
    page = open_offline(tmp_path / "report.html")

    def engine(**weights):
        return [graph.entities.position[id_] for id_ in lab.predict(**asked, weights=weights)["id"]]

    assert order(page) == engine()
    weights = {}
    for key in ("beta", "mu"):
        weights[key] = drag(page, key, 0.9)
        assert order(page) == engine(**weights) != engine()
        page.mouse.up()
        assert order(page) == engine(**weights)
    page.locator(".after .row").first.click()
    expect(page.locator(".details")).to_contain_text("Graph evidence")
    assert order(page) == engine(**weights)
    assert not "".join(page.locator(".after .probability").all_inner_texts())
    page.get_by_role("button", name="All tuned").click()
    settled(page)
    assert order(page) == engine()


@pytest.fixture(scope="module")
def hostile(graph, request_for, tmp_path_factory):
    """A lab in which every name that a user can give is markup."""

    def marked(labels):
        texts = [f"{HOSTILE}{number}" for number in range(len(labels))]
        return Labels(texts, texts, texts, texts)

    named = {"entities": marked(graph.entities), "relations": marked(graph.relations)}
    named |= {"name": HOSTILE, "credit": HOSTILE, "notes": (HOSTILE,)}
    folder = tmp_path_factory.mktemp("hostile") / "<i>"
    request = request_for(["prototypes", "evidence"], {"evidence.text": False}, name="<b>model</b>", sample=60)
    build(replace(graph, **named), folder, request)
    return kgcore.open(folder)


def assert_all_is_text(page):
    board = page.locator("rerank-board").first
    for row in board.locator(".after .row").all()[:3]:
        row.click()
        expect(board.locator(".details h4").first).to_contain_text(HOSTILE)
    expect(board.locator(".after .name").first).to_contain_text(HOSTILE)
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1
    assert page.evaluate("window.ran") is None


def test_users_text_stays_text_in_a_report(open_offline, hostile, tmp_path):
    hostile.review(f"{HOSTILE}0", f"{HOSTILE}0", f"{HOSTILE}1", "rejected", note=f"{HOSTILE}\u202e")
    hostile.save_preset(HOSTILE, {"mu": 1})
    page = open_offline(hostile.report(tmp_path / "report.html", preset=HOSTILE, title=f"</title>{HOSTILE}"))
    assert_all_is_text(page)
    assert page.title() == f"</title>{HOSTILE} · Rerank Lab"
    for section in ("graph", "metrics", "comparison"):
        expect(page.locator(f"#{section}")).to_contain_text(HOSTILE)
    expect(page.locator("#reviews td").last).to_have_text(f"{HOSTILE}\\u202e")
    expect(page.locator("#made")).to_contain_text("kgcore report '<i>' --out report.html --model '<b>model</b>'")


def test_a_notebook_shows_each_prediction_as_a_live_board(open_offline, hostile, tmp_path):
    first, second = (hostile.predict(head=f"{HOSTILE}{n}", relation=f"{HOSTILE}0", top=5) for n in (0, 1))
    (tmp_path / "cell.html").write_text(f'<meta charset="utf-8">{first._repr_html_()}', "utf-8")
    page = open_offline(tmp_path / "cell.html")
    assert_all_is_text(page)
    before = order(page)
    assert [f"{HOSTILE}{entity}" for entity in before] == first["id"].tolist()
    drag(page, "beta", 1)
    page.mouse.up()
    assert order(page) != before
    # As Jupyter adds a later output: its scripts run too.
    page.evaluate(
        "html => document.body.append(document.createRange().createContextualFragment(html))", second._repr_html_()
    )
    expect(page.locator(".after")).to_have_count(2)
