"""Which sources count as separate witnesses: not pages of one site, nor copies of one text."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from tldextract import TLDExtract

from cyberine.evidence.index import unpack
from cyberine.evidence.source import Source

# The list that ships with the library. Its private part tells a.github.io from b.github.io.
_SUFFIXES = TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
_COPIED_SHARE = 1 / 3
_FEWEST_COPIED = 3


@lru_cache(maxsize=1024)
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
        self._packed = {source.url: source.clauses for source in sources}
        self._clauses: dict[str, frozenset[int]] = {}

    def origins(self, urls: Iterable[str]) -> dict[str, str]:
        """For each of a few URLs, the first independent one that it repeats, or else itself."""
        origins: dict[str, str] = {}
        for url in urls:
            firsts = (first for first, origin in origins.items() if first == origin)
            origins.setdefault(url, next((f for f in firsts if self._repeats(url, f)), url))
        return origins

    def _repeats(self, url: str, first: str) -> bool:
        if site_of(url) == site_of(first):
            return True
        these, those = self._clauses_of(url), self._clauses_of(first)
        shared, smaller = len(these & those), min(len(these), len(those))
        return shared == smaller > 0 or shared >= max(_FEWEST_COPIED, smaller * _COPIED_SHARE)

    def _clauses_of(self, url: str) -> frozenset[int]:
        if url not in self._clauses:
            self._clauses[url] = frozenset(unpack(self._packed.get(url, b"")))
        return self._clauses[url]
