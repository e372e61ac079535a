"""One step's calls to one endpoint: its turn, its money, and what workers have learnt of it."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from cyberine.errors import Busy
from cyberine.llm.catalog import Format, Price
from cyberine.llm.endpoints import Endpoint
from cyberine.llm.faults import Fault, Kind
from cyberine.llm.messages import Completion, Request
from cyberine.records import Record, fingerprint
from cyberine.settings import Access
from cyberine.stores import Charge, Commons, Limit, Meter

_COOLDOWN = 60
_LONGEST_HOLD = 120
_LESSON_SECONDS = 3600
_SHORT_REPLY = 2000
_SLOW_TOKENS_A_SECOND = 30
# How output is priced against input, where only a reply's total cost is known.
_OUTPUT_WEIGHT = 4
# After a 429, calls start this far apart for a while, so that one finds a closed door, not all.
_STAGGER, _STAGGER_SECONDS = 0.1, 5


class Lessons(Record):
    """What an endpoint has shown of a model, kept so that only the first call pays to learn it."""

    format: Format | None = None
    room: int | None = None
    reply_tokens: int = 0
    """What a thinking model needs before its answer is whole."""
    rate: float = 0
    """The highest price seen, in dollars for a million input tokens."""


class Line:
    def __init__(self, endpoint: Endpoint, access: Access, commons: Commons, meter: Meter) -> None:
        self.endpoint = endpoint
        self._access, self._commons, self._meter = access, commons, meter
        self._model = f"{endpoint.name}:{fingerprint(endpoint.model)}"
        self.cooldown = f"{self._model}:cooldown"
        self._answered, self._throttled = f"{endpoint.name}:answered", f"{endpoint.name}:throttled"
        self.costs: list[float | None] = []
        """What each of its calls has cost, useless ones too."""

    def lessons(self) -> Lessons:
        stored = self._commons.get(f"{self._model}:lessons")
        return Lessons.model_validate_json(stored) if stored else Lessons()

    def learn(self, **lessons: object) -> None:
        stored = self.lessons().model_copy(update=lessons).model_dump_json()
        self._commons.put(f"{self._model}:lessons", stored.encode(), ttl=_LESSON_SECONDS)

    def cool(self, seconds: float) -> None:
        self._commons.hold(self.cooldown, max(_COOLDOWN, seconds))

    def throttle(self, seconds: float) -> None:
        self._commons.hold(self.endpoint.name, seconds)
        self._commons.hold(self._throttled, seconds + _STAGGER_SECONDS)

    def answering(self) -> bool:
        """Whether it has answered any worker within the user's patience."""
        return self._commons.held([self._answered])[0] > 0

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._meter.check()
            time.sleep(min(left, 0.2))

    def call(
        self, request: Request, *, final: bool = False, on_text: Callable[[str], None] | None = None
    ) -> Completion:
        from cyberine.llm import transport

        endpoint, meter = self.endpoint, self._meter
        stated = self._access.model_price
        price = endpoint.price or transport.listed_price(endpoint)
        price = price or (Price(*stated) if stated else None)
        self._await_hold()
        with self._slot(endpoint.name, endpoint.limit):
            self._stagger()
            meter.check()
            likely = price or _weighted(self.lessons().rate)
            meter.reserve(likely.of(request.prompt_tokens, request.max_tokens), final=final)
            reply = transport.complete(
                endpoint, request, timeout=self._timeout(request), tick=meter.check, on_text=on_text
            )
        tokens = reply.prompt_tokens, reply.completion_tokens
        if reply.dollars is None and price:
            reply = replace(reply, dollars=price.of(*tokens, reply.cached_tokens))
        self._charge(reply)
        if reply.dollars and not price and reply.dollars > likely.of(*tokens):
            self.learn(rate=reply.dollars / _weighted(1).of(*tokens))
        meter.reached(endpoint.origin)
        if self._access.patience:
            self._commons.hold(self._answered, self._access.patience)
        return reply

    def _charge(self, reply: Completion) -> None:
        self._meter.charge(
            Charge(
                item=self.endpoint.model,
                account=self.endpoint.account,
                dollars=reply.dollars,
                prompt_tokens=reply.prompt_tokens,
                completion_tokens=reply.completion_tokens,
            )
        )
        self.costs.append(reply.dollars)

    def _timeout(self, request: Request) -> float:
        longer = max(0, request.max_tokens - _SHORT_REPLY) // _SLOW_TOKENS_A_SECOND
        return self._access.model_timeout or self.endpoint.traits.timeout + longer

    @contextmanager
    def _slot(self, name: str, limit: Limit) -> Iterator[None]:
        with ExitStack() as stack:
            while True:
                try:
                    stack.enter_context(self._commons.slot(name, limit, timeout=1))
                    break
                except Busy:
                    self._meter.check()
                    self._await_hold()
            yield

    def _await_hold(self) -> None:
        while left := self._commons.held([self.endpoint.name])[0]:
            if left > max(_LONGEST_HOLD, self._access.patience):
                raise Fault(Kind.RESTING, f"429, and it asks for a rest of {left:.0f} s", left)
            self.sleep(left)

    def _stagger(self) -> None:
        if not self._commons.held([self._throttled])[0]:
            return
        with self._slot(f"{self.endpoint.name}:stagger", Limit(concurrency=1)):
            # Taking turns at an endpoint that has gone dead would only put off the failure.
            if self.answering():
                self._await_hold()
                self.sleep(_STAGGER)
                self._await_hold()
        self._await_hold()


def _weighted(rate: float) -> Price:
    return Price(rate, rate * _OUTPUT_WEIGHT)
