"""Writing a file where the caller asked for it."""

from pathlib import Path

from cyberine.errors import UsageError
from cyberine.files import write_atomically


def save(path: Path, data: bytes) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
    return path.absolute()
