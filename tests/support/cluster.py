"""Parts of a cluster as processes on loopback."""

import socket
import subprocess
from contextlib import contextmanager, suppress

from support.product import until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def start_workers(product, *queues):
    """One `cyberine worker` for each entry, once all of them are listed."""
    workers = [product.start("worker", "--queues", each) for each in queues]
    with product.client().connected() as store:
        until(lambda: len(store.workers()) == len(queues))
    return workers
