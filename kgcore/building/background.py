"""Starting a process that outlives this one."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

# Windows's own values, which `subprocess` names only there.
CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW = 0x200, 0x8000000


def _detached(platform: str) -> dict[str, Any]:
    """What keeps it alive when the terminal is closed, or gets Ctrl-C."""
    if platform == "win32":
        return {"creationflags": CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW}
    return {"start_new_session": True}


def spawn(module: str, folders: Sequence[Path], log: IO[bytes] | int = subprocess.DEVNULL) -> None:
    # The child finds this copy of kgcore, whether or not it is installed.
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    subprocess.Popen(
        [sys.executable, "-P", "-m", module, *(str(folder.resolve()) for folder in folders)],
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        env=os.environ | {"PYTHONPATH": path},
        **_detached(sys.platform),
    )
