"""Joins urwid's loop, the screen and a layout, and ends them on a signal or an unexpected error."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from moqi.app.appearance import Appearance
from moqi.app.dispatch import Dispatcher
from moqi.app.scrollback import takes_mouse
from moqi.app.services import Services
from moqi.app.starting import load_keymap
from moqi.app.terminal import Redraw
from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.host.captured_output import CapturedOutput
from moqi.host.stand_in import RELAYED_INTERRUPT
from moqi.render.palette import Palette, colour_depth
from moqi.ui import toolkit
from moqi.ui.layout import Frames
from moqi.ui.opening import Opening
from moqi.ui.root import KeyReceiver, Root
from moqi.ui.screen import Screen
from moqi.ui.terminal import RealTerminal

if TYPE_CHECKING:
    from moqi.render.pictures.gallery import Gallery


class TerminalWindow:
    def __init__(self, options: Options, settings: Settings, opening: Opening) -> None:
        loop = asyncio.get_running_loop()
        self.escape_is_a_key: Callable[[], bool] = lambda: False
        self._opening = opening
        self._takes_mouse = takes_mouse(settings, options.mouse, opening.inline)
        self._captured = CapturedOutput(lambda data: loop.call_soon_threadsafe(self._printed, data))
        self.terminal = terminal = RealTerminal(opening, self._captured)
        self._root = root = Root(terminal.draw, self._focused)
        redraw = Redraw(root.frames.redraw, root.stream.redraw)

        def open_gallery() -> "Gallery":
            from moqi.ui.pictures import gallery_for

            return gallery_for(terminal, self.services, inline=opening.inline)

        opening.painter.open_gallery = open_gallery
        keymap = load_keymap(settings)
        self.services = Services(options, settings, terminal, opening.painter, redraw, keymap)
        self._new_screen()
        terminal.on_moved = self._moved
        loop.set_exception_handler(self._failed)
        threading.excepthook = lambda it: loop.call_soon_threadsafe(self._survive, it.exc_value)
        loop.add_signal_handler(signal.SIGTERM, terminal.quit)
        loop.add_signal_handler(signal.SIGHUP, terminal.hung_up)
        loop.add_signal_handler(signal.SIGINT, terminal.interrupted)
        loop.add_signal_handler(RELAYED_INTERRUPT, terminal.stand_in_interrupted)
        for number in opening.mode.signals:
            signal.raise_signal(number)

    async def show(self, layout: Frames, keys: KeyReceiver, shown: Callable[[], object]) -> None:
        """Run until the user quits, calling `shown` after the first frame. The terminal is
        restored at any end, and then an unexpected error is raised."""
        self._root.layout, self._root.keys = layout, keys
        terminal = self.terminal
        try:
            with self._captured.caught():
                terminal.loop.start()
                try:
                    terminal.draw()
                    shown()
                    await terminal.finished
                finally:
                    if not terminal.detached:
                        terminal.loop.stop()
        finally:
            self._root.frames.cancel()

    def _new_screen(self) -> None:
        """urwid's display keeps all that its terminal has answered, so each terminal has one."""
        terminal, root = self.terminal, self._root
        terminal.screen = screen = Screen(self._opening, inline=self._opening.inline)
        screen.escape_is_a_key = lambda: self.escape_is_a_key()
        screen.on_sight = lambda seen: root.layout.in_sight(seen)
        screen.on_colours = self.services.get(Appearance).learn
        screen.on_lost = lambda: terminal.lost() if terminal.screen is screen else None
        root.show_on(screen)
        terminal.loop = toolkit.MainLoop(
            root,
            screen=screen,
            handle_mouse=self._takes_mouse,
            event_loop=toolkit.AsyncioEventLoop(),
        )

    def _moved(self) -> None:
        painter, appearance = self._opening.painter, self.services.get(Appearance)
        was = painter.palette
        painter.palette = Palette(was.theme, dark=was.dark, depth=colour_depth())
        if appearance.variant == "auto":  # the environment may now say otherwise
            appearance.use_variant("auto")
        self._root.layout.moved()
        self._new_screen()

    def _focused(self, focused: bool) -> None:
        self.terminal.focused = focused
        self._root.layout.focus = focused, asyncio.get_running_loop().time()
        if focused:
            self._opening.painter.refocused()
            self.services.get(Dispatcher).fire("focus")

    def _printed(self, data: bytes) -> None:
        self.services.get(Dispatcher).fire("printed", data=data)
        self._root.frames.redraw()

    def _failed(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if isinstance(error, toolkit.InputClosedError) or not (
            self.terminal.detached or os.isatty(0)
        ):
            self.terminal.lost()
        elif error and "future" in context:
            self._survive(error)
        elif error and not self.terminal.finished.done():
            self.terminal.finished.set_exception(error)

    def _survive(self, error: BaseException | None) -> None:
        """Nothing waited for the thread or task that raised this, so the app can go on."""
        from moqi.store.faults import report_fault

        if isinstance(error, Exception):
            self._printed(f"{report_fault(error, survived=True)}\n".encode(errors="replace"))
