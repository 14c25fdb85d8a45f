"""A script with the modules that it imports, and their styles, as one inline script and one style sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

WEB = Path(__file__).with_name("web")
_IMPORT = re.compile(r'^import [^;]+ from "[\w./]+/(\w+\.js)";$', re.MULTILINE)
_DEFAULT_EXPORT = re.compile(r"^export default .+;$", re.MULTILINE)


@dataclass(frozen=True)
class Bundle:
    js: str
    css: str


def _modules(file: str, folders: Sequence[Path]) -> list[Path]:
    """A script after all that it imports. They go by file name, since installing moves the folders apart."""
    path = next(folder / file for folder in folders if (folder / file).exists())
    imported = _IMPORT.findall(path.read_text("utf-8"))
    return list(dict.fromkeys([*(module for each in imported for module in _modules(each, folders)), path]))


def bundle(name: str, folder: Path = WEB) -> Bundle:
    """Modules are looked for in `folder`, then in `WEB`."""
    scripts = _modules(f"{name}.js", [folder, WEB])
    styles = [script.with_suffix(".css") for script in scripts]
    *imported, entry = (script.read_text("utf-8") for script in scripts)
    js = "\n".join([*(_DEFAULT_EXPORT.sub("", module) for module in imported), entry])
    css = "\n".join(style.read_text("utf-8") for style in styles if style.exists())
    return Bundle(_IMPORT.sub("", js), css)
