"""Admitting queued runs, and launching again those whose messages may be lost.

The broker never redelivers. Every worker runs a sweeper instead, and they take turns.
"""

import time
from collections.abc import Callable

from cyberine.runs import keys, queues
from cyberine.runs.heartbeat import TICK_SECONDS
from cyberine.runs.model import LANES, Lane, Run
from cyberine.runs.store import RunStore

# After an outage every liveness key has expired. Live workers renew theirs within this time.
_SETTLE_SECONDS = 1.5
_IDLE_SECONDS = 4
_IDLE_IN_A_QUEUE_SECONDS = 300
_GRACE_SECONDS = 300


class Sweeper:
    """`send` publishes a run's first task. `capacity` gives the runs like this one to admit."""

    def __init__(
        self,
        store: RunStore,
        pool: str,
        send: Callable[[Run], None],
        capacity: Callable[[Run], int],
    ) -> None:
        self._store = store
        self._link = store.link
        self._redis = store.redis
        self._pool = pool
        self._send = send
        self._capacity = capacity
        self._server = ""
        self._ticked = self._steady_since = time.time()

    def tick(self) -> None:
        """Do one round, then wait for the next, or for a run to be submitted or to end."""
        self._watch_server()
        for lane in LANES:
            self._admit(lane)
        turn = int(TICK_SECONDS * 1000)
        if self._redis.set(keys.sweep(self._pool), 1, nx=True, px=turn):
            self._bury_the_dead()
            self._tend_runs()
        self._redis.blpop([keys.wake(self._pool)], TICK_SECONDS)

    def _watch_server(self) -> None:
        server = str(self._redis.info("server")["run_id"])
        now = time.time()
        if server != self._server or now - self._ticked > 4 * TICK_SECONDS:
            self._steady_since = now
        self._ticked = now
        if server != self._server:
            self._server = server
            if self._redis.getset(keys.SERVER, server) != server.encode():
                self._redis.incr(keys.GENERATION)

    def _admit(self, lane: Lane) -> None:
        waiting = keys.waiting(self._pool, lane)
        for head in self._store.get_many(self._redis.zrange(waiting, 0, 0)):
            parts = [waiting, keys.active(self._pool, lane)]
            admitted = self._link.run("admit", parts, self._capacity(head), time.time())
            for run in self._store.get_many(admitted):
                self._launch(run)

    def _bury_the_dead(self) -> None:
        known = [worker.decode() for worker in self._redis.hkeys(keys.WORKERS)]
        dead = [worker for worker in known if not self._redis.exists(keys.alive(worker))]
        now = time.time()
        # The second test catches an outage or a sleep that began within this very tick.
        if dead and now - self._steady_since > _SETTLE_SECONDS and now - self._ticked < 1:
            self._redis.pipeline().hdel(keys.WORKERS, *dead).incr(keys.GENERATION).execute()

    def _tend_runs(self) -> None:
        generation = int(self._redis.get(keys.GENERATION) or 0)
        living = set(self._redis.hkeys(keys.WORKERS))
        active = self._redis.sunion([keys.active(self._pool, lane) for lane in LANES])
        for run in self._store.get_many(active):
            if run.generation < generation:
                self._launch(run)
                continue
            leases = self._redis.hvals(keys.run(run.id, "leases"))
            if any(lease.split()[0] in living for lease in leases):
                self._age(run, TICK_SECONDS)
            elif self._stalled(run):
                self._age(run, run.idle)
                self._launch(run)
            else:
                self._redis.hincrbyfloat(keys.run(run.id), "idle", TICK_SECONDS)

    def _stalled(self, run: Run) -> bool:
        if run.idle < _IDLE_SECONDS:
            return False
        lists = [each for name in run.queues.values() for each in queues.lists(name)]
        return run.idle > _IDLE_IN_A_QUEUE_SECONDS or not self._redis.exists(*lists)

    def _age(self, run: Run, seconds: float) -> None:
        """Time is counted in ticks, so a sleep or an outage uses up none of the deadline."""
        elapsed = run.elapsed + seconds
        self._store.update(run.id, elapsed=elapsed, idle=0, overdue=elapsed > run.deadline)
        if elapsed > run.deadline + _GRACE_SECONDS:
            error = f"It did not end within its deadline of {run.deadline / 60:g} minutes."
            self._store.end(run.id, "failed", attempt=run.attempt, error=error)

    def _launch(self, run: Run) -> None:
        if epoch := self._link.run("relaunch", [keys.run(run.id), keys.GENERATION], run.epoch):
            self._send(run.model_copy(update={"epoch": epoch}))
