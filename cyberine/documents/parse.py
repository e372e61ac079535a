"""From the bytes of a page or a file to a document."""

from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from cyberine.documents.blocks import fold
from cyberine.documents.formats import format_of
from cyberine.documents.model import Document, Raw, Unreadable
from cyberine.text import decode, one_line

_TITLE_LIMIT = 300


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
    title = document.title or (first.text if first.kind == "heading" else fold(name))
    return document.model_copy(update={"title": one_line(title or raw.url, _TITLE_LIMIT)})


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

            return read_html(raw.url, decode(raw.data))
        case "markdown":
            from cyberine.documents.markdown import read_markdown

            return read_markdown(raw.url, _lines(raw))
        case "text":
            from cyberine.documents.plain import read_plain

            return read_plain(raw.url, _lines(raw))


def _lines(raw: Raw) -> str:
    return decode(raw.data).replace("\r\n", "\n").replace("\r", "\n")
