"""Telling Cyberine's own reports, so that one in a folder of sources is not taken for evidence."""

import os
from contextlib import suppress
from pathlib import Path

SIGNATURE = "*Written by Cyberine.*"
_TAIL_BYTES = 2000


def is_report(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        return f"\n{SIGNATURE}".encode() in file.read()
    return False
