"""The first frame, drawn before urwid and the rest are imported.

While they load, a thread shows what is typed. It edits nothing: every byte goes on to the real
composer, and the same painter goes on to draw the app, so the hand-over cannot be seen.
"""

from __future__ import annotations

import _thread
import os
import select
import sys

from moqi.config.peek import peek
from moqi.config.state import remembered
from moqi.config.theme import DEFAULT, load_theme
from moqi.errors import UsageError
from moqi.host.project import head
from moqi.render import chrome
from moqi.render.inline_painter import InlinePainter
from moqi.render.painter import MARGIN, Frame, Painter
from moqi.render.palette import Palette, colour_depth, stated_darkness, terminal_name
from moqi.text.language import choose_language
from moqi.text.rows import BLANK, Row, fit, width
from moqi.ui.host_name import with_host
from moqi.ui.key_mode import KeyMode
from moqi.ui.output import TerminalOutput

ALTERNATE_SCREEN = "\x1b[?1049h"
_PASTE_MARKS = ("\x1b[200~", "\x1b[201~")
# How long a thread waits for the interpreter after each system call. An echo makes six of them
# against a thread that only imports. Later, so short a turn would slow the workers.
_ECHO_WAIT, _KEY_WAIT = 0.00005, 0.001


def assumed_dark() -> bool:
    """Until the terminal answers, its background is taken to be what it was last time."""
    state = remembered()
    stated = stated_darkness(state.get("variant"))
    return state.get("light_terminal") != terminal_name() if stated is None else stated


class Opening:
    def __init__(self, mode: KeyMode, lang: str, theme: str, inline: bool) -> None:
        """The last three are the flags as typed. A bad one is reported once the app has loaded."""
        set_theme, set_lang, set_inline = peek("theme", "language", "inline")
        choose_language(lang, set_lang)
        try:
            colours = load_theme(theme or str(set_theme or DEFAULT))
        except UsageError:
            colours = load_theme(DEFAULT, shipped=True)
        self.inline = inline or set_inline is True
        palette = Palette(colours, dark=assumed_dark(), depth=colour_depth())
        self.painter = (InlinePainter if self.inline else Painter)(palette)
        self.output = TerminalOutput(os.dup(1))  # the app catches what is written to 1 itself
        self.mode = mode
        self.drawn = False
        self._branch: Row = ()
        self._typed = bytearray()
        self._echoing = _thread.allocate_lock()
        self._stop: tuple[int, int] | None = None

    def show(self) -> None:
        if self.inline:
            return
        self.drawn, self._branch = True, with_host(chrome.branch_row(*head(os.getcwd())))
        self.output.write(ALTERNATE_SCREEN + "\x1b[?2004h")
        if select.select([0], [], [], 0)[0]:
            self._typed += os.read(0, 65536)
        self._draw()

    def echo_typing(self) -> None:
        if self.inline:
            return
        sys.setswitchinterval(_ECHO_WAIT)
        self._stop = os.pipe()
        self._echoing.acquire()
        _thread.start_new_thread(self._echo, (self._stop[0],))

    def stop_echoing(self) -> None:
        if self._stop:
            os.write(self._stop[1], b".")
            with self._echoing:
                for descriptor in self._stop:
                    os.close(descriptor)
            self._stop = None

    def hand_over(self) -> bytes:
        """Stop reading the keyboard, and return all that was typed."""
        self.stop_echoing()
        sys.setswitchinterval(_KEY_WAIT)
        typed, self._typed = bytes(self._typed), bytearray()
        return typed

    def close(self) -> None:
        """Give the terminal back, if the app has not done so."""
        self.hand_over()
        if self.drawn:
            self.drawn = False
            self.output.write("\x1b[?2004l\x1b[?1049l\x1b[?25h")
            self.output.flush()
        self.mode.give_back()

    def _echo(self, stop: int) -> None:
        try:
            while stop not in select.select([0, stop], [], [])[0] and (more := os.read(0, 65536)):
                self._typed += more
                self._draw()
        except OSError:
            pass  # the terminal is gone, which the app finds out for itself
        finally:
            self._echoing.release()

    def _shown_text(self, cells: int) -> str:
        """What was typed, up to the first key that only the real composer can judge."""
        text = self._typed[: 8 * cells].decode(sys.getfilesystemencoding(), "ignore")
        for mark in _PASTE_MARKS:
            text = text.replace(mark, "")
        end = next((at for at, letter in enumerate(text) if not letter.isprintable()), len(text))
        return fit(text[:end], cells)

    def _draw(self) -> None:
        columns, height = os.get_terminal_size(1)
        cells = columns - 2 * MARGIN
        text = self._shown_text(cells - 2 * chrome.BOX_INSET - 1)
        line: Row = (("", text),) if text else chrome.placeholder()
        top = chrome.header("", chrome.short_path(os.getcwd()), cells, self._branch)
        rows = [top, *[BLANK] * (height - 5), *chrome.box([line], cells), BLANK]
        frame = Frame(rows, (chrome.BOX_INSET + width(text), height - 3))
        self.output.write(self.painter.paint(frame, (columns, height)))
        self.output.flush()
