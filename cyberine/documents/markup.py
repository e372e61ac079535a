"""Reading an HTML tree as blocks, in one walk."""

import re
from functools import lru_cache
from typing import TypeAlias

from lxml import etree

from cyberine.documents.blocks import Outline, as_context, fold
from cyberine.documents.model import Kind

Element: TypeAlias = etree._Element

HEADINGS = frozenset(["h1", "h2", "h3", "h4", "h5", "h6"])
# Stands where something was taken out, so that the text on its two sides is never joined.
_GAP = "hr"
_BLOCKS = HEADINGS | {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup"),
    *("hr", "legend", "li", "main", "menu", "nav", "ol", "p", "pre", "section", "summary"),
    *("table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
}
_UNSEEN = ("head", "script", "style", "template", "noscript", "title", "rt", "rp", "annotation")
_NOT_TEXT = ("svg", "iframe", "object", "video", "audio", "canvas", "select", "textarea", "dialog")
_HIDING_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|font-size\s*:\s*0(?:px)?\s*(?:;|$)", re.I
)
_HIDING_CLASSES = (
    "sr-only",
    "visually-hidden",
    "visuallyhidden",
    "screen-reader-text",
    "mw-editsection",
)
_ANCHOR_SIGNS = frozenset(["¶", "#", "§", "🔗", "[source]", "\uf0c1"])
_LINE_BREAK = "\u2028"
_PARAGRAPH_BREAK = re.compile(f"{_LINE_BREAK}\\s*{_LINE_BREAK}")


def read_tree(markup: str) -> Element:
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True, collect_ids=False
    )
    # Browsers read on past an early end tag, and libxml2 does not.
    markup = markup.replace("</html>", "").replace("</body>", "")
    tree = etree.fromstring(markup.encode(errors="ignore"), parser)
    return etree.Element("html") if tree is None else tree


def text_of(element: Element) -> str:
    if len(element) == 0:
        return element.text or ""
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def drop(element: Element) -> None:
    element.clear(keep_tail=True)
    element.tag = _GAP


def drop_unseen(tree: Element, markup: str) -> None:
    """Take out what a reader of the page does not see as text."""
    etree.strip_elements(tree, *_UNSEEN, with_tail=False)
    for element in list(tree.iter(*_NOT_TEXT)):
        drop(element)
    # Looking at each element's attributes is the dearest step, so ask only for what the page has.
    tests = [f"@{name}" for name in ("style", "hidden", "aria-hidden") if name in markup]
    tests += [f"@class[contains(., '{name}')]" for name in _HIDING_CLASSES if name in markup]
    for test in tests:
        for element in select(tree, f"body//{test}/.."):
            if _is_hidden(element):
                drop(element)


def select(tree: Element, path: str) -> list[Element]:
    found = tree.xpath(path)
    assert isinstance(found, list)
    return [node for node in found if isinstance(node, Element)]


def _is_hidden(element: Element) -> bool:
    return (
        element.get("hidden") not in (None, "until-found")
        or element.get("aria-hidden") == "true"
        or _HIDING_STYLE.search(element.get("style", "")) is not None
        or any(name in element.get("class", "").split() for name in _HIDING_CLASSES)
    )


class Reader:
    """`outline` holds the blocks under `root`, and `owners` the element that each came from."""

    def __init__(self, root: Element) -> None:
        self.outline = Outline()
        self.owners: list[Element] = []
        self._run: list[str] = []
        self._term = ""
        for line_break in root.iter("br"):
            line_break.text = _LINE_BREAK
        # An element with no block inside gives its text in one call into lxml.
        self._parents: set[Element] = set()
        for element in root.iter(*_BLOCKS):
            parent = element.getparent()
            while parent is not None and parent not in self._parents:
                self._parents.add(parent)
                parent = parent.getparent()
        self._block(root, "text")

    def _add(self, text: str, kind: Kind, owner: Element) -> None:
        if kind == "code":
            self.outline.add(text.replace(_LINE_BREAK, "\n"), kind)
        else:
            for part in _PARAGRAPH_BREAK.split(text) if _LINE_BREAK in text else [text]:
                self.outline.add(part, kind)
        self._own(owner)

    def _own(self, owner: Element) -> None:
        self.owners += [owner] * (len(self.outline.blocks) - len(self.owners))

    def _block(self, element: Element, kind: Kind) -> None:
        tag = element.tag
        if tag == "pre":
            self._add(text_of(element), "code", element)
        elif tag in HEADINGS:
            self._add(text_of(element).rstrip().rstrip("¶"), "heading", element)
        elif element not in self._parents:
            self._add(text_of(element), "item" if tag == "li" else kind, element)
        else:
            kind = "item" if tag == "li" else kind
            self._inside(element, kind, element)
            self._flush(kind, element)

    def _inside(self, element: Element, kind: Kind, owner: Element) -> None:
        self._run.append(element.text or "")
        for child in element:
            if child.tag in _BLOCKS:
                self._flush(kind, owner)
                self._block(child, kind)
            elif child in self._parents:
                self._inside(child, kind, owner)
            else:
                self._run.append(text_of(child))
            self._run.append(child.tail or "")

    def _flush(self, kind: Kind, owner: Element) -> None:
        text = "".join(self._run)
        self._run.clear()
        if text and not text.isspace():
            self._add(text, kind, owner)
