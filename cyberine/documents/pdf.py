"""PDF files."""

import pypdfium2

from cyberine.documents.blocks import Outline
from cyberine.documents.model import Document, Unreadable


def read_pdf(url: str, data: bytes) -> Document:
    outline = Outline()
    try:
        with pypdfium2.PdfDocument(data) as pdf:
            for number, page in enumerate(pdf, 1):
                outline.add(page.get_textpage().get_text_range(), page=number)
    except pypdfium2.PdfiumError as error:
        raise Unreadable("the PDF is damaged or protected by a password") from error
    return Document.model_construct(url=url, title="", blocks=outline.blocks)
