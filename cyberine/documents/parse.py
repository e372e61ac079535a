"""From the bytes of a page or a file to a document."""

import re
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding

from cyberine.documents.blocks import fold
from cyberine.documents.dates import stated_date
from cyberine.documents.formats import format_of
from cyberine.documents.model import Document, Raw, Unreadable
from cyberine.text import decode, one_line

_TITLE_LIMIT = 300
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\0")


def parse(raw: Raw) -> Document:
    """Raises `Unreadable` with the cause. Call it through `Parsers`: PDFium is not thread-safe."""
    if not raw.data:
        raise Unreadable("it is empty")
    address = urlsplit(raw.url)
    name = PurePosixPath(unquote(address.path)).name
    document = _read(raw, name)
    if not document.blocks:
        raise Unreadable("it has no text")
    first = document.blocks[0]
    title = document.title or (first.text if first.kind == "heading" else fold(name)) or raw.url
    date = document.date or stated_date(document.blocks)
    return document.model_copy(update={"title": one_line(title, _TITLE_LIMIT), "date": date})


def _read(raw: Raw, name: str) -> Document:
    # Each reader is imported on first use, so that a process pays only for the formats it meets.
    match format_of(name, raw.data, raw.content_type):
        case "pdf":
            from cyberine.documents.pdf import read_pdf

            return read_pdf(raw.url, raw.data)
        case "docx":
            from cyberine.documents.word import read_docx

            return read_docx(raw.url, raw.data)
        case "html":
            from cyberine.documents.html import read_html

            return read_html(raw.url, decoded_html(raw))
        case "markdown":
            from cyberine.documents.markdown import read_markdown

            return read_markdown(raw.url, decoded(raw))
        case "table":
            from cyberine.documents.plain import read_table

            return read_table(raw.url, decoded(raw))
        case "text":
            from cyberine.documents.plain import read_plain

            return read_plain(raw.url, decoded(raw))


def decoded_html(raw: Raw) -> str:
    return decoded(raw, html_body_declared_encoding(raw.data))


def decoded(raw: Raw, meta_charset: str | None = None) -> str:
    """Decoded as a browser would where a charset is declared, with Unix line ends."""
    declared = http_content_type_encoding(raw.content_type) or meta_charset
    text = html_to_unicode(raw.content_type, raw.data)[1] if declared else decode(raw.data)
    if "\x1b" in text or "\0" in text:
        text = _TERMINAL_CODES.sub("", text)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
