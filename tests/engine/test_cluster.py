import os
import socket
import subprocess
from pathlib import Path

import pytest

from support.product import until
from support.world import QUESTION


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_an_unreachable_redis_is_an_error(new_product, listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        address = f"127.0.0.1:{port.getsockname()[1]}"
        product = new_product(CYBERINE_REDIS_URL=f"redis://:hunter2secret@{address}")
        said = product.run("submit", "research", QUESTION, status=1).stderr
    assert f"Cannot use Redis at {address}" in said
    assert "hunter2secret" not in said


def test_a_cluster_with_no_worker_on_a_queue_says_so(cluster):
    cluster.start_server()
    cluster.start_worker("--queues", "fetch")
    with cluster.product.client().connected() as store:
        until(store.workers)
    advice = "No worker is on the llm queue. Start one with `cyberine worker --queues llm`."
    assert advice in cluster.product.run("research", QUESTION, status=1).stderr
    assert advice in cluster.product.run("submit", "research", QUESTION).stderr


class Machine:
    """A network namespace, with a mount of its own over `private`, and an id of its own."""

    def __init__(self, cluster, private, network):
        identity = private / "machine-id"
        script = (
            f'mount -t tmpfs tmpfs "$1" && echo {os.urandom(16).hex()} > "$2" && '
            '{ [ ! -e /etc/machine-id ] || mount --bind "$2" /etc/machine-id; } && exec sleep 600'
        )
        spaces = ["--mount", "--uts", *["--net"] * network]
        command = ["unshare", *spaces, "sh", "-c", script, "sh", private, identity]
        self.pid = cluster.spawn(*command, env={"PATH": os.defpath}).pid
        until(lambda: Path(f"/proc/{self.pid}/comm").read_text() == "sleep\n")
        self.inside = [which("nsenter"), "-t", str(self.pid), "-m", "-n", "-u", f"--wdns={private}"]
        self.folder = Path(f"/proc/{self.pid}/root{private}")

    def run(self, *command, **options):
        done = subprocess.run([*self.inside, *map(str, command)], capture_output=True, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def ip(self, words):
        self.run(which("ip"), *words.split())


def which(name):
    import shutil

    return shutil.which(name, path=f"{os.defpath}:/usr/sbin:/sbin")


@pytest.mark.root
def test_machines_that_share_only_redis_outlast_a_cut_link(calm, cluster, gate, tmp_path):
    pass
