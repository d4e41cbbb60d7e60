"""Editing the last prompt. Nothing changes until it is sent; then a rewind replaces its turn."""

import asyncio
import re
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from moqi.app import slots
from moqi.app.composer import Composer, Enclosure
from moqi.app.keyboard import Keyboard
from moqi.app.keymap import Keymap
from moqi.app.panels.strips import strip_row
from moqi.app.registry import action
from moqi.app.sending import Sender
from moqi.app.services import per_tab
from moqi.app.tabs import Tab, Tabs
from moqi.app.tasks import Tasks
from moqi.editor.tokens import expanded
from moqi.errors import MoqiError
from moqi.features.shell import LocalCommands
from moqi.launch import forking, undoing
from moqi.protocol.events import TitleChanged
from moqi.protocol.messages import UserMessage
from moqi.render import chrome
from moqi.store.prompts import Draft, Held
from moqi.store.timeline import given_name, last_turns
from moqi.text.language import t
from moqi.text.redact import redact
from moqi.text.rows import Row

if TYPE_CHECKING:
    from moqi.launch.undo_preview import UndoPreview
    from moqi.store.restoring import Restore

_LOOKED_AT = 200  # prompts of the history


@per_tab
class PromptEdit:
    def __init__(
        self,
        tab: Tab,
        tabs: Tabs,
        keyboard: Keyboard,
        sender: Sender,
        tasks: Tasks,
        local: LocalCommands,
    ) -> None:
        self._tab, self._tabs, self._keyboard = tab, tabs, keyboard
        self._sender, self._tasks, self._local = sender, tasks, local
        self._asking = False

    def begin(self) -> None:
        """Prompts that steered the turn go with it, so they come back too. A chain's steps do
        not, since the first leads to them."""
        tab, composer = self._tab, self._tab.composer
        prompt = forking.rewind_point(tab.session, 1)
        said = [each for each in last_turns(tab.journal.events, 1) if isinstance(each, UserMessage)]
        said = [each for each in said if not (each.steered and each.command)]
        recent = list(islice(composer.recall.drafts(), _LOOKED_AT))
        text = "\n\n".join(composer.tokens.adopt(_as_typed(each, recent)) for each in said)
        composer.show_earlier(composer.tokens.draft(text))
        attachments = (each for prompt in said for each in prompt.attachments)
        outputs = [Enclosure.of(each) for each in attachments if each.is_output]
        composer.enclose(outputs)
        composer.on_clear = lambda: composer.detach(outputs)
        composer.resend = lambda: self._send(prompt)
        tab.viewport.top = None

    def _send(self, prompt: UserMessage) -> None:
        if forking.rewind_point(self._tab.session, 1) is not prompt:
            self._tab.composer.resend = None
            raise MoqiError(t("last_prompt.overtaken"))
        if not self._asking:
            self._keyboard.hold(self._tasks.start(self._preview(prompt)))

    async def _preview(self, prompt: UserMessage) -> None:
        preview = await undoing.preview_rewind(self._tab.session, prompt)
        if preview.empty:
            await self._replace(prompt, preview, [])
        else:
            self._asking = True
            self._tasks.start(self._ask(prompt, preview))

    async def _ask(self, prompt: UserMessage, preview: "UndoPreview") -> None:
        from moqi.features.undo import choose_files

        try:
            await asyncio.sleep(0)  # an `enter` too many, held until now, must not be the answer
            title, keep = t("last_prompt.undo"), t("last_prompt.keep_files")
            files = await choose_files(preview, title, keep, self._tab.modals)
        finally:
            self._asking = False
        if files is not None:
            self._keyboard.hold(self._tasks.start(self._replace(prompt, preview, files)))

    async def _replace(
        self, prompt: UserMessage, preview: "UndoPreview", files: "Sequence[Restore]"
    ) -> None:
        """The fork takes this tab's place, unless closing that would end or lose something."""
        tab, old = self._tab, self._tab.composer
        forked = await forking.rewind(tab.session, prompt, preview, files)
        edited, aside = old.draft, old.tokens.draft(old.recall.aside)
        enclosures, old.enclosures = old.enclosures, ()
        if given_name(tab.journal.events) or forked.transcript.latest(UserMessage):
            forked.rename(tab.title or prompt.text or t("sessions.untitled"))
        else:  # its title is the new first prompt, until the model gives it one
            forked.journal.emit(TitleChanged(""))
        old.clear()
        old.editor.set_text("")
        needed = tab.busy or tab.journal.behind or tab in self._local.running
        new = self._tabs.add(forked, instead_of=None if needed else tab)
        new.composer.restore(aside, "")
        new.composer.show_earlier(edited)
        new.composer.enclose(enclosures)
        self._sender.send_draft(new)


