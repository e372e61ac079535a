"""Finding the answer in what a model wrote."""

import json
import re
from itertools import islice
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from cyberine.records import first_problem

T = TypeVar("T", bound=BaseModel)

_OPEN, _CLOSE = "<think>", "</think>"
_OBJECT_START = re.compile(r'\{\s*["}]')
_DECODER = json.JSONDecoder(strict=False)
_MOST_CANDIDATES = 20


def without_thinking(text: str) -> str:
    """The text after a leading `<think>` block. Further on, the tag is part of the answer."""
    text = text.lstrip()
    return text.partition(_CLOSE)[2].lstrip() if text.startswith(_OPEN) else text


class ThinkingFilter:
    """`without_thinking` for text that comes in pieces."""

    def __init__(self) -> None:
        self._head: str | None = ""

    def feed(self, piece: str) -> str:
        if self._head is None:
            return piece
        self._head = head = (self._head + piece).lstrip()
        shown = "" if _OPEN.startswith(head) else without_thinking(head)
        if shown:
            self._head = None
        return shown


def parse(text: str, schema: type[T]) -> T:
    """The last JSON object in the text that fits the schema, or `ValueError` with the reason.

    The last, because drafts and echoes of the prompt come before an answer.
    """
    problem = None
    for found in reversed(_objects(without_thinking(text))):
        try:
            return schema.model_validate_json(found)
        except ValidationError as error:
            problem = problem or ": ".join(filter(None, first_problem(error)))
    raise ValueError(problem or "it holds no JSON object")


def _objects(text: str) -> list[str]:
    found, end = [], 0
    starts = (match.start() for match in _OBJECT_START.finditer(text) if match.start() >= end)
    for start in islice(starts, _MOST_CANDIDATES):
        try:
            value, end = _DECODER.raw_decode(text, start)
            found.append(json.dumps(value))
        except json.JSONDecodeError as error:
            # What lies inside a broken object is a part of an answer, never the answer.
            end = error.pos
        except RecursionError:
            break
    return found
