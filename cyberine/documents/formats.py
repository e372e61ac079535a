"""Telling a document's format from its first bytes, its content type and its name."""

import codecs
import re
from pathlib import PurePosixPath
from typing import Literal

from cyberine.documents.model import Unreadable

Format = Literal["html", "pdf", "docx", "markdown", "table", "text"]

HEAD_BYTES = 2048

_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys([".html", ".htm", ".xhtml", ".shtml"], "html"),
    **dict.fromkeys([".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd"], "markdown"),
    **dict.fromkeys([".txt", ".text", ".rst"], "text"),
    **dict.fromkeys([".csv", ".tsv"], "table"),
    ".pdf": "pdf",
    ".docx": "docx",
}
_TYPES: dict[str, Format] = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "application/pdf": "pdf",
    "text/csv": "table",
    "text/markdown": "markdown",
    "text/x-markdown": "markdown",
}
# Documents that people expect to be read, so that passing over one in silence would mislead.
_FOREIGN = {
    **dict.fromkeys([".doc", ".docm", ".odt", ".rtf", ".pages", ".wpd"], "DOCX or PDF"),
    **dict.fromkeys([".ppt", ".pptx", ".odp", ".epub", ".mobi", ".djvu", ".xps", ".ps"], "PDF"),
    **dict.fromkeys([".mht", ".mhtml", ".webarchive", ".chm", ".msg", ".one"], "HTML or PDF"),
    **dict.fromkeys([".xls", ".xlsx", ".xlsm", ".ods", ".numbers"], "CSV or PDF"),
}
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CONTROLS = re.compile(rb"[\x00-\x07\x0e-\x19\x1c-\x1f]")
_HTML_START = re.compile(
    rb"\W{0,4}\s*(?:<\?xml[^>]*>\s*)?(?:<!--(?:(?!-->).)*-->\s*)*"
    rb"<(?:!doctype\s+html|html|head|body)[\s>]",
    re.I | re.S,
)


class NotADocument(Unreadable):
    """A picture, an archive, a program: nothing that anyone expects to be read."""


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def format_of(name: str, head: bytes, content_type: str = "") -> Format:
    """Content outranks the content type, which outranks the name: servers and people mislabel."""
    suffix = suffix_of(name)
    media_type = content_type.partition(";")[0].strip().lower()
    named = _TYPES.get(media_type) or _SUFFIXES.get(suffix)
    head = head[:HEAD_BYTES]
    if head.lstrip().startswith(b"%PDF-") or (named == "pdf" and b"%PDF-" in head):
        return "pdf"
    if suffix in _FOREIGN and media_type not in _TYPES:
        raise Unreadable(f"{suffix} files cannot be read; save it as {_FOREIGN[suffix]}")
    if head.startswith(b"PK\x03\x04") and ("wordprocessingml" in media_type or b"word/" in head):
        return "docx"
    if named not in ("markdown", "text") and _HTML_START.match(head.replace(b"\0", b"")):
        return "html"
    if named in ("pdf", "docx") and media_type != "text/plain":
        return named
    if _is_binary(head):
        problem = Unreadable if named else NotADocument
        raise problem(f"it is binary data ({media_type or suffix or 'no type'}), not a document")
    return named or "text"


def _is_binary(head: bytes) -> bool:
    return not head.startswith(_WIDE_MARKS) and len(_CONTROLS.findall(head)) > 2 + len(head) // 100
