"""Starts Playwright's driver, and Chromium with no way out but moqi's proxy."""

import asyncio
import os
from typing import Any

from playwright._impl._driver import compute_driver_executable
from playwright._impl.out_of_process import PlaywrightClient
from playwright.async_api import Browser, Error, Playwright

from moqi.errors import MoqiError
from moqi.host import processes
from moqi.host.files import place
from moqi.text.language import t

_SECONDS_TO_END = 5
_DESKTOP = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS")
_INPUT_METHODS = ("GTK_IM_MODULE", "QT_IM_MODULE", "XMODIFIERS")
_FLAGS = (
    # Pages have a proxy of their own. Chromium's own calls home get one that cannot be found.
    "--proxy-server=http://nowhere.invalid",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # UDP passes no proxy. Headless builds and the whole browser each read one of the last two.
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--deny-permission-prompts",
)


class Driver:
    """When moqi dies, the driver's pipe closes, and it ends Chromium and removes the profile."""

    playwright: Playwright

    def __init__(self) -> None:
        self._child: processes.Child | None = None
        self._client = PlaywrightClient()
        # Playwright's own way gives the driver moqi's terminal, its signals and providers' keys.
        self._client._transport.connect = self._connect  # type: ignore[method-assign]

    @classmethod
    async def start(cls) -> "Driver":
        driver = cls()
        try:
            driver.playwright = Playwright(await driver._client._playwright)
        except BaseException as error:
            await driver.stop()
            if isinstance(error, Exception):
                raise MoqiError(t("browser.not_started", cause=cause(error))) from error
            raise
        return driver

    @property
    def alive(self) -> bool:
        return self._child is not None and self._child.returncode is None

    async def launch(self, program: str, visible: bool) -> Browser:
        try:
            return await self.playwright.chromium.launch(
                executable_path=program,
                headless=not visible,
                args=_FLAGS,
                chromium_sandbox=os.geteuid() != 0,  # Chromium refuses to have one as root
                timeout=60_000,
            )
        except Error as error:
            if "sandbox" in error.message.partition("<launching>")[0].lower():
                raise MoqiError(t("browser.no_sandbox", program=program)) from error
            raise MoqiError(t("browser.not_started", cause=_last_words(error))) from error

    async def stop(self) -> None:
        if child := self._child:
            try:
                await asyncio.wait_for(self._client.stop(), _SECONDS_TO_END)
            except TimeoutError:
                pass
            finally:
                await child.stop()

    async def _connect(self) -> None:
        pipe: Any = self._client._transport
        pipe._stopped_future = asyncio.get_running_loop().create_future()
        kept = {
            name: os.environ[name] for name in (*_DESKTOP, *_INPUT_METHODS) if name in os.environ
        }
        # Chromium would keep crash reports beside the user's own profiles.
        own = {"PW_LANG_NAME": "python", "CHROME_CONFIG_HOME": str(place("cache", "browser"))}
        self._child = await processes.start(
            [*compute_driver_executable(), "run-driver"],
            cwd="/",
            env=processes.bare_environment() | kept | own,
            stdin=processes.PIPE,
            stderr=processes.DEVNULL,
            outlives=True,  # when its input closes, it ends Chromium and removes the profile
        )
        pipe._proc, pipe._output = self._child, self._child.stdin


def cause(error: Exception) -> str:
    """Playwright's first line, without the name of its call."""
    first = str(error).strip().partition("\n")[0]
    name, _, rest = first.partition(": ")
    return (rest if "." in name and " " not in name else first).removeprefix("Error: ")


def _last_words(error: Error) -> str:
    said = [line.partition("[err] ")[2] for line in error.message.splitlines()]
    return next(filter(None, reversed(said)), cause(error))[:300]
