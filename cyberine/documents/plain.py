"""Plain text."""

import re

from cyberine.documents.blocks import Outline
from cyberine.documents.model import Document


def read_plain(url: str, text: str) -> Document:
    outline = Outline()
    for paragraph in re.split(r"\n\s*\n", text):
        outline.add(paragraph)
    return Document.model_construct(url=url, title="", blocks=outline.blocks)
