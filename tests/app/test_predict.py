import re
import sys

from browsing import button, choose, drag, idle, order, pick_entity, settled, slide, type_into
from playwright.sync_api import expect

from benchmarks.driving import serve
from kgcore.analysis.examples import examples
from kgcore.rerank.weights import ZERO, Weights


def test_the_opening_example_and_a_drag_that_needs_no_server(app, visit, demo):
    model = demo.model()
    entity, relation, answer = examples(model, "fixed")[0].tolist()
    scored, page, sent = model.score_query(entity, relation, "valid", answer), visit("about:blank"), []
    page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    page.goto(app)
    expect(page.get_by_text("A chosen example")).to_be_visible()
    assert order(page)[0] == answer
    expect(page.get_by_text("no effect on a tail query")).to_have_count(2)
    expect(page.locator(".after .row.answer .score")).to_have_text(
        f"{model.predict(scored, model.tuned).candidate(answer).score:.2f}"
    )
    weights, orders = model.tuned, {tuple(order(page))}
    for key, share in (("mu", 0.05), ("lambda", 0.9), ("beta", 0.8), ("gamma", 1), ("mu", 1)):
        idle(page)
        calls = len(sent)
        weights = weights.edited(Weights(shared={key: drag(page, key, share)}))
        held = order(page)
        assert held == model.predict(scored, weights).order(10).tolist()
        assert len(sent) == calls
        page.mouse.up()
        settled(page)
        assert order(page) == held
        orders.add(tuple(held))
    assert len(orders) > 4
    assert page.locator(".map line[data-term=gamma]").count() > 0
    expect(page.get_by_text("No probability is given")).to_be_visible()
    expect(page.get_by_role("combobox", name="Weights")).to_have_value("Edited from tuned")
    expect(page).to_have_url(re.compile("weights="))
    assert order(visit(page.url)) == held
    button(page, "All zero").click()
    settled(page)
    assert order(page) == model.predict(scored, ZERO).order(10).tolist()
    expect(page.locator(".map line:not([data-term=base])")).to_have_count(0)
    button(page, "All tuned").click()
    expect(page).not_to_have_url(re.compile("weights="))
    page.locator("input[data-key=mu]").press("Home")
    expect(page).to_have_url(re.compile("weights="))


def test_looking_closer(app, visit):
    page = visit(app)
    for place in (0, 2):
        page.locator(".after .row").nth(place).click()
        expect(page.get_by_text(re.compile(f"and {place + 1} after"))).to_be_in_viewport()
        expect(page.get_by_text("It answered p =")).to_be_in_viewport()
        expect(page.locator(".rl-marked li").first).to_be_in_viewport()
        expect(page.get_by_role("img", name="A small graph")).to_have_count(2)
        page.get_by_role("button", name="Pin to compare").filter(visible=True).click()
        idle(page)
    expect(page.get_by_text(re.compile("^Why .* beats "))).to_be_in_viewport()
    expect(page.locator(".rl-bars")).to_be_in_viewport(ratio=1)
    cells = [cell.bounding_box() for cell in page.locator(".rl-bars > span").all()[3:]]
    labels, tracks = cells[::3], cells[1::3]
    assert len({track["y"] for track in tracks}) == 4
    for label, track in zip(labels, tracks, strict=True):
        assert label["x"] + label["width"] <= track["x"] and abs(label["y"] - track["y"]) < 10 < track["width"]
    pick_entity(page, "Check any candidate", "Albert Einstein")
    expect(page.get_by_text("It reads only the few leading candidates")).to_be_in_viewport()
    page.get_by_role("button", name="View").click()
    page.get_by_text("Hide the answer").click()
    expect(page.locator(".row.answer")).to_have_count(0)
    page.reload()
    expect(page.locator(".verdict")).to_have_text("The answer is hidden.")
    expect(page.get_by_text(re.compile("^Why .* beats "))).to_be_attached()
    idle(page)
    page.go_back()
    expect(page.locator(".after .row.answer")).to_have_count(1)
    button(page, "Broken").click()
    expect(page.locator(".rl-quiet", has_text="that reranking broke")).to_be_visible()


def test_a_phone_shows_names_beside_the_sliders(app, visit):
    page = visit("about:blank")
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(app)
    names = page.locator(".after .name .cut")
    expect(names).to_have_count(10)
    assert names.evaluate_all("names => names.filter(name => name.scrollWidth > name.clientWidth).length") <= 1
    assert all(name.bounding_box()["width"] > 25 for name in names.all())
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
    for method in ("Base", "Everything"):
        expect(page.get_by_role("radio", name=method)).to_be_in_viewport(ratio=0.95)
    page.locator("input[data-key=beta]").evaluate("input => input.scrollIntoView({block: 'start'})")
    expect(names.nth(4)).to_be_in_viewport()


def test_a_new_query_with_no_network(app, visit):
    page = visit(app)
    page.get_by_role("combobox", name="Entity", exact=True).fill("paris")
    page.get_by_role("option").filter(has_text="a town in northeastern Texas").click()
    expect(page.locator(".st-key-heading")).to_contain_text("northeastern Texas")
    expect(page.get_by_text("needs the encoder")).to_be_visible()
    assert len(order(page)) == 10
    choose(page, "Model", "TransH")
    expect(page).to_have_url(re.compile("model=transh"))


def test_a_shared_app_is_read_only_and_keeps_visitors_apart(visit, copy):
    before = {path: path.stat().st_mtime_ns for path in copy.rglob("*")}
    command = [sys.executable, "-m", "kgcore", "app", copy, "--host", "lab.test", "--no-browser"]
    with serve(command, "--port") as (address, _):
        # The server's first request is a deep link.
        one = visit(f"{address}/tune?weights=%7B%22shared%22%3A%7B%22mu%22%3A0.33%7D%7D")
        expect(one.locator("input[data-key=mu]")).to_have_value("0.33")
        one.get_by_text("Presets: save").click()
        expect(one.get_by_text("nothing is saved here")).to_be_visible()
        one.get_by_role("link", name="Predict").click()
        slide(one, "lambda", 0.9)
        one.locator(".after .row").first.click()
        one.get_by_text("Edit a description and rescore").click()
        type_into(one, "The query entity's description", "a private note")
        button(one, "Rescore").click()
        # The server imports torch and transformers here.
        expect(one.locator(".rl-quote")).to_contain_text("a private note", timeout=150_000)
        two = visit(address)
        two.locator(".after .row").first.click()
        expect(two.locator(".rl-quote")).to_be_visible()
        assert "a private note" not in two.content() and "weights=" not in two.url
        one.get_by_role("button", name=re.compile("^Take back: edited")).click()
        expect(one).not_to_have_url(re.compile("what_if="))
        expect(one.get_by_text("a private note")).to_have_count(0)
        two.get_by_role("link", name="Data").click()
        expect(two.get_by_text("it is read-only")).to_be_visible()
        assert two.locator("input[type=file]").count() == 0
        two.get_by_role("link", name="Discover").click()
        expect(button(two, "Accept")).to_be_disabled()
    assert {path: path.stat().st_mtime_ns for path in copy.rglob("*")} == before
