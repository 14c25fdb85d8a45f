"""A build as a background process. All that is known of it lies in files, so it outlives any page.

Each request is a job of its own, in a folder under the workspace's `job/`. A workspace's jobs run one at a time.
"""

import hashlib
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

from kgcore.building.background import spawn
from kgcore.building.build import build, start
from kgcore.building.plan import plan
from kgcore.building.request import Request
from kgcore.data.graph import Graph
from kgcore.errors import UserError
from kgcore.files import write_whole
from kgcore.garbage import collect_less_often
from kgcore.progress import Progress, Step
from kgcore.signals.registry import INSTALLED
from kgcore.signals.signal import Unavailable, digest
from kgcore.storage.graphs import open_graph
from kgcore.storage.store import Store

REPORT_SECONDS = 0.3
START_SECONDS = 30
REQUEST = TypeAdapter(Request)
JOB_FILES = ("request.json", "status.json", "cancel", "log.txt")
KEPT_UPLOAD = r"job/scores/[0-9a-f]{16}(\.\w+)*"


class Status(BaseModel):
    state: Literal["starting", "running", "done", "cancelled", "failed", "stopped"]
    stage: str = "Starting"
    share: float | None = None
    curve: list[tuple[float, float]] = []
    """(epoch, validation MRR)"""
    message: str = ""
    can_skip: list[str] = []
    """The signals whose encoder could not be had. Without them the build can finish."""

    @property
    def active(self) -> bool:
        return self.state in ("starting", "running")


class _Cancelled(BaseException):
    pass


def start_job(workspace: Path, graph: Graph, request: Request) -> Job:
    """Save the graph and the request, so that the job can be resumed without its source, and run it.

    A request that is already there is not made twice: its job carries on.
    """
    store = Store(workspace)
    if not store.manifest_path.exists():
        plan(graph, request, {})  # A wrong option is reported before any folder is made.
        with store.writing():
            start(store, graph, request)
    manifest = store.manifest()
    if manifest.graph.fingerprint != graph.fingerprint:
        raise UserError(f"{workspace.name} holds another graph. Choose another name.")
    plan(graph, request, manifest.models)
    job = Job(workspace, workspace / "job" / digest(REQUEST.dump_python(request, mode="json")))
    if not job.status().active:
        job.save(request)
        job.resume()
    return job


def keep_upload(workspace: Path, upload: Path, name: str) -> str:
    """Copy a file of scores for the job that is to bring them as `name`. Returns its path within the workspace."""
    content = upload.read_bytes()
    suffixes = "".join(suffix for suffix in upload.suffixes[-2:] if suffix[1:].isalnum())
    kept = f"job/scores/{digest([name, hashlib.sha256(content).hexdigest()])}{suffixes}"
    write_whole(workspace / kept, content)
    return kept


def jobs_of(workspace: Path) -> list[Job]:
    """In the order in which they were asked for."""
    requests = sorted(workspace.glob("job/**/request.json"), key=lambda path: path.stat().st_mtime_ns)
    return [Job(workspace, path.parent) for path in requests]


@dataclass(frozen=True)
class Job:
    """A build. Another kind of job has its own `work`, and a module that runs it."""

    workspace: Path
    folder: Path
    files: ClassVar[tuple[str, ...]] = JOB_FILES

    def request(self) -> Request:
        try:
            return REQUEST.validate_json((self.folder / "request.json").read_bytes())
        except OSError, ValidationError:
            raise UserError("What this build was asked to do can no longer be read. Ask for it again.") from None

    def save(self, request: Request) -> None:
        write_whole(self.folder / "request.json", REQUEST.dump_json(request))

    def resume(self) -> None:
        if self.status().active:
            return
        (self.folder / "cancel").unlink(missing_ok=True)
        self._report(Status(state="starting"))
        with (self.folder / "log.txt").open("wb") as log:
            spawn(type(self).__module__, [self.workspace, self.folder], log)

    def resume_without(self, signals: list[str]) -> None:
        request = self.request()
        kept = [name for name in request.signals or () if name not in signals]
        settings = {key: value for key, value in request.settings.items() if key.partition(".")[0] not in signals}
        self.save(replace(request, signals=kept, settings=settings, without=signals))
        self.resume()

    def cancel(self) -> None:
        """The build stops at its next step, and keeps its checkpoints."""
        (self.folder / "cancel").touch()

    def discard(self) -> None:
        """Forget a request that is not running. What it has built stays in the workspace."""
        if not self.status().active:
            self._drop_upload()
            for name in self.files:
                (self.folder / name).unlink(missing_ok=True)

    def status(self) -> Status:
        if self._read() is None:
            return Status(state="stopped")
        # The process holds this lock for as long as it lives, however it ends.
        try:
            with FileLock(self.folder / "alive", timeout=0):
                status = self._read() or Status(state="stopped")
                age = time.time() - (self.folder / "status.json").stat().st_mtime
        except Timeout, OSError:
            return self._read() or Status(state="running")
        if status.state == "running" or (status.state == "starting" and age > START_SECONDS):
            return status.model_copy(update={"state": "stopped"})
        return status

    def run(self) -> None:
        status, reported = Status(state="running"), 0.0

        def progress(step: Step) -> None:
            nonlocal reported
            if step.mrr is not None:
                status.curve = [*(point for point in status.curve if point[0] < step.done), (step.done, step.mrr)]
            if step.stage != status.stage or time.monotonic() - reported > REPORT_SECONDS:
                status.stage, status.share = step.stage, step.done / step.total if step.total else None
                self._report(status)
                reported = time.monotonic()
                if (self.folder / "cancel").exists():
                    raise _Cancelled

        with FileLock(self.folder / "alive", timeout=2):
            try:
                self._report(status)
                with self._turn(progress):
                    self.work(progress)
                status.state = "done"
            except _Cancelled:
                status.state = "cancelled"
            except Unavailable as error:
                status.state, status.message = "failed", str(error)
                status.can_skip = self.skippable()
            except UserError as error:
                status.state, status.message = "failed", str(error)
            self._report(status)

    def work(self, progress: Progress) -> None:
        store = Store(self.workspace)
        request = self.request()
        request = replace(request, scores=request.scores and str(self.workspace / request.scores))
        build(open_graph(store, store.manifest().graph), self.workspace, request, progress, first_answers=True)
        self._drop_upload()

    def _drop_upload(self) -> None:
        with suppress(UserError):
            if re.fullmatch(KEPT_UPLOAD, scores := self.request().scores or ""):
                (self.workspace / scores).unlink(missing_ok=True)

    def skippable(self) -> list[str]:
        """The signals that need an encoder."""
        return [
            name for name in self.request().signals or () if name in INSTALLED and INSTALLED[name].reads_descriptions
        ]

    @contextmanager
    def _turn(self, progress: Progress) -> Iterator[None]:
        """Wait until no other job of the workspace runs."""
        turn = FileLock(self.workspace / "job" / "turn", timeout=REPORT_SECONDS)
        while True:
            with suppress(Timeout):
                turn.acquire()
                break
            progress(Step("Waiting for the other build of this workspace"))
        try:
            yield
        finally:
            turn.release()

    def _read(self) -> Status | None:
        try:
            return Status.model_validate_json((self.folder / "status.json").read_bytes())
        except OSError, ValidationError:
            return None

    def _report(self, status: Status) -> None:
        write_whole(self.folder / "status.json", status.model_dump_json().encode())


if __name__ == "__main__":
    collect_less_often()
    Job(Path(sys.argv[1]), Path(sys.argv[2])).run()
