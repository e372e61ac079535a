"""Finding the passages that answer a query."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import log
from typing import NamedTuple

from cyberine.evidence.index import key_of
from cyberine.evidence.source import Passage, Source
from cyberine.evidence.words import all_pieces, content_pieces, stem, stemming_language

K1 = 1.5
B = 0.75


class Hit(NamedTuple):
    passage: Passage
    score: float
    coverage: float


class Corpus:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sorted({s.url: s for s in sources}.values(), key=lambda s: s.url)
        self._size = sum(len(s.lengths) for s in self.sources)
        self._mean = sum(s.words for s in self.sources) / (self._size or 1) or 1

    def search(
        self,
        query: str,
        limit: int,
        *,
        per_source: int | None = None,
        skip: Callable[[Passage], bool] | None = None,
    ) -> list[Hit]:
        scores: Counter[tuple[int, int]] = Counter()
        covered: Counter[tuple[int, int]] = Counter()
        total = 0.0
        for piece in dict.fromkeys(content_pieces(query) or all_pieces(query)):
            keys = {
                r: key_of(stem(piece, r))
                for r in {stemming_language(s.language) for s in self.sources}
            }
            found = {
                (i, n): tf
                for i, s in enumerate(self.sources)
                for n, tf in Counter(s.index.find(keys[stemming_language(s.language)])).items()
            }
            idf = log(1 + (self._size - len(found) + 0.5) / (len(found) + 0.5))
            total += idf
            for (i, n), tf in found.items():
                s = self.sources[i]
                scores[i, n] += (
                    idf
                    * tf
                    * (K1 + 1)
                    / (tf + K1 * (1 - B + B * s.lengths[n] / self._mean))
                    * s.qualities[n]
                    / 100
                )
                covered[i, n] += idf
        hits: list[Hit] = []
        taken: Counter[int] = Counter()
        for (i, n), score in scores.most_common():
            if len(hits) >= limit:
                break
            passage = self.sources[i].passage(n)
            if (
                taken[i] == per_source
                or (skip and skip(passage))
                or any(h.passage.text == passage.text for h in hits)
            ):
                continue
            taken[i] += 1
            hits.append(Hit(passage, score, covered[i, n] / total))
        return hits
