"""The app's own services, and what it does as it starts."""

import gc
import threading
import time
from collections.abc import Callable

from moqi.agent.extensions import Extensions
from moqi.chat.composer import Composer
from moqi.chat.display import Display, switch
from moqi.chat.flash import Flash
from moqi.chat.modals import Modals
from moqi.chat.tabs import Change, Tab, Tabs
from moqi.commands.sending import send
from moqi.commands.services import Call
from moqi.commands.table import on, service
from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.launch.session import open_session, requested_session
from moqi.protocol.base import Event
from moqi.protocol.events import LiveNotice
from moqi.providers import http
from moqi.store.journal import Journal
from moqi.store.tab_lists import TabList
from moqi.store.timeline import DELTAS
from moqi.text.language import t


@service
def flash(redraw: Callable[[], None]) -> Flash:
    return Flash(redraw)


@service
def display(options: Options, settings: Settings) -> Display:
    return Display(options, settings)


@service
def tab_list(options: Options) -> TabList:
    return TabList(options.cwd)


def new_composer(options: Options, settings: Settings) -> Composer:
    return Composer(switch(options.vim, settings, "vim", True))


@service
def tabs(
    options: Options,
    settings: Settings,
    extensions: Extensions,
    redraw: Callable[[], None],
    streamed: Callable[[], None],
    call: Call,
    fire: Call,
) -> Tabs:
    def make_tab(journal: Journal | None, own_options: Options | None) -> Tab:
        session = open_session(
            own_options or options,
            settings,
            journal=journal,
            asks_trust=True,
            extensions=extensions,
        )
        return Tab(session, call(new_composer), Modals(redraw))

    def on_event(tab: Tab, event: Event) -> None:
        fire(type(event), tab=tab, event=event)
        if not isinstance(event, DELTAS):
            redraw()
        elif tab is made.current:
            streamed()

    def on_change(change: Change, tab: Tab) -> None:
        fire(change, tab=tab)
        redraw()

    made = Tabs(make_tab, on_event, on_change)
    return made


def open_first_tabs(tabs: Tabs, options: Options, tab_list: TabList) -> None:
    """Runs before the first frame. A `MoqiError` ends the app with its message."""
    asked_for = options.resume or options.continue_last
    starts_afresh = options.prompt or options.worktree or options.agent or not options.restore
    if asked_for or starts_afresh:
        session_id = requested_session(options)
        tab = tabs.open(Journal.open(session_id) if session_id else None)
        if asked_for and not session_id:
            tab.journal.emit(LiveNotice(t("headless.nothing_to_continue")))
    else:
        tabs.slots += (restored := tab_list.take_over())
        tabs.show_near(next((at for at, each in enumerate(restored) if each.shown), len(restored)))


@on("start")
async def send_first_prompt(options: Options, tab: Tab, run: Call) -> None:
    if options.prompt:
        tab.composer.editor.set_text(options.prompt)
        run(send, tab=tab)


@on("start")
def warm_up() -> None:
    """Load what the first reply needs while the user types."""

    def load() -> None:
        try:
            http.warm()
        finally:
            gc.freeze()  # what the imports made is never garbage, so no collection need look at it
            gc.enable()
        time.sleep(0.05)  # a prompt that was typed ahead goes out first
        from moqi.render.markdown import document

        document.warm()

    threading.Thread(target=load, daemon=True).start()
