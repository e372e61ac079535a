"""Work that the caller may stop waiting for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """Not on an executor, whose threads would keep the process from ending until they do."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001 - raised again by `future.result()`
            future.set_exception(error)

    threading.Thread(target=run, name="search", daemon=True).start()
    return future
