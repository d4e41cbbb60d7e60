"""A session's browser: one Chromium with a throwaway profile, hidden or in a window."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, BrowserContext, Dialog, Error, Page

from moqi.config.settings import Settings
from moqi.errors import MoqiError
from moqi.host.closed_ports import is_closed
from moqi.permissions.addresses import own_addresses
from moqi.permissions.gate import Gate
from moqi.protocol.asks import ask_id
from moqi.text.language import t
from moqi.tools.background import Background
from moqi.tools.base import ToolError
from moqi.tools.browser.driver import Driver, cause
from moqi.tools.browser.finding import find_browser, has_desktop
from moqi.tools.browser.sites import Sites, site_of
from moqi.tools.browser.traffic import Traffic
from moqi.tools.browser.visit import Visit
from moqi.tools.web.fetch import checked_url

MOST_AGENTS = 4  # that keep a page open

PageListener = Callable[[Page], Awaitable[None]]


class SessionBrowser:
    """Nothing starts before it is needed. Its methods raise `MoqiError`."""

    def __init__(self, settings: Settings, gate: Gate, jobs: Background) -> None:
        self.sites = Sites(settings, gate, jobs)
        self.traffic = Traffic(self.sites)
        self.visible = False
        self.busy = asyncio.Lock()  # one call at a time, so that it is known whose a request is
        self._settings = settings
        self._driver: Driver | None = None
        self._browser: Browser | None = None
        self._context: BrowserContext | None = None
        self._visits: dict[object, Visit] = {}  # by agent, the most recently used last
        self._context_id = ""
        self._cookies: list[Any] = []
        self._users_page: Page | None = None

    @property
    def pages(self) -> list[Page]:
        """Its own, without those of attached apps."""
        return self._context.pages if self._context and self._is_up else []

    @property
    def _is_up(self) -> bool:
        is_driven = self._driver and self._driver.alive
        return bool(is_driven and self._context and self._browser and self._browser.is_connected())

    async def show(self, url: str = "", prepare: PageListener | None = None) -> Page:
        """The user's own page in a visible window, at `url`, which they thereby allow, or else
        where the agent is. The agent never drives that page or its popups, but has its own beside
        it, with the same cookies. A hidden browser is reopened, and keeps its cookies.
        `prepare` gets the page before it is sent anywhere."""
        if not has_desktop():
            raise MoqiError(t("browser.no_desktop"))
        try:
            url = url and checked_url(url)
        except ToolError:
            raise MoqiError(t("browser.bad_url", url=url)) from None
        async with self.busy:
            try:
                if url:
                    await self.sites.named_by_user(url)
                page = self._users_page
                if not page or page not in self.pages:
                    url = url or self.last_url()
                    page = await self._open_for_user()
                if prepare:
                    await prepare(page)
                await page.bring_to_front()
                if url:
                    await page.goto(url, wait_until="commit", timeout=30_000)
            except Error as error:
                why = self.traffic.why_failed(url) or cause(error)
                raise MoqiError(t("browser.not_opened", url=url, cause=why)) from error
        return page

    async def attach(self, port: int) -> list[Page]:
        """The windows of an app whose DevTools port is on the user's loopback. The tool
        does not drive them, and the app is never closed."""
        if is_closed(port):
            raise MoqiError(t("browser.closed_port", port=port))
        async with self.busy:
            chromium = (await self._started()).playwright.chromium
            try:
                address = await _devtools_address(port)
                app = await chromium.connect_over_cdp(address, timeout=10_000, no_defaults=True)
            except Error as error:
                raise MoqiError(t("browser.not_attached", port=port, cause=cause(error))) from error
            for context in app.contexts:
                context.on("dialog", _leave_to_user)
            return [page for context in app.contexts for page in context.pages]

    def last_url(self) -> str:
        """Where an agent has most lately been."""
        return next((each.last_url for each in reversed(self._visits.values())), "")

    def visit(self, agent: object) -> Visit:
        self._forget_lost_pages()
        visit = self._visits[agent] = self._visits.pop(agent, Visit())
        return visit

    async def open_tab(self, visit: Visit) -> Page:
        """In a hidden browser, if none is open. Hold `busy`."""
        if not self._is_up or (self.visible and not self.pages):  # the user closed the window
            await self._launch(visible=False)
        assert self._context
        with_pages = [each for each in self._visits.values() if each.page]
        for old in with_pages[: 1 - MOST_AGENTS]:  # mostly those of subagents that have ended
            await old.close()
        visit.adopt(
            page := await (self._tab_behind() if self.visible else self._context.new_page())
        )
        if visit.size:
            await page.set_viewport_size(visit.size)
        return page

    async def close_tab(self, visit: Visit) -> None:
        """With the last tab goes Chromium, which frees its memory. Hold `busy`."""
        if page := visit.page:
            await page.close()
        if not visit.page:
            visit.last_url = ""
        if self._browser and not self.pages:
            await self._put_away()

    def leave(self, visit: Visit) -> None:
        """The agent goes to another site, and what was allowed once ends, but for other agents."""
        others = (each for each in self._visits.values() if each is not visit and each.page)
        self.sites.end_visit({site_of(each.last_url) for each in others})
        self.traffic.forget_typed()

    async def _tab_behind(self) -> Page:
        """One in front would take the keys that the user is typing."""
        assert self._browser and self._context
        blank, session = f"about:blank#{ask_id()}", await self._browser.new_browser_cdp_session()
        where = {"url": blank, "browserContextId": self._context_id, "background": True}
        async with self._context.expect_page(lambda page: page.url == blank) as opened:
            await session.send("Target.createTarget", where)
        await session.detach()
        # A hidden tab draws once a second, and each click waits for frames, unless it is filmed.
        filming = await self._context.new_cdp_session(page := await opened.value)
        await filming.send("Page.startScreencast", {"maxWidth": 16, "maxHeight": 16})
        return page

    async def _open_for_user(self) -> Page:
        if not (self.visible and self.pages):
            await self._launch(visible=True)
        assert self._context
        page = self._users_page = await self._context.new_page()
        session = await self._context.new_cdp_session(page)
        target = (await session.send("Target.getTargetInfo"))["targetInfo"]
        await session.detach()
        self.traffic.users_pages.add(target["targetId"])
        self._context_id = target["browserContextId"]
        _give_to_user(page)
        return page

    async def close(self) -> None:
        """It can be used again afterwards, with a fresh profile."""
        driver, self._driver = self._driver, None
        self._browser = self._context = None
        self.visible = False
        self._visits.clear()
        self._cookies = []
        try:
            if driver:
                await driver.stop()
        finally:
            await self.traffic.close()

    def _forget_lost_pages(self) -> bool:
        """Whether the driver has died, and so could not say that they closed."""
        if not self._driver or self._driver.alive:
            return False
        for visit in self._visits.values():
            visit.pages.clear()
        return True

    async def _started(self) -> Driver:
        if self._forget_lost_pages():
            visits = dict(self._visits)  # a call is using one
            await self.close()
            self._visits = visits
        self._driver = self._driver or await Driver.start()
        return self._driver

    async def _launch(self, visible: bool) -> None:
        program = find_browser(self._settings)
        driver = await self._started()
        await self._put_away()
        self._browser = await driver.launch(program, visible)
        self.visible = visible
        context = await self._browser.new_context(
            # Chromium would otherwise go straight to the loopback.
            proxy={"server": await self.traffic.watch(self._browser), "bypass": "<-loopback>"},
            accept_downloads=False,
            no_viewport=visible,
        )
        await context.add_cookies(self._cookies)
        self._context = context

    async def _put_away(self) -> None:
        """End Chromium, and keep its cookies for the next."""
        browser, context = self._browser, self._context
        self._browser, self._context, self.visible = None, None, False
        if context:
            with contextlib.suppress(Error):
                self._cookies = await context.cookies()
        if browser:
            with contextlib.suppress(Error):
                await browser.close()


async def _devtools_address(port: int) -> str:
    """Asked here, since Playwright would follow the answer to any host."""
    import httpx

    try:
        async with httpx.AsyncClient(trust_env=False, verify=False, timeout=5) as client:
            answer = await client.get(f"http://127.0.0.1:{port}/json/version")
        address = urlsplit(answer.json()["webSocketDebuggerUrl"])
        if own_addresses(address.hostname or ""):
            return f"ws://127.0.0.1:{port}{address.path}"
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError, OverflowError):
        pass
    raise MoqiError(t("browser.no_devtools", port=port))


def _leave_to_user(_: Dialog) -> None:
    """With no listener, Playwright would dismiss it."""


def _give_to_user(page: Page) -> None:
    page.on("dialog", _leave_to_user)
    page.on("popup", _give_to_user)
