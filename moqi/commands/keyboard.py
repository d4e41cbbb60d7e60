"""Where a key goes: to the open modal, to an action, or to the composer."""

import asyncio
import re
from collections.abc import Callable
from functools import partial

from moqi.chat.composer import LARGEST_PASTE, Composer
from moqi.chat.flash import Flash
from moqi.chat.tabs import Tab, Tabs
from moqi.commands.keymap import Keymap
from moqi.commands.services import Call
from moqi.commands.table import service
from moqi.editor.editor import normalized
from moqi.protocol.events import LiveNotice
from moqi.text.language import t

# What a Chinese input method types for the keys that start something. `、` is on the `/` key.
_TRIGGERS = {"／": "/", "、": "/", "＠": "@", "？": "?"}
_ALT_CHORD = re.compile(r"(ctrl\+)?alt\+(.)")
_LONG_PASTE = 500_000  # characters


class Keyboard:
    def __init__(self, tabs: Tabs, keymap: Keymap, flash: Flash, call: Call, run: Call) -> None:
        self._tabs, self._keymap, self._flash = tabs, keymap, flash
        self._call, self._run = call, run
        self._held: list[Callable[[], None]] | None = None
        self._asked_tmux = False

    def hold(self, work: asyncio.Task[None]) -> None:
        """Keep keys and pastes, in order, until the work that a key began is done."""

        def release(_: object) -> None:
            self._held = None
            self._tell(composer)
            for again in held:
                again()
            self._call(lambda redraw: redraw())

        held: list[Callable[[], None]] = []
        self._held, composer = held, self._tabs.current.composer
        work.add_done_callback(release)

    def press(self, key: str) -> None:
        if self._held is not None:
            self._held.append(partial(self.press, key))
            return
        tab = self._tabs.current
        self._flash.clear()
        modal, composer = tab.modals.top, tab.composer
        if modal and (self._act(key, over_modal=True) or modal.key(key)):
            return
        if not composer.text:
            key = _TRIGGERS.get(key, key)
        # `esc` and a key, typed fast enough, are the very bytes of an alt chord.
        chord = len(key) > 1 and composer.editor.vim and _ALT_CHORD.fullmatch(key)
        if self._act(key, over_modal=composer.claims(key)) or self._edit(composer, key):
            if chord and composer.text and not self._asked_tmux:
                self._asked_tmux = True
                self._run(_explain_tmux, tab=tab)
        elif chord:
            composer.key("esc")
            self.press((chord[1] or "") + chord[2])

    def paste(self, text: str) -> None:
        if self._held is not None:
            self._held.append(partial(self.paste, text))
            return
        tab = self._tabs.current
        self._flash.clear()
        if (modal := tab.modals.top) and modal.paste(text):
            return
        if _LONG_PASTE < len(text) <= LARGEST_PASTE:
            self.hold(self._run(_paste_long, text=text))
        else:
            self._run(lambda composer: composer.paste(text))

    def _edit(self, composer: Composer, key: str) -> bool:
        handled = composer.key(key)
        self._tell(composer)
        return handled

    def _tell(self, composer: Composer) -> None:
        if notice := composer.editor.notice:
            self._flash(notice, "warning")

    def _act(self, key: str, over_modal: bool = False) -> bool:
        for action in self._keymap.actions(key):
            allowed = action.over_modals or not over_modal
            if allowed and (action.when is None or self._call(action.when, key=key)):
                self._run(action.run, key=key)
                return True
        return False


async def _explain_tmux(tab: Tab) -> None:
    """A chord was obeyed which, in a tmux that joins keys, may have been meant for Vim."""
    from moqi.host import tmux

    if delay := await tmux.slow_escape():
        tab.transcript.apply(LiveNotice(t("vim.tmux_joins", delay=delay, fix=tmux.QUICK_ESCAPE)))


async def _paste_long(composer: Composer, text: str) -> None:
    """It is tidied a piece at a time, so that replies go on streaming."""
    pieces, start = [], 0
    while start < len(text):
        end = start + _LONG_PASTE
        end += text[end - 1 : end + 1] == "\r\n"
        pieces.append(normalized(text[start:end]))
        start = end
        await asyncio.sleep(0)
    whole = "".join(pieces)
    await asyncio.sleep(0.001)  # a turn for input and timers, before it is saved
    composer.paste_normalized(whole)


@service
def keyboard(tabs: Tabs, keymap: Keymap, flash: Flash, call: Call, run: Call) -> Keyboard:
    return Keyboard(tabs, keymap, flash, call, run)
