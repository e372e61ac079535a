import pytest

from cyberine.documents.model import Block, Document
from cyberine.evidence.source import prepare


@pytest.fixture(scope="session")
def source():
    """Prepares a document from blocks, or from strings that stand for paragraphs."""

    def make(url, *blocks, title="", **fields):
        blocks = [Block(block) if isinstance(block, str) else block for block in blocks]
        return prepare(Document(url=url, title=title, blocks=blocks, **fields))

    return make
