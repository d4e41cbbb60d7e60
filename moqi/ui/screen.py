"""urwid's raw display, with moqi's painter for output and moqi's reader for input.

Only `_read` reads the terminal. Plain typing goes straight to `on_typed`, since urwid's decoder and
loop take longer than handling and drawing the key. Everything else is passed to that decoder.
"""

import asyncio
import contextlib
import os
import select
import sys
import termios
import time
import tty
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from moqi.render.painter import Frame
from moqi.render.palette import TRUECOLOR
from moqi.ui import toolkit
from moqi.ui.key_mode import take_keys
from moqi.ui.keys import PASTE_END, PasteCutter, escape_then_key
from moqi.ui.opening import ALTERNATE_SCREEN, Opening

if TYPE_CHECKING:
    from moqi.ui.releases import Releases

# How long the start of an escape sequence waits for its end. A lone ESC is also a key, and ESC
# with one more byte may be two keys of vim. Anything longer can only be a sequence.
_WAIT_BY_LENGTH = {1: 0.05, 2: 0.15}
_LONG_WAIT = 2.0
_PASTE_WAIT = 5.0
_DIRECT_XTERM = 331  # the first patch with 24-bit colour
_ANSWER_WAIT = 0.3
_BACKSPACE = "\x7f"
_CTRL_C = (b"\x03", b"\x1b[99;5u")
_PASTE_TURN = 0.03  # the longest that reading a paste may hold the loop
_STALL = 0.2  # the longest that a terminal which takes no output may hold it


def _read(wait: float) -> bytes:
    """What the terminal has sent, or nothing after `wait` seconds."""
    try:
        if not select.select([0], [], [], wait)[0]:
            return b""
        data = os.read(0, 1 << 16)
    except OSError as error:  # reads fail a moment before a closing terminal stops being one
        raise toolkit.InputClosedError(str(error)) from error
    if not data:
        raise toolkit.InputClosedError
    return data


class FrameCanvas(toolkit.Canvas):
    """Carries a frame through urwid to `Screen.draw_screen`."""

    def __init__(self, frame: Frame, size: tuple[int, int]) -> None:
        super().__init__()
        self.frame = frame
        self._size = size

    def cols(self) -> int:
        return self._size[0]

    def rows(self) -> int:
        return self._size[1]


