import os
import re
import select
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from cyberine.documents.model import NeedsBrowser, Raw, Unreadable
from cyberine.documents.parse import parse
from cyberine.documents.pool import Parsers
from cyberine.errors import Stopped
from support.files import pdf

# It never finishes, and never lets go of the GIL.
HANG = (re.fullmatch, "(a+)+b", "a" * 99)


@pytest.fixture
def parsers():
    with closing(Parsers(2, memory=500_000_000)) as parsers:
        yield parsers


def test_results_and_failures_come_back(parsers):
    assert parsers.run(parse, Raw("file:///a.pdf", pdf("It works."))).text == "It works."
    with pytest.raises(NeedsBrowser, match="no text without JavaScript"):
        parsers.run(parse, Raw("https://example.org/", b"<html><script src=a.js></script>"))


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (HANG, "longer than 1 s"),
        ((os.abort,), "crashed"),
        ((eval, "b'x' * 2_000_000_000"), "memory"),
        ((int, "x"), "failed on it: ValueError"),
    ],
)
def test_a_bad_job_costs_only_itself(parsers, job, cause):
    with ThreadPoolExecutor(8) as threads:
        bad = threads.submit(parsers.run, *job, timeout=1)
        assert list(threads.map(lambda n: parsers.run(abs, -n), range(30))) == list(range(30))
    with pytest.raises(Unreadable, match=cause):
        bad.result()
    assert parsers.run(abs, -1) == 1


def test_waiting_for_a_process_is_not_timed():
    with closing(Parsers(1)) as parsers, ThreadPoolExecutor(8) as threads:
        jobs = [threads.submit(parsers.run, time.sleep, 0.2, timeout=1) for _ in range(8)]
        assert [job.result() for job in jobs] == [None] * 8


def test_warming_imports_ahead(parsers):
    parsers.warm("colorsys")
    assert parsers.run(eval, "'colorsys' in __import__('sys').modules")


def test_an_idle_process_ends_and_another_starts_on_demand():
    with closing(Parsers(1, idle=0.1)) as parsers:
        first = parsers.run(os.getpid)
        with pytest.raises(ProcessLookupError):
            for _ in range(1000):
                os.kill(first, 0)
                time.sleep(0.02)
        assert parsers.run(os.getpid) != first


def test_a_closed_pool_starts_nothing(parsers):
    child = parsers.run(os.getpid)
    parsers.close()
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)
    with pytest.raises(Stopped):
        parsers.run(os.getpid)


def test_a_child_has_none_of_the_parents_files(parsers, tmp_path):
    with (tmp_path / "lock").open("w") as file:
        descriptor = os.dup2(file.fileno(), 200, inheritable=True)
    try:
        with pytest.raises(Unreadable, match="Bad file descriptor"):
            parsers.run(os.fstat, descriptor)
    finally:
        os.close(descriptor)


def test_a_busy_child_dies_with_its_parent_and_never_runs_its_main(tmp_path):
    script = tmp_path / "main.py"
    script.write_text(
        "import os\n"
        "from cyberine.documents.pool import Parsers\n"
        "os.write(2, b'main ')\n"
        "Parsers().run(exec, 'import os; os.write(2, b\"busy\"); sum(range(10**12))', timeout=60)\n"
    )
    with subprocess.Popen([sys.executable, script], stderr=subprocess.PIPE, bufsize=0) as parent:
        said = b""
        while not said.endswith(b"busy") and parent.poll() is None:
            said += parent.stderr.read(100)
        parent.kill()
        assert said == b"main busy"
        # The pipe ends only when the child, which shares it, is gone too.
        assert select.select([parent.stderr], [], [], 30)[0]
        assert parent.stderr.read(1) == b""
