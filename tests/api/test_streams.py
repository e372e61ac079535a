"""Commands whose reader has gone, as in `cyberine agents | head -1`."""

import os

import pytest


@pytest.fixture
def unread():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize("words", ["--help", "--version", "fleet list", "agents --json"])
def test_output_that_nobody_reads_ends_the_command_quietly(product, unread, words):
    assert product.run(*words.split(), stdout=unread, status=1).stderr == ""


@pytest.mark.parametrize("words", ["fleet enable nobody", "fleet --no-such-option"])
def test_a_refusal_that_nobody_reads_ends_the_same_way(product, unread, words):
    process = product.start(*words.split(), stderr=unread)
    assert (process.communicate(timeout=60)[0], process.returncode) == ("", 1)
