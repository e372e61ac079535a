"""Paths as people write them, and files that a crash never leaves half written."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` as a shell reads it. A name such as `~draft.md` is no user's, and stays."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        return Path(path)


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """A file that is replaced keeps its permissions, so that a private one stays private."""
    draft = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        draft.touch(mode, exist_ok=False)
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
