"""The `cyberine` command. Its modules import the rest of the package only when a command runs."""

import os
import sys


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        _run()
    except BrokenPipeError:
        # Typer ends a command quietly when its reader has gone, but not the telling of an error.
        # What is still buffered must not fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        sys.exit(1)


def _run() -> None:
    from cyberine.cli.app import app
    from cyberine.errors import CyberineError, UsageError
    from cyberine.text import one_line, sentence

    try:
        app(prog_name="cyberine")
    except CyberineError as error:
        sys.stderr.write(f"Error: {sentence(one_line(str(error)))}\n")
        sys.exit(2 if isinstance(error, UsageError) else 1)
