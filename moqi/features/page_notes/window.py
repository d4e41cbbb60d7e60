"""Where a tab takes notes: its browser's window, or apps that it is connected to."""

import asyncio
import importlib
from functools import cached_property, partial
from typing import TYPE_CHECKING

from moqi.agent.backend import AgentBackend
from moqi.app.flash import LONG, Flash
from moqi.app.services import per_tab
from moqi.app.tabs import Tab
from moqi.errors import MoqiError
from moqi.features.extras import Installing
from moqi.protocol.tools import PageNoted
from moqi.text.clean import one_line
from moqi.text.language import t

if TYPE_CHECKING:
    from playwright.async_api import Browser

    from moqi.tools.browser.session import SessionBrowser
    from moqi.tools.page_notes.watch import Watch

_LAST_PORT = 65535


@per_tab
class Window:
    def __init__(self, tab: Tab, flash: Flash) -> None:
        self._tab, self._flash = tab, flash
        self._browser: SessionBrowser | None = None
        self._watch: Watch | None = None
        self._apps: dict[int, Browser] = {}  # by port
        self._opening = asyncio.Lock()

    @property
    def is_open(self) -> bool:
        return bool(self._watch and self._watch.pages)

    @cached_property
    def unsent(self) -> int:
        if not self._tab.transcript.latest(PageNoted):
            return 0
        from moqi.features.page_notes.desk import notes_of

        return len(notes_of(self._tab, "saved", "queued"))

    def recount(self) -> None:
        """When it is next drawn, since many notes may be marked at once."""
        vars(self).pop("unsent", None)

    async def open(self, place: str, installing: Installing) -> None:
        """A port is that of an app's DevTools if it answers as one, and otherwise a server's."""
        from moqi.tools.browser.finding import has_desktop

        backend, digits = self._tab.session.backend, place.removeprefix(":")
        port = int(digits[:9]) if digits.isdecimal() else None
        if not isinstance(backend, AgentBackend):
            raise MoqiError(t("app.unsupported"))
        if len(place.split()) > 1 or not (port is None or 0 < port <= _LAST_PORT):
            raise MoqiError(t("notes.browser_usage"))
        if not (port or has_desktop()):  # before anything is installed for it
            raise MoqiError(t("notes.no_desktop"))
        if not await installing.provide("browser", self._tab):
            return
        self._flash(t("notes.opening"), seconds=LONG)
        async with self._opening:
            self._browser = browser = await backend.browser()
            watch = await self._watching()
            if port and await self._attach(browser, watch, port):
                told = t("notes.attached", port=port)
            else:
                url = f"localhost:{port}" if port else place or await self._usual(browser)
                page = await browser.show(url, watch.add)
                if why := browser.traffic.why_failed(page.url):  # the proxy's page is on show
                    raise MoqiError(t("browser.not_opened", url=page.url, cause=why))
                told = t("notes.opened", url=one_line(page.url))
        self._flash.clear()
        self._tab.session.notify(told)

    async def say(self, text: str) -> None:
        if self._watch:
            await self._watch.say(text)

    async def leave(self) -> None:
        if self._watch:
            await self._watch.leave()

    async def close(self) -> None:
        """An app is only disconnected from."""
        async with self._opening:
            await self.leave()
            if self._browser:
                async with self._browser.busy:
                    await self._browser.close()
            self._apps.clear()

    async def _watching(self) -> "Watch":
        await asyncio.to_thread(importlib.import_module, "moqi.tools.page_notes.watch")
        from moqi.features.page_notes.desk import take
        from moqi.tools.page_notes.watch import Watch

        self._watch = self._watch or Watch(partial(take, self._tab))
        return self._watch

    async def _usual(self, browser: "SessionBrowser") -> str:
        """With no address given: the open page, or else the agent's, or else a job's server."""
        if self.is_open or browser.pages:
            return ""
        await browser.sites.jobs.find_ports()
        for running in browser.sites.jobs.running:
            for port in running.job.ports:
                return f"localhost:{port.number}"
        raise MoqiError(t("notes.browser_usage"))

    async def _attach(self, browser: "SessionBrowser", watch: "Watch", port: int) -> bool:
        """Never to a port that leads into the sandbox, where the agent could drive the app."""
        await browser.sites.jobs.find_ports()
        sandboxed = (each.job for each in browser.sites.jobs.running if each.link)
        theirs = [each for job in sandboxed for each in job.ports]
        if any(each.number == port or each.url.rstrip("/").endswith(f":{port}") for each in theirs):
            return False
        if port in self._apps and self._apps[port].is_connected():
            return True
        try:
            pages = await browser.attach(port)
        except MoqiError as error:
            if str(error) == t("browser.no_devtools", port=port):
                return False
            raise
        if not (pages and (app := pages[0].context.browser)):
            raise MoqiError(t("notes.no_window", port=port))
        self._apps[port] = app
        for context in app.contexts:
            context.on("page", watch.add)
        await asyncio.gather(*map(watch.add, pages))
        return True
