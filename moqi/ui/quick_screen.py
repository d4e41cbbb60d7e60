"""A short way for plain typing. urwid sets up three selectors for each read, and its decoder and
loop add more, which together take longer than handling and drawing the key.
"""

import asyncio
import os
import select
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from moqi.ui import toolkit
from moqi.ui.screen import Screen

_BACKSPACE = "\x7f"

T = TypeVar("T")


def _reading(read: Callable[..., T], *arguments: int) -> T:
    """A terminal that is closing fails reads a moment before it stops being a terminal."""
    try:
        return read(*arguments)
    except OSError as error:
        raise toolkit.InputClosedError(str(error)) from error


class QuickScreen(Screen):
    on_typed: Callable[[list[str]], None]
    _urwid_has_read = False

    def hook_event_loop(self, event_loop: Any, callback: Any) -> None:
        super().hook_event_loop(event_loop, callback)
        if self.started:
            asyncio.get_running_loop().add_reader(0, self._readable)

    def get_available_raw_input(self) -> list[int]:
        self._urwid_has_read = True
        return _reading(super().get_available_raw_input)

    def _readable(self) -> None:
        unsure, self._urwid_has_read = self._urwid_has_read, False
        if unsure and not select.select([0], [], [], 0)[0]:
            return  # urwid took the bytes earlier in this turn of the loop, and a read would block
        if not (self._unread or self._partial_codes or self.cutter.pasting):
            data = _reading(os.read, 0, 1 << 16)
            text = data.decode(sys.getfilesystemencoding(), "surrogateescape")
            if text and text.replace(_BACKSPACE, "").isprintable():
                self.on_typed(["backspace" if key == _BACKSPACE else key for key in text])
                return
            self._unread = data
        self._wake_input_loop()
