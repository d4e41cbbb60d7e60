"""Turning the page on and off, with what the user is asked and told meanwhile."""

import asyncio
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from moqi.app.clipboard import Copier
from moqi.app.display import Display
from moqi.app.keep_alive import KeepAlive
from moqi.app.panels.decision import Decision, PanelChoice, card_under
from moqi.app.services import shared
from moqi.app.tabs import Tab, Tabs
from moqi.app.tasks import Tasks
from moqi.app.terminal import Redraw
from moqi.errors import MoqiError
from moqi.features.extras import Installing
from moqi.host.importing import import_alone
from moqi.host.programs import find_outside
from moqi.protocol.cards import CommandCard
from moqi.render.painter import Painter
from moqi.text.language import t
from moqi.text.wrap import wrap

if TYPE_CHECKING:
    from moqi.features.web.address import AddressPanel
    from moqi.features.web.site import Site


@shared
class PageSwitch:
    def __init__(
        self,
        tabs: Tabs,
        display: Display,
        painter: Painter,
        installing: Installing,
        keep_alive: KeepAlive,
        copier: Copier,
        tasks: Tasks,
        redraw: Redraw,
    ) -> None:
        self._tabs, self._display, self._painter = tabs, display, painter
        self._installing, self._keep_alive = installing, keep_alive
        self._copier, self._tasks, self._redraw = copier, tasks, redraw
        self._site: Site | None = None
        self._panel: AddressPanel | None = None
        self._running = AsyncExitStack()
        self._switching = asyncio.Lock()

    @property
    def is_on(self) -> bool:
        return self._site is not None

    def changed(self) -> None:
        if self._site:
            self._site.feeds.changed()

    async def turn_on(self, tab: Tab, port: int) -> None:
        """A `port` of 0 is the usual one, or any that is free."""
        if self._site and port not in (0, self._site.access.port):
            raise MoqiError(t("web.elsewhere", port=self._site.access.port))
        if not (self._site or await self._installing.provide("web", tab)):
            return
        try:
            if site := await self._start(port):
                tab.session.notify(t("web.warning"), "warning")
                await self._offer_tailnet(site, tab)
        except MoqiError as error:  # a notice, since `--web` may fail with nobody looking
            tab.session.notify(str(error), "error")
        if self._site:
            await self.show(tab)

    async def turn_off(self, tab: Tab) -> None:
        self._require_site()
        await self.close()
        tab.session.notify(t("web.closed"))

    async def revoke(self, tab: Tab) -> None:
        self._require_site().revoke()
        await self.show(tab)

    async def show(self, tab: Tab) -> None:
        site = self._require_site()
        from moqi.features.web.address import AddressPanel

        if self._panel:
            self._panel.close()
        self._panel = panel = AddressPanel(site, lambda: self._painter.palette.dark)
        panel.bind(
            "ctrl+y",
            t("browser_wait.copy"),
            lambda: self._tasks.start(self._copier.copy_text(site.access.link)),
        )
        await tab.modals.ask(panel)

    async def close(self) -> None:
        async with self._switching:
            self._site = None
            if self._panel:
                self._panel.close()
            await self._running.aclose()

    async def _start(self, port: int) -> "Site | None":
        """None if it is on already."""
        async with self._switching:
            if self._site:
                return None
            for module in ("server", "address"):
                await asyncio.to_thread(import_alone, f"{__package__}.{module}")
            from moqi.features.web.server import serving
            from moqi.features.web.site import Site

            site = Site(
                self._tabs, self._display, lambda: self._painter.palette.theme, self._redraw
            )
            await self._running.enter_async_context(serving(site, port))
            self._running.callback(self._keep_alive.hold())
            self._site = site
            return site

    async def _offer_tailnet(self, site: "Site", tab: Tab) -> None:
        from moqi.features.web.tailnet import serve_command

        if not (program := find_outside("tailscale", tab.cwd)):
            return
        command = CommandCard(" ".join(serve_command("tailscale", site.access.port)))
        question = Decision(
            t("web.tailnet_question"),
            lambda cells: card_under(wrap([("", t("web.tailnet_why"))], cells), command, cells),
            [PanelChoice(True, t("web.tailnet_yes")), PanelChoice(False, t("web.tailnet_no"))],
            leave=t("picker.back"),
            draft=lambda: tab.composer.text,  # so that an `enter` too many shares nothing
        )
        if await tab.modals.ask(question) and site is self._site:
            self._running.push_async_callback(_end, self._tasks.start(self._share(program, site)))

    async def _share(self, program: str, site: "Site") -> None:
        from moqi.features.web.tailnet import serve_on_tailnet

        reason = await serve_on_tailnet(program, site)
        self._tabs.current.session.notify(reason, "warning")

    def _require_site(self) -> "Site":
        if not self._site:
            raise MoqiError(t("web.is_off"))
        return self._site


async def _end(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
