"""Going back to stored sessions, and deleting them."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING

from moqi.chat.flash import Flash
from moqi.chat.modals import Modals
from moqi.chat.picker import Item, Picker, confirm
from moqi.chat.tabs import Tab, Tabs
from moqi.chat.transcript import Transcript
from moqi.commands.reading import start_search
from moqi.commands.services import Call
from moqi.commands.table import action, command
from moqi.protocol.events import LiveNotice
from moqi.store.journal import Journal
from moqi.store.paths import NoSuchSession, is_stored, resolve
from moqi.store.reading import read_log
from moqi.store.timeline import title_of
from moqi.text.language import t

if TYPE_CHECKING:
    from moqi.store.summaries import Summary

_USUAL_ROWS = 15
_SHORTEST_PREFIX = 4  # anything shorter is more likely a word to look for


async def show_session(tabs: Tabs, session_id: str) -> Tab:
    """Go to the session's tab, or open one: in place of this tab if that is blank."""
    await tabs.closed()  # a tab that is still closing holds its log
    if slot := tabs.find(session_id):
        return tabs.show(slot)
    journal = await asyncio.to_thread(Journal.open, session_id)
    return tabs.open(journal, instead_of=tabs.current if tabs.current.blank else None)


@command("resume")
async def resume(argument: str, tab: Tab, tabs: Tabs, run: Call) -> None:
    """The argument is an id, or else words to filter by."""
    session_id = None
    with contextlib.suppress(NoSuchSession):
        session_id = resolve(argument) if len(argument) >= _SHORTEST_PREFIX else None
    if session_id := session_id or await _choose(argument, tab, run):
        await show_session(tabs, session_id)


@action("resume", "ctrl+r", group="sessions")
async def resume_key(tab: Tab, tabs: Tabs, run: Call) -> None:
    await resume("", tab, tabs, run)


async def _choose(query: str, tab: Tab, run: Call) -> str | None:
    from moqi.chat import stored
    from moqi.chat.feeding import feed
    from moqi.store.summaries import summaries

    here = tab.journal.header.origin or tab.cwd
    unreadable: list[str] = []
    picker: Picker[Summary] = Picker(t("sessions.resume_title"), preview=stored.last_turn)
    picker.paste(query)

    def items() -> Generator[Item["Summary"], None, None]:
        for each in summaries(unreadable):
            if each.id != tab.id and not each.header.subagent:
                folder = stored.folder_name(each.folder)
                yield Item(each, stored.title(each), folder, aside=stored.last_used(each))

    async def fill(redraw: Callable[[], None]) -> None:
        def show(found: list[Item["Summary"]]) -> None:
            picker.set_items(sorted(found, key=lambda item: item.value.folder != here))
            picker.note = stored.left_out(unreadable)
            redraw()

        await feed(picker, items(), show)

    picker.loading = True
    run(fill)
    chosen = await tab.modals.ask(picker)
    return chosen.id if chosen else None


async def find_in_sessions(argument: str, tab: Tab, tabs: Tabs, redraw: Callable[[], None]) -> None:
    """`/find --sessions`. The chosen session opens at the match."""
    from moqi.chat.session_search import SessionSearch

    picker = SessionSearch(redraw)
    picker.paste(argument)
    if match := await tab.modals.ask(picker):
        found = await show_session(tabs, match.session.id)
        earlier = itertools.takewhile(lambda e: e.at != match.at, found.journal.events)
        found.viewport.height = max(found.viewport.height, _USUAL_ROWS)  # not yet drawn, perhaps
        await start_search(found.viewport, match.text, len(Transcript(earlier).entries))


@command("delete")
async def delete(argument: str, tab: Tab, tabs: Tabs, modals: Modals, flash: Flash) -> None:
    """This session, or the one with the given id."""
    from moqi.store.deletion import delete_session

    session_id = resolve(argument) if argument else tab.id
    if isinstance(slot := tabs.find(session_id), Tab):
        title, agent = slot.title, slot.agent
    else:
        log = await asyncio.to_thread(read_log, session_id)
        title, agent = title_of(log.events), log.header.agent
    question = t("sessions.delete_question", title=title or t("sessions.untitled"))
    note = t("sessions.delete_note_agent", name=agent) if agent else t("sessions.delete_note")
    if not await confirm(modals, question, t("sessions.delete_yes"), note):
        return
    if slot := tabs.find(session_id):
        tabs.close(slot)
    await tabs.closed()
    if is_stored(session_id) and (kept := await asyncio.to_thread(delete_session, session_id)):
        tabs.current.journal.emit(LiveNotice(kept))
    flash(t("sessions.deleted"))
