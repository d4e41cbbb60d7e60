"""The draft of one tab: an editor, with history, folded pastes and images around it."""

import asyncio
import re
import time
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from moqi.app.recall import Recall
from moqi.editor.editor import Editor
from moqi.editor.modes import INSERT, NORMAL, REPLACE, normalized
from moqi.editor.tokens import Tokens, expanded, is_big
from moqi.errors import MoqiError
from moqi.protocol.messages import Attachment, Image
from moqi.store.prompts import Draft
from moqi.text.language import t

CHORD_SECONDS = 0.5
LARGEST_PASTE = 20_000_000  # characters

_RECALLS = {"previous_line": True, "next_line": False}  # whether each goes back


class Enclosure(NamedTuple):
    """Text that goes with the next prompt, such as a command's output."""

    name: str
    text: asyncio.Future[str]  # a prompt waits for it

    @classmethod
    def of(cls, output: Attachment) -> "Enclosure":
        enclosure = cls(output.name, asyncio.get_running_loop().create_future())
        enclosure.text.set_result(output.text)
        return enclosure

    @property
    def attachment(self) -> Attachment:
        """Once the text is there."""
        return Attachment(self.name, self.text.result())


class Composer:
    def __init__(self, vim: bool) -> None:
        self.tokens = Tokens()
        self.editor = Editor(vim, tokens=self.tokens.held)
        self.recall = Recall(self.tokens)
        self.escape_chord = ""  # two letters that stand for `esc`
        self.outgoing: asyncio.Task[None] | None = None  # a prompt whose files are being read
        self.openings = 0  # counts each `@` and each first letter, either of which may open a menu
        self.mentions: set[str] = set()  # the `@` mentions in the draft that name real files
        self.misspelt: Callable[[], list[tuple[int, int]]] = list  # each typo's start and end
        self.escaped = 0.0  # when, if the last key was an `esc` that found it empty
        self._enclosures: tuple[Enclosure, ...] = ()
        self.on_enclosed: Callable[[], None] = lambda: None  # hears of each change to those
        self.leaving: list[tuple[Draft, Sequence[Enclosure]]] = []  # prompts on their way out
        self.queued_with: dict[str, Sequence[Enclosure]] = {}  # by the text of a queued prompt
        self.awaiting = ""  # a prompt that waits for its enclosures
        self.fetching = ""  # one that waits for an MCP server
        self.resend: Callable[[], None] | None = None  # stands in for sending an edited prompt
        self.on_clear: Callable[[], None] | None = None  # called once
        self._typed = ("", 0, 0.0)  # the text and cursor that the last typed key left, and when

    @property
    def text(self) -> str:
        """As it is shown, with tokens."""
        return self.editor.text

    @property
    def draft(self) -> Draft:
        return self.tokens.draft(self.text)

    @property
    def expanded(self) -> str:
        """As it is sent, with each paste in full."""
        return expanded(self.draft)

    @property
    def enclosures(self) -> tuple[Enclosure, ...]:
        """Those that go with the next prompt."""
        return self._enclosures

    @enclosures.setter
    def enclosures(self, enclosures: tuple[Enclosure, ...]) -> None:
        self._enclosures = enclosures
        self.on_enclosed()

    @property
    def unsent_enclosures(self) -> list[Enclosure]:
        """Also those of prompts that the model has yet to get."""
        groups = (*self.queued_with.values(), *(own for _, own in self.leaving), self.enclosures)
        return list(dict.fromkeys(each for group in groups for each in group))

    @property
    def typing(self) -> bool:
        """Whether a typed key was the last thing to change the text or move the cursor."""
        text, cursor, _ = self._typed
        return text is self.text and cursor == self.editor.cursor and self.editor.mode == INSERT

    @property
    def idle_in_normal(self) -> bool:
        return self.editor.mode == NORMAL and not self.text

    @property
    def chord_may_be_vims(self) -> bool:
        """An alt chord that has nothing to do is then taken as `esc` and a key."""
        return self.editor.vim and bool(self.text)

    def claims(self, key: str) -> bool:
        """Whether the key goes to the editor even if the app has an action for it."""
        editor = self.editor
        if editor.mode in (INSERT, REPLACE):
            return False
        if key in ("esc", "ctrl+c"):
            return bool(editor.pending) or editor.mode != NORMAL
        if editor.pending:
            return editor.wants(key) and bool(self.text or editor.pending + key != "gg")
        if not self.text:
            return key == "ctrl+r" and editor.buffer.can_redo
        return key != "enter" and editor.wants(key)

    def may_stop(self, key: str) -> bool:
        """With vim on, the first `esc` is the editor's, and so is each one on a draft."""
        return key != "esc" or not self.editor.vim or bool(self.escaped and not self.text)

    def key(self, key: str) -> bool:
        editor, before = self.editor, self.text
        if self._ends_chord(key):
            return editor.key("backspace") and editor.key("esc")
        if editor.key("esc" if key == "ctrl+c" else key):
            if self.text is not before and editor.readline.bindings.get(key) != "undo":
                if key == "@" or not before:
                    self.openings += 1
                self.mark_typed()
            return True
        if (back := _RECALLS.get(editor.readline.bindings.get(key, ""))) is None:
            return False
        if not self.resend and (text := self.recall.step(self.text, back=back)) is not None:
            editor.set_text(text)
        return True

    def mark_typed(self) -> None:
        self._typed = (self.text, self.editor.cursor, time.monotonic())

    def paste(self, text: str) -> None:
        if len(text) > LARGEST_PASTE:
            raise MoqiError(t("composer.huge_paste", limit=f"{LARGEST_PASTE:,}"))
        self.paste_normalized(normalized(text))

    def paste_normalized(self, text: str) -> None:
        self.editor.insert(self.tokens.add(text) if is_big(text) else text)

    def attach(self, image: Image) -> None:
        self.editor.insert(self.tokens.add(image) + " ")

    def paste_at_cursor(self) -> re.Match[str] | None:
        """The token of the folded paste that the cursor is on or just after."""
        cursor = self.editor.cursor
        for token in self.tokens.found_in(self.text, max(cursor - 80, 0), cursor + 80):
            if token.start() <= cursor <= token.end() and isinstance(
                self.tokens.held[token[0]], str
            ):
                return token
        return None

    def unfold(self) -> None:
        if token := self.paste_at_cursor():
            self.editor.replace(*token.span(), expanded(self.tokens.draft(token[0])))

    def load(self, text: str) -> None:
        """Put a prompt in the composer, before whatever is there."""
        self.editor.set_text("\n".join(filter(None, [text, self.text])))

    def restore(self, draft: Draft, aside: str) -> None:
        """Take up a draft from elsewhere. If an earlier prompt was on show in its place, the
        draft that was set `aside` comes back, and that prompt is one `up` away."""
        text = self.tokens.adopt(draft)
        if aside:
            self.recall.remember(text)
            text = self.tokens.adopt(Draft(aside, draft.held))
        self.load(text)
        self.enclose([Enclosure.of(each) for each in draft.outputs])

    def show_earlier(self, draft: Draft) -> None:
        """Put an earlier prompt in the draft's place, as `up` does."""
        self.editor.start_typing()
        self.editor.set_text(self.recall.jump(self.text, draft))

    def enclose(self, enclosures: Sequence[Enclosure]) -> None:
        """Take back those of a prompt that did not go."""
        self.enclosures = tuple(dict.fromkeys([*enclosures, *self.enclosures]))

    def detach(self, enclosures: Collection[Enclosure]) -> None:
        self.enclosures = tuple(each for each in self.enclosures if each not in enclosures)

    def resume_typing(self) -> None:
        """What follows a stop is words, which NORMAL would take for commands."""
        self.escaped = 0
        if self.editor.mode != INSERT:
            self.editor.key("esc")
            self.editor.key("a")  # `esc` had moved the cursor back

    def clear(self) -> None:
        """Move the text to the history. A draft that it had displaced comes back."""
        if self.on_clear:
            self.on_clear()
        self.resend = self.on_clear = None
        self.recall.remember(self.text)
        self.editor.set_text(self.recall.end())

    def sent(self) -> None:
        """As in a shell, each prompt starts in INSERT."""
        self.clear()
        self.editor.start_typing()

    def _ends_chord(self, key: str) -> bool:
        chord = self.escape_chord
        if not (self.editor.vim and chord and key == chord[1] and self.typing):
            return False
        in_time = time.monotonic() - self._typed[2] < CHORD_SECONDS
        return in_time and self.editor.readline.typed.endswith(chord[0])
