"""A provider's line to its service, for one search."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cyberine.search.provider import Provider
from cyberine.stores import Commons
from cyberine.web.api import Api, ApiReply

TIMEOUT = 10.0


@dataclass
class Client:
    provider: Provider
    key: str
    """Empty when the user has none."""
    api: Api
    fetcher: Any
    commons: Commons
    answered: bool = False
    """Whether a request went through, and so is billed."""
    cost: float | None = None
    """Set by a provider whose reply says what it cost."""

    @property
    def bearer(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"}

    def get(
        self,
        path: str,
        params: Mapping[str, Any],
        headers: Mapping[str, str] | None = None,
        *,
        language: str = "",
    ) -> ApiReply:
        """Parameters without a value are left out, here and below."""
        url = self.provider.base_url.replace("{language}", language) + path
        return self._request("GET", url, params=_given(params), headers=headers)

    def post(self, path: str, body: Mapping[str, Any], headers: Mapping[str, str]) -> ApiReply:
        url = self.provider.base_url + path
        return self._request("POST", url, json=_given(body), headers=headers)

    def rest(self, seconds: float) -> None:
        """For a service that asks for a pause in a reply that is otherwise good."""
        self.commons.hold(self.provider.service, seconds)

    def _request(self, method: str, url: str, **options: Any) -> ApiReply:
        reply = self.api.request(self.provider.service, method, url, timeout=TIMEOUT, **options)
        self.answered = True
        return reply


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, [], {})}
