"""A server as a child process.

The SDK's own stdio transport does not tell when a server dies or why, waits seconds for a hung
one, and can leave its children behind. This one runs the server as moqi runs any process.
"""

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncIterator, Callable
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from moqi.host import clock, processes
from moqi.host.decode import decode_output
from moqi.text.clean import one_line
from moqi.text.language import t
from moqi.tools.mcp.config import ServerConfig
from moqi.tools.mcp.wire import LARGEST_MESSAGE, Exchange

_TO_LEAVE = 0.3  # seconds that a server gets to exit when its input ends
_TO_EXPLAIN = 1  # seconds for an exit, which says more, to follow the end of its output
# Lines that it may send at once, and for good in each second. Of its errors, reads count.
_BURST, _STEADY = 20_000, 500

Streams = tuple[Any, Any]
Lost = Callable[[str], None]  # takes why the server is gone


class _Allowance:
    def __init__(self, lost: Lost) -> None:
        self._lost, self._left, self._time = lost, float(_BURST), clock.now()

    async def spend(self, lines: int = 1) -> bool:
        """False once the server has been given up for flooding."""
        await asyncio.sleep(0)  # a reader does not pause while its buffer holds more
        last, self._time = self._time, clock.now()
        self._left = min(self._left + (self._time - last) * _STEADY, _BURST) - lines
        if self._left < 0:
            self._lost(t("mcp.flooded"))
        return self._left >= 0


@contextlib.asynccontextmanager
async def over_stdio(
    config: ServerConfig, cwd: str, env: dict[str, str], lost: Lost
) -> AsyncIterator[Streams]:
    child = await processes.start(
        [os.path.expanduser(config.command), *config.args],
        cwd=os.path.join(cwd, os.path.expanduser(config.cwd)),
        env=env | config.env,
        stdin=processes.PIPE,
        stderr=processes.PIPE,
        limit=LARGEST_MESSAGE,
    )
    received, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
    exchange = Exchange()
    pumps = (
        _receive(child, exchange, received, lost),
        _send(child, exchange, to_send),
        _watch(child, lost),
    )
    tasks = [asyncio.create_task(pump) for pump in pumps]
    try:
        with received, incoming, outgoing, to_send:
            yield incoming, outgoing
    finally:
        for task in tasks:
            task.cancel()
        with anyio.CancelScope(shield=True):
            async with child:
                assert child.stdin
                child.stdin.close()
                with anyio.move_on_after(_TO_LEAVE):
                    await child.wait()


async def _receive(
    child: processes.Child, exchange: Exchange, into: ObjectSendStream[SessionMessage], lost: Lost
) -> None:
    assert child.stdout
    try:
        async for text in _texts(child.stdout, _Allowance(lost)):
            for found in exchange.read(text):
                with contextlib.suppress(ValueError):  # a malformed request or notification
                    message = jsonrpc_message_adapter.validate_python(found, by_name=False)
                    await into.send(SessionMessage(message))
        await asyncio.sleep(_TO_EXPLAIN)
        lost(t("mcp.closed_output"))
    except ValueError:
        lost(t("mcp.too_large", size=LARGEST_MESSAGE >> 20))
    except (anyio.ClosedResourceError, anyio.BrokenResourceError):
        pass


async def _texts(output: asyncio.StreamReader, allowance: _Allowance) -> AsyncIterator[bytes]:
    """Each line, but JSON that is indented over several lines comes whole."""
    indented = bytearray()
    while line := await output.readline():
        goes_on = indented and line.startswith((b" ", b"\t")) and len(indented) < LARGEST_MESSAGE
        if not await allowance.spend(0 if goes_on else 1):
            return
        if goes_on:
            indented += line
        elif line.rstrip() == b"{":
            indented[:] = line
        else:
            yield bytes(indented) + line if line.rstrip() == b"}" else line
            indented.clear()


async def _send(
    child: processes.Child, exchange: Exchange, source: ObjectReceiveStream[SessionMessage]
) -> None:
    assert child.stdin
    with contextlib.suppress(anyio.ClosedResourceError):
        async for item in source:
            message = item.message.model_dump(mode="json", by_alias=True, exclude_unset=True)
            exchange.sent(message)
            # In ASCII, because some servers read in the locale's encoding, or split at U+2028.
            with contextlib.suppress(OSError):  # `_watch` tells why
                child.stdin.write(json.dumps(message).encode() + b"\n")
                await child.stdin.drain()


async def _watch(child: processes.Child, lost: Lost) -> None:
    """Report the server's exit, with the last thing that it complained of."""
    tail, allowance = bytearray(), _Allowance(lost)

    async def listen() -> None:
        assert child.stderr
        while (data := await child.stderr.read(2**16)) and await allowance.spend():
            tail[:] = (tail + data)[-2000:]

    listening = asyncio.create_task(listen())
    try:
        status = await child.wait()
        await asyncio.wait([listening], timeout=0.2)
    finally:
        listening.cancel()
    lines = (await asyncio.to_thread(decode_output, bytes(tail))).text.strip().splitlines()
    said = next((line for line in reversed(lines) if "error" in line.lower()), " ".join(lines[-2:]))
    lost(f"{t('mcp.exited', status=status)} {one_line(said)[:300]}".strip())
