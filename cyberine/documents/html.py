"""HTML pages."""

from cyberine.documents.blocks import fold
from cyberine.documents.markup import Reader, drop, drop_unseen, read_tree, select
from cyberine.documents.model import Document


def read_html(url: str, markup: str) -> Document:
    tree = read_tree(markup)
    title = fold(tree.findtext(".//title") or "")
    drop_unseen(tree, markup)
    for element in list(tree.iter("nav", "footer")):
        drop(element)
    root = [*select(tree, "//main | //*[@role='main']"), tree][0]
    return Document.model_construct(url=url, title=title, blocks=Reader(root).outline.blocks)
