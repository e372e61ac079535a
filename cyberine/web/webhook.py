"""Posting to a webhook, behind the address guard. Its path is often a secret, and never shown."""

import asyncio
from typing import Any

import httpx

from cyberine.errors import Failure, Unreachable
from cyberine.settings import Access
from cyberine.web import guard, loop
from cyberine.web.guard import Target
from cyberine.web.http import honest_agent, status_line

POST_SECONDS = 10


def post(url: str, payload: dict[str, Any], key: str, access: Access) -> None:
    """`key` is the same on each try, so that the receiver can tell a repeat."""
    target = guard.target(url)
    headers = {"Host": target.authority, "User-Agent": honest_agent(access), "Idempotency-Key": key}
    status = loop.run(_post(target, headers, payload, access))
    if not 200 <= status < 300:  # A redirect too: following it would take the report elsewhere.
        raise Failure(f"The webhook at {target.authority} answered {status_line(status)}.")


async def _post(
    target: Target, headers: dict[str, str], payload: dict[str, Any], access: Access
) -> int:
    """No error is chained or quoted, since httpx puts the URL in them."""
    where = f"webhook at {target.authority}"
    try:
        # Without a proxy, which would look the name up again, past the guard.
        client = httpx.AsyncClient(
            verify=httpx.create_ssl_context(),
            trust_env=False,
            timeout=httpx.Timeout(None, connect=POST_SECONDS / 3),
        )
        async with asyncio.timeout(POST_SECONDS), client:
            for address in await guard.resolve(target.host, access.fetch_allow, POST_SECONDS):
                pinned = target._replace(host=str(address)).url
                sni = {"sni_hostname": target.host}
                try:
                    async with client.stream(
                        "POST", pinned, headers=headers, json=payload, extensions=sni
                    ) as response:
                        return response.status_code
                except (httpx.ConnectError, httpx.ConnectTimeout):
                    continue
    except TimeoutError:
        raise Failure(f"The {where} did not answer within {POST_SECONDS} s.") from None
    except (httpx.HTTPError, OSError) as error:
        raise Failure(f"The call to the {where} broke off ({type(error).__name__}).") from None
    raise Unreachable(f"Cannot connect to the {where}; check its address and its certificate.")
