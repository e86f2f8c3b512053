"""The command line."""

import atexit
import gc
import sys

from mixreport.cli.commands import app
from mixreport.errors import InputError, SetupError


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when every file was written, 2 for bad input or usage, and 1 otherwise."""
    # A command keeps most of what it makes, so frequent searches for garbage, and a last one at exit, are wasted.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="mixreport")
    except (InputError, SetupError, OSError, MemoryError) as error:
        from mixreport.cli.terminal import tell

        tell(f"Error: {str(error) or 'The computer ran out of memory.'}")
        sys.exit(2 if isinstance(error, InputError) else 1)
