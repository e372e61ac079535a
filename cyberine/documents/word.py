"""Word's DOCX files."""

import io

import docx

from cyberine.documents.blocks import Outline
from cyberine.documents.model import Document


def read_docx(url: str, data: bytes) -> Document:
    outline = Outline()
    for paragraph in docx.Document(io.BytesIO(data)).paragraphs:
        outline.add(paragraph.text)
    return Document.model_construct(url=url, title="", blocks=outline.blocks)
