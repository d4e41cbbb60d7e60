"""One configured MCP server, through its connections and failures."""

import asyncio
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from moqi.errors import MoqiError
from moqi.host import collector
from moqi.host.importing import import_alone
from moqi.host.tasks import spawn
from moqi.protocol.asks import Asker
from moqi.protocol.base import Emit
from moqi.protocol.tools import CompleteMcp, McpServer, McpTool
from moqi.text.language import t
from moqi.tools.base import ToolError
from moqi.tools.mcp.config import ServerConfig
from moqi.tools.mcp.offers import Offers

if TYPE_CHECKING:
    import mcp_types

    from moqi.tools.mcp.link import McpLink

_LINK = "moqi.tools.mcp.link"
_TO_CLOSE = 1.5  # seconds, before a server that does not let go is dropped


class ServerConnection:
    def __init__(
        self,
        name: str,
        config: ServerConfig,
        cwd: str,
        env: dict[str, str],
        changed: Callable[["ServerConnection"], None],
        emit: Emit = lambda _: None,
        asker: Asker | None = None,
    ) -> None:
        self.config = config
        self.status = McpServer(name, config.target, "connecting")
        # Kept after a failure, so that the model's tools, and the prompt cache, stay as they were.
        self.offers = Offers()
        self.has_linked = False  # to a resource, which it need not list
        self.settled = asyncio.Event()  # set unless it is connecting
        self._cwd, self._env, self._changed = cwd, env, changed
        self._emit, self._asker = emit, asker or Asker(emit, attended=False)
        self._link: McpLink | None = None
        self._task: asyncio.Task[None] | None = None

    def connect(self) -> None:
        """Start, or start again, in the background."""
        self.settled.clear()
        self._task = spawn(self._run(self._detach()))
        self._set(McpServer(self.status.name, self.config.target, "connecting"))

    async def link(self) -> "McpLink":
        """A server that has failed is started again first. Raises `MoqiError`."""
        if self.status.state == "failed":
            self.connect()
        await self.settled.wait()
        if self._link is None or self.status.state != "ready":
            raise MoqiError(t("mcp.failed", name=self.status.name, cause=self.status.error))
        return self._link

    async def call(
        self, tool: str, arguments: dict[str, Any], progress: Callable[[str], None]
    ) -> "mcp_types.CallToolResult":
        """Raises `ToolError`. A call is never repeated."""
        try:
            link = await self.link()
        except MoqiError:
            name, cause = self.status.name, self.status.error
            raise ToolError(f"The MCP server {name} is down: {cause}") from None
        result = await link.call(tool, arguments, progress)
        self.has_linked |= any(block.type == "resource_link" for block in result.content)
        return result

    async def complete(self, op: CompleteMcp) -> list[str]:
        return await self._link.complete(op) if self._link and self.status.state == "ready" else []

    async def close(self) -> None:
        self.status = McpServer(self.status.name, self.config.target, "disabled")
        self.settled.set()
        await _finish(self._detach())

    def _detach(self) -> asyncio.Task[None] | None:
        """Tell the present connection to end. Nothing that it does counts from here on."""
        task, link = self._task, self._link
        self._task = self._link = None
        if link:
            link.end()
        elif task:
            task.cancel()
        return task

    async def _run(self, previous: asyncio.Task[None] | None) -> None:
        await _finish(previous)  # it may hold a port or a lock that the next one needs
        try:
            module = await asyncio.to_thread(load_sdk)
        except MoqiError as error:
            return self._fail(str(error))

        name, target = self.status.name, self.config.target

        def listed(offers: Offers) -> None:
            if self._link is link:
                self.offers = offers
                tools = [McpTool(tool.name, tool.description or "") for tool in offers.tools]
                prompts, resources = offers.prompts, offers.resources
                self._set(McpServer(name, target, "ready", tools, "", prompts, resources))

        link = module.McpLink(name, self.config, self._cwd, listed, self._asker, self._emit)
        self._link = link
        running = spawn(link.run(self._env))
        try:
            why = await link.ended()
            if self._link is link:
                self._fail(why)
            await running
        finally:
            running.cancel()

    def _fail(self, why: str) -> None:
        name, target, sign_in = self.status.name, self.config.target, why == t("mcp.needs_sign_in")
        self._set(McpServer(name, target, "failed", error=why, sign_in=sign_in))

    def _set(self, status: McpServer) -> None:
        self.status = status
        if status.state != "connecting":
            self.settled.set()
        self._changed(self)


def load_sdk() -> ModuleType:
    """Blocks. Raises MoqiError, which tells a missing package from one that is damaged."""
    try:
        return _import_link()
    except (ImportError, SyntaxError) as error:
        from moqi.setup.extras import EXTRAS, setup_command

        if EXTRAS["mcp"].missing():
            raise MoqiError(t("mcp.not_installed", command=setup_command("mcp"))) from error
        raise MoqiError(t("mcp.damaged", cause=error)) from error


def _import_link() -> ModuleType:
    if _LINK in sys.modules:
        return import_alone(_LINK)  # which waits, if another thread is at it
    collector.hold("mcp")
    try:
        return import_alone(_LINK)
    finally:
        collector.release("mcp")


async def _finish(task: asyncio.Task[None] | None) -> None:
    if task and not (await asyncio.wait([task], timeout=_TO_CLOSE))[0]:
        task.cancel()
        await asyncio.wait([task], timeout=_TO_CLOSE)
