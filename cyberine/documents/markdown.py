"""Markdown, read as its readers see it: rendered."""

import re

from markdown_it import MarkdownIt

from cyberine.documents.blocks import fold
from cyberine.documents.markup import Reader, drop_unseen, read_tree
from cyberine.documents.model import Document

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n(?=[\w-]+\s*[:=])(.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.S
)
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:=](.*)$", re.M)
_RENDERER = MarkdownIt("commonmark").enable("table")


def read_markdown(url: str, text: str) -> Document:
    fields: dict[str, str] = {}
    if front := _FRONT_MATTER.match(text):
        fields = {key.lower(): fold(value).strip("\"'") for key, value in _FIELD.findall(front[2])}
        text = text[front.end() :]
    markup = f"<body>{_RENDERER.render(text)}"
    tree = read_tree(markup)
    drop_unseen(tree, markup)
    return Document.model_construct(
        url=url, title=fields.get("title", ""), blocks=Reader(tree).outline.blocks
    )
