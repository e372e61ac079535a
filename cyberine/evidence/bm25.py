"""BM25 over the indexes of many sources. A passage is known by its place among all of theirs."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from math import log
from typing import NamedTuple

from cyberine.evidence.index import key_of
from cyberine.evidence.source import TITLE_FIELD, Source
from cyberine.evidence.words import stem, stemming_language

K1 = 1.5
B = 0.75
# BM25+'s floor: holding one more word of the query beats repeating another.
_PRESENT = 0.7
# How many mentions in the text a mention in these is worth.
_CONTEXT = 1.5
_TITLE = 1.0
_REMEMBERED_POSTINGS = 200_000


class Term(NamedTuple):
    keys: dict[str, int]
    """Its key in each language's index."""
    idf: float
    strengths: dict[int, float]
    """How strongly each passage holds it, in its text, context and title."""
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
        holders = 0
        for position, source in enumerate(self.sources):
            if not (postings := source.index.find(keys[self.rules[position]])):
                continue
            in_title = _TITLE * (postings[0] == TITLE_FIELD)
            if in_title:
                titled.append(position)
                strengths.update(dict.fromkeys(self.places(position), _saturated(in_title)))
            frequencies = self._frequencies(source, postings)
            # A title counts for each passage, but a long page must not make its words common.
            holders += len(frequencies) or 1
            start = self.starts[position]
            for number, frequency in frequencies.items():
                strengths[start + number] = _saturated(frequency + in_title)
        return Term(keys, self.idf(min(holders, self.starts[-1])), strengths, titled)

    def _frequencies(self, source: Source, postings: Sequence[int]) -> dict[int, float]:
        """The term's frequency in each passage that has it in its text or its context."""
        frequencies: dict[int, float] = {}
        lengths, mean = source.lengths, self._mean_length
        for field, count in Counter(postings).items():
            number = (field - 1) // 2
            if field % 2:
                # A fragment is no better an answer for being short.
                words = lengths[number]
                frequencies[number] = count / (1 - B + B * words / mean) if words > mean else count
            elif field != TITLE_FIELD:
                frequencies[number] = frequencies.get(number, 0) + _CONTEXT
        return frequencies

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


def _saturated(frequency: float) -> float:
    return _PRESENT + frequency * (K1 + 1) / (frequency + K1)
