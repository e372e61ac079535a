"""Reading a service's JSON, which may have any shape."""

import json
from typing import Any


def json_in(text: str | bytes) -> Any:
    """The data in text that need not be JSON, such as the body of an error; else None."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def dig(data: Any, path: str) -> Any:
    """The value at a dotted path, in which a number is a place in a list; else None."""
    try:
        for step in path.split("."):
            data = data[int(step) if step.isdecimal() else step]
    except (LookupError, TypeError):
        return None
    return data


def text_at(data: Any, path: str) -> str:
    value = dig(data, path)
    return value if isinstance(value, str) else ""


def number_at(data: Any, path: str) -> float | None:
    value = dig(data, path)
    return value if isinstance(value, int | float) and 0 <= value < 1e12 else None
