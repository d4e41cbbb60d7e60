"""Reads a dense stream a few events at a time, and a backlog in long strides.

Waking for an event costs far more than decoding it, and no screen shows hundreds of changes a
second. So while a stream is dense, its events pile up in the socket for a moment between reads.
A slow stream is never held up. A backlog gives way to the loop only now and then, since each frame
that is drawn meanwhile is out of date at once.

This has to sit under httpx and TLS, which hand over one chunk at a time with no sign of how many
more they hold.
"""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import anyio.abc
import httpcore

PERIOD = 0.008  # seconds; an event waits half of this on average
DENSE = 8  # this many small reads in quick succession
BACKLOG = 8192  # after a read of this many bytes, more is probably waiting
STRIDE = 0.02  # seconds; how long a backlog may keep the loop

Receive = Callable[[int], Awaitable[bytes]]


def paced(receive: Receive) -> Receive:
    quick_reads, last, stride_ends = 0, 0.0, 0.0

    async def read(max_bytes: int = 65536) -> bytes:
        nonlocal quick_reads, last, stride_ends
        if gives_way := time.monotonic() >= stride_ends:
            await asyncio.sleep(last + PERIOD - time.monotonic() if quick_reads >= DENSE else 0)
        asked = time.monotonic()
        data = await receive(max_bytes)
        last = time.monotonic()
        if len(data) < BACKLOG:
            quick_reads, stride_ends = quick_reads + 1 if last - asked < PERIOD else 0, 0.0
        elif gives_way:
            quick_reads, stride_ends = 0, last + STRIDE
        return data

    return read


class _PacedStream(anyio.abc.ByteStream):
    """What has piled up is taken straight from the socket. anyio's stream, which reads only when
    asked, would go round the loop twice for it."""

    def __init__(self, stream: anyio.abc.SocketStream) -> None:
        self._stream = stream
        # A copy, since asyncio lets no one else wait on a transport's descriptor.
        self._socket: socket.socket = stream.extra(anyio.abc.SocketAttribute.raw_socket).dup()
        self._read = paced(self._receive)

    @property
    def extra_attributes(self) -> Mapping[Any, Callable[[], Any]]:
        return self._stream.extra_attributes

    async def receive(self, max_bytes: int = 65536) -> bytes:
        return await self._read(max_bytes)

    async def send(self, item: bytes) -> None:
        await self._stream.send(item)

    async def send_eof(self) -> None:
        await self._stream.send_eof()

    async def aclose(self) -> None:
        anyio.notify_closing(self._socket)
        self._socket.close()
        await self._stream.aclose()

    async def _receive(self, max_bytes: int) -> bytes:
        while True:
            try:
                data = self._socket.recv(max_bytes)
            except BlockingIOError:
                await anyio.wait_readable(self._socket)
                continue
            except OSError as error:
                raise anyio.BrokenResourceError from error
            if not data:
                raise anyio.EndOfStream
            return data


class Paced(httpcore.AnyIOBackend):
    """httpcore's own connections, with the socket under any TLS read at this pace."""

    async def connect_tcp(self, *args: Any, **kwargs: Any) -> httpcore.AsyncNetworkStream:
        connection: Any = await super().connect_tcp(*args, **kwargs)
        # httpcore has no public way to the stream under TLS. pyproject.toml pins it for this.
        try:
            connection._stream = _PacedStream(connection._stream)
        except OSError as error:  # no descriptor is left for the copy
            await connection.aclose()
            raise httpcore.ConnectError(error) from error
        return connection  # type: ignore[no-any-return]
