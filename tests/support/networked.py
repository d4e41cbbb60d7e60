"""A session in auto mode whose user answers about hosts, and stand-ins for the world outside."""

import asyncio
import contextlib
import select
import socket
import socketserver
import sys
from urllib.parse import urlsplit

import pytest

from moqi.api import open_session
from moqi.permissions.availability import sandbox_state
from moqi.permissions.places import Places
from moqi.protocol.asks import Approve
from tests.support.model_server import MODEL
from tests.support.programs import need, unavailable
from tests.support.serving import serving
from tests.support.waiting import PATIENCE

SERVE = f"{sys.executable} -m http.server"
CURL = "curl -sS"
CURL_WHEN_UP = f"{CURL} --retry 30 --retry-delay 1 --retry-connrefused"


@pytest.fixture
def private_network(work):
    if sys.platform != "linux":
        unavailable("only Linux gives a sandbox a network of its own")
    if sandbox_state(Places(str(work))) != "ready":
        unavailable("no working sandbox: install bubblewrap")
    need("nsenter")
    need("curl")


class User:
    """Answers with `choice`, or leaves the question open if that is None."""

    def __init__(self, choice):
        self.choice, self.asked, self.session = choice, [], None

    @property
    def hosts(self):
        return [request.host for request in self.asked]

    def answer(self, choice, reason=""):
        self.session.submit(Approve(self.asked[-1].id, choice, reason))

    async def hear(self, request):
        self.asked.append(request)
        if self.choice:
            self.answer(self.choice)
        await asyncio.Event().wait()

    async def run(self, command, **more):
        return await self.call("bash", command=command, **more)

    async def call(self, tool, **arguments):
        async with asyncio.timeout(PATIENCE):
            return (await self.session.run_tool(tool, **arguments)).text


@contextlib.asynccontextmanager
async def working(server, work, choice="deny", permissions="auto", **more):
    user = User(choice)
    async with open_session(
        work, model=MODEL, base_url=server.url, permissions=permissions, approve=user.hear, **more
    ) as user.session:
        yield user


@contextlib.contextmanager
def users_proxy(ports):
    """Speaks HTTP and SOCKS5, and knows each name in `ports` as that port of this machine.
    Gives its own port, and what each client opened with."""
    heard = []

    class Handler(socketserver.StreamRequestHandler):
        rbufsize = 0

        def handle(self):
            first = self.rfile.read(1)
            host, onward = self.socks() if first == b"\5" else self.http(first)
            with (
                contextlib.suppress(OSError),
                socket.create_connection(("127.0.0.1", ports[host.rstrip(".")])) as far,
            ):
                far.sendall(onward)
                other = {far: self.connection, self.connection: far}
                while data := (ready := select.select(other, [], [])[0][0]).recv(2**16):
                    other[ready].sendall(data)

        def http(self, head):
            while not head.endswith(b"\r\n\r\n"):
                head += self.rfile.readline()
            heard.append(head.decode())
            method, target, rest = head.decode().split(" ", 2)
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                return target.partition(":")[0], b""
            url = urlsplit(target)
            path = url._replace(scheme="", netloc="").geturl()
            return url.hostname, f"{method} {path} {rest}".encode()

        def socks(self):
            def counted():
                return self.rfile.read(self.rfile.read(1)[0]).decode()

            assert counted() == "\2"
            self.wfile.write(b"\5\2")
            self.rfile.read(1)
            heard.append(f"{counted()}:{counted()}")
            self.wfile.write(b"\1\0")
            self.rfile.read(4)
            host = counted()
            self.rfile.read(2)
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            return host, b""

    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    proxy.daemon_threads = True
    with serving(proxy) as port:
        yield port, heard


@contextlib.contextmanager
def internet(monkeypatch, ports):
    """Names lead to loopback servers, by way of the user's proxy."""
    with users_proxy(ports) as (port, heard):
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
        yield heard
