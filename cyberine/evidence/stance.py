"""What tells two texts of nearly the same words apart: their figures, and their negations."""

import re
import unicodedata

_FIGURE = re.compile(r"\d+(?:[.,]\d+|[\u00a0\u202f]\d{3})*")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[.,\u00a0\u202f]\d{3})+")
_NEGATION = re.compile(
    r"\b(?:not?|never|none|neither|cannot|without|nicht|kein\w*|nie|pas|jamais|nunca|não|non|не"
    r"|нет|لا|ليس)\b|n['’]t\b|[不没沒未]|ない|ません|않|없|ไม่",
    re.IGNORECASE,
)


def figures(text: str) -> set[str]:
    """The numbers in a text, each spelt one way whatever the locale."""
    found = set()
    for figure in _FIGURE.findall(text):
        digits = "".join(str(unicodedata.digit(char, char)) for char in figure)
        whole = re.sub(r"\D", "", digits) if _GROUPED.fullmatch(digits) else digits
        found.add(whole.replace(",", ".").lstrip("0") or "0")
    return found


def negations(text: str) -> int:
    return len(_NEGATION.findall(text))


def is_negated(text: str) -> bool:
    return _NEGATION.search(text) is not None
