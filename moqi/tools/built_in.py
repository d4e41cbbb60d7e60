"""moqi's own tools, and which of them a model is offered.

The first request needs only their specs, so each imports what does its work when it is called.
"""

import asyncio
import importlib.util
import re
from typing import TYPE_CHECKING

from moqi.config.settings import Settings
from moqi.errors import MoqiError
from moqi.host.regex import regex
from moqi.permissions.gate import Gate
from moqi.permissions.places import Places
from moqi.permissions.rules import read_rules
from moqi.permissions.scratch import Scratch
from moqi.protocol.base import Emit
from moqi.tools.background import Background
from moqi.tools.base import Tool
from moqi.tools.bash import Bash
from moqi.tools.edit import Edit
from moqi.tools.glob import Glob
from moqi.tools.grep import Grep
from moqi.tools.jobs import Jobs
from moqi.tools.read import Read
from moqi.tools.seen import CallerSight, Knowledge, ModelSight
from moqi.tools.web.config import web_config
from moqi.tools.web.fetch import WebFetch
from moqi.tools.web.search import WebSearch, configured_engine
from moqi.tools.workspace import Workspace
from moqi.tools.write import Write

if TYPE_CHECKING:
    from moqi.tools.browser.session import SessionBrowser

_TRAINED_ON_PATCHES = regex(r"gpt-[5-9]|codex", re.IGNORECASE)


class BuiltIn:
    def __init__(
        self,
        cwd: str,
        settings: Settings,
        emit: Emit,
        scratch: Scratch | None,
        gate: Gate | None = None,
    ) -> None:
        self._gate = gate
        self._browser: SessionBrowser | None = None
        self._scratch = scratch
        self.background = Background(emit)
        self._settings = settings
        self._fetch = WebFetch(settings, background=self.background)
        self._cwd, self._emit = cwd, emit
        self._callers = CallerSight()

    def offered(
        self, model_id: str, patches: bool | None, knowledge: Knowledge | None
    ) -> list[Tool]:
        """`patches` puts `apply_patch` in place of `write` and `edit`. None goes by the model."""
        sight = ModelSight(self._cwd, knowledge) if model_id and knowledge else self._callers
        workspace = Workspace(self._cwd, self._is_open, sight, self._scratch)
        engine = configured_engine(web_config(self._settings))
        if patches is None:
            patches = bool(_TRAINED_ON_PATCHES.search(model_id))
        editing: list[Tool] = [Write(workspace), Edit(workspace)]
        if patches:
            from moqi.tools.apply_patch import ApplyPatch

            editing = [ApplyPatch(workspace)]
        return [
            Read(workspace, self._emit),
            *editing,
            Bash(workspace.root, self.background),
            Grep(workspace),
            Glob(workspace),
            Jobs(self.background),
            self._fetch,
            *([WebSearch(engine)] if engine else []),
            *self._browser_tool(knowledge),
        ]

    async def browser(self) -> "SessionBrowser":
        """Raises `MoqiError`."""
        from moqi.tools.browser.finding import why_unavailable

        if self._browser is None:
            if why := await asyncio.to_thread(why_unavailable, self._settings):
                raise MoqiError(why)
            module = await asyncio.to_thread(importlib.import_module, "moqi.tools.browser.session")
            made = module.SessionBrowser(self._settings, self._gate, self.background)
            self._browser = self._browser or made
        return self._browser

    async def close(self) -> None:
        await asyncio.gather(*(part.close() for part in (self.background, self._browser) if part))

    def _browser_tool(self, agent: object) -> list[Tool]:
        """Only with the extra and a browser, so that without them it costs nothing."""
        if not self._gate or not importlib.util.find_spec("playwright"):
            return []
        from moqi.tools.browser.finding import has_browser

        if not has_browser(self._settings):
            return []
        from moqi.tools.browser.tool import BrowserTool

        return [BrowserTool(self.browser, agent)]

    def _is_open(self, path: str) -> bool:
        secrets = read_rules(self._settings).secrets
        return Places(self._cwd, secrets, scratch=self._scratch).is_open(path)
