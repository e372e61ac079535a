"""One source's inverted index, packed in three arrays so that storing and loading cost little."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import Literal
from zlib import crc32

from cyberine.evidence.words import hints, pieces, stem, tokens
from cyberine.records import Binary

_REMEMBERED_TOKENS = 50_000

Width = Literal["H", "I"]


def pack(values: Iterable[int], width: Width = "I") -> bytes:
    return array(width, list(values)).tobytes()


def unpack(data: bytes, width: Width = "I") -> Sequence[int]:
    return memoryview(data).cast(width)


def key_of(term: str) -> int:
    return crc32(term.encode())


@lru_cache(maxsize=_REMEMBERED_TOKENS // 4)
def _piece_keys(piece: str, language: str) -> tuple[int, ...]:
    return key_of(stem(piece, language)), *map(key_of, hints(piece, language))


class _Keys(dict[bytes, tuple[int, ...]]):
    """The keys of each token met lately. Most tokens repeat, and this is the hottest path."""

    def __init__(self, language: str) -> None:
        self.language = language

    def __missing__(self, token: bytes) -> tuple[int, ...]:
        if len(self) > _REMEMBERED_TOKENS:
            self.clear()
        keys = tuple([key for piece in pieces(token) for key in _piece_keys(piece, self.language)])
        if len(token) < 40:
            self[token] = keys
        return keys


_keys = lru_cache(maxsize=8)(_Keys)


def token_keys(text: str, language: str) -> list[tuple[int, ...]]:
    """For each token of the text, the keys of its terms and of their hints."""
    return list(map(_keys(language).__getitem__, tokens(text)))


def keys_of(text: str, language: str) -> list[int]:
    return list(chain.from_iterable(token_keys(text, language)))


class Index(Binary):
    keys: bytes
    """Sorted."""
    offsets: bytes
    postings: bytes
    """For each key, the numbers of the fields that hold it, once for each time that they do."""
    width: Width
    """Of a posting: 16 bits do for all but the largest documents."""

    @classmethod
    def of(cls, fields: Iterable[Iterable[int]]) -> "Index":
        found: defaultdict[int, list[int]] = defaultdict(list)
        number = 0
        for number, keys in enumerate(fields):
            for key in keys:
                found[key].append(number)
        ordered = sorted(found)
        lists = list(map(found.__getitem__, ordered))
        width: Width = "H" if number < 1 << 16 else "I"
        return cls(
            keys=pack(ordered),
            offsets=pack(accumulate(map(len, lists), initial=0)),
            postings=pack(chain.from_iterable(lists), width),
            width=width,
        )

    def find(self, key: int) -> Sequence[int]:
        keys = unpack(self.keys)
        at = bisect_left(keys, key)
        if at == len(keys) or keys[at] != key:
            return ()
        offsets = unpack(self.offsets)
        return unpack(self.postings, self.width)[offsets[at] : offsets[at + 1]]
