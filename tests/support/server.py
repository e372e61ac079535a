"""A scripted HTTP server on loopback, which stands in for every outside service."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict  # names in lower case
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    """`body` is text, bytes, JSON data (dict or list), or a generator of bytes to stream."""

    body: object = ""
    status: int = 200
    type: str | None = None
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        request = Request(
            self.command,
            unquote(url.path),
            dict(parse_qsl(url.query, keep_blank_values=True)),
            {name.lower(): value for name, value in self.headers.items()},
            self.rfile.read(int(self.headers["Content-Length"] or 0)),
        )
        self.server.requests.append(request)
        route = self.server.routes.get(request.path, Reply("not found", 404))
        reply = route(request) if callable(route) else route
        self._send(reply if isinstance(reply, Reply) else Reply(reply))

    do_POST = do_GET

    def _send(self, reply):
        body, kind = reply.body, "text/html; charset=utf-8"
        if isinstance(body, dict | list):
            body, kind = json.dumps(body), "application/json"
        if isinstance(body, str):
            body = body.encode()
        whole = isinstance(body, bytes)
        framing = {"Content-Length": len(body)} if whole else {"Connection": "close"}
        self.send_response(reply.status)
        for name, value in {"Content-Type": reply.type or kind, **framing, **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        for chunk in [body] if whole else body:
            self.wfile.write(chunk)


class Server(ThreadingHTTPServer):
    """`routes` maps a path to a body, a `Reply`, or a function from `Request` to either."""

    request_queue_size = 1024

    def __init__(self, routes=None, host="127.0.0.1", port=0):
        super().__init__((host, port), _Handler)
        self.routes = dict(routes or {})
        self.requests = []
        self.url = f"http://{host}:{self.server_port}"
        self.closing = threading.Event()  # wait on this to hang until the test ends
        self._connections = set()

    def seen(self, path):
        return [request for request in self.requests if request.path == path]

    def finish_request(self, request, client_address):
        self._connections.add(request)
        with suppress(ConnectionError):
            super().finish_request(request, client_address)
        self._connections.discard(request)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
