"""Sending the draft: as a slash command, or to the backend."""

import asyncio

from moqi.chat.composer import Composer
from moqi.chat.tabs import Tab
from moqi.commands.services import Call
from moqi.commands.table import action, find_command
from moqi.editor.tokens import expanded, images_of
from moqi.errors import MoqiError
from moqi.protocol.events import LiveNotice
from moqi.protocol.messages import UserMessage
from moqi.protocol.ops import Prompt, When
from moqi.store.prompts import Draft
from moqi.text.language import t


def send_draft(tab: Tab, run: Call, when: When) -> None:
    """If the backend refuses the prompt, the draft stays."""
    composer, draft = tab.composer, tab.composer.draft
    if not (words := draft.text.split(maxsplit=1)):
        return
    if words[0].startswith("/") and (command := find_command(words[0][1:])):
        if command.op and not tab.accepts(command.op):
            raise MoqiError(t("app.unsupported"))
        rest = composer.tokens.draft("".join(words[1:]))
        composer.sent()
        run(command.run, argument=expanded(rest).strip(), draft=rest, tab=tab)
    else:
        send_prompt(tab, run, draft, when)
        composer.sent()


def send_prompt(tab: Tab, run: Call, draft: Draft, when: When) -> None:
    """With its pastes, its images and the files that it mentions."""
    composer = tab.composer
    earlier = composer.outgoing if composer.outgoing and not composer.outgoing.done() else None
    if earlier or "@" in draft.text:
        composer.outgoing = run(_send_with_files, tab=tab, draft=draft, when=when, earlier=earlier)
    else:
        tab.submit(Prompt(_message(draft), when))
    tab.viewport.top = None


def _message(draft: Draft) -> UserMessage:
    text = draft.text.strip()
    text = text[1:] if text.startswith("\\!") else text
    return UserMessage(expanded(Draft(text, draft.held)), images=images_of(draft))


async def with_files(draft: Draft, cwd: str) -> tuple[UserMessage, list[str]]:
    """The message, and warnings of what was cut or left out.

    Only what the user can see is searched for mentions, so a folded paste attaches nothing.
    """
    from moqi.editor.mentions import gather

    found = await asyncio.to_thread(gather, draft.text, cwd)
    message = _message(draft)
    message.attachments += found.attachments
    message.images += found.images
    return message, found.warnings


async def _send_with_files(
    tab: Tab, draft: Draft, when: When, earlier: asyncio.Task[None] | None
) -> None:
    if earlier:
        await asyncio.wait([earlier])
    try:
        message, warnings = await with_files(draft, tab.cwd)
        tab.submit(Prompt(message, when))
    except MoqiError:
        tab.composer.load(draft.text)
        raise
    for warning in warnings:
        tab.transcript.apply(LiveNotice(warning, "warning"))


@action("send", "enter", group="chat")
def send(tab: Tab, run: Call) -> None:
    send_draft(tab, run, "steer")


@action("newline", "shift+enter", "alt+enter", "ctrl+j", group="edit")
def newline(composer: Composer) -> None:
    composer.key("enter")
