"""Words in any script: the terms that texts are matched by, word counts, and the language.

A text is cut into pieces, the same in every language, and a piece is stemmed into a term. An index
stems a query's pieces in each document's language, so a wrong guess never keeps the two apart.
"""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from importlib.resources import files
from itertools import chain, pairwise

import regex
import Stemmer  # type: ignore[import-not-found]

# Scripts that put no space between words are matched by runs of characters.
_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_KANA = "\u3041-\u30fa\u30fc-\u30ff"
_THAI_LIKE = "\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3"
_HANGUL = "\uac00-\ud7af"
_UNSPACED = _HAN + _KANA + _THAI_LIKE + _HANGUL

_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}_]--[{_UNSPACED}]]"
_WORD = regex.compile(
    rf"([{_HAN}{_KANA}{_HANGUL}]+|[{_THAI_LIKE}]+)"
    rf"|({_LETTER}(?:\+\+|#)(?!{_LETTER})|{_LETTER}+(?:[.']{_LETTER}+)*)",
    regex.V1,
)
_PART = re.compile(r"[^._']+")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[A-Z]{3})(?=[A-Z][a-z]{2})")
_INVISIBLE = regex.compile(r"[\u00ad\u200c\u200d\u2060\u0640\u064b-\u0652\u0670\u0591-\u05bd]")
_ACCENT = re.compile("[\u0300-\u036f]")
_THOUSANDS = re.compile(rb",(?<=\d,)(?=\d{3}(?!\d))")
_KEPT = b"._'+#"
_SPACED = bytes(b if b > 127 or chr(b).isalnum() or b in _KEPT else 32 for b in range(256))
_LONGEST_WORD = 80
_KEYWORDS = {b"with", b"for", b"if", b"in", b"is", b"as", b"while", b"where", b"having", b"this"}

_SCRIPTS = {
    "ru": "\u0400-\u052f",
    "ar": "\u0600-\u06ff",
    "el": "\u0370-\u03ff",
    "he": "\u0590-\u05ff",
    "hi": "\u0900-\u097f",
    "bn": "\u0980-\u09ff",
    "ta": "\u0b80-\u0bff",
    "te": "\u0c00-\u0c7f",
    "hy": "\u0530-\u058f",
    "ka": "\u10a0-\u10ff",
    "th": "\u0e00-\u0e7f",
    "lo": "\u0e80-\u0eff",
    "my": "\u1000-\u109f",
    "km": "\u1780-\u17ff",
    "ko": _HANGUL,
    "zh": _HAN,
    "ja": _KANA,
}
_SCRIPT = re.compile("|".join(f"(?P<{name}>[{span}]+)" for name, span in _SCRIPTS.items()))
_BEYOND_LATIN = re.compile(f"[{''.join(_SCRIPTS.values())}]")
_SHARING_A_SCRIPT = {"ru": ("ru", "uk", "bg"), "ar": ("ar", "fa", "ur")}
_OWN_LETTERS = {
    "de": "ßäöü",
    "fr": "çèêùœ",
    "es": "ñ¿¡",
    "pt": "ãõç",
    "sv": "åäö",
    "da": "æøå",
    "no": "æøå",
    "fi": "ä",
    "tr": "ğış",
    "pl": "ąęłńśż",
    "cs": "ěřů",
    "ro": "ășț",
    "hu": "őű",
    "vi": "đơưạảấầếệộờ",
    "uk": "іїєґ",
    "ru": "ыэё",
    "fa": "پچژگکی",
    "ur": "ٹڈڑںھے",
}
_STEMMED_LATIN = {"cs", "da", "de", "es", "fi", "fr", "hu", "id", "it", "nl", "no", "pl", "pt"} | {
    "ro",
    "sv",
    "tr",
}
_STEMMED_SCRIPTS = {"ru", "ar", "el", "hi", "ta", "hy"}

