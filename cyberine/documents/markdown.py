"""Markdown, read as its readers see it: rendered."""

import html
import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

from cyberine.documents.blocks import fold
from cyberine.documents.dates import date_in
from cyberine.documents.markup import Piece, as_blocks, read_pieces
from cyberine.documents.model import Document
from cyberine.documents.tree import Element, drop_unseen, read_tree

_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(?=[\w-]+\s*[:=])(.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.S
)
_FIELD = re.compile(r"^([\w-]+)[ \t]*[:=](.*)$", re.M)
_DATE_FIELDS = ("updated", "lastmod", "last_modified_at", "modified", "date")
_INLINE_TAG = re.compile(
    r"<!--|</?(?:a|abbr|b|br|code|del|details|div|em|font|i|img|ins|kbd|li|mark|ol|p|s|small|span"
    r"|strong|sub|summary|sup|tt|u|ul|var)[\s/>]"
)
_PRODUCT = re.compile(r"(?<=\d)<(em|strong)>(\d[^<]*)</\1>")


def read_markdown(url: str, text: str) -> Document:
    fields, body = split_front_matter(text)
    tree = rendered(body)
    dates = (date_in(fields.get(name, "")) for name in _DATE_FIELDS)
    return Document.model_construct(
        url=url,
        title=fields.get("title", "").strip(">|-"),
        blocks=as_blocks(piece for piece in read_pieces(tree) if not _is_contents_entry(piece)),
        date=next(filter(None, dates), None),
    )


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    if not (front := _FRONT_MATTER.match(text)):
        return {}, text
    fields = {key.lower(): fold(value).strip("\"'") for key, value in _FIELD.findall(front[2])}
    return fields, text[front.end() :]


def rendered(text: str) -> Element:
    markup = "<body>" + _PRODUCT.sub(_with_stars, _RENDERER.render(text))
    tree = read_tree(markup)
    drop_unseen(tree, markup)
    return tree


def _with_stars(match: re.Match[str]) -> str:
    """CommonMark takes `2*3*4` for emphasis, and would make 234 of it."""
    stars = "*" if match[1] == "em" else "**"
    return f"{stars}{match[2]}{stars}"


def _is_contents_entry(piece: Piece) -> bool:
    link = piece.owner.find("a")
    return piece.linked and link is not None and link.get("href", "").startswith("#")


def _inline_html(_renderer: object, tokens: list[Token], index: int, *_: object) -> str:
    """`List<T>` and `--out <file>` are words, though CommonMark takes them for tags."""
    source = tokens[index].content
    return source if _INLINE_TAG.match(source) else html.escape(source)


class _Renderer(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """No browser gets this HTML, and a `file:` link is a link like any other."""
        return True


_RENDERER = _Renderer("commonmark").enable("table")
_RENDERER.add_render_rule("html_inline", _inline_html)
