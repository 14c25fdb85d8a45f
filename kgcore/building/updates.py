"""A change, its undoing or a retraining as a background job. A workspace has one at a time, and keeps the latest."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from kgcore.building import changing
from kgcore.building.build import retrain
from kgcore.building.jobs import JOB_FILES, Job, jobs_of
from kgcore.data.change import Change
from kgcore.errors import UserError
from kgcore.files import write_whole
from kgcore.garbage import collect_less_often
from kgcore.progress import Progress
from kgcore.signals.signal import digest
from kgcore.storage.manifest import Manifest
from kgcore.storage.places import DEMO_FOLDER
from kgcore.storage.store import Store
from kgcore.workspace.workspace import Workspace

Action = Literal["add", "sync", "undo", "retrain"]
CHANGE = TypeAdapter(Change)
NO_CHANGE = Change()
UPDATE_FILES = (*JOB_FILES, "update.json", "change.json")


class Update(BaseModel):
    action: Action
    summary: str
    """What it does, in words."""
    revision: str
    """Of the facts that it was asked for. On any others it would do what nobody was shown."""


def revision(manifest: Manifest) -> str:
    """It differs after each change, undoing and retraining that alters the facts or their split."""
    return digest(manifest.model_dump(mode="json", include={"graph", "current", "changes"}))


def update_of(folder: Path) -> UpdateJob | None:
    job = UpdateJob(folder, folder / "job" / "update")
    return job if (job.folder / "update.json").exists() else None


def all_jobs(folder: Path) -> list[Job]:
    return [*jobs_of(folder), *filter(None, [update_of(folder)])]


def check_changeable(folder: Path) -> None:
    if folder.resolve() == DEMO_FOLDER:
        raise UserError("The shipped demo is read-only.")
    if any(job.status().active for job in all_jobs(folder)):
        raise UserError(f'"{folder.name}" is being built or changed. Wait for that to end, or cancel it.')


def start_update(workspace: Workspace, action: Action, summary: str, change: Change = NO_CHANGE) -> UpdateJob:
    """The change is saved with the job, which can then be resumed without its source."""
    folder = workspace.store.folder
    check_changeable(folder)
    job = UpdateJob(folder, folder / "job" / "update")
    job.discard()
    update = Update(action=action, summary=summary, revision=revision(workspace.manifest))
    write_whole(job.folder / "change.json", CHANGE.dump_json(change))
    write_whole(job.folder / "update.json", update.model_dump_json().encode())
    job.resume()
    return job


@dataclass(frozen=True)
class UpdateJob(Job):
    files = UPDATE_FILES

    def update(self) -> Update:
        try:
            return Update.model_validate_json((self.folder / "update.json").read_bytes())
        except OSError, ValidationError:
            raise UserError("What this job was asked to do can no longer be read. Ask for it again.") from None

    def work(self, progress: Progress) -> None:
        update = self.update()
        if update.revision != revision(Store(self.workspace).manifest()):
            raise UserError("The workspace has changed since this was asked for. Discard it and ask again.")
        if update.action == "retrain":
            retrain(self.workspace, progress=progress)
        elif update.action == "undo":
            changing.undo(self.workspace, progress)
        else:
            change = CHANGE.validate_json((self.folder / "change.json").read_bytes())
            changing.change(self.workspace, change, changing.Options(sync=update.action == "sync"), progress)
        (self.folder / "change.json").unlink()

    def skippable(self) -> list[str]:
        return []


if __name__ == "__main__":
    collect_less_often()
    UpdateJob(Path(sys.argv[1]), Path(sys.argv[2])).run()
