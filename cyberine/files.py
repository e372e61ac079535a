"""Paths as people write them, and files that a crash never leaves half written."""

import os
import secrets
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` as a shell reads it. A name such as `~draft.md` is no user's, and stays."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        return Path(path)


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    draft = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        draft.touch(mode, exist_ok=False)
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
