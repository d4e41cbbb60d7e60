"""Calls tools as the agent does, with everything allowed."""

import asyncio
import contextlib
import sys
from collections import defaultdict
from contextlib import nullcontext
from http.server import ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import psutil
import tomlkit

from moqi.config.settings import Settings
from moqi.host.environment import withhold
from moqi.protocol.base import latest
from moqi.protocol.messages import AssistantMessage, ToolResult
from moqi.tools.base import CallContext, Outcome, Stopped, ToolError
from moqi.tools.toolbox import Toolbox
from tests.support.serving import QuietHandler, serving

MCP_SERVER = {
    "command": sys.executable,
    "args": ["-P", str(Path(__file__).with_name("mcp_server.py"))],
}


def terms(room=30_000, progress=lambda tail: None, may_read=lambda path: True):
    return CallContext(
        room, progress, lambda text: nullcontext(["bash", "-c", text]), may_read, Stopped()
    )


class Hands:
    """A toolbox on a workspace. `async with` it for calls that share one event loop."""

    def __init__(self, work, model="test-model", hidden=()):
        self.events = []
        self.model, self.reader = model, ""
        self._heard = defaultdict(lambda: SimpleNamespace(messages=[], context=None))
        self.settings = Settings(str(work))
        withhold(hidden)
        self.toolbox = Toolbox(str(work), self.settings, self.events.append)

    async def __aenter__(self):
        self.toolbox.start()
        return self

    async def __aexit__(self, *_):
        await self.toolbox.close()

    async def tools(self):
        offered = await self.toolbox.tools(self.model, self._heard[self.reader])
        return {tool.spec.name: tool for tool in offered}

    async def prepare(self, tool, /, **arguments):
        return await (await self.tools())[tool].prepare(arguments)

    async def call(self, tool, on=None, /, **arguments):
        """The outcome. A `ToolError` becomes a failed one."""
        try:
            action = await self.prepare(tool, **arguments)
            outcome = await action.run(on or terms())
        except ToolError as error:
            return Outcome(str(error), failed=True)
        result = ToolResult("call", outcome.text, card=outcome.card, seen=outcome.seen)
        self._heard[self.reader].messages += [result, AssistantMessage([])]
        return outcome

    def __call__(self, tool, on=None, /, **arguments):
        async def once():
            async with self:
                return await self.call(tool, on, **arguments)

        return asyncio.run(once())

    def last(self, kind):
        return latest(self.events, kind)


def is_running(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    return False


def configure(home, **tables):
    """Write the user's config.toml."""
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(tomlkit.dumps(tables))


@contextlib.contextmanager
def website(pages, tls=None):
    """Serves `pages`, each a path's `(status, headers, body)`. Gives the port and the requests."""
    requests = []

    class Handler(QuietHandler):
        def do_GET(self):
            requests.append(self)
            status, headers, body = pages.get(self.path.partition("?")[0], (404, {}, b""))
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(body)

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.do_GET()

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler), tls) as port:
        yield port, requests
