"""From an upload to a reranked answer with its reasons, in a browser, on a machine that has compiled nothing yet."""

import tempfile
import time
from pathlib import Path

from benchmarks.driving import STREAMLIT, chromium, serve
from kgcore.building.jobs import jobs_of

PATIENCE_MS = 300_000


def seconds_to_first_answer(source: Path) -> float:
    """The app is opened on its Data page, and each button is pressed as soon as it shows."""
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        places = {"KGCORE_HOME": "home", "KGCORE_CACHE": "cache", "NUMBA_CACHE_DIR": "cache/numba"}
        environment = {variable: str(folder / place) for variable, place in places.items()}
        with serve([*STREAMLIT, "app.py"], environment=environment) as (address, _):
            page = browser.new_page()
            page.set_default_timeout(PATIENCE_MS)
            page.goto(f"{address}/data")
            upload = page.locator("input[type=file]")
            upload.wait_for(state="attached")
            started = time.perf_counter()
            upload.set_input_files(source)
            page.get_by_role("button", name="Start the build").click()
            page.get_by_role("button", name="See the first answers").click()
            page.locator(".after .row").first.click()
            page.get_by_text("Its neighbourhood").wait_for()
            taken = time.perf_counter() - started
            page.get_by_text("Graph evidence", exact=True).last.wait_for()
        for job in jobs_of(folder / "home" / source.stem):
            job.cancel()
            while job.status().active:
                time.sleep(0.1)
    return taken
