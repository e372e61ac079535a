import pytest
from hypothesis import given
from hypothesis import strategies as st

from cyberine.evidence.sentences import LONGEST_SENTENCE, split_sentences


def sentences(text):
    return [text[start:end] for start, end in split_sentences(text)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Lee paid $3.50 in the U.S. for v2.1."],
        ["It shipped in v2.1.", "Nobody noticed."],
        ["He lives in the U.S.", "She does not."],
        ["The U.S. Senate met J. R. Smith, e.g. On Monday."],
        ["See Fig. 3 and No. 5.", "Both help."],
        ["It takes 5 ms.", "Reads are faster."],
        ['"Stop!" he said.', '"Why?"', "Nobody knew."],
        ["It grew.[3]", "Then it fell."],
        ["1. Open the file.", "2. Close it."],
        ["Call it once.", "sqlite3_open() returns a code."],
        ["A line that is\nbroken in two."],
        ["Er kam am 3. Oktober, z.B. Montag.", "Sie nicht."],
        ["Это написал А. С. Пушкин.", "Все знают."],
        ["今日は晴れです。", "「明日は？」", "雨です！"],
        ["هل هذا صحيح؟", "نعم."],
        ["यह सच है।", "वह नहीं।"],
    ],
)
def test_sentences(expected):
    assert sentences(" ".join(expected)) == expected


def test_a_long_run_is_cut_between_words():
    found = sentences("word " * 1000)
    assert len(found) == 9
    assert {word for sentence in found for word in sentence.split()} == {"word"}


PIECES = ["Dr.", "a", "Word", ".", "!", " ", "\n", "\n\n", "。", '"', "3.5", "x" * 700, "ก" * 30]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_spans_hold_the_whole_text_in_order(text):
    previous = 0
    for start, end in split_sentences(text):
        assert previous <= start < end <= start + LONGEST_SENTENCE
        assert not text[previous:start].strip()
        assert text[start:end] == text[start:end].strip()
        previous = end
    assert not text[previous:].strip()
