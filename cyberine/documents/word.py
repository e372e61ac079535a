"""Word's DOCX files. python-docx opens them, but its paragraphs lose tracked insertions and
content controls, so the text is taken from the XML.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator

import docx
from docx.opc.exceptions import OpcError
from lxml import etree

from cyberine.documents.blocks import Outline, fold, raised
from cyberine.documents.dates import stated_date
from cyberine.documents.model import Document, Kind, Unreadable
from cyberine.documents.tree import Element

MAX_UNPACKED_BYTES = 300 * 1000**2

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
# Word wraps an encrypted file in its old container format.
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
_CHARACTERS = {f"{_W}tab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_GAP = "\n\n"
_STYLES: dict[str, Kind | None] = {
    r"toc\b|table of figures": None,
    r"heading|title$": "heading",
    r"list": "item",
    r"(?:source )?code|html preformatted": "code",
}


def read_docx(url: str, data: bytes) -> Document:
    if data.startswith(_OLD_CONTAINER):
        raise Unreadable(
            "it is protected by a password, or an old .doc file; save a plain DOCX copy"
        )
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # zipfile never yields more than the size that is declared here.
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise Unreadable(f"it unpacks to more than {MAX_UNPACKED_BYTES // 1000**2} MB")
        document = docx.Document(io.BytesIO(data))
    except (
        zipfile.BadZipFile,
        zlib.error,
        OpcError,
        KeyError,
        ValueError,
        etree.XMLSyntaxError,
    ) as error:
        raise Unreadable("the DOCX file is damaged") from error
    body = document.element.body
    etree.strip_elements(body, _FALLBACK, f"{_W}del", f"{_W}moveFrom", f"{_W}tabs", with_tail=False)
    reader = _Reader({style.style_id: (style.name or "").lower() for style in document.styles})
    reader.read(body)
    properties = document.core_properties
    # python-docx makes up a title for a file without properties, and its template has a date.
    is_stated = (properties.last_modified_by or properties.author) != "python-docx"
    saved = properties.modified if is_stated else None
    return Document.model_construct(
        url=url,
        title="" if properties.title == "Word Document" else fold(properties.title),
        blocks=reader.outline.blocks,
        date=stated_date(reader.outline.blocks) or (saved.date().isoformat() if saved else None),
    )


class _Reader:
    def __init__(self, style_names: dict[str, str]) -> None:
        self.outline = Outline()
        self._kinds = {
            style: kind
            for style, name in style_names.items()
            for pattern, kind in _STYLES.items()
            if re.match(pattern, name)
        }

    def read(self, parent: Element) -> None:
        for element in _outermost(parent, "p", "tbl"):
            if element.tag == f"{_W}p":
                self._paragraph(element)
            else:
                self._table(element)

    def _paragraph(self, paragraph: Element) -> None:
        # A text box is anchored inside a paragraph, and is no part of its sentence.
        boxes = list(_outermost(paragraph, "txbxContent"))
        for box in boxes:
            if (anchor := box.getparent()) is not None:
                anchor.remove(box)
        kind = self._kinds.get(_setting(paragraph, "pStyle") or "", "text")
        if kind == "text" and _setting(paragraph, "outlineLvl") not in (None, "9"):
            kind = "heading"
        elif kind == "text" and paragraph.find(f"{_W}pPr/{_W}numPr") is not None:
            kind = "item"
        if kind is not None:
            for part in _text(paragraph).split(_GAP):
                self.outline.add(part, kind)
        for box in boxes:
            self.read(box)

    def _table(self, table: Element) -> None:
        rows = [list(_outermost(row, "tc")) for row in _outermost(table, "tr")]
        is_layout = len(rows) < 2 or all(len(cells) < 2 for cells in rows)
        if is_layout or table.find(f".//{_W}tbl") is not None:
            for cell in (cell for cells in rows for cell in cells):
                self.read(cell)
            return
        texts: list[list[str]] = []
        for cells in rows:
            texts.append(_row(cells, texts[-1] if texts else []))
        self.outline.add_table(texts)


def _row(cells: list[Element], above: list[str]) -> list[str]:
    """One text for each column: a cell that is merged downwards repeats."""
    texts: list[str] = []
    for cell in cells:
        if _setting(cell, "vMerge") in ("", "continue") and len(texts) < len(above):
            texts.append(above[len(texts)])
        else:
            texts.append(" ".join(map(_text, cell.iter(f"{_W}p"))).replace(_GAP, " … "))
        span = _setting(cell, "gridSpan") or ""
        texts += [""] * (int(span[:2]) - 1 if span.isdecimal() else 0)
    return texts


def _outermost(parent: Element, *names: str) -> Iterator[Element]:
    """The elements of these names, through any wrappers, but not those inside one another."""
    for child in parent:
        if str(child.tag).removeprefix(_W) in names:
            yield child
        elif len(child):
            yield from _outermost(child, *names)


def _setting(element: Element, name: str) -> str | None:
    """A property of a paragraph, a run or a cell: empty when it is set without a value."""
    found = element.find(f"{element.tag}Pr/{_W}{name}")
    return None if found is None else found.get(f"{_W}val", "")


def _text(paragraph: Element) -> str:
    parts = []
    for element in paragraph.iter(f"{_W}t", _MATH_TEXT, *_CHARACTERS):
        run = element.getparent()
        is_hidden = run is not None and _setting(run, "vanish") not in (None, "0", "false")
        text = _GAP if is_hidden else _CHARACTERS.get(element.tag) or element.text or ""
        is_raised = run is not None and _setting(run, "vertAlign") == "superscript"
        parts.append(raised(text) if is_raised else text)
    return "".join(parts)
