"""How far a passage reads like a statement, whatever it is about."""

import re

from cyberine.documents.model import Kind
from cyberine.evidence.words import STOP_WORDS

WORD_LIST = 10
_SECTION = 0.15
_DOCUMENT = 0.1

# Thai and its neighbours write no full stop, so any of their letters stands for one.
_FULL_STOP = re.compile(r"[.!?](?:\s|$)|[。！？؟۔।።\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff]")
_ENDINGS = tuple(".!?。！？؟۔।።")
_ANY_STOP_WORD = frozenset().union(*STOP_WORDS.values())
_POINTER = re.compile(r"See |For (?:more|further|a full|details)|Read more|Click |\.\. ")
_CHANGE_NOTE = re.compile(r"(?:Changed in|New in|Added in|Deprecated since) version")


def quality(text: str, kind: Kind, words: int) -> int:
    """A percentage: 100 for whole sentences, down to WORD_LIST for words that say nothing."""
    if kind == "code":
        return 65
    if kind == "row":
        return 75
    if text.endswith(_ENDINGS) or _FULL_STOP.search(text):
        prose = 80 if text.endswith(("?", "？")) and words < 20 else 100
    elif words < 3 or _lacks_grammar(text):
        return WORD_LIST
    else:
        prose = 75
    if words < 30 and _POINTER.match(text):
        prose = prose * 6 // 10
    # Of a page and the markup that it was made from, the page reads better.
    if text.endswith(":") or "`" in text or _CHANGE_NOTE.match(text):
        prose = prose * 9 // 10
    return prose * min(words + 20, 35) // 35


def prominence(in_section: int, in_document: int) -> float:
    """A section, like a document, says first what its subject is, and then gives the details."""
    return 1 + _SECTION / (1 + in_section) + _DOCUMENT * 8 / (8 + in_document)


def _lacks_grammar(text: str) -> bool:
    words = text.split()
    return len(words) >= 25 and sum(map(_ANY_STOP_WORD.__contains__, words)) < len(words) / 10