STOP_WORDS = {
    language: frozenset(words)
    for language, *words in map(
        str.split, files(__package__).joinpath("stopwords.txt").read_text("utf-8").splitlines()
    )
}
_UNSPACED_STOPS = re.compile(
    "|".join(
        sorted(
            chain.from_iterable(STOP_WORDS[language] for language in ("zh", "ja", "ko", "th")),
            key=lambda word: (-len(word), word),
        )
    )
)
_LATIN = [language for language in STOP_WORDS if min(STOP_WORDS[language]) < "\u0250"]
_HIRAGANA = re.compile("[\u3041-\u309f]+")
_IDEOGRAPHS = re.compile(f"[{_HAN}{_KANA}]+")
_THAI_RUNS = re.compile(f"[{_THAI_LIKE}]+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]")
_PLAIN_WORD = regex.compile(r"[\p{L}\p{M}]+")

# A Snowball stemmer keeps state, so threads take turns.
_STEMMING = threading.Lock()


def tokens(text: str) -> list[bytes]:
    """A first, rough cut at spaces and ASCII punctuation. Bytes make it several times faster."""
    data = text.encode(errors="replace")
    return _THOUSANDS.sub(b"", data).translate(_SPACED).replace(b". ", b" ").split()


def pieces(token: bytes) -> list[str]:
    """A token's words in lower case: each whole, then its parts if it is an identifier."""
    text = token.decode().rstrip(".")
    if text.isascii():
        if text.isalnum() and (text.islower() or text.istitle() or text.isdigit()):
            return [text.lower()[:_LONGEST_WORD]]
        if text.isidentifier():
            return _whole_and_parts(text[:_LONGEST_WORD])
    else:
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).replace("’", "'")
    found: list[str] = []
    for run, word in _WORD.findall(text):
        found += _grams(run) if run else _whole_and_parts(word[:_LONGEST_WORD])
    return found


def _grams(run: str) -> list[str]:
    size = 3 if _THAI_RUNS.match(run) else 2
    return [run[start : start + size] for start in range(max(1, len(run) - size + 1))]


def _whole_and_parts(word: str) -> list[str]:
    word = word.removesuffix("'s")
    whole = word.lower()
    parts = _PART.findall(word if word == whole else _HUMP.sub("_", word).lower())
    if parts == [whole] or whole in STOP_WORDS["en"]:
        return [whole]
    if len(parts) < 2:
        return [whole, *parts] if parts and whole.startswith("__") else parts
    if "'" in word:
        return parts
    if all(len(part) == 1 and part.isalpha() for part in parts):
        return ["".join(parts)]
    if word[0].isdigit() and word[-1].isdigit() and len(parts) == 2:
        return [whole]
    names = [name for name in whole.split(".") if name != whole and name not in parts]
    return [whole, *names, *parts]


def is_gram(piece: str) -> bool:
    return _UNSPACED_RUN.match(piece) is not None


def hints(piece: str, language: str) -> list[str]:
    """Looser terms for a piece, which catch compounds and endings that its stem misses."""
    if is_gram(piece):
        if len(piece) == 3:
            return [piece[:2]]
        return [letter for letter in piece if len(piece) > 1 and letter >= "\u3400"]
    if (piece.isascii() and language == "en") or not piece.isalpha():
        return []
    root = stem(piece, language)
    # Arabic and Hebrew leave out vowels, so fewer letters say as much.
    size = 3 if "\u0590" <= piece < "\u0700" else 4
    return [f"{root[start : start + size]}*" for start in range(len(root) - size + 1)]


def stem(piece: str, language: str) -> str:
    """The piece's term. Its script picks the stemmer, and `language` only among Latin ones."""
    original = piece
    if not piece.isascii():
        if script := _SCRIPT.match(piece):
            if script.lastgroup not in _STEMMED_SCRIPTS:
                return piece
            language = script.lastgroup
        elif language == "en":
            piece = _unaccented(piece)
    elif not piece.isalpha():
        return piece
    with _STEMMING:
        root: str = _stemmer(language).stemWord(piece)
    return (root if root.isascii() else _unaccented(root)) or original


@lru_cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)


def _unaccented(word: str) -> str:
    return _ACCENT.sub("", unicodedata.normalize("NFD", word))


def stemming_language(language: str | None) -> str:
    """Whose rules stem the Latin words of a text in this language."""
    return language if language in _STEMMED_LATIN else "en"


def all_pieces(text: str) -> Iterator[str]:
    return chain.from_iterable(map(pieces, tokens(text)))


def query_pieces(text: str) -> list[str]:
    """What a search looks for, each piece once: stop words only when there is nothing else."""
    return list(dict.fromkeys(content_pieces(text) or all_pieces(text)))


