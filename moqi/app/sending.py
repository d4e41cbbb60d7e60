"""Sending the draft: as a slash command, or to the backend."""

import asyncio
from collections.abc import Sequence
from typing import Any

from moqi.agent.resources import SKILL
from moqi.agent.templates import BUILT_IN
from moqi.app.composer import Composer, Enclosure
from moqi.app.dispatch import Dispatcher
from moqi.app.panels.item import Item
from moqi.app.registry import COMMANDS, SlashCommand
from moqi.app.services import Services, shared
from moqi.app.tabs import Tab
from moqi.app.tasks import Tasks
from moqi.editor.tokens import expanded, images_of
from moqi.errors import MoqiError
from moqi.protocol.events import CommandsChanged
from moqi.protocol.messages import UserMessage
from moqi.protocol.ops import Interrupt, Prompt, When
from moqi.store.prompts import Draft
from moqi.text.language import t
from moqi.text.redact import SEARCHED_ON_LOOP, search_ahead


def find_command(name: str, tab: Tab | None = None) -> SlashCommand | None:
    """None also for one that yields its name to a template or command of the tab's backend. Only a
    built-in template yields to a skill, since nothing else could be reached by another name."""
    command = COMMANDS.find(name := name.lower())
    if command and command.yields and tab and (theirs := tab.transcript.latest(CommandsChanged)):
        names = (name, SKILL + name) if name in BUILT_IN else (name,)
        return None if any(each.name.lower() in names for each in theirs.commands) else command
    return command


def app_command(text: str, tab: Tab) -> SlashCommand | None:
    """The one that a prompt starts with, unless that is for the backend."""
    command = find_command(text.split(maxsplit=1)[0][1:], tab) if text.startswith("/") else None
    is_template = command and command.yields and tab.session.has_template(command.name)
    return None if is_template else command


def stop_turn(tab: Tab, *, send_queue: bool = False) -> None:
    """However the user stops a turn, what they type next is text."""
    tab.composer.resume_typing()
    tab.submit(Interrupt(send_queue))


@shared
class Sender:
    def __init__(self, tasks: Tasks, services: Services, dispatcher: Dispatcher) -> None:
        self._tasks, self._services, self._dispatcher = tasks, services, dispatcher

    def send_draft(self, tab: Tab, when: When = "steer") -> None:
        """If the backend refuses the prompt, the draft stays."""
        composer, draft = tab.composer, tab.composer.draft
        if not (words := draft.text.split(maxsplit=1)):
            return
        if command := app_command(words[0], tab):
            if command.op and not tab.accepts(command.op):
                raise MoqiError(t("app.unsupported"))
            rest = composer.tokens.draft("".join(words[1:]))
            composer.sent()
            self.run_command(tab, command, rest)
        elif composer.resend:
            composer.resend()
        else:
            self.send_prompt(tab, draft, when)
            composer.sent()

    def send_prompt(self, tab: Tab, draft: Draft, when: When = "steer") -> None:
        """With its pastes, its images, the files that it mentions and the composer's enclosures."""
        composer = tab.composer
        earlier = composer.outgoing if composer.outgoing and not composer.outgoing.done() else None
        names_mcp = tab.session.names_mcp(UserMessage(draft.text.strip()), draft.text)
        is_long = (
            len(draft.text)
            + sum(len(each) for each in draft.held.values() if isinstance(each, str))
            > SEARCHED_ON_LOOP
        )
        if earlier or composer.enclosures or names_mcp or is_long or "@" in draft.text:
            composer.leaving.append((draft, enclosures := composer.enclosures))
            composer.enclosures = ()
            sending = _send_with_files(tab, draft, enclosures, when, earlier)
            composer.outgoing = self._tasks.start(sending)
        else:
            tab.submit(Prompt(_message(draft), when))
        tab.viewport.top = None

    def run_command(
        self, tab: Tab, command: SlashCommand, rest: Draft
    ) -> asyncio.Task[None] | None:
        argument = expanded(rest).strip()
        return self._dispatcher.run(command.run, tab.parts, argument=argument, draft=rest)

    def arguments(self, tab: Tab, command: SlashCommand) -> Sequence[Item[Any]]:
        """What may follow the command's name."""
        try:
            return self._services.call(command.complete, tab.parts) if command.complete else []
        except MoqiError:
            return []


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
    tab: Tab,
    draft: Draft,
    enclosures: Sequence[Enclosure],
    when: When,
    earlier: asyncio.Task[None] | None,
) -> None:
    composer = tab.composer
    if earlier:
        await asyncio.wait([earlier])
    if enclosures:
        composer.awaiting = draft.text
        await asyncio.wait([each.text for each in enclosures])
        composer.awaiting = ""
    try:
        message, warnings = await with_files(draft, tab.cwd)
        message = await _with_mcp(tab, message, draft.text)
        message.attachments += [each.attachment for each in enclosures]
        await search_ahead(message)
        waiting = tab.transcript.waiting_prompts
        tab.submit(Prompt(message, when))
    except MoqiError:
        composer.load(draft.text)
        composer.enclose(enclosures)
        _arrived(composer, draft)
        raise
    for text in {*tab.transcript.waiting_prompts} - {*waiting}:
        composer.queued_with[text] = enclosures
    _arrived(composer, draft)
    for warning in warnings:
        tab.session.notify(warning, "warning")


async def _with_mcp(tab: Tab, message: UserMessage, typed: str) -> UserMessage:
    if not tab.session.names_mcp(message, typed):
        return message
    tab.composer.fetching = typed
    try:
        return await tab.session.with_mcp(message, typed)
    finally:
        tab.composer.fetching = ""


def _arrived(composer: Composer, draft: Draft) -> None:
    """Not for a prompt that was cancelled as the app ends, which is to come back as a draft."""
    composer.leaving = [each for each in composer.leaving if each[0] is not draft]
    composer.on_enclosed()
