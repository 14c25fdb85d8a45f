"""What commands print. Results go to standard output and all else to standard error, with users' text kept as text."""

import json
import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import BarColumn, TextColumn, TimeRemainingColumn
lazy from rich.progress import Progress as Bar
lazy from tabulate import tabulate

from kgcore.data.markup import cell_text, printable
from kgcore.errors import UserError
from kgcore.files import write_whole
from kgcore.progress import Progress, Step

REDRAW_SECONDS = 0.1
FOLLOWER_PATIENCE = 10


def show(text: str) -> None:
    print(printable(text).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def tell_error(error: UserError) -> None:
    """Under torchrun it is told once, and again at the end of torchrun's own account of the failure."""
    message = printable(f"Error: {error}")
    if os.environ.get("RANK", "0") != "0" and "TORCHELASTIC_RUN_ID" in os.environ:
        # If the first worker has met the mistake too, torchrun ends this one meanwhile.
        time.sleep(FOLLOWER_PATIENCE)
    tell(message)
    if path := os.environ.get("TORCHELASTIC_ERROR_FILE"):
        about = {"py_callstack": message, "timestamp": str(int(time.time()))}
        with suppress(UserError):
            write_whole(path, json.dumps({"message": {"message": message, "extraInfo": about}}).encode())


def show_json(content: Mapping[str, Any]) -> None:
    # An interval from a single query is infinite, which JSON cannot spell.
    print(json.dumps(json.loads(json.dumps(content), parse_constant=lambda name: None), indent=1))


def show_table(rows: Sequence[Mapping[str, Any]], markdown: bool = False) -> None:
    if not rows:
        return show("Nothing found.")
    cells = [[cell_text(column, value) for column, value in row.items()] for row in rows]
    sides = ["left" if isinstance(value, str) else "right" for value in rows[0].values()]
    layout = "github" if markdown else "plain"
    show(tabulate(cells, list(rows[0]), layout, colalign=sides, disable_numparse=True))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and in a log a line for each stage and validation check."""
    console = Console(stderr=True)
    stage = ""
    note = ""
    drawn = 0.0
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)

        def progress(step: Step) -> None:
            nonlocal stage, note, drawn, task
            if step.stage != stage:
                stage = step.stage
                note = ""
                drawn = 0.0
                bar.remove_task(task)
                task = bar.add_task(printable(stage), total=None)
                if not console.is_terminal:
                    tell(stage)
            if step.mrr is not None:
                note = f"  epoch {step.done:g}: validation MRR {step.mrr:.3f}"
                if not console.is_terminal:
                    tell(note)
            if time.monotonic() - drawn > REDRAW_SECONDS:
                bar.update(task, description=printable(stage + note), completed=step.done, total=step.total)
                drawn = time.monotonic()

        yield progress
