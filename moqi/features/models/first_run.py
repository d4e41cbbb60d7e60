"""Getting a first model: with a key or a sign-in, from a server or a cloud, or on this machine.

The list opens at the start, and whenever something needs a model and there is none. The draft
is never touched, and no port is tried until the user names its server.
"""

import asyncio

from moqi.app import slots
from moqi.app.composer import Composer
from moqi.app.flash import Flash
from moqi.app.keymap import Keymap
from moqi.app.panels.item import Item
from moqi.app.panels.picker import Picker
from moqi.app.registry import action, command, on
from moqi.app.services import shared
from moqi.app.tabs import Tab
from moqi.errors import MoqiError
from moqi.features.extras import Installing
from moqi.features.models.login import Login
from moqi.features.models.run_here import RunHere
from moqi.features.models.ways import Fetching, WaysToStart, WayToStart
from moqi.protocol.ops import SetModel
from moqi.providers.available import NoModel
from moqi.providers.catalog import Catalog
from moqi.render import chrome
from moqi.setup.extras import EXTRAS
from moqi.text.language import t
from moqi.text.rows import Row

# Dictation needs more than its packages, and its key sees to all of it.
_ADDED_BY_NAME = [name for name in EXTRAS if name != "voice"]


@shared
class FirstRun:
    def __init__(self, catalog: Catalog, login: Login, run_here: RunHere, flash: Flash) -> None:
        self._catalog, self._login, self._run_here, self._flash = catalog, login, run_here, flash

    async def choose_way(self, tab: Tab, note: str) -> None:
        """Backing out of a way, or failing at it, returns to the list."""
        index = 0
        while True:
            ways = WaysToStart(note)
            ways.index = index
            if not (way := await tab.modals.ask(ways)):
                return
            index = [item.value for item in ways.shown].index(way)
            try:
                if await (self._run_here.start(tab) if way == "here" else self._connect(tab, way)):
                    return
            except MoqiError as error:
                self._flash(str(error), "error")

    async def _connect(self, tab: Tab, way: WayToStart) -> bool:
        name = await tab.modals.ask(self._choices(way))
        return bool(name and await self._login.start(name, tab, "key" if way == "key" else None))

    def _choices(self, way: WayToStart) -> Picker[str]:
        if way == "sign_in":
            return Picker(t("first_run.which_account"), self._login.items("signed"), filtered=False)
        if way == "cloud":
            return Picker(t("first_run.which_cloud"), self._login.items("cloud"), filtered=False)
        catalog = self._catalog
        items = [
            Item(one.name, one.title, one.host)
            for one in catalog.providers.values()
            if one.base_url and not one.issuer
            if (one.local if way == "server" else catalog.needs_key(one))
        ]
        title = t("first_run.which_server") if way == "server" else t("first_run.which_service")
        return Picker(title, items, filtered=way != "server")


@on(NoModel)
async def offer(
    error: NoModel, tab: Tab, first_run: FirstRun, fetching: Fetching, flash: Flash
) -> None:
    if fetching.task:
        flash(t("first_run.on_its_way"))
    elif not isinstance(tab.modals.top, WaysToStart):
        has_reason = str(error) != t("provider.no_model")
        await first_run.choose_way(tab, str(error) if has_reason else t("first_run.note"))


@command("setup", op=SetModel)
async def set_up(
    argument: str,
    tab: Tab,
    first_run: FirstRun,
    run_here: RunHere,
    installing: Installing,
    flash: Flash,
) -> None:
    part, parts = argument.lower(), ["local", *_ADDED_BY_NAME]
    if not part:
        await first_run.choose_way(tab, "")
    elif part not in parts:
        raise MoqiError(t("first_run.usage", parts=", ".join(parts)))
    elif part == "local":
        await run_here.start(tab)
    elif await asyncio.to_thread(EXTRAS[part].missing):
        await installing.provide(part, tab)
    else:
        flash(t("extra.ready", name=EXTRAS[part].title))


def _can_stop(fetching: Fetching, tab: Tab) -> bool:
    return bool(fetching.task) and not tab.composer.text


@action("stop_fetching", "ctrl+c", group="app", when=_can_stop)
def stop_fetching(fetching: Fetching, flash: Flash) -> None:
    if fetching.task:
        fetching.task.cancel()
    flash(t("first_run.stopped"))


@on("exit")
async def end_installer(fetching: Fetching) -> None:
    await fetching.end()


@slots.strip
def fetching_rows(
    fetching: Fetching, composer: Composer, keymap: Keymap, width: int, height: int
) -> list[Row]:
    if not fetching.progress:
        return []
    (stop,) = chrome.hints((keymap.label("stop_fetching"), t("footer.stop")))
    return fetching.rows(() if composer.text else stop, width, height)