def _as_typed(prompt: UserMessage, recent: list[Draft]) -> Draft:
    """The history knows which parts were pastes. Without it, they come back unfolded."""
    text = prompt.command or prompt.text
    images = list(dict.fromkeys(re.findall(r"\[Image #\d+\]", text)))
    held: dict[str, Held] = dict(zip(images, prompt.images, strict=False))
    for draft in recent:
        if draft.held and text.strip() in (whole := expanded(draft).strip(), redact(whole)):
            return Draft(draft.text, draft.held | held)
    if "@" not in text:  # or else a mention attaches them again
        for number, image in enumerate(prompt.images[len(images) :], len(images) + 1):
            held[token := f"[Image #{number}]"] = image
            text += f" {token}"
    is_command = prompt.command or any(e.name and not e.is_output for e in prompt.attachments)
    escaped = text.startswith("!") or (re.match(r"/\w", text) and not is_command)
    return Draft(f"\\{text}" if escaped else text, held)


def _has_use(tab: Tab) -> bool:
    return tab.transcript.latest(UserMessage) is not None or not tab.composer.chord_may_be_vims


@action("edit_last", "alt+l", group="edit", when=_has_use, yields=True)
def edit_last(tab: Tab, edit: PromptEdit) -> None:
    """A second press backs out."""
    if tab.composer.resend:
        tab.composer.clear()
    elif tab.transcript.running:
        raise MoqiError(t("last_prompt.stop_first"))
    elif tab.transcript.latest(UserMessage) is None:
        raise MoqiError(t("last_prompt.none"))
    else:
        edit.begin()


def _after_escape(tab: Tab) -> bool:
    """Whether one more `esc` would ask for the last prompt."""
    if not tab.composer.escaped or tab.transcript.running or tab.modals.top:
        return False
    return tab.session.backend.branching == "any" and bool(tab.transcript.latest(UserMessage))


def _escape_applies(tab: Tab) -> bool:
    """Vim's users press `esc` to make sure of NORMAL, so for them it does no more."""
    composer = tab.composer
    return not composer.editor.vim and (bool(composer.resend) or _after_escape(tab))


@action("escape_to_last", "esc", group="edit", when=_escape_applies, yields=True)
def escape_to_last(tab: Tab, edit: PromptEdit, keyboard: Keyboard) -> None:
    keyboard.drop_repeats()
    tab.composer.escaped = 0
    edit_last(tab, edit)


@slots.strip
def editing_row(composer: Composer, keymap: Keymap, width: int) -> list[Row]:
    if not composer.resend:
        return []
    key = keymap.label("clear" if composer.editor.vim else "escape_to_last")
    left = (("accent", "✎ "), ("", t("last_prompt.editing")))
    return [strip_row(left, f"{key} {t('last_prompt.cancel')}", width)]


@slots.hint
def editing_keys(tab: Tab, keymap: Keymap) -> list[Row]:
    if tab.composer.resend and not tab.modals.top:
        return chrome.hints((keymap.label("send"), t("last_prompt.replace")))
    if _after_escape(tab):
        key = keymap.label("edit_last" if tab.composer.editor.vim else "escape_to_last")
        return chrome.hints((key, t("last_prompt.hint")), ("?", t("footer.keys")))
    return []
