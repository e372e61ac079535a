"""Writing files so that a crash never leaves half of one."""

import secrets
from pathlib import Path


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    draft = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        draft.touch(mode, exist_ok=False)
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
