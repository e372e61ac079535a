"""The door to search: picks the backend for each call, and hands over when one fails."""

import time
from typing import Any

from cyberine.search.caller import Caller
from cyberine.search.chain import Chain
from cyberine.search.model import SearchResult, Steering
from cyberine.search.query import Query
from cyberine.settings import Choices, Settings
from cyberine.stores import Commons, Meter
from cyberine.web.api import Api

_ANYWHERE = Steering()


class Searcher:
    def __init__(self, settings: Settings, commons: Commons, api: Api, fetcher: Any) -> None:
        self._settings = settings
        self._caller = Caller(settings, commons, api, fetcher)

    def search(
        self,
        query: str,
        choices: Choices,
        meter: Meter,
        *,
        steering: Steering = _ANYWHERE,
        lead: bool = False,
    ) -> SearchResult:
        started = time.monotonic()
        asked = Query.of(query, steering)
        chain = Chain(self._caller, self._settings.access, choices, asked, meter)
        outcome = chain.keyless()
        if not outcome.has_web_hits:
            outcome.absorb(chain.paid())
        return outcome.result(query, time.monotonic() - started)

    def web_search(
        self, query: str, choices: Choices, meter: Meter, *, steering: Steering = _ANYWHERE
    ) -> SearchResult:
        return self.search(query, choices, meter, steering=steering)
