"""The browser's only way out: a SOCKS5 proxy on loopback that asks the guard.

The browser hands over names, never looks them up, and so cannot be led to another address than the
one that was checked. Frames, workers, WebSockets and redirects all pass through here.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress

from cyberine.errors import Failure, Unreachable
from cyberine.web import guard
from cyberine.web.guard import Networks

_NO_LOGIN = b"\x05\x00"
_CONNECT_TO_NAME = b"\x05\x01\x00\x03"
_GRANTED = b"\x05\x00\x00\x01" + bytes(6)
_DENIED = b"\x05\x02\x00\x01" + bytes(6)
_STEP_SECONDS = 5

_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Proxy:
    def __init__(self, allow: Networks, count: Callable[[int], None]) -> None:
        """`count` is told the size of all that passes."""
        self._allow = allow
        self._count = count
        self._tunnels: set[asyncio.Task[None]] = set()
        self.failures: dict[tuple[str, int], Failure] = {}
        """Why a host and port were not reached, which the browser is not told."""

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[str]:
        server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        try:
            yield f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            server.close()
            for tunnel in self._tunnels:
                tunnel.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tunnel = asyncio.create_task(self._serve(reader, writer))
        self._tunnels.add(tunnel)
        tunnel.add_done_callback(self._tunnels.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError):
            _, methods = await reader.readexactly(2)
            await reader.readexactly(methods)
            writer.write(_NO_LOGIN)
            # Chromium sends even a numeric address as a name.
            if await reader.readexactly(4) != _CONNECT_TO_NAME:
                return
            [length] = await reader.readexactly(1)
            host = (await reader.readexactly(length)).decode("latin-1")
            port = int.from_bytes(await reader.readexactly(2))
            try:
                far_reader, far_writer = await self._connect(host, port)
            except Failure as failure:
                self.failures[host, port] = failure
                writer.write(_DENIED)
                return
            writer.write(_GRANTED)
            await asyncio.gather(self._pipe(reader, far_writer), self._pipe(far_reader, writer))

    async def _connect(self, host: str, port: int) -> _Streams:
        for address in await guard.resolve(host, self._allow, _STEP_SECONDS):
            with suppress(OSError):
                async with asyncio.timeout(_STEP_SECONDS):
                    return await asyncio.open_connection(str(address), port)
        raise Unreachable(f"Cannot connect to {host}; check the address and the network.")

    async def _pipe(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError):
            while chunk := await reader.read(65536):
                self._count(len(chunk))
                writer.write(chunk)
                await writer.drain()
