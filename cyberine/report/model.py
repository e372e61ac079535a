"""A report as data. Every string is plain text, which each renderer escapes for its own form."""

from typing import Literal
from urllib.parse import unquote

from cyberine.records import Record
from cyberine.text import one_line


class Evidence(Record):
    """Unbroken, verbatim text of a source that was read."""

    url: str
    title: str
    date: str | None = None
    quote: str
    context: str = ""
    """The heading or term that it stands under."""
    page: int | None = None


class Citation(Evidence):
    number: int
    link: str
    """Opens the source at the quoted words."""


class Line(Record):
    text: str
    form: Literal["text", "quote", "code", "caveat"] = "text"
    lead: str = ""
    """Words that introduce it."""
    citations: tuple[int, ...] = ()
    claims: tuple[int, ...] = ()
    """Indexes into the envelope's `verified`, or in an unchecked section into `unchecked`."""
    remark: str = ""
    thin: bool = False
    """It rests on fewer than three independent sources."""

    @property
    def marks(self) -> str:
        return "".join(f"[{number}]" for number in self.citations)


class Figure(Record):
    path: str | None
    """Beside the report. None for a picture that may only be linked to."""
    credit: str
    source_url: str


SectionKind = Literal[
    "answer",
    "recommendation",
    "table",
    "findings",
    "more",
    "passages",
    "unchecked",
    "disagreements",
    "gaps",
    "images",
]


class Section(Record):
    kind: SectionKind
    heading: str
    intro: str = ""
    lines: tuple[Line, ...] = ()
    rows: tuple[tuple[Line, ...], ...] = ()
    """A table, its header first; or the sides of each disagreement."""
    figures: tuple[Figure, ...] = ()


class Report(Record):
    title: str
    date: str
    language: str
    sections: tuple[Section, ...]
    sources_heading: str
    sources: tuple[Citation, ...]
    """`[N]` in the text is `sources[N - 1]`."""
    about_heading: str
    about: tuple[str, ...]
    """How much was read, what the marks mean, and what went wrong."""


def shown_address(url: str) -> str:
    """A file's path, or a page's URL."""
    return one_line(unquote(url.removeprefix("file://")) if url.startswith("file://") else url)
