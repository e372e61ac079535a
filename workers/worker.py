"""A worker process: Celery's pool of threads, with a heartbeat and a sweeper beside it."""

import argparse
import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery import Celery, signals
from redis import RedisError

from cyberine.runs.embedded import Embedded
from cyberine.runs.heartbeat import TICK_SECONDS, Heartbeat
from cyberine.runs.journal import Workplace
from cyberine.runs.link import Link
from cyberine.runs.model import CLUSTER, Run, WorkerInfo
from cyberine.runs.queues import PRIORITY, ROLES, queue
from cyberine.runs.runtime import Runtime
from cyberine.runs.spool import Spool
from cyberine.runs.store import RunStore
from cyberine.runs.sweeper import Sweeper
from cyberine.settings import load_settings
from cyberine.version import VERSION

from .app import create_app

log = logging.getLogger(__name__)
THREADS = {"fetch": 128, "llm": 128, "build": 32}
"""They mostly wait on the network, and each starts only when it is needed."""


def _repeat(work: Callable[[], None], pause: float, stopping: threading.Event) -> None:
    def loop() -> None:
        while not stopping.is_set():
            try:
                work()
            except Exception:  # Whatever went wrong, runs are stuck if this thread ends.
                log.exception("%s failed and will be tried again", work.__qualname__)
                time.sleep(TICK_SECONDS)
            time.sleep(pause)

    threading.Thread(target=loop, daemon=True).start()


def _launcher(app: Celery) -> Callable[[Run], None]:
    def launch(run: Run) -> None:
        app.send_task(
            run.first_task,
            kwargs={"run": run.id, "epoch": run.epoch},
            queue=next(iter(run.queues.values())),
            priority=PRIORITY[run.lane],
            ignore_result=True,
        )

    return launch


def serve(roles: list[str], pool: str, threads: int | None) -> int:
    settings = load_settings(env_file=pool == CLUSTER)
    embedded = Embedded(settings)
    url = settings.redis_url or embedded.url
    info = WorkerInfo(
        id=secrets.token_hex(6),
        host=socket.gethostname(),
        pid=os.getpid(),
        pool=pool,
        queues=tuple(queue(role, pool) for role in roles),
        threads=threads or sum(THREADS[role] for role in roles),
        version=VERSION,
    )
    store = RunStore(Link(url, patient=True), settings.keep_steps_seconds)
    place = Workplace(store, settings, info.id, Spool(settings.home / "spool"))
    runtime, app = Runtime(place, pool), create_app(url)
    app.runtime = runtime  # type: ignore[attr-defined]
    heartbeat, stopping = Heartbeat(store.link, info), threading.Event()
    sweeper = Sweeper(store, pool, _launcher(app), runtime.capacity)

    def housekeep() -> None:
        place.pauses.tick()
        runtime.tidy()
        if pool != CLUSTER:
            embedded.revive()

    @signals.worker_ready.connect(weak=False)
    def ready(sender: Any, **_: Any) -> None:
        _repeat(sweeper.tick, 0, stopping)

    heartbeat.beat()
    _repeat(heartbeat.beat, TICK_SECONDS, stopping)
    _repeat(housekeep, TICK_SECONDS, stopping)
    worker = app.Worker(
        hostname=f"{'-'.join(roles)}-{info.id}@{info.host}",
        queues=list(info.queues),
        pool_cls="threads",
        concurrency=info.threads,
        loglevel="WARNING",
        without_gossip=True,
        without_mingle=True,
        quiet=True,
    )
    worker.start()  # Until SIGTERM, and then until the tasks in hand are done.
    stopping.set()
    with suppress(RedisError):
        heartbeat.leave()
    runtime.close()
    return int(worker.exitcode or 0)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("roles", nargs="+", choices=ROLES)
    parser.add_argument("--pool", default=CLUSTER)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    raise SystemExit(serve(options.roles, options.pool, options.threads))


if __name__ == "__main__":
    main()
