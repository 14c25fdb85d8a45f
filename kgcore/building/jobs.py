"""A build as a background process. All that is known of it lies in files, so it outlives any page."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

from kgcore.building.build import build, start
from kgcore.building.request import Request
from kgcore.data.graph import Graph
from kgcore.errors import UserError
from kgcore.files import write_whole
from kgcore.progress import Step
from kgcore.storage.graphs import open_graph
from kgcore.storage.store import Store

REPORT_SECONDS = 0.3
START_SECONDS = 30
REQUEST = TypeAdapter(Request)


class Status(BaseModel):
    state: Literal["starting", "running", "done", "cancelled", "failed", "stopped"]
    stage: str = "Starting"
    share: float | None = None
    curve: list[tuple[float, float]] = []
    """(epoch, validation MRR)"""
    message: str = ""

    @property
    def active(self) -> bool:
        return self.state in ("starting", "running")


class _Cancelled(BaseException):
    pass


@dataclass(frozen=True)
class Job:
    folder: Path

    def _file(self, name: str) -> Path:
        return self.folder / "job" / name

    def start(self, graph: Graph, request: Request) -> None:
        """Save the graph and the request, so that the job can be resumed without its source."""
        store = Store(self.folder)
        with store.writing():
            start(store, graph, request)
            write_whole(self._file("request.json"), REQUEST.dump_json(request))
        self.resume()

    def resume(self) -> None:
        self._file("cancel").unlink(missing_ok=True)
        self._report(Status(state="starting"))
        # The child finds this copy of kgcore, whether or not it is installed.
        path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
        with self._file("log.txt").open("wb") as log:
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(self.folder.resolve())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONPATH": path},
                start_new_session=True,
            )

    def cancel(self) -> None:
        """The build stops at its next step, and keeps its checkpoints."""
        self._file("cancel").touch()

    def status(self) -> Status | None:
        if self._read() is None:
            return None
        # The process holds this lock for as long as it lives, however it ends.
        try:
            with FileLock(self._file("alive"), timeout=0):
                status, age = self._read(), time.time() - self._file("status.json").stat().st_mtime
        except (Timeout, OSError):
            return self._read()
        if status and (status.state == "running" or (status.state == "starting" and age > START_SECONDS)):
            return status.model_copy(update={"state": "stopped"})
        return status

    def _read(self) -> Status | None:
        try:
            return Status.model_validate_json(self._file("status.json").read_bytes())
        except (OSError, ValidationError):
            return None

    def _report(self, status: Status) -> None:
        write_whole(self._file("status.json"), status.model_dump_json().encode())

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
                if self._file("cancel").exists():
                    raise _Cancelled

        with FileLock(self._file("alive"), timeout=2):
            try:
                self._report(status)
                store = Store(self.folder)
                request = REQUEST.validate_json(self._file("request.json").read_bytes())
                build(open_graph(store, store.manifest().graph), self.folder, request, progress)
                status.state = "done"
            except _Cancelled:
                status.state = "cancelled"
            except UserError as error:
                status.state, status.message = "failed", str(error)
            self._report(status)


if __name__ == "__main__":
    Job(Path(sys.argv[1])).run()
