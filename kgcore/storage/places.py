"""Where the app, the demo and the user's own workspaces live."""

import os
import shlex
from pathlib import Path

lazy from platformdirs import user_data_path

from kgcore.files import user_path

_PACKAGE = Path(__file__).resolve().parents[1]
INSTALLED = (_PACKAGE / "_app").is_dir()
APP_FOLDER = _PACKAGE / "_app" if INSTALLED else _PACKAGE.parent
DEMO_FOLDER = APP_FOLDER / "artifacts" / "demo"
DEMO = "demo"


def home() -> Path:
    """The folder of the user's workspaces: `KGCORE_HOME`, else `artifacts/` in a checkout, else their data folder."""
    default = user_data_path("rerank-lab", appauthor=False) if INSTALLED else DEMO_FOLDER.parent
    return Path(os.environ.get("KGCORE_HOME") or default).expanduser()


def locate(workspace: str | Path) -> Path:
    """The name "demo" is the shipped demo. Any other is a folder, or else a workspace that the app made."""
    if workspace == DEMO:
        return DEMO_FOLDER
    folder = user_path(workspace)
    return home() / folder if not folder.exists() and (home() / folder / "manifest.json").exists() else folder


def spelled(folder: Path) -> str:
    """A workspace as a command must name it. A bare "demo" would be the shipped one."""
    return shlex.quote(f".{os.sep}{DEMO}" if folder == Path(DEMO) else str(folder))


def notes_folder(folder: Path) -> Path:
    """Where a workspace's presets and reviews go. The demo is read-only, so its go to the user's folder."""
    return home() / ".demo-notes" if folder.resolve() == DEMO_FOLDER else folder


def listed() -> dict[str, Path]:
    """The demo and the workspaces in `home`, by name."""
    found = sorted(path.parent for path in home().glob("*/manifest.json"))
    return {DEMO: DEMO_FOLDER} | {folder.name: folder for folder in found if folder.name != DEMO}
