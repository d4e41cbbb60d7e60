"""Dense streams are read a few events at a time, and nothing else is held up."""

import asyncio
import errno
import socket
from types import SimpleNamespace

import httpx
import pytest

from moqi.providers import http, pacing
from moqi.providers.pacing import BACKLOG, DENSE, PERIOD, STRIDE
from tests.support.asking import custom


def pauses(monkeypatch, arrivals):
    """The pause before each read, on a clock of the test's own. An arrival is (gap, size)."""
    now, slept, waiting = 100.0, [], iter(arrivals)

    async def sleep(seconds):
        nonlocal now
        slept.append(seconds)
        now += max(seconds, 0)

    async def receive(_):
        nonlocal now
        gap, size = next(waiting)
        now += gap
        return bytes(size)

    async def read_all():
        read = pacing.paced(receive)
        return [len(await read(65536)) for _ in arrivals]

    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=lambda: now))
    monkeypatch.setattr(pacing, "asyncio", SimpleNamespace(sleep=sleep))
    assert asyncio.run(read_all()) == [size for _, size in arrivals]
    return slept


def test_a_dense_stream_pauses_between_reads(monkeypatch):
    slept = pauses(monkeypatch, [(0.001, 80)] * (DENSE + 3))
    assert slept == pytest.approx([0] * DENSE + [PERIOD] * 3)


@pytest.mark.parametrize("arrival", [(PERIOD * 2, 80), (0, BACKLOG)])
def test_a_slow_stream_or_a_backlog_never_pauses(monkeypatch, arrival):
    assert not any(pauses(monkeypatch, [arrival] * DENSE * 3))


def test_a_backlog_gives_way_once_in_a_stride(monkeypatch):
    assert pauses(monkeypatch, [(STRIDE / 9.5, BACKLOG)] * 33) == [0] * 3


def test_the_end_of_a_backlog_gives_way_at_once(monkeypatch):
    assert pauses(monkeypatch, [(0, BACKLOG), (0, BACKLOG), (0, 80), (0, 80)]) == [0] * 2


def test_the_pauses_end_when_the_stream_slows(monkeypatch):
    slept = pauses(monkeypatch, [*[(0, 80)] * DENSE, (1, 80), (0, 80)])
    assert slept[-2:] == pytest.approx([PERIOD, 0])


def test_every_byte_of_a_reply_passes_through_the_pacer(server, monkeypatch):
    """It is reached through private names of httpx and httpcore. This fails if one moves."""
    received, paced = bytearray(), pacing.paced

    def listening(receive):
        async def read(max_bytes):
            received.extend(data := await receive(max_bytes))
            return data

        return paced(read)

    monkeypatch.setattr(pacing, "paced", listening)
    server.script("Unmistakable")
    assert custom(server)().text == "Unmistakable"
    assert b"Unmistakable" in received


def test_the_last_descriptor_gives_a_failure_to_connect_and_is_freed(monkeypatch):
    def none_left(self):
        raise OSError(errno.EMFILE, "Too many open files")

    async def ask(listener):
        with pytest.raises(httpx.ConnectError, match="Too many open files"):
            await http.client().get(f"http://127.0.0.1:{listener.getsockname()[1]}")
        with listener.accept()[0] as accepted:
            assert accepted.recv(1) == b""
        await http.close()

    monkeypatch.setattr(socket.socket, "dup", none_left)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        asyncio.run(ask(listener))