class Screen(toolkit.RawScreen):
    def __init__(self, opening: Opening, *, inline: bool) -> None:
        super().__init__(
            sys.stdin,
            opening.output,
            bracketed_paste_mode=True,
            focus_reporting=True,
            extended_keys=True,
            alternate_scroll=False,  # or the wheel would send arrows, and recall history
            alternate_buffer=not inline,
            color_scheme_reporting=None,
        )
        self.painter = opening.painter
        self.cutter = PasteCutter()
        self.releases: Releases | None = None  # from the first time that a key is followed
        self.escape_is_a_key: Callable[[], bool] = lambda: False
        self.last_read = b""  # less any pastes
        self._holding_escape = False  # urwid will give it again, before the next bytes
        # Told the background, the number of colours, and whether all questions are answered.
        self.on_colours: Callable[[str | None, int, bool], None] = lambda *_: None
        self.on_typed: Callable[[list[str]], None] = lambda keys: None
        self.on_sight: Callable[[bool], None] = lambda seen: None  # after a paint, or on leaving
        self.on_lost: Callable[[], None] = lambda: None  # a write has failed
        self.on_drained: Callable[[], None] = lambda: None  # frames were passed over meanwhile
        self.stalled = False  # the terminal takes no output, as at the end of a dead connection
        self.deserted = False  # the app is moving away, and does not wait for this terminal
        self._stopping = False
        self.utf8 = opening.output.utf8
        self.version = ""  # the terminal's name and version, if it has said them
        self.attributes: tuple[int, ...] = ()  # what it says that it can do
        self._learned: tuple[str | None, int, bool] = (None, 0, False)
        self._opening = opening
        self._unread = b""
        self._paste_timer: asyncio.TimerHandle | None = None
        self._in_tmux = "TMUX" in os.environ

    def _start(self, *args: Any, **kwargs: Any) -> None:
        self._stopping = False
        self._unread += self._opening.hand_over()
        flushing = tty.setcbreak  # urwid's call of it would discard what was typed ahead
        vars(tty)["setcbreak"] = lambda *_: take_keys()
        try:
            super()._start(*args, **kwargs)
        finally:
            tty.setcbreak = flushing
        self._old_termios_settings = self._opening.mode.saved
        if not self._opening.drawn:
            self.painter.forget()
        self._opening.drawn = False
        if self._in_tmux:  # tmux reports modified keys only when asked, and answers no query
            self.write("\x1b[>4;1m")
        self.flush()
        self._wake_input_loop()

    def _stop(self) -> None:
        self._stopping = True
        self._watch_output(False)
        self.on_sight(False)
        if self.releases:
            self.releases.end("lost")
        if self._in_tmux:
            self.write("\x1b[>4m")
        with contextlib.suppress(OSError, toolkit.InputClosedError):
            self._await_answers()
        self.write(self.painter.leave())
        try:
            super()._stop()
        except (OSError, termios.error):
            if os.isatty(0) and not self.deserted:  # otherwise there is nothing left to restore
                raise

    def flush(self) -> None:
        """While the app runs, the loop never waits long for the terminal, nor fails with it."""
        output = self._opening.output
        if self._stopping and not self.deserted:
            output.flush()
            return
        try:
            sent = output.send(0 if self.stalled or self.deserted else _STALL)
        except OSError:
            sent = True
            asyncio.get_running_loop().call_soon(self.on_lost)
        if not self._stopping:
            self._watch_output(not sent)

    def _watch_output(self, stalled: bool) -> None:
        if stalled == self.stalled:
            return
        loop, self.stalled = asyncio.get_running_loop(), stalled
        if stalled:
            loop.add_writer(self._opening.output.fileno(), self.flush)
        else:
            loop.remove_writer(self._opening.output.fileno())
            self.on_drained()

    def _await_answers(self) -> None:
        """The terminal's answer to a query in flight would be typed at whatever runs next."""
        codes = [*self._partial_codes, *self._read_raw_input(0)]
        until = time.monotonic() + _ANSWER_WAIT
        while self.asking() and (left := until - time.monotonic()) > 0:
            del codes[: super()._decode_codes(codes, wait_for_more=True)[1]]
            if self.asking():
                codes += _read(left)

    def asking(self) -> bool:
        return (
            self._keyboard_query_pending
            or self._capability_query_pending
            or self._default_color_query_pending
            or self._text_area_query_pending
            or self._color_probe.name == "PENDING"
        )

    def _apply_terminal_reports(self, decoded_codes: list[Any]) -> list[Any]:
        """urwid asks for these two, and would keep neither."""
        for report in decoded_codes if self._capability_query_pending else ():
            match report:
                case ("terminal version", str() as version):
                    self.version = version
                case ("device attributes", tuple() as attributes):
                    self.attributes = attributes
        return super()._apply_terminal_reports(decoded_codes)

    def write(self, data: str) -> None:
        if not (data == ALTERNATE_SCREEN and self._opening.drawn):  # it would clear the frame
            super().write(data)

    def hook_event_loop(self, event_loop: Any, callback: Any) -> None:
        super().hook_event_loop(event_loop, callback)
        if self.started:
            asyncio.get_running_loop().add_reader(0, self._readable)  # in place of urwid's

    def _readable(self) -> None:
        if not (data := _read(0)):
            return
        if not (self._unread or self._partial_codes or self.cutter.pasting):
            text = data.decode(sys.getfilesystemencoding(), "surrogateescape")
            if text.replace(_BACKSPACE, "").isprintable():
                self.on_typed(["backspace" if key == _BACKSPACE else key for key in text])
                return
        self._unread += data
        self._wake_input_loop()

    def _read_raw_input(self, timeout: float) -> bytearray:
        """Where urwid would read the terminal, it gets what has been read for it."""
        data, self._unread = self._unread, b""
        return bytearray(data)

    def get_available_raw_input(self) -> list[int]:
        data = bytes(super().get_available_raw_input())
        if self._holding_escape and data[:1] == b"\x1b" and self.escape_is_a_key():
            data = escape_then_key(data)
        if self.cutter.pasting and data in _CTRL_C:  # the way out of a paste that lost its end
            data = PASTE_END
        keys = self.cutter.feed(data) + self._more_of_a_paste()
        if self.releases:
            keys = self.releases.plain(keys)
        if self._paste_timer:
            self._paste_timer.cancel()
            self._paste_timer = None
        if self.cutter.pasting:
            self._paste_timer = asyncio.get_running_loop().call_later(_PASTE_WAIT, self._end_paste)
        self.last_read = keys or self.last_read
        return list(keys)

    def _more_of_a_paste(self) -> bytes:
        """Read on while a paste flows. urwid would go round its loop for every few kilobytes."""
        keys, until = b"", time.monotonic() + _PASTE_TURN
        while self.cutter.pasting and time.monotonic() < until:
            if not (more := _read(0.002)):
                break
            keys += self.cutter.feed(more)
        return keys

    def _end_paste(self) -> None:
        self._unread = PASTE_END
        self._wake_input_loop()

    def _decode_codes(self, codes: list[int], *, wait_for_more: bool) -> tuple[Any, int]:
        keys, used = super()._decode_codes(codes, wait_for_more=wait_for_more)
        self._holding_escape = codes[used:] == [0x1B]
        if used < len(codes):
            waits = _WAIT_BY_LENGTH if codes[used] == 0x1B else {}
            self.complete_wait = waits.get(len(codes) - used, _LONG_WAIT)
        learned = self.terminal_default_colors[1], self._depth(), not self.asking()
        if learned != self._learned:
            self._learned = learned
            self.painter.palette.curly = self.underline_styles
            self.on_colours(*learned)
        return keys, used

    def _depth(self) -> int:
        """xterm has 24-bit colour, but clears COLORTERM and by default refuses to be asked."""
        patch = self.version.removeprefix("XTerm(").removesuffix(")")
        is_direct = patch != self.version and patch.isdecimal() and int(patch) >= _DIRECT_XTERM
        return TRUECOLOR if is_direct else self.colors

    def draw_screen(self, size: tuple[int, int], canvas: toolkit.Canvas) -> None:
        assert isinstance(canvas, FrameCanvas)
        self.show(canvas.frame, size)

    def show(self, frame: Frame, size: tuple[int, int]) -> None:
        if not self.started or self.stalled:
            return
        self.painter.synchronized = bool(self.modes.synchronized_output)
        shape: Any = frame.cursor_shape or None
        shaping, self._drawn_cursor_shape = self._cursor_shape_sequence(shape)
        self.write(self.painter.paint(frame, size) + shaping)
        self.flush()
        self.on_sight(True)
