"""uvicorn, inside the app's own loop and on loopback alone."""

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import AsyncIterator, Iterator

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from moqi.errors import MoqiError
from moqi.features.web.routes import application
from moqi.features.web.site import Site
from moqi.host.closed_ports import close_to_agents
from moqi.host.tasks import spawn
from moqi.text.language import t

USUAL_PORT = 6674  # "moqi" on a phone's keys
MOST_CONNECTIONS = 128


class _Connection(H11Protocol):
    """uvicorn waits for a request's head without end. So at the limit, a connection that has no
    request in hand gives way, and silent ones cannot lock the user out."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.since = self.loop.time()
        live = [
            each
            for each in self.connections
            if isinstance(each, _Connection) and not each.transport.is_closing()
        ]
        if len(live) > MOST_CONNECTIONS:
            idle = (each for each in live if not each.cycle or each.cycle.response_complete)
            min(idle, key=lambda each: each.since).transport.abort()


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopping = asyncio.Event()

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """They are the app's."""
        yield

    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second."""
        await self.stopping.wait()
        for connection in list(self.server_state.connections):
            connection.transport.abort()  # a sleeping phone would never take its last bytes


@contextlib.asynccontextmanager
async def serving(site: Site, port: int) -> AsyncIterator[None]:
    """Raises `MoqiError` if the port cannot be had."""
    with contextlib.ExitStack() as held:
        for wanted in (port,) if port else (USUAL_PORT, 0):
            try:
                listener = held.enter_context(_listening(wanted))
                break
            except OSError as error:
                cause = os.strerror(error.errno) if error.errno else str(error)
        else:
            raise MoqiError(t("web.no_port", port=port or USUAL_PORT, cause=cause))
        site.access.port = listener.getsockname()[1]
        server = _Server(_config(site))
        running = spawn(server.serve([listener]))
        try:
            yield
        finally:
            site.feeds.end_all()
            server.stopping.set()
            await asyncio.wait([running])


@contextlib.contextmanager
def _listening(port: int) -> Iterator[socket.socket]:
    """If two start at once, both may bind, and it is `listen` that finds the port taken."""
    with socket.socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # Or an answer's body waits 40 ms for its head to be acknowledged. Connections inherit it.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.bind(("127.0.0.1", port))
        with close_to_agents(listener.getsockname()[1]):
            listener.listen()
            yield listener


def _config(site: Site) -> uvicorn.Config:
    logging.getLogger("uvicorn").disabled = logging.getLogger("uvicorn.error").disabled = True
    return uvicorn.Config(
        application(site),
        http=_Connection,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
