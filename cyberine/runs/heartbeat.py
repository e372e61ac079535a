"""A worker's proof of life. Its leases, slots and reservations hold for as long as this goes on."""

from cyberine.runs import keys
from cyberine.runs.link import Link
from cyberine.runs.model import WorkerInfo

TICK_SECONDS = 0.5
# Long enough that a worker short of CPU is not taken for dead and its calls paid for again.
_ALIVE_MILLIS = 5000


class Heartbeat:
    def __init__(self, link: Link, info: WorkerInfo) -> None:
        self._link = link
        self._info = info
        self._enlisted = False

    def beat(self) -> None:
        pipe = self._link.redis.pipeline()
        pipe.set(keys.alive(self._info.id), 1, px=_ALIVE_MILLIS)
        pipe.hsetnx(keys.WORKERS, self._info.id, self._info.model_dump_json())
        was_absent = pipe.execute()[1]
        if was_absent and self._enlisted:
            self.messages_lost()
        self._enlisted = True

    def messages_lost(self) -> None:
        """Have every running run launched again. Its memos make that cheap."""
        self._link.redis.incr(keys.GENERATION)

    def leave(self) -> None:
        pipe = self._link.hasty.pipeline().delete(keys.alive(self._info.id))
        pipe.hdel(keys.WORKERS, self._info.id).incr(keys.GENERATION).execute()
