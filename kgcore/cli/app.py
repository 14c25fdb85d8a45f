"""The command that opens the app."""

import os
import re
import socket
import subprocess
import sys
from itertools import chain
from typing import Annotated

from typer import Argument, Exit, Option
lazy import psutil

from kgcore.errors import UserError
lazy from kgcore.cli.terminal import tell
lazy from kgcore.storage.places import APP_FOLDER, DEMO, locate
lazy from kgcore.storage.store import Store


def app(
    workspace: Annotated[str, Argument(help="demo, or a workspace's folder.")] = "demo",
    port: Annotated[int, Option(min=1, max=65535)] = 8501,
    share: Annotated[bool, Option("--share", help="Serve this workspace to your network, read-only.")] = False,
    host: Annotated[
        list[str] | None, Option(help="A further name that visitors use, such as a proxy's. Makes the app read-only.")
    ] = None,
    browser: Annotated[bool, Option(help="Open a browser window.")] = True,
) -> None:
    """Open the app. By default it listens on this machine only."""
    Store(locate(workspace)).manifest()
    names = [_host_name(given) for given in host or ()]
    try:
        socket.create_server(("0.0.0.0" if share else "127.0.0.1", port)).close()
    except OSError as error:
        raise UserError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None
    for address in _network_addresses() if share else ():
        tell(f"Visitors can open http://{address}:{port}")
    os.environ["KGCORE_WORKSPACE"] = DEMO if workspace == DEMO else str(locate(workspace).resolve())
    if names:
        os.environ["KGCORE_HOSTS"] = ",".join(names)
    flags = server_flags(port, names, share=share, browser=browser)
    command = [sys.executable, "-m", "streamlit", "run", str(APP_FOLDER / "app.py"), *flags]
    if os.name == "nt":  # Windows has no exec that keeps the console
        raise Exit(subprocess.call(command))
    os.execv(sys.executable, command)


def server_flags(port: int, names: list[str], *, share: bool, browser: bool) -> list[str]:
    flags = [f"--server.port={port}"]
    if not browser:
        flags.append("--server.headless=true")
    if share:
        # Naming the address keeps Streamlit from asking an outside service for this machine's public one.
        flags += ["--server.address=0.0.0.0", "--browser.serverAddress=localhost"]
    if share or names:
        flags.append("--server.maxUploadSize=1")
    # A proxy may put its target in the Host header, and leave its own name in the Origin.
    return flags + [f"--server.corsAllowedOrigins={name}" for name in names]


def _host_name(given: str) -> str:
    """Without the scheme and the port of a pasted address."""
    match = re.fullmatch(r"(?:https?://)?([\w.-]+)(?::\d+)?/?", given)
    if match is None:
        raise UserError(f"--host takes one name, such as lab.example.org, not {given!r}.")
    return match[1].lower()


def _network_addresses() -> list[str]:
    interfaces = chain.from_iterable(psutil.net_if_addrs().values())
    addresses = [interface.address for interface in interfaces if interface.family == socket.AF_INET]
    return [address for address in addresses if not address.startswith("127.")]
