import pytest
from hypothesis import given
from hypothesis import strategies as st

from cyberine.evidence.corpus import Corpus
from cyberine.evidence.explore import best_passages, follow_ups

QUESTION = "Which river flows through the town where the Amber Loom was built?"


@pytest.fixture(scope="module")
def corpus(source):
    rivers = [
        source(f"river{n}", f"River {n} flows through a town, past {n + 50} mills.")
        for n in range(6)
    ]
    loom = "The Amber Loom is a weaving machine that was built in Tarnwick for the wool trade."
    town = "Tarnwick lies on the Esk, a slow river of the northern hills."
    return Corpus(
        [*rivers, source("loom", loom, title="Amber Loom"), source("town", town, title="Tarnwick")]
    )


def urls(hits):
    return [hit.passage.url for hit in hits]


def test_a_name_leads_to_the_second_passage(corpus):
    assert urls(best_passages(corpus, QUESTION, 2)) == ["loom", "town"]
    assert "town" not in urls(corpus.search(QUESTION, 4))


def test_a_complete_answer_draws_in_nothing(corpus):
    assert urls(best_passages(corpus, "Where was the Amber Loom built?", 5)) == ["loom"]


def test_follow_ups_bridge_from_a_name_to_the_gap(corpus):
    queries = follow_ups(QUESTION, corpus.search(QUESTION, 5), [QUESTION])
    assert queries[:2] == ["Tarnwick river flows town built", "river flows town Amber Loom"]
    assert len(queries) <= 5


def test_follow_ups_never_repeat(corpus):
    hits = corpus.search(QUESTION, 5)
    first = follow_ups(QUESTION, hits, [QUESTION], limit=3)
    second = follow_ups(QUESTION, hits, [QUESTION, *(query.upper() for query in first)], limit=3)
    assert len({*first, *second}) == 6


@pytest.mark.parametrize("question", [QUESTION, "What is Tarnwick?", "数据库的页面大小是多少？"])
def test_with_no_hits_there_are_still_queries(question):
    assert 2 <= len(follow_ups(question, [], [question])) <= 5


@given(st.text(), st.lists(st.text() | st.just("It is in The Hague, by A. Lee."), max_size=3))
def test_any_question_is_safe(source, question, texts):
    corpus = Corpus([source(f"u{n}", f"{question} {t}", title=t) for n, t in enumerate(texts)])
    hits = best_passages(corpus, question, 3)
    assert hits[:1] == corpus.search(question, 1, shortlist=99)
    assert all(query.strip() for query in follow_ups(question, hits, []))
