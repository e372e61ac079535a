import pytest
from hypothesis import given
from hypothesis import strategies as st

from cyberine.evidence.words import content_terms, count_words, language_of, overlap, terms


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Running databases", "run database"),
        ("ＳＱＬ café", "sql cafe"),
        ("the user’s files", "the user's file"),
        ("книгами", "книга"),
        ("الكِتَاب", "الكتاب"),
        ("1,000,000 rows", "1000000 rows"),
        ("the U.S. law", "the US law"),
        ("hy\u00adphen", "hyphen"),
    ],
)
def test_forms_of_a_word_match(first, second):
    assert terms(first) == terms(second)


def test_identifiers_match_whole_and_by_parts():
    found = set(terms("sqlite3.connect(check_same_thread=False), ThreadPoolExecutor"))
    for part in ("sqlite3.connect", "connect", "check_same_thread", "same thread", "pool"):
        assert set(terms(part)) <= found
    assert not set(terms("check_same_thread")) <= set(terms("check same thread"))


def test_names_and_versions_stay_apart():
    assert len({*terms("C"), *terms("C++"), *terms("C#")}) == 3
    assert set(terms("3.11")).isdisjoint(terms("11.3"))


def test_content_terms_leave_out_grammar():
    assert content_terms("What is the size of a page?") == set(terms("size page"))
    assert content_terms("Wie groß ist die Seite?") == set(terms("groß Seite"))
    assert content_terms("什么是数据库") == set(terms("数据库"))


def test_stop_words_used_as_names_are_content():
    assert content_terms("What does NOT NULL do?") == set(terms("not null"))
    assert content_terms("What is the with statement?") == set(terms("with statement"))
    assert content_terms("Did the man die in the war?") == set(terms("man die war"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", 0),
        ("one two  three", 3),
        ("我们今天学习中文语法", 6),
        ("ฉันชอบกินข้าวผัดมาก", 4),
        ("SQLite 很快", 2),
    ],
)
def test_words_are_counted_in_any_script(text, words):
    assert count_words(text) == words


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", ""),
        ("en", "SQLite WAL mode"),
        ("en", "Rio de Janeiro population"),
        ("en", "What does 猫 mean?"),
        ("en", "Who was Gödel?"),
        ("de", "Wie funktioniert der WAL-Modus?"),
        ("de", "Was ist SQLite?"),
        ("fr", "Qu'est-ce que le mode WAL ?"),
        ("es", "¿Qué es SQLite?"),
        ("it", "Come funziona la modalità WAL?"),
        ("pt", "Qual é o tamanho máximo de uma página?"),
        ("nl", "Hoe werkt het geheugen?"),
        ("pl", "Jak działa tryb WAL?"),
        ("tr", "SQLite nedir?"),
        ("ru", "Что такое SQLite WAL mode?"),
        ("uk", "Як працює індекс?"),
        ("ar", "ما هو حجم الصفحة؟"),
        ("fa", "پایگاه داده چیست؟"),
        ("hi", "डेटाबेस क्या है?"),
        ("zh", "SQLite 的 WAL 模式是什么？"),
        ("ja", "SQLiteのWALモードとは？"),
        ("ko", "WAL 모드는 무엇인가요?"),
        ("th", "โหมด WAL คืออะไร"),
    ],
)
def test_language_of_a_short_question(language, text):
    assert language_of(text) == language


def test_overlap_follows_content():
    assert overlap("The page size is 4096 bytes.", "Pages have a size of 4096 bytes") == 1
    assert overlap("page size", "page count") == pytest.approx(1 / 3)
    assert overlap("page size", "") == 0


@given(st.text(st.characters()), st.text())
def test_any_text_has_terms_and_a_language(a, b):
    assert all(terms(a))
    assert content_terms(a + " page") >= set(terms("page"))
    assert len(language_of(a)) == 2
    assert 0 <= overlap(a, b) == overlap(b, a) <= 1
