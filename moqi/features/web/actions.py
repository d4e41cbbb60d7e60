"""All that the page can do. It cannot change the permission mode, or run a command itself."""

import asyncio
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple
from weakref import WeakKeyDictionary

from msgspec import Meta, Struct

from moqi.app.asks import stop_asker
from moqi.app.sending import app_command, with_files
from moqi.app.tabs import Tab, Tabs
from moqi.errors import MoqiError
from moqi.features.approvals import PanelAnswer, approval_op, approval_rows
from moqi.features.questions.timed import TimedPanel
from moqi.features.steering import unqueue_last
from moqi.features.undo import preview_rows
from moqi.features.web.asks import Ask, Given, offered_choices, open_asks, replies_to
from moqi.host.tasks import spawn
from moqi.launch import undoing
from moqi.launch.undo_preview import UndoPreview
from moqi.protocol.asks import Answer, ApprovalRequested, Approve, QuestionsAsked
from moqi.protocol.events import Notice, TurnStarted
from moqi.protocol.messages import Image, UserMessage
from moqi.protocol.ops import Interrupt, Prompt, SetPlan, When
from moqi.store.paths import resolve
from moqi.store.prompts import Draft
from moqi.text.clean import one_line
from moqi.text.language import t
from moqi.text.redact import search_ahead
from moqi.text.rows import Row, shorten

_MOST_PICTURES = 10
_REMEMBERED = 1000  # orders


class Deed(Struct, tag_field="do", tag=str.lower):
    pass


class Picture(Struct):
    name: str
    data: bytes


class Say(Deed):
    text: str
    when: When = "steer"
    pictures: list[Picture] = []


class Stop(Deed):
    send_queue: bool = False


class TakeBack(Deed):
    """The last prompt that waits."""


class Decide(Deed):
    id: str
    choice: PanelAnswer
    reason: str = ""


class Respond(Deed):
    id: str
    answers: list[Given] | None  # None leaves it for later; an empty list declines a server's form


class Hold(Deed):
    """The user has begun to answer, so a question's time stops."""

    id: str


class Plan(Deed):
    on: bool


class Start(Deed):
    pass


class Resume(Deed):
    session: str


class Seen(Deed):
    pass


class Preview(Deed):
    of: Literal["undo", "redo"]
    count: int = 1


class Restore(Deed):
    id: str
    choice: Annotated[int, Meta(ge=0)]


class Order(Struct):
    run: str  # of the page, so that what was meant for an earlier moqi is not done again
    key: Annotated[str, Meta(min_length=1, max_length=64)]  # the same each time that it is sent
    tab: str
    deed: (
        Say | Stop | TakeBack | Decide | Respond | Hold | Plan | Start | Resume | Seen | Preview
    ) | Restore


class _Shown(NamedTuple):
    id: str
    preview: UndoPreview
    since: object  # the last turn and the last report of an undo


def open_tab(tabs: Tabs, id: str) -> Tab:
    if not isinstance(tab := tabs.find(id), Tab):
        raise MoqiError(t("web.gone"))
    return tab


