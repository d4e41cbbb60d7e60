"""Finding text, stepping through turns, and reading a tool's output in full."""

import asyncio
import itertools

from moqi.app import slots
from moqi.app.clipboard import Copier
from moqi.app.composer import Composer
from moqi.app.flash import Flash
from moqi.app.keymap import Keymap
from moqi.app.marks import Marks
from moqi.app.panels.item import Item
from moqi.app.panels.line_input import LineInput
from moqi.app.panels.modals import Modals
from moqi.app.panels.pager import Pager
from moqi.app.panels.picker import Picker
from moqi.app.registry import action, command, on
from moqi.app.tabs import Tab, Tabs
from moqi.app.tasks import Tasks
from moqi.app.turns import chosen_calls, finished_calls, selected_turn, step_turn
from moqi.app.viewport import Viewport
from moqi.errors import MoqiError
from moqi.features.reading.search import Search, start_search
from moqi.protocol.messages import UserMessage
from moqi.render import chrome
from moqi.text.clean import one_line
from moqi.text.language import t
from moqi.text.rows import Row
from moqi.transcript.entries import CallEntry
from moqi.transcript.fold import Transcript

_USUAL_ROWS = 15
_MOST_CALLS = 500  # in the list, newest first


@command("find")
async def find(argument: str, tab: Tab, tabs: Tabs, flash: Flash) -> None:
    flag, _, rest = argument.partition(" ")
    if flag == "--sessions":
        await _find_in_sessions(rest.strip(), tabs)
        return
    query = argument or await tab.modals.ask(LineInput(t("find.title")))
    if query and not await start_search(tab.viewport, query):
        flash(t("find.none", query=one_line(query)[:60]))


async def _find_in_sessions(query: str, tabs: Tabs) -> None:
    """The chosen session opens at the match."""
    from moqi.features.reading.session_search import SessionSearch

    picker = SessionSearch()
    picker.paste(query)
    if match := await tabs.current.modals.ask(picker):
        found = await tabs.show_stored(match.session.id)
        earlier = itertools.takewhile(lambda e: e.at != match.at, found.journal.events[:])
        found.viewport.height = max(found.viewport.height, _USUAL_ROWS)  # not yet drawn, perhaps
        before = await asyncio.to_thread(Transcript, earlier)
        await start_search(found.viewport, match.text, len(before.entries))


def _searching(viewport: Viewport, composer: Composer) -> bool:
    return viewport.marks.search is not None and not composer.text


@action("find_next", "n", group="read", when=_searching)
async def find_next(viewport: Viewport) -> None:
    if isinstance(viewport.marks.search, Search):
        await viewport.marks.search.step(1)


@action("find_previous", "N", group="read", when=_searching)
async def find_previous(viewport: Viewport) -> None:
    if isinstance(viewport.marks.search, Search):
        await viewport.marks.search.step(-1)


def _is_marked(viewport: Viewport) -> bool:
    return bool(viewport.marks)


@action("unmark", "esc", "ctrl+c", group="read", when=_is_marked)
def unmark(viewport: Viewport) -> None:
    viewport.marks.clear_one()


@on(UserMessage)
def unmark_all(viewport: Viewport) -> None:
    """A queued prompt, which goes by itself, does not disturb someone who is reading."""
    if viewport.top is None:
        viewport.marks = Marks()


@action("previous_turn", "alt+up", group="read")
def previous_turn(viewport: Viewport) -> None:
    step_turn(viewport, -1)


@action("next_turn", "alt+down", group="read")
def next_turn(viewport: Viewport) -> None:
    step_turn(viewport, 1)


def selected_calls(viewport: Viewport) -> list[CallEntry]:
    turn = selected_turn(viewport)
    return finished_calls(chosen_calls(viewport) or viewport.entries[turn.start : turn.stop])


def _can_open(viewport: Viewport, composer: Composer) -> bool:
    return not composer.text and bool(selected_calls(viewport))


@command("output")
@action("output", "enter", group="read", when=_can_open)
async def output(viewport: Viewport, modals: Modals, tasks: Tasks, copier: Copier) -> None:
    """The calls of the selected turn, or else all of them."""
    newest = reversed(selected_calls(viewport) or viewport.entries)
    finished = (each for each in newest if isinstance(each, CallEntry) and each.card)
    calls = list(itertools.islice(finished, _MOST_CALLS))
    if not calls:
        raise MoqiError(t("output.none"))
    if len(calls) == 1:
        await modals.ask(_card_pager(calls[0], tasks, copier))
        return
    chosen = None
    while chosen := await modals.ask(_call_picker(calls, chosen)):
        await modals.ask(_card_pager(chosen, tasks, copier))


def _call_picker(calls: list[CallEntry], last: CallEntry | None) -> Picker[CallEntry]:
    from moqi.render.cards import card_rows
    from moqi.transcript.failures import has_failed
    from moqi.transcript.kinds import call_label

    items = [
        Item(call, call_label(call), call.title, aside="✗" if has_failed(call) else "")
        for call in calls
    ]
    picker = Picker(
        t("output.title"),
        items,
        preview=lambda call, cells: card_rows(call.card, cells, 6) if call.card else [],
    )
    picker.index = calls.index(last) if last else 0
    return picker


def _card_pager(call: CallEntry, tasks: Tasks, copier: Copier) -> Pager:
    from moqi.render.cards import card_lines
    from moqi.render.source import card_source
    from moqi.render.unfolding import Unfolding
    from moqi.transcript.kinds import call_label

    card, title = call.card, f"{call_label(call)}  {call.title[:300]}"
    assert card
    pager = Pager(title, lambda cells: Unfolding([], *card_lines(card, cells)))
    pager.bind("y", t("copy.hint"), lambda: tasks.start(copier.copy_text(card_source(card).text)))
    return pager


@slots.hint
def marks_keys(viewport: Viewport, keymap: Keymap) -> list[Row]:
    marks, label = viewport.marks, keymap.label
    if not marks:
        return []
    close = (label("unmark"), t("find.close"))
    if marks.call and not marks.selection:
        move = (f"{label('previous_call')}/{label('next_call')}", t("picker.move"))
        first = chrome.dotted(chrome.hints((label("open_call"), t("call.open_hint")), move))
        return [(("accent", ""), *first), *chrome.hints(close)]  # the accent outranks the facts
    if marks.selection or marks.turn:
        opens = [(label("output"), t("output.hint"))] if selected_calls(viewport) else []
        return chrome.hints((label("copy_selected"), t("copy.hint")), *opens, close)
    if not (isinstance(marks.search, Search) and marks.search.total):  # it is still counting
        return chrome.hints(close)
    counter = t("find.counter", number=marks.search.number, total=marks.search.total)
    steps = f"  {label('find_next')}/{label('find_previous')}"
    return [(("accent", counter), ("muted bold", steps)), *chrome.hints(close)]
