"""Where a key goes: to the open modal, to an action, or to the composer."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from moqi.app.composer import LARGEST_PASTE, Composer
from moqi.app.dispatch import Dispatcher
from moqi.app.flash import Flash
from moqi.app.keymap import Keymap
from moqi.app.panels.unprompted import SETTLE, Unprompted
from moqi.app.registry import ACTIONS, KeyAction
from moqi.app.services import Services, shared
from moqi.app.tabs import Tab, Tabs
from moqi.app.tasks import Tasks
from moqi.app.terminal import Redraw, Terminal
from moqi.editor.modes import normalized
from moqi.host.regex import regex
from moqi.text.language import t
from moqi.text.redact import search_ahead

# What a Chinese input method types for the keys that start something. `、` is on the `/` key.
_TRIGGERS = {"／": "/", "、": "/", "＠": "@", "？": "?"}
_ALT_CHORD = regex(r"(ctrl\+)?alt\+(.)")
_VIMS_FIRST = {f"alt+{letter}" for letter in "gjklor"}  # they often follow `esc` in a draft
_DROPPED = regex(r"(?i)\.(png|jpe?g|gif|webp|bmp|tiff?)['\"]?\s*\Z")  # ends an image's path
_LONG_PASTE = 500_000  # characters
RUN_SECONDS = 0.8  # between the presses of a key that is held, or hit again to make sure


@shared
class Keyboard:
    def __init__(
        self,
        tabs: Tabs,
        keymap: Keymap,
        flash: Flash,
        redraw: Redraw,
        tasks: Tasks,
        services: Services,
        dispatcher: Dispatcher,
        terminal: Terminal,
    ) -> None:
        self._terminal = terminal
        self._tabs, self._keymap, self._flash, self._redraw = tabs, keymap, flash, redraw
        self._tasks, self._services, self._dispatcher = tasks, services, dispatcher
        self._held: list[Callable[[], None]] | None = None
        self._answering: asyncio.TimerHandle | None = None  # set just after a digit went to a panel
        self._asked_tmux = False
        self._last = ("", 0.0)  # key, and when it came
        self._spent = False  # the rest of that key's run is dropped
        self._after_escape = False  # an `esc` came in this very read
        self._expected: Callable[[str], bool] | None = None
        self.repeated = False  # whether the key in hand goes on a run of the same key

    def drop_repeats(self) -> None:
        """The key in hand has done its work, and more of it must not begin something else."""
        self._spent = True

    def expect(self, take: Callable[[str], bool] | None) -> None:
        """Offer the next key to `take` first, as the second of a sequence. A paste is ""."""
        self._expected = take

    def hold(self, work: asyncio.Future[None]) -> None:
        """Keep keys and pastes, in order, until the work that a key began is done."""

        def release(_: object) -> None:
            self._held = None
            self._tell(composer)
            for again in held:
                again()
            self._redraw()

        held: list[Callable[[], None]] = []
        self._held, composer = held, self._tabs.current.composer
        work.add_done_callback(release)

    def press(self, key: str) -> None:
        if self._held is not None:
            self._held.append(partial(self.press, key))
            return
        tab = self._tabs.current
        # `esc` and a key, typed fast enough, are the very bytes of an alt chord.
        chord = len(key) > 1 and _ALT_CHORD.fullmatch(key)
        if not (chord and self._is_two_keys(key, tab)):
            before = self._last, self._spent, tab.composer.escaped
            if self._route(key, tab) or not (chord and tab.composer.editor.vim):
                return
            self._last, self._spent, tab.composer.escaped = before
        self.press("esc")
        self.press((chord[1] or "") + chord[2])

    def _is_two_keys(self, chord: str, tab: Tab) -> bool:
        """Where that is plain before the chord has been tried."""
        if chord in _VIMS_FIRST and tab.composer.chord_may_be_vims and self._gives_way(chord, tab):
            return True
        if tab.composer.text or not (self._after_escape or tab.modals.top):
            return False
        if self._after_escape:
            return self._spent or (tab.transcript.running and bool(tab.composer.escaped))
        if not (tab.composer.editor.vim and isinstance(tab.modals.top, Unprompted)):
            return False
        has_use = any(self.applies(action, chord) for action in self._keymap.actions(chord))
        return not (has_use or chord in self._keymap.editing)

    def _gives_way(self, chord: str, tab: Tab) -> bool:
        """Not if the user or a plugin has bound it, or it leads back from an edited prompt."""
        if tab.modals.top or (tab.composer.resend and chord == "alt+l"):
            return False
        keymap = self._keymap
        chosen = any(keymap.is_chosen(a.name) or not a.yields for a in keymap.actions(chord))
        if chosen or chord in keymap.editing:
            return False
        return self._terminal.may_be_two_keys(chord[-1])

    def _route(self, key: str, tab: Tab) -> bool:
        """False if nothing has a use for the key."""
        (last, then), now = self._last, time.monotonic()
        self._last, self.repeated = (key, now), key == last and now - then < RUN_SECONDS
        self._spent &= self.repeated
        if key == "esc":
            self._after_escape = True
            asyncio.get_running_loop().call_soon(setattr, self, "_after_escape", False)
        else:
            tab.composer.escaped, self._after_escape = 0, False
        if self._spent:
            return True
        self._flash.clear()
        if self._expected and self._offer(key):
            return True
        modal, composer = tab.modals.top, tab.composer
        at_ask = key == "esc" and isinstance(modal, Unprompted) and bool(tab.transcript.asks)
        if modal and (self._act(key, over_modal=True) or modal.key(key)):
            self._expect_digits(key.isdigit())
            if at_ask and modal.answer.done():
                _refuse(composer)
            return True
        if self._answering and self._repeats_answer(key, tab):
            return True
        if not composer.text:
            key = _TRIGGERS.get(key, key)
        claimed = composer.claims(key)
        if not (handled := self._act(key, over_modal=claimed)):
            if key == "esc" and not (composer.text or claimed):
                if at_ask:  # too early to answer the panel, but not meant for Vim either
                    _refuse(composer)
                    return True
                composer.escaped = time.time()
            handled = self._edit(composer, key)
        if (
            handled
            and "alt+" in key
            and composer.chord_may_be_vims
            and not self._asked_tmux
            and _ALT_CHORD.fullmatch(key)
        ):
            self._asked_tmux = True
            self._tasks.start(_explain_tmux(tab))
        return handled

    def _offer(self, key: str) -> bool:
        take, self._expected = self._expected, None
        return bool(take and take(key))

    def paste(self, text: str) -> None:
        if self._held is not None:
            self._held.append(partial(self.paste, text))
            return
        tab = self._tabs.current
        self._flash.clear()
        self._offer("")
        self._last, tab.composer.escaped = ("", 0.0), 0
        if (modal := tab.modals.top) and modal.paste(text):
            return
        if _LONG_PASTE < len(text) <= LARGEST_PASTE:
            self.hold(self._tasks.start(_paste_long(tab.composer, text)))
        elif _DROPPED.search(text[-20:]):
            from moqi.app.dropped import paste_dropped

            self.hold(self._tasks.start(paste_dropped(tab.composer, text)))
        else:
            self._tasks.attempt(partial(tab.composer.paste, text))

    def applies(self, action: KeyAction, key: str) -> bool:
        return action.when is None or self._services.call(action.when, key=key)

    def perform(self, action: KeyAction, key: str = "") -> None:
        """Keys that came in the same read wait until an async action has opened its panel."""
        if self._dispatcher.run(action.run, key=key):
            self.hold_until_open()

    def hold_until_open(self) -> None:
        """For a task that has just been started, and begins by opening a panel."""
        if self._held is None:
            self.hold(asyncio.ensure_future(asyncio.sleep(0)))

    def perform_named(self, name: str) -> None:
        if action := ACTIONS.find(name):
            self.perform(action)

    def _edit(self, composer: Composer, key: str) -> bool:
        handled = composer.key(key)
        self._tell(composer)
        return handled

    def _tell(self, composer: Composer) -> None:
        if notice := composer.editor.notice:
            self._flash(notice, "warning")

    def _act(self, key: str, over_modal: bool = False) -> bool:
        for action in self._keymap.actions(key):
            if (action.over_modals or not over_modal) and self.applies(action, key):
                self.perform(action, key)
                return True
        return False

    def _repeats_answer(self, key: str, tab: Tab) -> bool:
        """A spare digit after answering a panel is dropped: as a draft it would block the next."""
        repeats = key.isdigit() and not tab.composer.text
        self._expect_digits(repeats)
        return repeats

    def _expect_digits(self, expected: bool) -> None:
        if self._answering:
            self._answering.cancel()
        loop = asyncio.get_running_loop()
        self._answering = loop.call_later(SETTLE, self._expect_digits, False) if expected else None


def _refuse(composer: Composer) -> None:
    """After `esc` at an agent's question come words for the agent, or an `esc` that stops it."""
    composer.resume_typing()
    if not composer.text:
        composer.escaped = time.time()


async def _explain_tmux(tab: Tab) -> None:
    """A chord was obeyed which, in a tmux that joins keys, may have been meant for Vim."""
    from moqi.host import tmux

    if delay := await tmux.slow_escape():
        tab.session.notify(t("vim.tmux_joins", delay=delay, fix=tmux.QUICK_ESCAPE))


async def _paste_long(composer: Composer, text: str) -> None:
    """It is tidied a piece at a time, so that replies go on streaming."""
    pieces, start = [], 0
    while start < len(text):
        end = start + _LONG_PASTE
        if text[end - 1 : end + 1] == "\r\n":
            end += 1
        pieces.append(normalized(text[start:end]))
        start = end
        await asyncio.sleep(0)
    whole = "".join(pieces)
    await search_ahead(whole)  # for the saved draft
    composer.paste_normalized(whole)
