from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cyberine.documents.model import Block
from cyberine.evidence.corpus import Corpus

ANSWER = "The default page size is 4096 bytes, and it can be changed before a table is created."
FILLER = "Gardens need water in summer, and most of them need some shade as well."


def urls(hits):
    return [hit.passage.url for hit in hits]


def test_tiny_corpora_score_above_zero(source):
    assert Corpus([]).search("page", 3) == []
    assert Corpus([source("a")]).search("page", 3) == []
    [hit] = Corpus([source("a", ANSWER)]).search("What is the page size?", 3)
    assert hit.score > 0
    assert hit.coverage == pytest.approx(1)


@pytest.mark.parametrize("query", ["", "?!", "volcano", "What is the volcano?"])
def test_no_match_is_no_hit(source, query):
    assert Corpus([source("a", ANSWER)]).search(query, 3) == []


def test_coverage_is_low_when_the_rare_words_are_missing(source):
    [hit] = Corpus([source("a", ANSWER), source("b", FILLER)]).search("size of Jupiter's moons", 3)
    assert hit.coverage < 0.25


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Häuser", "Das Haus ist alt und die Tür ist neu."),
        ("Dampfschiff", "Die Dampfschifffahrt auf der Donau ist alt."),
        ("running containers", "Das ist ein Text, und der Befehl heißt running containers."),
        ("Was sind indexes?", "An index speeds up the search."),
        ("столицы", "Москва является столицей России."),
        ("首都在哪里", "北京是中国的首都。"),
        ("猫", "我的猫很小。"),
        ("データベースとは", "これは小さなデータベースです。"),
        ("เมืองหลวงคืออะไร", "กรุงเทพเป็นเมืองหลวงของไทย"),
        ("수도는 어디", "서울은 한국의 수도이다."),
        ("file system", "Any filesystem will do."),
        ("to be or not to be", "To be, or not to be."),
    ],
)
def test_matching_in_any_language(source, query, text):
    assert urls(Corpus([source("a", FILLER), source("b", text)]).search(query, 1)) == ["b"]


def test_context_and_title_count(source):
    described = Block("Sets how long to wait, in seconds.", context="timeout")
    corpus = Corpus([source("a", FILLER, described), source("b", FILLER + " Too.", title="Roses")])
    assert [hit.passage.text for hit in corpus.search("timeout", 3)] == [described.text]
    assert urls(corpus.search("roses", 3)) == ["b"]


@pytest.mark.parametrize(
    "noise",
    [
        "default page size",
        "See default page size.",
        " ".join(["default page size", *(f"entry{n}" for n in range(60))]),
        "The size of a garden matters. One page says so. By default nobody has read that one yet.",
    ],
)
def test_a_statement_beats_noise(source, noise):
    corpus = Corpus([source("a", noise), source("b", ANSWER)])
    assert urls(corpus.search("What is the default page size?", 1)) == ["b"]


def test_a_word_list_does_not_outrank_an_article(source):
    words = " ".join(f"default page size word{n}" for n in range(5000))
    corpus = Corpus([source("a", words), source("b", ANSWER)])
    assert urls(corpus.search("default page size", 1)) == ["b"]


def test_change_logs_yield_unless_asked_for(source):
    fix = "Fixed the default page size, which was wrong for a table that is created in memory."
    corpus = Corpus([source("a", fix, title="Changelog"), source("b", ANSWER)])
    assert urls(corpus.search("default page size", 1)) == ["b"]
    assert urls(corpus.search("Which release fixed the default page size?", 1)) == ["a"]


def test_copies_appear_once_however_many(source):
    marked = ANSWER.replace("page size", ":term:`page size`")
    copies = [source(f"copy{n}", ANSWER) for n in range(80)]
    corpus = Corpus([*copies, source("a.txt", marked), source("other", "A page has a header.")])
    assert urls(corpus.search("default page size", 5)) == ["copy0", "other"]


@pytest.mark.parametrize("change", [("4096", "1024"), ("can be", "can not be")])
def test_passages_that_disagree_are_not_copies(source, change):
    corpus = Corpus([source("a", ANSWER), source("b", ANSWER.replace(*change))])
    assert sorted(urls(corpus.search("page size", 5))) == ["a", "b"]


def test_per_source_and_skip_reach_past_the_best(source):
    many = source("a", *(f"The page size of model {n} is fixed by its maker." for n in range(200)))
    corpus = Corpus([many, source("b", "One page.")])
    assert urls(corpus.search("page size", 5, per_source=2)) == ["a", "a", "b"]
    assert urls(corpus.search("page size", 5, skip=lambda passage: passage.url == "a")) == ["b"]


def test_order_of_sources_and_threads_change_nothing(source):
    pages = [source(f"u{n}", f"Model {n} has a page size of {n % 7} units.") for n in range(40)]
    queries = [f"page size {n % 9}" for n in range(60)]
    expected = [Corpus(pages).search(query, 4) for query in queries]
    shared = Corpus(pages[::-1])
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda query: shared.search(query, 4), queries)) == expected


@given(st.lists(st.text(), max_size=4), st.text())
def test_any_text_gives_ordered_hits(source, texts, query):
    corpus = Corpus([source(f"u{n}", text, title=query[:3]) for n, text in enumerate(texts)])
    hits = corpus.search(query + " " + " ".join(texts), 3)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert all(hit.score > 0 and 0 <= hit.coverage <= 1 for hit in hits)
