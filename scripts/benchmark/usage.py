"""The CPU and memory of a set of processes, read from Linux's /proc."""

import os
import threading
from contextlib import suppress
from pathlib import Path

_TICKS = os.sysconf("SC_CLK_TCK")


def _stats():
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            yield int(stat.parent.name), stat.read_text().rpartition(")")[2].split()


def family(roots):
    """The stat fields of these processes and all their descendants, by pid."""
    stats, members = dict(_stats()), set(roots)
    while children := {pid for pid, f in stats.items() if int(f[1]) in members} - members:
        members |= children
    return {pid: stats[pid] for pid in members if pid in stats}


def cpu_seconds(roots):
    """User and system time, with that of the children that they have waited for."""
    return sum(int(field) for f in family(roots).values() for field in f[11:15]) / _TICKS


def memory_mb(roots, kind="Pss"):
    """`Pss` shares out the pages that processes have in common; `Rss` counts them for each."""
    total = 0
    for pid in family(roots):
        with suppress(OSError, IndexError):
            total += int(
                Path(f"/proc/{pid}/smaps_rollup").read_text().split(f"\n{kind}:")[1].split()[0]
            )
    return total / 1024


class PeakMemory:
    """The most that the processes named by `roots()` held at once, sampled each second."""

    def __init__(self, roots):
        self.mb = 0
        self._roots = roots
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def _watch(self):
        while not self._done.wait(1):
            self.mb = max(self.mb, memory_mb(self._roots()))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._done.set()
        self._thread.join()
        self.mb = max(self.mb, memory_mb(self._roots()))


def engine_pids(product):
    embedded = product.client().embedded
    return list(
        filter(None, (d.pid() for d in (embedded.supervisor, embedded.server, *embedded.workers())))
    )
