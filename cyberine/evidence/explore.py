"""Follow-up rounds with no model: from what the best passages leave open, by the names in them."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from cyberine.evidence.bm25 import Bm25
from cyberine.evidence.corpus import Corpus, Hit
from cyberine.evidence.names import names_in
from cyberine.evidence.query import Query
from cyberine.evidence.selection import Selection
from cyberine.evidence.source import Passage
from cyberine.evidence.words import content_pieces, content_terms, content_words, stem, terms

_SEEDS = 3
_HOPS_A_SEED = 2
_MOST_NAMES = 20
_MOST_HOLDERS = 200
# How strongly a name links two passages: by its rarity, and by being the second one's subject.
_RARE_NAME = 1.4
_SUBJECT = 2.0
# What a word of the question is worth in the second passage when the first has it already.
_KNOWN = 0.15
_QUALIFIER = re.compile(r"[(,]| [-–—|] ")


def best_passages(corpus: Corpus, question: str, limit: int, *, hops: bool = True) -> list[Hit]:
    """The passages that answer the question, best first.

    With `hops`, a passage that shares a name with one of the best and supplies what that one lacks
    rises to just below it. So the first hit never changes, and a complete answer draws in little.
    """
    hits = corpus.search(question, max(limit, _SEEDS))
    query = Query(question, corpus.bm25)
    for seed in hits[: _SEEDS if hops else 0]:
        hits += islice(_hops(corpus, query, seed), _HOPS_A_SEED)
    chosen = Selection(limit)
    chosen.offer(hits)
    return chosen.best_first()


def _hops(corpus: Corpus, query: Query, seed: Hit) -> Iterator[Hit]:
    held = _terms_of(seed.passage)
    names = _new_names(seed.passage, {stem(piece, "en") for piece in query.emphasis})
    links = _links(corpus.bm25, names, held)
    wanted = [
        (corpus.bm25.term(piece), weight * (_KNOWN if stem(piece, "en") in held else 1))
        for piece, weight in query.emphasis.items()
    ]

    def gain(place: int) -> float:
        supplied = sum(weight * term.idf * term.strengths.get(place, 0) for term, weight in wanted)
        # The answer seldom repeats the question's words, so any link helps a seed with a gap.
        return (supplied / query.mass + 1 - seed.coverage) / 2

    scores = {place: link * gain(place) for place, link in links.items()}
    for place, passage, score in corpus.candidates(scores, seed.passage.url.__eq__):
        hit = query.judge(place, passage, score)
        yield hit._replace(score=seed.score * min(score, 0.99))


def _links(bm25: Bm25, names: list[str], held: set[str]) -> dict[int, float]:
    """How strongly each passage is tied to one that has these names and holds these terms."""
    links: dict[int, float] = {}
    for name in names:
        rarest, *others = sorted(map(bm25.term, content_pieces(name)), key=lambda term: -term.idf)
        places = [at for at in rarest.strengths if all(at in term.strengths for term in others)]
        if len(places) > _MOST_HOLDERS:
            continue
        rarity = bm25.idf(len(places)) / bm25.idf(2) if len(places) > 2 else 1.0
        titled = set(rarest.titled).intersection(*(term.titled for term in others))
        subjects = {at for at in titled if content_terms(_subject(bm25.sources[at].title)) <= held}
        for place in places:
            link = _RARE_NAME * rarity + _SUBJECT * (bm25.locate(place)[0] in subjects)
            links[place] = max(links.get(place, 0), link)
    return links


def follow_ups(
    question: str, hits: Sequence[Hit], asked: Sequence[str], limit: int = 5
) -> list[str]:
    """Sharper search queries, best first, none of which repeats one that was `asked`."""
    seen = {frozenset(terms(query)) for query in asked}
    queries = []
    for query in _sharper(question, [hit.passage for hit in hits[:_SEEDS]]):
        if (wording := frozenset(terms(query))) and wording not in seen:
            seen.add(wording)
            queries.append(query)
    return queries[:limit]


def _sharper(question: str, passages: list[Passage]) -> Iterator[str]:
    words = content_words(question)
    asked = content_terms(question)
    subject = names_in(question)[:2] or sorted(words, key=len, reverse=True)[:2]
    bridges = []
    for passage in passages:
        held = _terms_of(passage)
        gap = [word for word in words if not content_terms(word) <= held]
        if gap:
            yield _joined(subject, gap)
        bridges.append([_joined([name], gap or subject) for name in _new_names(passage, asked)])
    for turn in range(_SEEDS):
        yield from (queries[turn] for queries in bridges if turn < len(queries))
    # With no lead to follow, ask for less: long queries are the ones that find nothing.
    yield " ".join(words)
    yield _joined(subject, [])
    yield from map(" ".join, pairwise(words))


def _joined(names: list[str], words: list[str]) -> str:
    named = " ".join(names)
    return " ".join([named, *(word for word in words if word not in named.split())]).strip()


def _new_names(passage: Passage, asked: set[str]) -> list[str]:
    """The names that the question lacks, from the sentences nearest to it first."""
    sentences = [passage.text[start:end] for start, end in passage.sentences()]
    sentences.sort(key=lambda sentence: -len(asked.intersection(terms(sentence))))
    names = [name for sentence in sentences for name in names_in(sentence)]
    unique = dict.fromkeys([*names[:_MOST_NAMES], _subject(passage.title)])
    return [name for name in unique if not content_terms(name) <= asked]


def _subject(title: str) -> str:
    """The title less its qualifier or its site, as in "Mercury (planet) - Wikipedia"."""
    return _QUALIFIER.split(title)[0].strip()


def _terms_of(passage: Passage) -> set[str]:
    return set(terms(f"{passage.title} {passage.context} {passage.text}"))
