"""Keeping a conversation within a model's context."""

import json
from collections.abc import Sequence

from cyberine.llm.messages import Message
from cyberine.llm.tokens import count_tokens

FORGOTTEN = "[left out for lack of room]"


def fitted(messages: Sequence[Message], room: int) -> list[Message]:
    """The conversation within `room` tokens: old output goes first, then whole old turns."""
    kept, excess = list(messages), sum(map(size_of, messages)) - room
    turns = [index for index, message in enumerate(kept) if message["role"] == "assistant"]
    for index in range(turns[-1] if turns else 0):
        if excess > 0 and kept[index]["role"] == "tool":
            shorter = {**kept[index], "content": FORGOTTEN}
            excess -= size_of(kept[index]) - size_of(shorter)
            kept[index] = shorter
    resume = turns[0] if turns else 0
    for following in turns[1:]:
        if excess > 0:
            excess -= sum(map(size_of, kept[resume:following]))
            resume = following
    return kept[: turns[0]] + kept[resume:] if turns else kept


def size_of(value: object) -> int:
    return count_tokens(json.dumps(value, ensure_ascii=False))
