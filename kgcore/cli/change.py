"""Commands that change a workspace's facts."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from kgcore.cli import options as o
from kgcore.errors import UserError
lazy from kgcore.analysis.exports import change_log
lazy from kgcore.building import changing
lazy from kgcore.cli.terminal import progress_bar, show, show_json, show_table, tell
lazy from kgcore.data.change import Change
lazy from kgcore.data.change_reading import as_removal, read_change
lazy from kgcore.storage.places import spelled
lazy from kgcore.workspace.workspace import Workspace

Folder = Annotated[str, Argument(help="A workspace's folder.")]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would change, and change nothing.")]


def add(
    context: Context,
    workspace: Folder,
    source: Annotated[str | None, Argument(help="Anything that build reads, or a table called entities.")] = None,
    accepted: Annotated[bool, Option("--accepted", help="Add the suggestions that were accepted.")] = False,
    sync: Annotated[bool, Option("--sync", help="The source is the whole graph: remove what it lacks.")] = False,
    dry_run: DryRun = False,
    separator: o.Separator = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    language: o.Language = None,
    ids_per_type: o.IdsPerType = None,
    device: o.Device = "cpu",
) -> None:
    """Add facts, and entities' text, to the final view. New entities and relations are welcome."""
    if (source is None) != accepted or (accepted and sync):
        raise UserError("Give a source, or else --accepted alone.")
    change = Workspace(workspace).accepted() if accepted else read_change(source, o.import_options(context))
    _change(workspace, change, sync=sync, dry_run=dry_run, device=device)


def remove(
    context: Context,
    workspace: Folder,
    source: o.Source,
    dry_run: DryRun = False,
    separator: o.Separator = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    language: o.Language = None,
    ids_per_type: o.IdsPerType = None,
    device: o.Device = "cpu",
) -> None:
    """Remove facts from the final view."""
    change = as_removal(read_change(source, o.import_options(context)))
    _change(workspace, change, sync=False, dry_run=dry_run, device=device)


def _change(workspace: str, change: Change, *, sync: bool, dry_run: bool, device: str) -> None:
    def announce(preview: changing.Preview) -> None:
        for line in preview.lines():
            show(line)

    with progress_bar() as progress:
        how = changing.Options(sync=sync, dry_run=dry_run, device=device)
        preview = changing.change(workspace, change, how, progress, announce)
    done = f"Saved. Undo it with: kgcore undo {spelled(Path(workspace))}"
    tell(done if preview.difference and not dry_run else "Nothing was changed.")


def undo(workspace: Folder) -> None:
    """Undo the latest add or remove."""
    with progress_bar() as progress:
        undone = changing.undo(workspace, progress)
    show(f"Undone: {undone.summary}.")


def changes(workspace: Folder, json: o.Json = False) -> None:
    """List a workspace's changes, and how far they have moved it since it was measured."""
    opened = Workspace(workspace)
    log = change_log(opened).to_dict("records")
    if json:
        return show_json({"changes": log, "drift": opened.drift() or None})
    show_table(log)
    show(opened.drift())