def content_pieces(text: str) -> list[str]:
    """The pieces that carry the text's subject. So do NOT in capitals and "a for loop"."""
    stops = STOP_WORDS.get(language := language_of(text), frozenset())
    if language not in _LATIN:
        stops |= STOP_WORDS["en"]
        text = _UNSPACED_STOPS.sub(" ", unicodedata.normalize("NFC", text))
    found = []
    for before, token in pairwise([b"", *tokens(text)]):
        is_name = token.isupper() and token.isalpha() and len(token) > 1 and not text.isupper()
        is_keyword = before.lower() in (b"the", b"a", b"an") and token in _KEYWORDS
        found += [
            piece
            for piece in pieces(token)
            if is_name or is_keyword or not (piece in stops or _HIRAGANA.fullmatch(piece))
        ]
    return found


def terms(text: str, language: str | None = None) -> list[str]:
    """Normalised stems, in order. Two texts compare when both are given the same `language`."""
    rules = stemming_language(language)
    return [stem(piece, rules) for piece in all_pieces(text)]


@lru_cache(maxsize=2048)  # Claims are compared with one another, each many times.
def content_terms(text: str) -> frozenset[str]:
    """The `terms` of the text, without stop words and question words."""
    return frozenset(stem(piece, "en") for piece in content_pieces(text))


def content_words(text: str) -> list[str]:
    """The words with `content_terms` as they were written, each once, to search the web with."""
    wanted = content_terms(text)
    words = (run or word for run, word in _WORD.findall(_UNSPACED_STOPS.sub(" ", text)))
    return [word for word in dict.fromkeys(words) if not wanted.isdisjoint(terms(word))]


def overlap(a: str, b: str) -> float:
    """How alike two short texts are, from 0 (no term in common) to 1 (the same terms)."""
    first, second = content_terms(a) or set(terms(a)), content_terms(b) or set(terms(b))
    return len(first & second) / len(first | second) if first and second else 0.0


def count_words(text: str) -> int:
    """Scripts without spaces count by their mean word length: 1.7 ideographs, 4.5 Thai letters."""
    if text.isascii() or not _UNSPACED_RUN.search(text):
        return len(text.split())
    ideographs = sum(map(len, _IDEOGRAPHS.findall(text)))
    thai = sum(map(len, _THAI_RUNS.findall(text)))
    rest = _THAI_RUNS.sub(" ", _IDEOGRAPHS.sub(" ", text)).split()
    spaced = sum(any(map(str.isalnum, word)) for word in rest)
    return max(1, spaced + round(ideographs / 1.7 + thai / 4.5))


def language_of(text: str) -> str:
    """The ISO 639-1 code, by script, stop words and telling letters. In doubt it is English."""
    middle = max(1000, len(text) // 2)
    sample = f"{text[:1000]} {text[middle : middle + 1000]}".lower()
    words = Counter(_PLAIN_WORD.findall(sample))
    candidates = _candidates(sample, words)

    def evidence(language: str) -> float:
        stops = STOP_WORDS.get(language, frozenset()) & words.keys()
        # One short word, such as the "de" of a name, proves little.
        found = sum(words[word] ** 0.5 * min(len(word), 3) / 3 for word in sorted(stops))
        letters = any(letter in sample for letter in _OWN_LETTERS.get(language, ""))
        return float(found + 0.6 * letters + 0.7 * (language == "en"))

    return max(candidates, key=evidence)


def _candidates(sample: str, words: Counter[str]) -> list[str]:
    if not _BEYOND_LATIN.search(sample):
        return _LATIN
    sizes: Counter[str] = Counter()
    for run in _SCRIPT.finditer(sample):
        sizes[run.lastgroup or ""] += count_words(run[0])
    if sizes["ja"] * 10 > sizes["zh"]:
        sizes["ja"] += sizes.pop("zh", 0)
    # Questions in other scripts often name things in Latin letters, but use no English grammar.
    latin = sum(
        n * (2 if w in STOP_WORDS["en"] else 0.25) for w, n in words.items() if w < "\u0250"
    )
    for script, size in sizes.most_common(1):
        if size > latin:
            return list(_SHARING_A_SCRIPT.get(script, (script,)))
    return _LATIN
