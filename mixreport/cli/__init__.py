"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from mixreport import __version__
from mixreport.cli import checks, studies
from mixreport.errors import InputError, SetupError

app = typer.Typer(
    help="Could this biomarker tell two groups apart if the labels were unknown?",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    studies.report,
    studies.screen,
    studies.simulate,
    studies.plan,
    checks.validate,
    studies.render,
    studies.init,
    checks.doctor,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"mixreport {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when every file was written, 2 for bad input or usage, and 1 otherwise."""
    # A command keeps most of what it makes, so frequent searches for garbage, and a last one at exit, are wasted.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="mixreport")
    except (InputError, SetupError, OSError, MemoryError) as error:
        from mixreport.cli.terminal import tell

        tell(f"Error: {error or 'out of memory'}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemExit as leaving:
        if leaving.code == 130:
            print("Interrupted.", file=sys.stderr)
        sys.exit(1 if leaving.code == 130 else leaving.code)
