"""The `kgcore` command. Each command imports the engine only when it runs, so that `--help` is instant."""

import sys
import warnings
from collections.abc import Callable

import typer

from kgcore.cli import app, build, change, explain, notes, query, report
from kgcore.cli.options import StrictCommand
from kgcore.errors import UserError
from kgcore.garbage import collect_less_often
lazy from kgcore.cli.terminal import tell, tell_error

program = typer.Typer(
    help="See, tune and trust knowledge-graph link predictions.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
COMMANDS: tuple[Callable[..., None], ...] = (
    *(build.inspect, build.build, query.predict, query.evaluate, app.app),
    *(report.compare, report.report),
    *(change.add, change.remove, change.undo, change.changes),
    *(explain.explain, query.discover, notes.review, notes.presets, query.export, build.retrain, build.reproduce),
)
for command in COMMANDS:
    program.command(cls=StrictCommand)(command)


def _show_warning(message: Warning | str, *where: object, **more: object) -> None:
    tell(f"Note: {message}")


def main() -> None:
    collect_less_often()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            program(prog_name="kgcore")
    except UserError as error:
        tell_error(error)
        sys.exit(1)
