"""Making blocks: the same rules for white space, context and tables in every format."""

import re
from collections.abc import Iterable

from cyberine.documents.model import Block, Kind
from cyberine.text import one_line, printable

CONTEXT_LIMIT = 160
# Scripts that put no space between words, so that a line break in them stands for nothing.
UNSPACED = "\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"
BULLET = re.compile(r"\s*(?:[-*+–]\s+|[•◦▪‣●○■·\uf0b7\uf0a7]\s*|\(?\d{1,2}[.)]\s+)(?=\S)")
SENTENCE_END = re.compile(r"[.!?:。！？：؟।][\"'”’)\]」』]*$")

_UNSPACED_BREAK = re.compile(f"(?<=[{UNSPACED}])\r?\n[ \t]*(?=[{UNSPACED}])")
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff\ufffe\uffff]")
_NUMBER = re.compile(r"[-−+]?[0-9]+(?:[-−+,][0-9]+)*")
RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁺"
_RAISED = str.maketrans("0123456789-−+", RAISED_DIGITS)


def fold(text: str) -> str:
    """The text on one line, as a reader sees it."""
    if "\n" in text and not text.isascii():
        text = _UNSPACED_BREAK.sub("", text)
    line = " ".join(text.split())
    return line if line.isprintable() else " ".join(_INVISIBLE.sub("", printable(line)).split())


def as_code(text: str) -> str:
    return printable(text).strip("\n").rstrip()


def item_or_text(text: str) -> tuple[str, Kind]:
    """An item loses its bullet. It keeps its number, by which a contract cites its clauses."""
    bullet = BULLET.match(text)
    if bullet is None:
        return text, "text"
    return text if any(map(str.isdigit, bullet[0])) else text[bullet.end() :], "item"


def as_context(*parts: str) -> str:
    """The parts, widest first, as one short line."""
    shown = [part for part in parts if part]
    return " › ".join(one_line(part, CONTEXT_LIMIT) for part in shown)


def row_text(cells: Iterable[str]) -> str:
    """Empty cells keep their place, so that each value stays under its header."""
    return " ".join(" | ".join(cells).split()).rstrip("| ")


class Outline:
    """Collects blocks in reading order, and gives each its context."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._context = ""

    def add(self, text: str, kind: Kind = "text", page: int | None = None) -> None:
        text = as_code(text) if kind == "code" else fold(text)
        if text:
            self.blocks.append(Block(text, kind, "" if kind == "heading" else self._context, page))
            if kind == "heading":
                self._context = as_context(text)

    def add_table(self, rows: Iterable[Iterable[str]], page: int | None = None) -> None:
        """The first row is taken for the header."""
        texts = [text for cells in rows if (text := row_text(map(fold, cells)))]
        self.blocks += [Block(text, "row", self._context, page) for text in texts[:1]]
        context = as_context(self._context, *texts[:1])
        self.blocks += [Block(text, "row", context, page) for text in texts[1:]]


def raised(text: str) -> str:
    """A raised number in raised digits. On the line, 2⁶⁴ would read as 264."""
    return text.translate(_RAISED) if _NUMBER.fullmatch(text.strip()) else text
