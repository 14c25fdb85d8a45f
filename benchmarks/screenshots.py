"""Retake the docs' screenshots from the demo: `make screenshots`."""

import tempfile

from playwright.sync_api import Page, expect

from benchmarks.driving import ROOT, STREAMLIT, chromium, serve

IMAGES = ROOT / "docs" / "images"
PATIENCE_MS = 600_000
# Charts and scrolling come to rest a moment after the page's script does.
SETTLING_MS = 2000
# By image: the page's address, and something that is drawn last on it.
VIEWS = {
    "predict": ("", ".after .row"),
    "tune": ("tune", ".surface"),
    "prototypes": ("prototypes", ".annotation"),
    "evaluate": ("evaluate", ".js-plotly-plot"),
    "discover": ("discover", ".rl-marked"),
    "learn": ("learn?step=5&text_weight=4", ".formula .numbers"),
}


def _save(page: Page, name: str, last: str) -> None:
    expect(page.locator(last).first).to_be_attached(timeout=PATIENCE_MS)
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached(timeout=PATIENCE_MS)
    expect(page.locator("[data-testid=stException], .rl-error")).to_have_count(0)
    page.mouse.move(0, 0)
    page.wait_for_timeout(SETTLING_MS)
    page.screenshot(path=IMAGES / f"{name}.png")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        serve([*STREAMLIT, "app.py"], environment={"KGCORE_HOME": home}) as (address, _),
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1280, "height": 720}, color_scheme="light")
        for name, (path, last) in VIEWS.items():
            page.goto(f"{address}/{path}")
            _save(page, name, last)
        page.goto(address)
        page.locator(".after .row").first.click()
        _save(page, "why", "[aria-label='A small graph']")


if __name__ == "__main__":
    main()
