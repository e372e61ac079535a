"""Plain text, with the conventions of reStructuredText where it uses them, and CSV."""

import csv
import io
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise

from cyberine.documents.blocks import BULLET, SENTENCE_END, UNSPACED, Outline, item_or_text
from cyberine.documents.model import Document, Unreadable

_BLANK_LINES = re.compile(r"\n(?:[^\S\n]*\n)+|\f")
_RULE = re.compile(r"\s*([-=~^*#+_\"'`])\1{2,}\s*")
_HASH_HEADING = re.compile(r"#{1,6} +(?=\S)")
_DIRECTIVE = re.compile(r"\s*\.\. (?:([\w:-]+):: *(.*)|_.*)")
_CODE_DIRECTIVES = ("code", "code-block", "sourcecode", "doctest", "math")
_SILENT_DIRECTIVES = (None, "toctree", "index", "contents", "highlight", "image", *_CODE_DIRECTIVES)
_CONTINUES = re.compile(f"[{UNSPACED}]")
# People wrap between these widths. A longer line is a whole paragraph.
_NARROWEST, _WIDEST = 30, 130
_FULL_LINE = 0.7
_HEADING_LENGTH = 100


def read_plain(url: str, text: str) -> Document:
    outline = Outline()
    code_indent: int | None = None
    for paragraph in _BLANK_LINES.split(text.expandtabs()):
        lines = [line.rstrip() for line in paragraph.split("\n") if line.strip()]
        if not lines:
            continue
        if code_indent is not None and _indent(lines[0]) > code_indent:
            outline.add(textwrap.dedent(paragraph), "code")
            continue
        code_indent = _indent(lines[-1]) if lines[-1].endswith("::") else None
        if directive := _DIRECTIVE.fullmatch(lines[0]):
            code_indent = _indent(lines[0]) if directive[1] in _CODE_DIRECTIVES else None
            if directive[1] in _SILENT_DIRECTIVES:
                continue
            outline.add(lines.pop(0))
        _add_lines(outline, lines)
    return Document.model_construct(url=url, title="", blocks=outline.blocks)


def read_table(url: str, text: str) -> Document:
    # The delimiter is the one that the start of the file has most of.
    delimiter = max("\t;,", key=text[:2000].count)
    outline = Outline()
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=delimiter))
    except csv.Error as error:
        raise Unreadable(f"it is not valid CSV: {error}") from error
    start = next((n for n, row in enumerate(rows) if sum(map(bool, row)) > 1), len(rows))
    for row in rows[:start]:
        outline.add("".join(row))
    outline.add_table(rows[start:])
    return Document.model_construct(url=url, title="", blocks=outline.blocks)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _add_lines(outline: Outline, lines: list[str]) -> None:
    prose: list[str] = []
    for line in lines:
        if _RULE.fullmatch(line):
            is_underline = len(prose) == 1 and len(prose[0]) < _HEADING_LENGTH
            heading = prose.pop() if is_underline and not prose[0].endswith(".") else ""
        elif _HASH_HEADING.match(line) and len(lines) == 1:
            heading = line.lstrip("#")
        else:
            prose.append(line)
            continue
        _add_prose(outline, prose)
        outline.add(heading, "heading")
        prose = []
    _add_prose(outline, prose)


def _add_prose(outline: Outline, lines: list[str]) -> None:
    for text in _unwrapped(lines):
        outline.add(*item_or_text(text))


def _unwrapped(lines: list[str]) -> Iterator[str]:
    width = max((len(line) for line in lines if len(line) <= _WIDEST), default=0)
    run = lines[:1]
    for line, following in pairwise(lines):
        if not _wraps(line, following, width, in_list=bool(BULLET.match(run[0]))):
            yield "\n".join(run)
            run = []
        run.append(following)
    yield "\n".join(run)


def _wraps(line: str, following: str, width: int, *, in_list: bool) -> bool:
    """Whether the line ends only because it was full."""
    start = following.lstrip()
    ends_sentence = SENTENCE_END.search(line[-4:])
    is_full = (
        max(_NARROWEST, _FULL_LINE * width - len(start.partition(" ")[0])) <= len(line) <= _WIDEST
    )
    if BULLET.match(following):
        # A full line may well be followed by a dash, or by the "12." that ends its sentence.
        return is_full and not in_list and not ends_sentence
    if ends_sentence:
        return is_full or start[0].islower()
    return (
        is_full
        or start[0].islower()
        or line.endswith(",")
        or (len(line) > _WIDEST and not start[0].isalnum())
        or bool(_CONTINUES.match(line[-1]) and len(line) >= _FULL_LINE * width)
    )
