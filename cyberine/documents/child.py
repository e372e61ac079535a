"""The program that each of the pool's processes runs."""

import fcntl
import gc
import importlib
import os
import resource
import select
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from cyberine.documents.model import Unreadable
from cyberine.errors import CyberineError
from cyberine.text import one_line

_STDIN = 0
_MAC = sys.platform == "darwin"


def main() -> None:
    connection, memory = Connection(int(sys.argv[1])), int(sys.argv[2])
    # Ctrl-C reaches the whole process group, and what happens then is the parent's decision.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _confine(memory)
    # Parsing makes many small objects and hardly any cycles.
    gc.set_threshold(100_000)
    with suppress(EOFError, ConnectionError):
        while True:
            match connection.recv():
                case list(modules):
                    for module in modules:
                        importlib.import_module(module)
                case (function, args, timeout):
                    connection.send(_call(function, args, timeout))


def _confine(memory: int) -> None:
    """End with the parent, and stay within `memory` bytes, even inside C code."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if _MAC:
        threading.Thread(target=_watch, args=(memory,), daemon=True).start()
        return
    # A lower limit that is in force already cannot be raised.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    # The kernel sends SIGIO, which is fatal, when the parent's end of the pipe closes.
    fcntl.fcntl(_STDIN, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(_STDIN, fcntl.F_SETFL, os.O_ASYNC)


def _watch(memory: int) -> None:
    """macOS enforces no memory limit and ignores SIGIO, so a thread looks out for both."""
    while not select.select([_STDIN], [], [], 0.1)[0]:
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > memory:
            break
    os._exit(1)


def _call(
    function: Callable[..., object], args: tuple[object, ...], timeout: float
) -> tuple[object, CyberineError | None]:
    # SIGALRM has no handler, so it ends the process whatever that is doing.
    signal.setitimer(signal.ITIMER_REAL, timeout)
    try:
        return function(*args), None
    except CyberineError as error:
        return None, error
    except MemoryError:
        return None, Unreadable("reading it takes too much memory")
    except Exception as error:  # noqa: BLE001 - one odd file must not end a run; it is logged
        traceback.print_exc()
        return None, Unreadable(one_line(f"the parser failed on it: {error!r}", 200))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
