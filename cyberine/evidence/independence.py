"""Which sources count as separate witnesses: not pages of one site, nor copies of one text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from tldextract import TLDExtract

from cyberine.evidence.index import unpack
from cyberine.evidence.source import Source

# The list that ships with the library. Its private part tells a.github.io from b.github.io.
_SUFFIXES = TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
_COPIED_SHARE = 1 / 3
_FEWEST_COPIED = 3
# A clause that more unrelated texts share is boilerplate, and tracking it would be quadratic.
_MOST_HOLDERS = 16


def site_of(url: str) -> str:
    """The registrable domain. An IP address, and a URL with no host, is a site of its own."""
    host = None
    with suppress(ValueError):
        host = urlsplit(url).hostname
    if not host or url.startswith("file:"):
        return url.partition("#")[0]
    host = host.rstrip(".")
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    parts = _SUFFIXES(host)
    if parts.ipv4 or ":" in host:
        return host
    return parts.top_domain_under_public_suffix or ".".join(host.split(".")[-2:])


class Independence:
    def __init__(self, sources: Iterable[Source]) -> None:
        self._clauses = {source.url: source.clauses for source in sources}

    def distinct(self, urls: Iterable[str]) -> list[str]:
        """The URLs in order, less each that shares a site with, or copies, one kept before it."""
        kept: dict[str, str] = {}
        holders: defaultdict[int, list[str]] = defaultdict(list)
        for url in urls:
            site, clauses = site_of(url), self._clauses_of(url)
            if site in kept:
                continue
            shared = Counter(other for clause in clauses for other in holders.get(clause, ()))
            if any(_is_copy(n, clauses, self._clauses_of(other)) for other, n in shared.items()):
                continue
            kept[site] = url
            for clause in clauses:
                if len(holders[clause]) < _MOST_HOLDERS:
                    holders[clause].append(url)
        return list(kept.values())

    def _clauses_of(self, url: str) -> Sequence[int]:
        return unpack(self._clauses.get(url, b""))


def _is_copy(shared: int, first: Sequence[int], second: Sequence[int]) -> bool:
    smaller = min(len(first), len(second))
    return shared == smaller or shared >= max(_FEWEST_COPIED, smaller * _COPIED_SHARE)
