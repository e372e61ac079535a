import pytest

from cyberine.evidence.grading import grade

TEN_WORDS = "The journal keeps a copy of each page on disk. "
URL = "https://example.com/"


def test_the_formulas(source):
    page = source(
        "https://example.org/", TEN_WORDS * 39, "It was written in 2025 and is still in print."
    )
    found = grade("journal page volcano glacier", page)
    assert (found.relevance, found.depth, found.authority, found.freshness) == (5, 2, 7, 8)
    assert found.overall == pytest.approx(5 * 0.45 + 2 * 0.2 + 7 * 0.2 + 8 * 0.15)
    assert found.rejection is None


def test_intents_add_and_subtract(source):
    question = "Why journal volcano?"
    assert grade(question, source(URL, TEN_WORDS)).relevance == 3.5
    assert grade(question, source(URL, TEN_WORDS + "That is because.")).relevance == 6
    assert grade("Why volcano?", source(URL, TEN_WORDS)).relevance == 0


@pytest.mark.parametrize(
    ("host", "authority"),
    [
        ("cs.example.edu", 7),
        ("www.gov.uk", 7),
        ("data.example.gov.uk", 7),
        ("www.nature.com", 7),
        ("signature.com", 5),
        ("nature.example.com", 5),
        ("example.org.example.com", 5),
        ("example.com/wikipedia.org", 5),
    ],
)
def test_authority_goes_by_labels(source, host, authority):
    assert grade("page", source(f"https://{host}/", TEN_WORDS)).authority == authority


@pytest.mark.parametrize(
    ("text", "freshness"),
    [("In 2024.", 8), ("2026年", 8), ("In 2023.", 5), ("Use 2048 bits.", 5), ("Part 120245.", 5)],
)
def test_freshness(source, text, freshness):
    assert grade("page", source(URL, text)).freshness == freshness


def test_rejections_give_the_reason(source):
    assert "only 40 words" in grade("journal", source(URL, TEN_WORDS * 4)).rejection
    assert "below 3.0" in grade("volcano", source(URL, TEN_WORDS * 5)).rejection
    assert grade("日志", source(URL, "日志保存每个页面的副本。" * 10)).rejection is None


@pytest.mark.parametrize("separator", [" ", ", ", "\n", None])
def test_a_word_list_does_not_outrank_an_article(source, separator):
    words = ["journal", "page", *(f"word{n}" for n in range(3000))]
    blocks = [separator.join(words)] if separator else words
    listed = grade("journal page", source("https://example.org/", *blocks))
    assert listed.overall < grade("journal page", source(URL, TEN_WORDS * 6)).overall
    assert "list of words" in listed.rejection


def test_a_japanese_question_with_english_queries(source):
    found = grade("ジャーナルは何を保存しますか？ journal page copy", source(URL, TEN_WORDS * 6))
    assert (found.relevance, found.rejection) == (10, None)
