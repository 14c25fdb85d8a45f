import os

import pytest
from headless import Visitor
from playwright.sync_api import expect

from benchmarks.driving import CHROMIUM, STREAMLIT, chromium, serve
from pages.session import access, server

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def browser():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH, and CHROMIUM is not set.")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="session")
def app(browser, home):
    """As a fresh clone starts it, on a machine with no network and no downloaded encoder."""
    with serve([*STREAMLIT, "app.py"], environment={"KGCORE_HOME": str(home), "HF_HOME": str(home / ".hub")}) as (
        address,
        _,
    ):
        yield address


@pytest.fixture(scope="session")
def context(browser):
    """One for all visitors, so that Streamlit's scripts stay cached. Each page is still a session of its own."""
    return browser.new_context(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")


@pytest.fixture
def visit(context):
    """Opens an address as a new visitor. Any script error, exception or request to another host fails the test."""
    pages, faults = [], []

    def open_page(address):
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("http://localhost", "data:", "blob:")) or faults.append(request.url)
            ),
        )
        page.goto(address)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        faults += page.locator("[data-testid=stException]").all_inner_texts()
        page.close()
    assert not faults


@pytest.fixture
def open_app(tmp_path, monkeypatch):
    """Opens a page with no browser, as the machine's own user, who has no encoder downloaded."""
    monkeypatch.setenv("KGCORE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(access, "is_local", lambda: True)
    monkeypatch.setattr(server, "warm_up", lambda model: None)
    # An open workspace remembers where its presets and reviews lie.
    server._opened.cache_clear()
    Visitor.record_components(monkeypatch)

    def open_page(page="predict", folder=None, /, **link):
        if folder:
            monkeypatch.setenv("KGCORE_WORKSPACE", str(folder))
        return Visitor(page, link)

    return open_page
