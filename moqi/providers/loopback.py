"""Plain connections to this machine, straight on asyncio's sockets.

They need neither TLS nor a race between addresses, and cost less to open and to read without the
layers that provide those.
"""

import asyncio
import select
import socket
from collections.abc import Awaitable, Iterable
from functools import partial
from typing import Any, TypeVar

import httpcore

from moqi.providers.pacing import paced

T = TypeVar("T")


class Loopback(httpcore.AsyncNetworkBackend):
    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        connecting = asyncio.to_thread(socket.create_connection, (host, port), timeout)
        return _Connection(await _within(timeout, connecting, httpcore.ConnectError))


class _Connection(httpcore.AsyncNetworkStream):
    def __init__(self, connected: socket.socket) -> None:
        connected.setblocking(False)
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = connected
        self._receive = paced(partial(asyncio.get_running_loop().sock_recv, connected))

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return await _within(timeout, self._receive(max_bytes), httpcore.ReadError)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        writing = asyncio.get_running_loop().sock_sendall(self._socket, buffer)
        await _within(timeout, writing, httpcore.WriteError)

    async def aclose(self) -> None:
        self._socket.close()

    def get_extra_info(self, info: str) -> Any:
        """The pool drops an idle connection that is readable, since its server has closed it."""
        if info != "is_readable":
            return None
        if self._socket.fileno() < 0:
            return True
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(0))


async def _within(seconds: float | None, work: Awaitable[T], failure: type[Exception]) -> T:
    try:
        if seconds is None:
            return await work
        async with asyncio.timeout(seconds):
            return await work
    except TimeoutError as error:
        raise httpcore.TimeoutException("timed out") from error
    except OSError as error:
        raise failure(str(error)) from error
