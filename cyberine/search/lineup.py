"""Which providers the user's keys and choices make available."""

from dataclasses import replace
from urllib.parse import urlsplit

from cyberine.search.provider import Provider
from cyberine.search.providers import searxng
from cyberine.settings import Access, Choices

CHAIN = (searxng.PROVIDER,)
"""Among equal scores, the earlier one goes first."""


def configured(provider: Provider, access: Access) -> list[Provider]:
    """The provider at each of its addresses; none when it is not set up."""
    if provider.paid and not access.key(provider.key or ""):
        return []
    url = access.url(provider.name, provider.base_url)
    if provider is searxng.PROVIDER:
        urls = dict.fromkeys(filter(None, access.searxng_urls or [url]))
        return [replace(provider, base_url=url, instance=_without_login(url)) for url in urls]
    return [replace(provider, base_url=url)]


def chosen(choices: Choices) -> list[Provider]:
    return [each for each in CHAIN if not choices.providers or each.name in choices.providers]


def lineup(access: Access, choices: Choices) -> list[Provider]:
    return [ready for provider in chosen(choices) for ready in configured(provider, access)]


def what_is_missing(provider: Provider) -> str:
    """The fix for a provider that is not set up."""
    variable = f"{provider.key.upper()}_API_KEY" if provider.key else "CYBERINE_SEARXNG_URLS"
    return f"needs {variable}."


def _without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts.netloc.rpartition("@")[2] + parts.path
