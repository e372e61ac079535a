"""Taking out what a site puts around its content: menus, banners, comments, promotions."""

import re
from functools import lru_cache

from cyberine.documents.tree import Element, drop, holds, select, text_of

_TAGS = frozenset(["nav", "footer", "aside", "form", "figcaption", "menu"])
_ROLES = frozenset(
    [
        "navigation",
        "banner",
        "contentinfo",
        "complementary",
        "search",
        "dialog",
        "alertdialog",
        "menu",
        "toolbar",
        "doc-toc",
    ]
)
_CANDIDATES = (*_TAGS, "div", "section", "header", "ul", "ol", "table", "figure")
# Words of a class or an id. These name things that can be longer than the content beside them.
_NEVER_CONTENT = re.compile(
    r"\b(?:comments?(?! (?:open|enabled|closed))|commentlist|disqus|consent|gdpr|onetrust"
    r"|cookiebot|cookies? ?(?:banner|bar|notice|notification|law|popup|modal|wall|message|dialog"
    r"|overlay)|^cookies?$)\b"
)
_SELDOM_CONTENT = re.compile(
    r"\b(?:nav|navbar|navigation|navbox|\w*menu|breadcrumbs?|\w*footer|\w*sidebar|masthead"
    r"|tagline|toc|toctree|table of contents|pagination|pager|skip|share|sharing|sharedaddy"
    r"|social|related|relatedposts|recommended|recommendations?|trending|popular|promo|newsletter"
    r"|subscribe|subscription|signup|ad|ads|advert\w*|sponsored|outbrain|taboola|popup|modal"
    r"|cookies?|byline|author|bio|tags|meta|caption|credits?|gallery|slideshow|noprint)\b"
)
# Classes that say what an element has, or is filed under, rather than what it is.
_DESCRIPTIVE = re.compile(
    r"(?:^|\s)(?:tag|category|topic|has|with|no|is|language|highlight)[-_]\S*"
)
_NOTE = re.compile(r"footnote|admonition|topic|\bnote\b|callout|warning|\btip\b")
_WORD_BREAK = re.compile(r"[-_\s]+|(?<=[a-z])(?=[A-Z])")
_MAIN = "descendant::*/@role[.='main']/parent::*"
_CONTENT_SHARE = 0.5
_TITLED_SHARE = 0.25
_ARTICLE_LENGTH = 300


def main_part(tree: Element, markup: str) -> Element:
    """The element that the page marks as its content, if that is believable."""
    marked = list(tree.iter("main")) or (select(tree, _MAIN) if "role=" in markup else [])
    if len(marked) == 1 and len(text_of(marked[0])) > 0.2 * len(text_of(tree)):
        return marked[0]
    return tree


def drop_furniture(root: Element) -> None:
    suspects = []
    for element in list(root.iterdescendants(*_CANDIDATES)):
        name = _name(element)
        if _is_never_content(name) and not holds(element, "h1", "main"):
            drop(element)
        elif _is_suspect(element, name):
            suspects.append(element)
    if not suspects:
        return
    # Names mislead: whole articles stand in an <aside>, a <form> or a "sidebar-layout".
    prose, paragraphs = _prose(root), _paragraphs(root)
    for element in suspects:
        share = _TITLED_SHARE if holds(element, "h1") else _CONTENT_SHARE
        is_content = _prose(element) > share * prose or _paragraphs(element) > max(
            share * paragraphs, _ARTICLE_LENGTH
        )
        if element.tag == "nav" or not is_content:
            drop(element)


def _paragraphs(element: Element) -> int:
    return sum(len(paragraph.text or "") for paragraph in element.iter("p"))


def _prose(element: Element) -> int:
    """The length of its text outside links, near enough."""
    links = sum(len(link.text or "") for link in element.iter("a"))
    text = text_of(element)
    return len(text) - text.count("  ") * 2 - text.count("\n") - text.count("\t") - links


def _name(element: Element) -> str:
    classes = element.get("class", "")
    # A section's id is made from its heading, which may well be "Comments" or "Cookies".
    if element.tag == "section" or "sect" in classes:
        return classes
    return f"{classes} {element.get('id', '')}"


def _is_suspect(element: Element, name: str) -> bool:
    if element.tag == "aside" and _NOTE.search(name):
        return False
    if element.tag == "figure" and holds(element, "img", "picture"):
        return not holds(element, "table", "pre", "blockquote")
    return element.tag in _TAGS or element.get("role") in _ROLES or _is_seldom_content(name)


def _words(name: str) -> str:
    return _WORD_BREAK.sub(" ", _DESCRIPTIVE.sub("", name)).lower().strip()


@lru_cache(maxsize=4096)
def _is_never_content(name: str) -> bool:
    return _NEVER_CONTENT.search(_words(name)) is not None


@lru_cache(maxsize=4096)
def _is_seldom_content(name: str) -> bool:
    # A post that an article quotes is "social" too.
    return _SELDOM_CONTENT.search(_words(name).replace("social embed", "")) is not None
