"""The app under the hand: a drag, a release, and a class of thirty."""

import asyncio
import json
import random
import time
from collections.abc import Iterator
from urllib.parse import urlencode

import numpy as np
import psutil
from playwright.sync_api import Locator, Page
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
lazy import websockets

from benchmarks.driving import STREAMLIT, chromium, serve
from benchmarks.starting import BARE_PAGE
from benchmarks.timing import Row
from kgcore.workspace.workspace import Workspace

RELEASES = 60
VISITORS, PAUSE, CLASS_SECONDS = 30, 2.0, 60
# Each clock starts at the event's own time stamp, and stops when the frame that shows its effect has been drawn.
ON_DRAG = """(input) => { window.times = [];
  input.addEventListener("input", (event) =>
    requestAnimationFrame(() => setTimeout(() => times.push(performance.now() - event.timeStamp)))); }"""
ON_RELEASE = """(watched) => { window.times = []; let released = null;
  addEventListener("pointerup", (event) => { released = event.timeStamp; }, true);
  new MutationObserver(() => {
    if (released === null || watched.dataset.settled === "false") return;
    const from = released; released = null;
    requestAnimationFrame(() => setTimeout(() => times.push(performance.now() - from)));
  }).observe(watched, { attributes: true, characterData: true, childList: true, subtree: true }); }"""


def _open(page: Page, address: str, sent: list[bytes]) -> Page:
    page.on(
        "websocket",
        lambda socket: socket.on("framesent", lambda frame: sent.append(frame) if isinstance(frame, bytes) else None),
    )
    page.goto(address)
    return page


def _p95(times: list[float]) -> float:
    return float(np.percentile(times, 95))


def _releases(page: Page, slider: Locator, watched: Locator) -> list[float]:
    watched.evaluate(ON_RELEASE)
    for count in range(1, RELEASES + 4):
        box = slider.bounding_box()
        assert box is not None
        page.mouse.move(
            box["x"] + box["width"] * (0.1 + 0.6 * (count % 2) + 0.2 * random.random()), box["y"] + box["height"] / 2
        )
        page.mouse.down()
        page.wait_for_timeout(50)
        page.mouse.up()
        page.wait_for_function(f"times.length >= {count}")
        page.wait_for_timeout(200)
    return list(page.evaluate("times"))[3:]


async def _visitor(address: str, opening: bytes, move: bytes, duration: float, times: list[float]) -> None:
    """Replays what Chromium sent, with fresh weights: thirty real browsers would take the cores from the server."""
    async with websockets.connect(address.replace("http", "ws") + "/_stcore/stream", max_size=None) as socket:

        async def run(message: bytes) -> None:
            await socket.send(message)
            while (reply := ForwardMsg.FromString(await socket.recv(decode=False))).WhichOneof(
                "type"
            ) != "script_finished":
                if (
                    reply.delta.new_element.HasField("exception")
                    or 'rl-error" role' in reply.delta.new_element.html.body
                ):
                    raise RuntimeError("A visitor got an error.")
                if reply.HasField("page_info_changed"):
                    message_of.rerun_script.query_string = reply.page_info_changed.query_string

        message_of = BackMsg.FromString(move)
        (trigger,) = (w for w in message_of.rerun_script.widget_states.widgets if w.HasField("json_trigger_value"))
        await run(opening)
        await asyncio.sleep(5 + PAUSE * random.random())
        for _ in range(int(duration / PAUSE)):
            values = {"beta": round(random.random(), 2), "mu": round(2 * random.random(), 2)}
            trigger.json_trigger_value = json.dumps(
                [{"event": "moved", "value": {"values": values, "reset": False, "number": random.random()}}]
            )
            started = time.perf_counter()
            await run(message_of.SerializeToString())
            times.append(1000 * (time.perf_counter() - started))
            await asyncio.sleep(max(0, PAUSE - times[-1] / 1000))


def _visitors(address: str, scripts: list[tuple[bytes, bytes]], count: int, duration: float) -> list[float]:
    times: list[float] = []

    async def everyone() -> None:
        await asyncio.gather(
            *(_visitor(address, *scripts[index % len(scripts)], duration, times) for index in range(count))
        )

    asyncio.run(everyone())
    return times


def sliders(workspace: Workspace) -> Iterator[Row]:
    graph = workspace.graph
    counts = np.bincount(graph.valid[:, 1])
    # The relation that the median validation query belongs to, by size: larger than nine in ten relations.
    relation = np.argsort(counts)[np.cumsum(np.sort(counts)).searchsorted(counts.sum() / 2)]
    scope, scripts, rows = urlencode({"scope": graph.relations.ids[relation]}), [], []
    with serve([*STREAMLIT, "app.py"], environment={"KGCORE_WORKSPACE": str(workspace.store.folder.resolve())}) as (
        address,
        pid,
    ):
        with chromium() as browser:
            sent: list[bytes] = []
            page = _open(browser.new_page(), address, sent)
            slider = page.locator("input[data-key=mu]")
            slider.evaluate(ON_DRAG)
            page.wait_for_timeout(5000)
            box, before = slider.bounding_box(), len(sent)
            assert box is not None
            slider.hover()
            page.mouse.down()
            for step in range(200):
                page.mouse.move(box["x"] + box["width"] * abs(step % 50 - 25) / 25, box["y"] + box["height"] / 2)
            calls = len(sent) - before
            page.mouse.up()
            page.wait_for_timeout(500)
            rows.append(
                Row(
                    "A drag repaints, p95",
                    _p95(page.evaluate("times")),
                    "two frames",
                    2000 / 60,
                    f"{calls} server calls",
                    "ms",
                )
            )
            scripts.append((sent[0], sent[before]))
            page.close()

            sent = []
            page = _open(browser.new_page(), f"{address}/tune?{scope}", sent)
            ours = _releases(page, page.locator("input[data-key=mu]"), page.locator(".results"))
            scripts.append((sent[0], sent[-1]))
            page.close()
            with serve([*STREAMLIT, BARE_PAGE]) as (bare_address, _):
                page = _open(browser.new_page(), bare_address, [])
                bare = _releases(
                    page,
                    page.locator("[data-testid=stSlider] [data-orientation]").last,
                    page.locator("[data-testid=stText]"),
                )
            rows.append(
                Row(
                    "A release updates Tune, p95",
                    _p95(ours),
                    "bare page",
                    _p95(bare),
                    f"{2 * counts[relation]} queries",
                    "ms",
                )
            )
        yield from rows
        lone = [each for script in scripts for each in _visitors(address, [script], 1, 20)]
        together, memory = [], []
        for _ in range(3):
            together += _visitors(address, scripts, VISITORS, CLASS_SECONDS / 3)
            memory.append(f"{psutil.Process(pid).memory_info().rss / 1e6:.0f}")
        note = f"no errors in {len(together)} moves; MB after each of three classes: {', '.join(memory)}"
        yield Row(f"{VISITORS} visitors, p95", _p95(together), "a lone visitor", _p95(lone), note, "ms")
