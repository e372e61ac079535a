"""What a URL names, and links to the words on a page. Nothing here raises or connects."""

import re
from urllib.parse import quote as _escape
from urllib.parse import urlsplit

LONGEST_URL = 8000

_TRACKING = re.compile(
    r"utm_\w*|fbclid|gclid|gclsrc|dclid|gbraid|wbraid|msclkid|yclid|twclid|ttclid|igshid|mc_cid"
    r"|mc_eid|_ga|_gl|_hsenc|_hsmi|mkt_tok|srsltid|ref_src|oly_anon_id|oly_enc_id|vero_id",
    re.IGNORECASE,
)
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_QUOTE_EDGE_WORDS = 5
_QUOTE_EDGE_CHARACTERS = 60


def canonical(url: str) -> str:
    """One name for all spellings of a page. It is for comparing: fetch the URL as it was given."""
    url = url.partition("#")[0].strip()
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return url
    host = re.sub(r"^(?:www\.(?=[^.]+\.))+", "", host_of(url))
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:-]+", host, re.ASCII):
        return url
    authority = f"[{host}]" if ":" in host else host
    if port not in (None, 80, 443):
        authority += f":{port}"
    pairs = [pair for pair in _escapes(parts.query).split("&") if pair]
    kept = [pair for pair in pairs if not _TRACKING.fullmatch(_name(pair))]
    # The sort is stable, since the order of one name's values can matter.
    query = "&".join(sorted(kept, key=_name))
    return f"https://{authority}{_path(parts.path)}{'?' if query else ''}{query}"


def host_of(url: str) -> str:
    """The host in lower case and in ASCII, or "" where there is none."""
    try:
        host = urlsplit(url.strip()).hostname or ""
    except ValueError:
        return ""
    return (host if host.isascii() else _punycode(host)).lower().rstrip(".")


def on_site(url: str, site: str) -> bool:
    """Whether `url` is on `example.org`, a subdomain of it, or under `example.org/docs`."""
    site = site.strip()
    site = site if "://" in site else f"https://{site.lstrip('*.')}"
    domain, host = host_of(site).removeprefix("www."), host_of(url)
    if not domain or not f".{host}".endswith(f".{domain}"):
        return False
    folder, path = (_path(urlsplit(address.strip()).path) for address in (site, url))
    return f"{path}/".startswith(f"{folder}/")


def quote_link(url: str, quote: str, page: int | None = None) -> str:
    """A link that opens at the quoted words, or at their page of a PDF. Safe in Markdown."""
    base = _escape(url.strip().partition("#")[0], safe="%/:?@&=+$,;!*~", errors="replace")
    base = re.sub(r"(?<=//)%5B([0-9A-Fa-f:.]+)%5D", r"[\1]", base, count=1)
    # Markdown would read `&copy;` in a destination as a character.
    base = re.sub(r"(&\w+);", r"\1%3B", base)
    if page is not None:
        return f"{base}#page={page}"
    terms = [_escape(term, safe="", errors="replace").replace("-", "%2D") for term in _ends(quote)]
    return f"{base}#:~:text={','.join(terms)}" if terms else base


def _ends(quote: str) -> list[str]:
    """The whole quote, or its two ends. Browsers match whole words, so no word is cut."""
    words = quote.split()
    if len(words) > 2 * _QUOTE_EDGE_WORDS:
        return [" ".join(words[:_QUOTE_EDGE_WORDS]), " ".join(words[-_QUOTE_EDGE_WORDS:])]
    text = " ".join(words)
    # In a script without spaces, only punctuation is sure to end a word.
    clauses = [clause for clause in re.split(r"[、。，；：！？]", text) if clause.strip()]
    if len(text) > _QUOTE_EDGE_CHARACTERS and len(clauses) > 2:
        return [clauses[0].strip(), clauses[-1].strip()]
    return [text] if text else []


def _punycode(host: str) -> str:
    import idna

    try:
        return idna.encode(host, uts46=True).decode()
    except ValueError:
        return host


def _name(pair: str) -> str:
    return pair.partition("=")[0]


def _escapes(text: str) -> str:
    """Escape what must be, in upper case, and unescape what need not be."""

    def respell(match: re.Match[str]) -> str:
        if not match[1]:
            return "%25"
        character = chr(int(match[1], 16))
        plain = _UNRESERVED.match(character) or character in "()',:@!*"
        return character if plain else match[0].upper()

    escaped = _escape(text, safe="%/:?@&=+$,;!*'()", errors="surrogatepass")
    return re.sub(r"%([0-9A-Fa-f]{2})?", respell, escaped)


def _path(path: str) -> str:
    segments: list[str] = []
    for segment in _escapes(path).split("/")[1:]:
        if segment == "..":
            del segments[-1:]
        elif segment != ".":
            segments.append(segment)
    return "/".join(["", *segments]).rstrip("/")
