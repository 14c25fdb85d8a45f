"""The `kgcore` command. Each command imports the engine only when it runs, so that `--help` is instant."""

import sys
import warnings

import typer

from kgcore.cli import asking, making, serving
from kgcore.errors import UserError

app = typer.Typer(
    help="See, tune and trust knowledge-graph link predictions.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (making.inspect, making.build, asking.predict, asking.evaluate, serving.app):
    app.command()(command)
for more in (asking.explain, asking.discover, asking.review, asking.presets, asking.export, making.reproduce):
    app.command()(more)


def _show_warning(message: Warning | str, *where: object, **more: object) -> None:
    from kgcore.cli.terminal import tell

    tell(f"Note: {message}")


def main() -> None:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(prog_name="kgcore")
    except UserError as error:
        from kgcore.cli.terminal import tell

        tell(f"Error: {error}")
        sys.exit(1)
