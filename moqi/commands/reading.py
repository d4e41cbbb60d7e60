"""Finding text, stepping through turns, and reading a tool's output in full."""

from moqi.chat.composer import Composer
from moqi.chat.flash import Flash
from moqi.chat.line_input import LineInput
from moqi.chat.marks import Marks
from moqi.chat.modals import Modals
from moqi.chat.pager import Pager
from moqi.chat.picker import Item, Picker
from moqi.chat.tabs import Tab
from moqi.chat.turns import finished_calls, selected_turn, step_turn
from moqi.chat.viewport import Viewport
from moqi.commands.services import Call
from moqi.commands.table import action, command, on
from moqi.errors import MoqiError
from moqi.protocol.messages import UserMessage
from moqi.render.entries import CallEntry
from moqi.text.clean import clean, one_line
from moqi.text.language import t

_MOST_CALLS = 500  # in the list, newest first


@command("find")
async def find(argument: str, tab: Tab, flash: Flash, run: Call) -> None:
    flag, _, rest = argument.partition(" ")
    if flag == "--sessions":
        from moqi.commands.resume import find_in_sessions

        run(find_in_sessions, argument=rest.strip(), tab=tab)
        return
    query = argument or await tab.modals.ask(LineInput(t("find.title")))
    if query and not await start_search(tab.viewport, query):
        flash(t("find.none", query=one_line(query)[:60]))


async def start_search(viewport: Viewport, query: str, entry: int = 0) -> bool:
    """Highlight the text, and go to its first match from that entry on. False if it has none."""
    from moqi.chat.search import Search

    viewport.marks = marks = Marks()
    if query := clean(query.strip().partition("\n")[0]):
        marks.search = search = Search(query, viewport, entry)
        await search.step(0)
        if search.total or viewport.marks.search is not search:  # or it was closed meanwhile
            return True
        marks.search = None
    return False


def _searching(viewport: Viewport, composer: Composer) -> bool:
    return viewport.marks.search is not None and not composer.text


@action("find_next", "n", group="read", when=_searching)
async def find_next(viewport: Viewport) -> None:
    if viewport.marks.search:
        await viewport.marks.search.step(1)


@action("find_previous", "N", group="read", when=_searching)
async def find_previous(viewport: Viewport) -> None:
    if viewport.marks.search:
        await viewport.marks.search.step(-1)


@action("unmark", "esc", "ctrl+c", group="read", when=lambda viewport: viewport.marks, rank=3)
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
    return finished_calls(viewport.entries[turn.start : turn.stop])


def _can_open(viewport: Viewport, composer: Composer) -> bool:
    return not composer.text and bool(selected_calls(viewport))


@command("output")
@action("output", "enter", group="read", when=_can_open, rank=3)
async def output(viewport: Viewport, modals: Modals, run: Call) -> None:
    """The calls of the selected turn, or else all of them."""
    calls = (selected_calls(viewport) or finished_calls(viewport.entries))[::-1][:_MOST_CALLS]
    if not calls:
        raise MoqiError(t("output.none"))
    if len(calls) == 1:
        await modals.ask(_card_pager(calls[0], run))
        return
    chosen = None
    while chosen := await modals.ask(_call_picker(calls, chosen)):
        await modals.ask(_card_pager(chosen, run))


def _call_picker(calls: list[CallEntry], last: CallEntry | None) -> Picker[CallEntry]:
    from moqi.render.cards import card_rows

    items = [
        Item(call, call.name, call.title, aside="✗" if call.result and call.result.failed else "")
        for call in calls
    ]
    picker = Picker(
        t("output.title"),
        items,
        preview=lambda call, cells: card_rows(call.card, cells, 6) if call.card else [],
    )
    picker.index = calls.index(last) if last else 0
    return picker


def _card_pager(call: CallEntry, run: Call) -> Pager:
    from moqi.commands.copying import copy_text
    from moqi.render.cards import card_lines
    from moqi.render.source import card_source
    from moqi.render.unfolding import Unfolding

    card, title = call.card, f"{call.name}  {call.title[:300]}"
    assert card
    pager = Pager(title, lambda cells: Unfolding([], *card_lines(card, cells)))
    pager.bind("y", t("copy.hint"), lambda: run(copy_text, text=card_source(card).text))
    return pager
