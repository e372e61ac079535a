import socket

import pytest

from cyberine.settings import Access
from support.server import Server


@pytest.fixture
def site():
    """Stands for a public site: `access` lets its address through."""
    with Server() as server:
        yield server


@pytest.fixture
def intranet():
    """Stands for a private service: `access` does not let its address through."""
    with Server({"/": "secret"}, host="127.0.0.2") as server:
        yield server


@pytest.fixture
def access():
    return Access(fetch_allow="127.0.0.1/32", contact="ops@example.org")


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The only names that resolve: each to a list of addresses, or a function that gives one."""
    table = {}
    look_up = socket.getaddrinfo

    def scripted(host, port, *args, **options):
        if host == "localhost" or host.startswith("127."):
            return look_up(host, port, *args, **options)
        if host not in table:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        addresses = table[host]() if callable(table[host]) else table[host]
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (ip, port)) for ip in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", scripted)
    return table
