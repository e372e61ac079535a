"""Follow-up rounds with no model."""

from collections.abc import Sequence

from cyberine.evidence.corpus import Corpus, Hit
from cyberine.evidence.words import content_pieces


def follow_ups(
    question: str, hits: Sequence[Hit], asked: Sequence[str], limit: int = 5
) -> list[str]:
    core = " ".join(content_pieces(question))
    queries = dict.fromkeys([core, *(f"{hit.passage.title} {core}" for hit in hits)])
    return [query for query in queries if query and query not in asked][:limit]


def best_passages(corpus: Corpus, question: str, limit: int, *, hops: bool = True) -> list[Hit]:
    return corpus.search(question, limit)
