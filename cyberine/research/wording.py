"""Cleaning and comparing what a model wrote."""

import re
import unicodedata
from collections.abc import Iterable

from cyberine.text import one_line

_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_ADDRESS = re.compile(
    r"<?(?:\b[a-z][a-z0-9+.-]{1,20}://|\bwww\.|\bdoi:\s?|\b10\.\d{4,9}/|\bmailto:)"
    r"[!#-'*-;=?-Z\\^-~]*[\w/]>?",
    re.IGNORECASE | re.ASCII,
)
_MARKER = re.compile(r"(\w{0,40})(\s?[\[【［]\^?\s?[A-Za-z]?\d+(?:\s?[-–,;†]\s?\w+)*\s?[\]】］])")
_LEFTOVER = re.compile(r"\s*[(\[](?:\s|see|source:?|[,;])*[)\]](?<!\w\(\))|\s+(?=[.,;](?:\s|$))")
_FIGURE = re.compile(r"\d+(?:[.,]\d+|[\u00a0\u202f]\d{3})*")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[.,\u00a0\u202f]\d{3})+")
_NEGATION = re.compile(
    r"\b(?:not?|never|none|neither|cannot|without|nicht|kein\w*|nie|pas|jamais|nunca|não|non|не"
    r"|нет|لا|ليس)\b|n['’]t\b|[不没沒未]|ない|ません|않|없|ไม่",
    re.IGNORECASE,
)


def clean(text: str, limit: int = 600, *, quoted: str = "") -> str:
    """Plain text with no citation mark or address: code assigns those.

    A subscript such as `argv[1]` stays if the `quoted` source text has it.
    """

    def unmarked(match: re.Match[str]) -> str:
        return match[0] if match[1] and match[0] in quoted else match[1]

    text, before = one_line(text, 4 * limit), None
    while text != before:  # Taking one thing out can bring the halves of another together.
        before = text
        text = _LINK.sub(r"\1", text.replace("`", "").replace("**", ""))
        text = _LEFTOVER.sub("", _MARKER.sub(unmarked, _ADDRESS.sub("", text)))
    return one_line(text, limit)


def figures(text: str) -> set[str]:
    """The numbers in a text, each spelt one way whatever the locale."""
    found = set()
    for figure in _FIGURE.findall(text):
        digits = "".join(str(unicodedata.digit(char, char)) for char in figure)
        whole = re.sub(r"\D", "", digits) if _GROUPED.fullmatch(digits) else digits
        found.add(whole.replace(",", ".").lstrip("0") or "0")
    return found


def is_negated(text: str) -> bool:
    return _NEGATION.search(text) is not None


def distinct(texts: Iterable[str], *, besides: Iterable[str] = ()) -> list[str]:
    """The texts in order, less the empty ones and those seen before in any letter case."""
    seen, kept = {"", *(text.casefold() for text in besides)}, []
    for text in texts:
        if text.casefold() not in seen:
            seen.add(text.casefold())
            kept.append(text)
    return kept