class Actions:
    def __init__(self, tabs: Tabs) -> None:
        self.run = os.urandom(8).hex()
        self._tabs = tabs
        self._orders: dict[str, asyncio.Task[object]] = {}
        self._in_turn = asyncio.Lock()  # prompts keep their order, though one has files to read
        self._previews: WeakKeyDictionary[Tab, _Shown] = WeakKeyDictionary()
        self._answered = ""

    async def carry_out(self, order: Order) -> object:
        """Once, however often it comes, and to its end even if the connection drops."""
        if order.run != self.run:
            raise MoqiError(t("web.restarted"))
        if order.key not in self._orders:
            self._orders[order.key] = spawn(self._outcome(order))
            if len(self._orders) > _REMEMBERED:
                del self._orders[next(iter(self._orders))]
        if isinstance(outcome := await asyncio.shield(self._orders[order.key]), _Refused):
            raise MoqiError(outcome.why)
        return outcome

    def reading(self, tab: Tab, id: str) -> Callable[[int], Sequence[Row]]:
        """What an approval or a preview says, for a width."""
        if (shown := self._previews.get(tab)) and shown.id == id:
            return partial(preview_rows, shown.preview)
        if isinstance(ask := self._ask(tab, id), ApprovalRequested):
            return partial(approval_rows, ask)
        raise MoqiError(t("web.gone"))

    async def _outcome(self, order: Order) -> object:
        try:
            return await self._do(order.deed, open_tab(self._tabs, order.tab))
        except MoqiError as error:
            return _Refused(str(error))

    async def _do(self, deed: Deed, tab: Tab) -> object:
        match deed:
            case Say():
                async with self._in_turn:
                    await self._say(tab, deed)
            case Stop():
                tab.submit(Interrupt(deed.send_queue))
            case TakeBack():
                return unqueue_last(tab) if tab.transcript.waiting_prompts else ""
            case Decide():
                await self._decide(tab, deed)
            case Respond():
                await self._respond(tab, deed)
            case Hold():
                for panel in tab.modals.all:
                    if isinstance(panel, TimedPanel) and panel.asked.id == deed.id:
                        panel.hold()
            case Plan():
                tab.submit(SetPlan(deed.on))
            case Start():
                return self._tabs.add(tab.session.afresh()).id
            case Resume():
                is_open = self._tabs.find(deed.session)
                return (
                    await self._tabs.show_stored(deed.session if is_open else resolve(deed.session))
                ).id
            case Seen():
                tab.presence.seen()
            case Preview():
                return await self._preview(tab, deed)
            case Restore():
                await self._restore(tab, deed)
        return None

    def _ask(self, tab: Tab, id: str) -> Ask:
        """Whoever answers first wins."""
        ask = next((each for each in open_asks(tab) if each.id == id), None)
        if ask is None or id == self._answered:
            raise MoqiError(t("web.settled"))
        return ask

    def _answer(self, tab: Tab, op: Approve | Answer) -> None:
        """An answer takes a moment to settle its ask, in which another page's could come."""
        self._ask(tab, op.id)
        tab.submit(op)
        self._answered = op.id

    async def _say(self, tab: Tab, deed: Say) -> None:
        message, warnings = await _message(tab, deed)
        await search_ahead(message)
        if tab not in self._tabs.slots:  # it was closed while the files were read
            raise MoqiError(t("web.gone"))
        if not message.is_empty:
            tab.submit(Prompt(message, deed.when))
        for warning in warnings:
            tab.session.notify(warning, "warning")

    async def _decide(self, tab: Tab, deed: Decide) -> None:
        ask = self._ask(tab, deed.id)
        if not (
            isinstance(ask, ApprovalRequested) and deed.choice in await offered_choices(tab, ask)
        ):
            raise MoqiError(t("web.not_offered"))
        if deed.choice == "stop":
            stop_asker(tab, self._ask(tab, ask.id).asker)
        self._answer(tab, approval_op(ask, deed.choice, deed.reason.strip()))

    async def _respond(self, tab: Tab, deed: Respond) -> None:
        if not isinstance(ask := self._ask(tab, deed.id), QuestionsAsked):
            raise MoqiError(t("web.not_offered"))
        replies = None
        if deed.answers is not None:
            declines = ask.elicitation and not deed.answers
            replies = [] if declines else await replies_to(tab, ask, deed.answers)
        self._answer(tab, Answer(ask.id, replies))

    async def _preview(self, tab: Tab, deed: Preview) -> object:
        """None if there is nothing to choose. The transcript then says why."""
        session = tab.session
        look = undoing.preview_undo if deed.of == "undo" else undoing.preview_redo
        if (preview := await look(session, deed.count)).empty:
            await undoing.restore(session, preview, [])
            return None
        shown = self._previews[tab] = _Shown(os.urandom(6).hex(), preview, _last_change(tab))
        return {
            "id": shown.id,
            "title": one_line(preview.title),
            "choices": [each.label for each in preview.choices],
            "safe": bool(preview.plan.files),  # whether the first touches nobody else's change
        }

    async def _restore(self, tab: Tab, deed: Restore) -> None:
        shown = self._previews.get(tab)
        if not shown or shown.id != deed.id or shown.since != _last_change(tab):
            raise MoqiError(t("web.stale"))
        if deed.choice >= len(choices := shown.preview.choices):
            raise MoqiError(t("web.not_offered"))
        del self._previews[tab]
        await undoing.restore(tab.session, shown.preview, choices[deed.choice].files)


class _Refused(NamedTuple):
    why: str


def _last_change(tab: Tab) -> object:
    return tab.transcript.latest(TurnStarted), tab.transcript.latest(Notice)


async def _message(tab: Tab, deed: Say) -> tuple[UserMessage, list[str]]:
    """With warnings of what was left out."""
    text = deed.text.replace("\r\n", "\n").strip()
    if text.startswith("!") or app_command(text, tab):
        name = "!" if text.startswith("!") else shorten(one_line(text[:200]), 30)
        raise MoqiError(t("web.terminal_only", command=name))
    if len(deed.pictures) > _MOST_PICTURES:
        raise MoqiError(t("web.too_many_pictures", count=_MOST_PICTURES))
    message, warnings = await with_files(Draft(text), tab.cwd)
    for picture in deed.pictures:
        name = one_line(picture.name[:200])
        try:
            message.images.append(await asyncio.to_thread(Image.fitted, picture.data, name))
        except ValueError as error:
            raise MoqiError(t("web.bad_image", name=name, cause=error)) from None
    return await tab.session.with_mcp(message, text), warnings
