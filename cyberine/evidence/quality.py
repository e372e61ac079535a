"""How far a passage reads like a statement, whatever it is about."""

import re

from cyberine.documents.model import Kind
from cyberine.evidence.words import STOP_WORDS

WORD_LIST = 10
_FULL_STOP = re.compile(r"[.!?](?:\s|$)|[。！？؟۔।።]")
_ENDINGS = tuple('.!?。！？؟۔।።"”’»)]」')
_ANY_STOP_WORD = frozenset().union(*STOP_WORDS.values())


def quality(text: str, kind: Kind, words: int) -> int:
    """A percentage: 100 for whole sentences, down to WORD_LIST for words that say nothing."""
    if kind == "code":
        return 65
    if kind == "row":
        return 75
    if words < 3:
        return WORD_LIST
    if text.endswith(_ENDINGS) or _FULL_STOP.search(text) or "\u0e00" < text[-1] < "\u0f00":
        prose = 100
    elif words >= 25 and _lacks_grammar(text):
        return WORD_LIST
    else:
        prose = 85 if text.endswith(":") else 75
    return prose * min(words + 12, 30) // 30


def _lacks_grammar(text: str) -> bool:
    words = text.split()
    return len(words) >= 25 and sum(map(_ANY_STOP_WORD.__contains__, words)) < len(words) / 10
