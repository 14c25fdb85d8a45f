"""From a cold process to an answer."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.driving import STREAMLIT, chromium, serve
from benchmarks.timing import Row, seconds
from kgcore.workspace.workspace import Workspace

BARE_PAGE = "benchmarks/bare_page.py"


def commands(workspace: Workspace) -> Iterator[Row]:
    def process(*arguments: str) -> float:
        return seconds(partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True), 3)

    torch = process("-c", "import torch")
    yield Row("kgcore --help", process("-m", "kgcore", "--help"), "import torch", torch)
    for opened, split in ((Workspace("demo"), "valid"), (workspace, "valid"), (workspace, "train")):
        graph = opened.graph
        facts = graph.valid if split == "valid" else graph.train[:1] * [1, 0, 1]
        query = "--head", graph.entities.ids[facts[0, 0]], "--relation", graph.relations.ids[facts[0, 1]]
        taken = process("-m", "kgcore", "predict", str(opened.store.folder), *query)
        yield Row(
            f"kgcore predict, {graph.name}, {'a held-out' if split == 'valid' else 'a new'} query",
            taken,
            "import torch",
            torch,
        )


def start(workspace: Workspace) -> Iterator[Row]:
    with chromium() as browser:

        def first_screen(script: str, selector: str) -> float:
            page, started = browser.new_page(), time.perf_counter()
            with serve([*STREAMLIT, script]) as (address, _):
                page.goto(address)
                page.locator(selector).first.wait_for()
                taken = time.perf_counter() - started
                page.close()
            return taken

        ours, bare = (
            min(first_screen(*app) for _ in range(3))
            for app in (("app.py", ".after .row"), (BARE_PAGE, "[data-testid=stSlider]"))
        )
    yield Row("Start to the first ranking (demo)", ours, "bare app", bare)
