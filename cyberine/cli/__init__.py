"""The `cyberine` command. Its modules import the rest of the package only when a command runs."""

import sys


def main() -> None:
    from cyberine.cli.app import app
    from cyberine.errors import CyberineError, UsageError
    from cyberine.text import one_line, sentence

    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="cyberine")
    except CyberineError as error:
        sys.stderr.write(f"Error: {sentence(one_line(str(error)))}\n")
        sys.exit(2 if isinstance(error, UsageError) else 1)
