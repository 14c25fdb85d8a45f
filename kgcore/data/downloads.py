"""Pinned files from GitHub, checked and kept in the user's cache."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import pooch
lazy import requests

from kgcore.errors import UserError
from kgcore.files import cache_folder
from kgcore.progress import Progress, Step

BASE_URL = "https://raw.githubusercontent.com"
TIMEOUT = 10
RETRIES = 2


@dataclass(frozen=True)
class Download:
    """`path` is OWNER/REPO/COMMIT/PATH. A file without a known checksum is checked by its number of `facts`."""

    path: str
    sha256: str | None = None
    facts: int | None = None


def fetch(download: Download, progress: Progress) -> Path:
    """The cached file, fetched first if it is missing or damaged. It gets its name only once it is whole."""
    url = f"{(os.environ.get('KGCORE_MIRROR') or BASE_URL).rstrip('/')}/{download.path}"
    path = cache_folder() / "benchmarks" / download.path

    def downloader(url: str, partial: str, _: Any) -> None:
        progress(Step(f"Downloading {path.name}"))
        meter: Any = _Meter(f"Downloading {path.name}", progress)
        pooch.HTTPDownloader(progressbar=meter, chunk_size=2**16, timeout=TIMEOUT)(url, partial, None)
        if not _counts_match(download, Path(partial)):
            raise ValueError(url)

    pooch.get_logger().setLevel("WARNING")
    retry = "Try again, or set KGCORE_MIRROR to a server that holds a copy."
    try:
        if path.exists() and not _counts_match(download, path):
            path.unlink()
        store = pooch.Pooch(path.parent, "", {path.name: download.sha256}, {path.name: url}, retry_if_failed=RETRIES)
        return Path(store.fetch(path.name, downloader=downloader))
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", "with an error")
        raise UserError(f"Cannot download {url}: the server answered {status}. {retry}") from None
    except requests.exceptions.ChunkedEncodingError:
        raise UserError(f"The download of {url} was cut off, and nothing was kept. {retry}") from None
    except requests.RequestException:
        raise UserError(f"Cannot reach {url}. Check the connection. {retry}") from None
    except ValueError:
        raise UserError(f"{url} arrived incomplete or altered, and nothing was kept. {retry}") from None
    except OSError as error:
        raise UserError(
            f"Cannot save {path}: {error.strerror or error}. Free some space, or set KGCORE_CACHE to another folder."
        ) from None


def _counts_match(download: Download, path: Path) -> bool:
    return download.facts is None or path.read_bytes().count(b"\t") == 2 * download.facts


@dataclass
class _Meter:
    """What pooch expects of a progress bar."""

    stage: str
    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done += size
        self.progress(Step(self.stage, min(self.done, self.total or self.done), self.total or None))

    def reset(self) -> None:
        self.total, self.done = self.total or self.done, 0

    def close(self) -> None:
        self.progress(Step(self.stage, self.total, self.total))
