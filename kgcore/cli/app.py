"""The command that opens the app."""

import os
import socket
import subprocess
import sys
from typing import Annotated

from typer import Argument, Exit, Option

from kgcore.errors import UserError


def app(
    workspace: Annotated[str, Argument(help="demo, or a workspace's folder.")] = "demo",
    port: Annotated[int, Option(min=1, max=65535)] = 8501,
    share: Annotated[bool, Option("--share", help="Serve this workspace to your network, read-only.")] = False,
    host: Annotated[list[str] | None, Option(help="With --share: a further name or address that visitors use.")] = None,
    browser: Annotated[bool, Option(help="Open a browser window.")] = True,
) -> None:
    """Open the app. By default it listens on this machine only."""
    import psutil

    from kgcore.cli.terminal import tell
    from kgcore.storage.places import APP_FOLDER, DEMO, locate
    from kgcore.storage.store import Store

    Store(locate(workspace)).manifest()
    try:
        socket.create_server(("0.0.0.0" if share else "127.0.0.1", port)).close()
    except OSError as error:
        raise UserError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None
    flags = [f"--server.port={port}", *([] if browser else ["--server.headless=true"])]
    if share:
        interfaces = (each for own in psutil.net_if_addrs().values() for each in own)
        addresses = [each.address for each in interfaces if each.family == socket.AF_INET]
        names = ["localhost", socket.gethostname(), f"{socket.gethostname()}.local", *addresses, *(host or ())]
        # Naming the address keeps Streamlit from asking an outside service for this machine's public one.
        flags += [
            "--server.address=0.0.0.0",
            "--browser.serverAddress=localhost",
            "--server.maxUploadSize=1",
            *(f"--server.allowedHosts={name}" for name in names),
        ]
        for address in addresses:
            if not address.startswith("127."):
                tell(f"Visitors can open http://{address}:{port}")
    os.environ["KGCORE_WORKSPACE"] = DEMO if workspace == DEMO else str(locate(workspace).resolve())
    command = [sys.executable, "-m", "streamlit", "run", str(APP_FOLDER / "app.py"), *flags]
    if os.name == "nt":  # Windows has no exec that keeps the console
        raise Exit(subprocess.call(command))
    os.execv(sys.executable, command)
