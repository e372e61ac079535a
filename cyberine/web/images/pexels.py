"""Pexels, whose terms ask for a credit and a link to the picture's page."""

from typing import Any

from cyberine.web.images.model import Picture
from cyberine.web.images.service import Clients, Service, dig, read_all, words

NAME = "pexels"


def search(query: str, count: int, clients: Clients) -> list[Picture]:
    reply = clients.api.request(
        NAME,
        "GET",
        f"{clients.access.url(NAME, 'https://api.pexels.com')}/v1/search",
        params={"query": query, "per_page": count},
        headers={"Authorization": str(clients.access.key(NAME))},
    )
    return read_all(NAME, dig(reply.json(), "photos"), _picture)


def _picture(item: Any) -> Picture:
    return Picture(
        title=words(item, "alt"),
        url=words(item, "src", "large"),
        source_url=words(item, "url"),
        creator=words(item, "photographer"),
        licence="Pexels License",
        licence_url="https://www.pexels.com/license/",
        provider="Pexels",
    )


SERVICE = Service(NAME, search, "download", keyed=True)
