import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import pytest

from kgcore.data.benchmarks import BENCHMARKS
from kgcore.data.downloads import Download, fetch
from kgcore.data.load import load
from kgcore.errors import UserError
from kgcore.progress import silent

BODY = b"a\tr\tb\nb\tr\tc\n"
HASHED, COUNTED = Download("o/r/c/f.tsv", hashlib.sha256(BODY).hexdigest()), Download("o/r/c/f.tsv", facts=2)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        body = self.server.files.get(self.path[1:])
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Length", str(len(body or b"") + self.server.missing))
        self.end_headers()
        self.server.cuts -= 1
        self.wfile.write((body or b"")[: 3 if self.server.cuts >= 0 else None])

    def log_message(self, *_):
        """Keep the test output clean."""


@pytest.fixture
def mirror(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.missing = {HASHED.path: BODY}, 0, 0
        server.cuts = 0
        monkeypatch.setattr("pooch.core.time", Mock())
        monkeypatch.setenv("KGCORE_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("download", [HASHED, COUNTED])
def test_a_file_is_fetched_once_and_again_if_damaged(download, mirror):
    steps = []
    path = fetch(download, steps.append)
    assert (steps[-1].stage, steps[-1].done, steps[-1].total) == ("Downloading f.tsv", 12, 12)
    assert (fetch(download, silent).read_bytes(), mirror.requests) == (BODY, 1)
    path.write_bytes(BODY[:6])
    assert (fetch(download, silent).read_bytes(), mirror.requests) == (BODY, 2)


@pytest.mark.parametrize("download", [HASHED, COUNTED])
@pytest.mark.parametrize(
    ("body", "missing", "message"), [(BODY[:6], 6, "cut off"), (BODY[:6], 0, "altered"), (None, 0, "answered 404")]
)
def test_a_failed_download_leaves_nothing(download, body, missing, message, mirror, tmp_path):
    mirror.files[download.path], mirror.missing = body, missing
    with pytest.raises(UserError, match=message):
        fetch(download, silent)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_download_that_is_cut_off_is_tried_again(mirror):
    mirror.cuts = 2
    assert (fetch(HASHED, silent).read_bytes(), mirror.requests) == (BODY, 3)


def test_a_server_that_never_answers(mirror, monkeypatch):
    mirror.shutdown()
    monkeypatch.setattr("kgcore.data.downloads.TIMEOUT", 0.05)
    with pytest.raises(UserError, match=r"Cannot reach.*KGCORE_MIRROR"):
        fetch(HASHED, silent)


def test_a_benchmark_loads_by_name_with_text_and_credit(mirror, monkeypatch):
    text = b'/m/1\tOne -- The \\"first\\".\\nReally.\n/m/2\tTwo\n'
    mirror.files = {"train.tsv": b"/m/1\t/a/b/c\t/m/2\r\n", "dev.tsv": b"/m/2\t/a/b/c\t/m/1\n", "text": text}
    mirror.files["test.tsv"] = b"/m/0\t/a/b/c\t/m/1\n"
    small = replace(
        BENCHMARKS["fb15k"],
        facts=tuple(Download(f"{name}.tsv", facts=1) for name in ("train", "dev", "test")),
        text=(Download("text", hashlib.sha256(text).hexdigest()),),
    )
    monkeypatch.setitem(BENCHMARKS, "fb15k", small)
    graph = load("FB15k")
    assert (graph.name, list(graph.entities.names)) == ("FB15k", ["One", "Two", "/m/0"])
    assert list(graph.entities.descriptions) == ['The "first". Really.', "", ""]
    assert "Bordes" in graph.credit


def test_every_download_is_pinned_and_checked():
    for benchmark in BENCHMARKS.values():
        for download in benchmark.facts + benchmark.text:
            assert len(download.path.split("/")[2]) == 40
            assert len(download.sha256 or "") == 64 or download.facts
