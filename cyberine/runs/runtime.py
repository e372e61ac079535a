"""The clients and caches of one worker process, each made when it is first needed."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from cyberine.errors import UsageError
from cyberine.llm.roster import Roster
from cyberine.runs.commons import RedisCommons
from cyberine.runs.journal import Workplace
from cyberine.runs.model import CLUSTER, Run
from cyberine.settings import Choices

if TYPE_CHECKING:
    from cyberine.documents.pool import Parsers
    from cyberine.search.web_search import Searcher
    from cyberine.web.api import Api
    from cyberine.web.reader import Reader

T = TypeVar("T")
_SHELF_SECONDS = 15
_THREADS_FOR_A_RUN = 6
_CALLS_FOR_A_RUN = 30


@dataclass
class _Shelved:
    lasting: bool
    lock: threading.Lock = field(default_factory=threading.Lock)
    used: float = field(default_factory=time.monotonic)
    value: Any = None


class Runtime:
    def __init__(self, place: Workplace, pool: str) -> None:
        self.place = place
        self.pool = pool
        self.settings = place.settings
        self.store = place.store
        self.commons = RedisCommons(place.store.link, place.worker)
        self._shelf: dict[str, _Shelved] = {}

    def shelved(self, name: str, make: Callable[[], T], *, lasting: bool = False) -> T:
        """One value for all threads. Unless it is `lasting`, it goes when it lies unused."""
        entry = self._shelf.setdefault(name, _Shelved(lasting))
        with entry.lock:
            if entry.value is None:
                entry.value = make()
            entry.used = time.monotonic()
            value: T = entry.value
            return value

    def tidy(self) -> None:
        stale = time.monotonic() - _SHELF_SECONDS
        for name, entry in self._shelf.copy().items():
            if not entry.lasting and entry.used < stale and not entry.lock.locked():
                del self._shelf[name]

    def close(self) -> None:
        for entry in self._shelf.copy().values():
            if entry.lasting and hasattr(entry.value, "close"):
                entry.value.close()

    @property
    def parsers(self) -> Parsers:
        from cyberine.documents.pool import Parsers

        return self.shelved("parsers", Parsers, lasting=True)

    @property
    def api(self) -> Api:
        from cyberine.web.api import Api

        return self.shelved("api", lambda: Api(self.settings.access, self.commons), lasting=True)

    @property
    def reader(self) -> Reader:
        from cyberine.web.reader import Reader

        return self.shelved("reader", lambda: Reader(self.settings, self.commons), lasting=True)

    @property
    def searcher(self) -> Searcher:
        from cyberine.search.web_search import Searcher

        return self.shelved(
            "searcher",
            lambda: Searcher(self.settings, self.commons, self.api, self.reader.fetcher),
            lasting=True,
        )

    def choices(self, run: Run) -> Choices:
        """The run's choices. A cluster's operator may set defaults for those left open."""
        defaults = self.settings.choices if self.pool == CLUSTER else Choices()
        return Choices.model_validate(defaults.model_dump(exclude_defaults=True) | run.choices)

    def capacity(self, run: Run) -> int:
        """How many runs like this one its lane takes at once: what threads and model can serve."""
        if run.lane != "tool" and self.settings.access.active_runs:
            return self.settings.access.active_runs
        workers = self.store.workers()
        threads = min(
            sum(worker.threads for worker in workers if name in worker.queues)
            for name in run.queues.values()
        )
        bounds = [threads // _THREADS_FOR_A_RUN]
        if roster := self._roster(run):
            limit = roster.limit()
            bounds += [limit.concurrency] if limit.concurrency else []
            bounds += [int(limit.per_minute // _CALLS_FOR_A_RUN)] if limit.per_minute else []
        return max(1, min(bounds))

    def throttled(self, run: Run) -> bool:
        """Whether the run's model has told all workers to wait."""
        roster = self._roster(run)
        return bool(roster and self.commons.held([roster.endpoints(roster.reader())[0].name])[0])

    def _roster(self, run: Run) -> Roster | None:
        try:
            roster = Roster(self.settings.access, self.choices(run), self.settings.environ)
        except UsageError:
            return None  # The run itself will say what is wrong.
        return None if roster.problem or run.lane == "tool" else roster
