"""BM25 over the indexes of many sources. A passage is known by its place among all of theirs."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from math import log
from typing import NamedTuple

from cyberine.evidence.index import key_of, unpack
from cyberine.evidence.source import Source
from cyberine.evidence.words import stem, stemming_language

K1 = 1.5
B = 0.75
# BM25+'s floor: holding one more word of the query beats repeating another.
_PRESENT = 0.7
_CONTEXT = 0.5
_REMEMBERED_POSTINGS = 200_000


class Term(NamedTuple):
    keys: dict[str, int]
    """Its key in each language's index."""
    idf: float
    strengths: dict[int, float]
    """How strongly each passage holds it, in its text and its context."""
    titled: list[int]
    """The sources whose title holds it."""


class Bm25:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources
        self.rules = [stemming_language(source.language) for source in sources]
        self.languages = sorted(set(self.rules))
        self.starts = list(accumulate((len(source.lengths) for source in sources), initial=0))
        self.qualities = bytes(chain.from_iterable(source.qualities for source in sources))
        self._mean_length = sum(source.words for source in sources) / (self.starts[-1] or 1) or 1
        # Threads may compute a term twice or miscount the total, which changes no result.
        self._terms: dict[str, Term] = {}
        self._remembered = 0

    def locate(self, place: int) -> tuple[int, int]:
        """The source's position, and the passage's number in it."""
        position = bisect_right(self.starts, place) - 1
        return position, place - self.starts[position]

    def places(self, position: int) -> range:
        return range(self.starts[position], self.starts[position + 1])

    def term(self, piece: str) -> Term:
        if (term := self._terms.get(piece)) is None:
            if self._remembered > _REMEMBERED_POSTINGS:
                self._terms, self._remembered = {}, 0
            term = self._terms[piece] = self._look_up(piece)
            self._remembered += len(term.strengths) + 10
        return term

    def _look_up(self, piece: str) -> Term:
        keys = {rules: key_of(stem(piece, rules)) for rules in self.languages}
        strengths: dict[int, float] = {}
        titled = []
        mean = self._mean_length
        for position, source in enumerate(self.sources):
            if postings := source.index.find(key := keys[self.rules[position]]):
                start, lengths = self.starts[position], source.lengths
                for field, count in Counter(postings).items():
                    place = start + field // 2
                    if field % 2:
                        strengths[place] = strengths.get(place, _PRESENT) + _CONTEXT
                    else:
                        # A fragment is no better an answer for being short.
                        length = max(lengths[field // 2] / mean, 1)
                        saturated = count * (K1 + 1) / (count + K1 * (1 - B + B * length))
                        strengths[place] = _PRESENT + saturated
                if key in unpack(source.title_keys):
                    titled.append(position)
        return Term(keys, self.idf(len(strengths)), strengths, titled)

    def idf(self, holders: int) -> float:
        # This form stays positive in a corpus of one passage, where the classic one does not.
        return log(1 + (self.starts[-1] - holders + 0.5) / (holders + 0.5))

    def scores(self, weights: Mapping[str, float]) -> dict[int, float]:
        """The score of each passage that holds any of these weighted pieces."""
        scores: dict[int, float] = {}
        for piece, weight in weights.items():
            term = self.term(piece)
            weight *= term.idf
            for place, strength in term.strengths.items():
                scores[place] = scores.get(place, 0.0) + weight * strength
        return scores
