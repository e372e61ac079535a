"""Pictures, their credit lines, and the files that may go into a report."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from cyberine.errors import UsageError
from cyberine.records import Binary, Record
from cyberine.text import one_line
from cyberine.web.urls import host_of

_MOST = 20


def check_limit(limit: int) -> None:
    if not 1 <= limit <= _MOST:
        raise UsageError(f"Ask for 1 to {_MOST} images.")


def _web_url(url: str) -> str:
    if not re.match("https?://", url) or not host_of(url) or not url.isprintable():
        raise ValueError("must be an http or https URL")
    return url


_Line = Annotated[str, AfterValidator(lambda text: one_line(text, 300))]
_Url = Annotated[str, AfterValidator(_web_url)]


class Picture(Record):
    """Its words are a stranger's: plain text, to be escaped wherever they are shown."""

    title: _Line = ""
    url: _Url
    source_url: _Url
    """The page that shows it."""
    creator: _Line = ""
    licence: _Line | None = None
    """None when it is unknown."""
    licence_url: _Url | None = None
    provider: str

    @property
    def credit(self) -> str:
        work = f"“{self.title}”" if self.title else "Image"
        maker = f" by {self.creator}" if self.creator else ""
        return f"{work}{maker}, {self.licence or 'licence unknown'}, via {self.provider}"


class ImageFile(Binary):
    picture: Picture
    name: str
    data: bytes = Field(repr=False)


class ImageSearch(Record):
    query: str
    files: list[ImageFile] = Field(default_factory=list)
    """Downloaded, each under a known licence."""
    hotlinked: list[Picture] = Field(default_factory=list)
    """Licensed, but their service's terms forbid a copy."""
    unlicensed: list[Picture] = Field(default_factory=list)
    """Only listed, never downloaded."""
    failures: list[tuple[str, str]] = Field(default_factory=list)
    """A service's name or a picture's URL, and what went wrong."""
