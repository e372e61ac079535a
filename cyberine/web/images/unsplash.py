"""Unsplash, whose terms allow a link to its copy of a picture and no copy of one's own."""

from typing import Any

from cyberine.web.images.model import Picture
from cyberine.web.images.service import Clients, Service, dig, read_all, words

NAME = "unsplash"


def search(query: str, count: int, clients: Clients) -> list[Picture]:
    reply = clients.api.request(
        NAME,
        "GET",
        f"{clients.access.url(NAME, 'https://api.unsplash.com')}/search/photos",
        params={"query": query, "per_page": min(count, 30)},
        headers={"Authorization": f"Client-ID {clients.access.key(NAME)}"},
    )
    return read_all(NAME, dig(reply.json(), "results"), _picture)


def _picture(item: Any) -> Picture:
    return Picture(
        title=words(item, "alt_description") or words(item, "description"),
        url=words(item, "urls", "regular"),
        source_url=words(item, "links", "html"),
        creator=words(item, "user", "name"),
        licence="Unsplash License",
        licence_url="https://unsplash.com/license",
        provider="Unsplash",
    )


SERVICE = Service(NAME, search, "hotlink", keyed=True)
