"""Real servers on loopback addresses. 127.0.0.2 stands for the machine's network address, and 127.0.0.3 for a guest."""

import re
import select
import socket
import sys
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from benchmarks.driving import STREAMLIT, serve
from kgcore.cli.app import server_flags
from pages.session import server

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only one loopback address.")


def access(address, name=None, source="127.0.0.1"):
    """What the Data page offers to a browser at `source` that reaches `address` under `name`."""
    target = urlsplit(address)
    host = f"{name or target.hostname}:{target.port}"
    link = socket.create_connection((target.hostname, target.port), source_address=(source, 0))
    elements = []
    with connect(f"ws://{host}/_stcore/stream", sock=link, origin=f"http://{host}") as stream:
        stream.send(BackMsg(rerun_script={"page_name": "data"}).SerializeToString())
        while not (message := ForwardMsg.FromString(stream.recv(120))).HasField("script_finished"):
            elements.append(message.delta.new_element)
    text = " ".join(element.html.body for element in elements)
    if any(element.HasField("file_uploader") for element in elements):
        return "writable"
    if "not served under the name" in text:
        assert not any(element.HasField("selectbox") for element in elements)
        return "refused"
    assert "read-only" in text
    return "read-only"


@contextmanager
def proxy(address, host=None, header=None):
    """A reverse proxy for one connection. It may rewrite the Host header, and add one."""
    listener = socket.create_server(("127.0.0.1", 0))

    def relay():
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", urlsplit(address).port)) as app:
            request = client.recv(65536).decode()
            if host:
                request = re.sub(r"Host: [^\r]+", f"Host: {host}", request)
            if header:
                request = request.replace("\r\n\r\n", f"\r\n{header}\r\n\r\n")
            app.sendall(request.encode())
            while data := (ready := select.select([client, app], [], [])[0][0]).recv(65536):
                (app if ready is client else client).sendall(data)

    threading.Thread(target=relay, daemon=True).start()
    with listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture(scope="module")
def uvicorn():
    command = [sys.executable, "-m", "uvicorn", "app:app", "--host", "127.0.0.1", "--log-level", "warning"]
    with serve(command, "--port", host="127.0.0.1") as (address, _):
        yield address


def test_only_the_machines_own_user_can_write_under_uvicorn(uvicorn):
    assert access(uvicorn, "localhost") == "writable"
    assert access(uvicorn, "localhost", source="127.0.0.3") == "read-only"
    assert access(uvicorn, "127.0.0.2") == "read-only"
    assert access(uvicorn, socket.gethostname() + ".local") == "read-only"
    assert access(uvicorn, "strange.test") == "refused"


@pytest.mark.parametrize(
    "rewriting", [{"host": "localhost:1"}, {"header": "X-Forwarded-For: 127.0.0.1"}, {"header": "Via: 1.1 proxy"}]
)
def test_a_proxy_on_the_same_machine_is_not_its_user(uvicorn, rewriting):
    with proxy(uvicorn, **rewriting) as address:
        assert access(address, "localhost") == "read-only"


def test_another_address_serves_visitors_read_only():
    with serve([*STREAMLIT, "app.py", "--server.address=127.0.0.2"], host="127.0.0.2") as (address, _):
        assert access(address, source="127.0.0.3") == "read-only"
        assert access(address, "localhost") == "read-only"


def test_a_given_name_is_served_read_only_with_or_without_a_proxy():
    command = [sys.executable, "-m", "kgcore", "app", "--host", "https://Lab.test/", "--no-browser"]
    with serve(command, "--port", host="127.0.0.1") as (address, _):
        assert access(address, "lab.test") == "read-only"
        assert access(address, "localhost") == "read-only"
        assert access(address, "strange.test") == "refused"
        with proxy(address, host=urlsplit(address).netloc) as front:
            assert access(front, "lab.test") == "read-only"


def test_without_a_connection_the_app_is_read_only():
    assert server.read_only()


def test_sharing_listens_on_the_network_and_takes_no_large_upload():
    shared = server_flags(8501, [], share=True, browser=True)
    assert {"--server.address=0.0.0.0", "--server.maxUploadSize=1"} <= set(shared)
    assert server_flags(8501, [], share=False, browser=True) == ["--server.port=8501"]


def test_a_host_that_is_no_name_is_refused(command):
    code, _, error = command("app", "--host", "one two")
    assert code and "--host takes one name" in error
