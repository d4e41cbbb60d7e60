"""A session's turns as streams of Events, with its asks put to the program's callbacks."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import TypeVar, cast

from moqi.errors import MoqiError
from moqi.host.tasks import spawn
from moqi.launch import session as launch
from moqi.protocol.asks import Answer, ApprovalRequested, Approve, AskSettled, QuestionsAsked, Reply
from moqi.protocol.base import Event, Op, latest
from moqi.protocol.events import LiveNotice, TurnEnded, TurnStarted
from moqi.protocol.ops import Interrupt
from moqi.protocol.scripts import LimitReached
from moqi.text.language import t

T = TypeVar("T")

Approver = Callable[[ApprovalRequested], bool | Awaitable[bool]]
Answerer = Callable[[QuestionsAsked], list[Reply] | Awaitable[list[Reply] | None] | None]


class LimitError(MoqiError):
    """`max_turns` or `max_cost` stopped the turn. The session is whole."""

    def __init__(self, text: str, reached: LimitReached) -> None:
        super().__init__(text)
        self.reached = reached


class TurnRunner:
    """It runs one turn at a time: a new one stops the one before."""

    def __init__(
        self, inner: launch.Session, approve: Approver | None, answer: Answerer | None
    ) -> None:
        self._inner = inner
        self.approve = approve or (lambda _: False)
        self.answer = answer or (lambda _: None)
        self._turn: asyncio.Queue[Event] | None = None
        self._notices: list[LiveNotice] = []  # from between turns; the next turn yields them
        self._idle = asyncio.Event()
        self._idle.set()
        self._asks: dict[str, asyncio.Task[None]] = {}
        inner.journal.listen(self._hear)

    async def run(self, op: Op) -> AsyncGenerator[Event, None]:
        while not self._idle.is_set():
            self._inner.submit(Interrupt())
            await self._idle.wait()
        turn = self._turn = asyncio.Queue()
        try:
            self._inner.submit(op)
            while self._notices:
                yield self._notices.pop(0)
            while not isinstance(event := await turn.get(), TurnEnded):
                yield event
            yield event
        finally:
            if self._turn is turn:
                self._turn = None
                self._inner.submit(Interrupt())

    def _hear(self, event: Event) -> None:
        if self._turn:
            self._turn.put_nowait(event)
        elif isinstance(event, LiveNotice):
            self._notices.append(event)
        if isinstance(event, ApprovalRequested | QuestionsAsked):
            self._asks[event.id] = spawn(self._settle(event))
        elif isinstance(event, AskSettled) and event.id in self._asks:
            self._asks.pop(event.id).cancel()
        elif isinstance(event, TurnStarted):
            self._idle.clear()
        elif isinstance(event, TurnEnded):
            self._turn = None
            self._idle.set()

    async def _settle(self, ask: ApprovalRequested | QuestionsAsked) -> None:
        """A callback that raises has said no."""
        denial = Approve(ask.id, "deny", by="program")
        op = denial if isinstance(ask, ApprovalRequested) else Answer(ask.id, None)
        try:
            if isinstance(ask, QuestionsAsked):
                op = Answer(ask.id, await _resolved(self.answer(ask)))
            elif await _resolved(self.approve(ask)):
                op = Approve(ask.id, "once", by="program")
        finally:
            if self._asks.pop(ask.id, None):  # else it was settled meanwhile
                self._inner.submit(op)


async def finished(turn: AsyncIterator[Event]) -> list[Event]:
    """All its Events. Raises `MoqiError` unless it ended well."""
    events = [event async for event in turn]
    ended = cast(TurnEnded, events[-1])
    if ended.outcome == "failed" and (reached := latest(events, LimitReached)):
        raise LimitError(ended.error, reached)
    if ended.outcome != "done":
        raise MoqiError(ended.error or t("headless.interrupted"))
    return events


async def _resolved(value: T | Awaitable[T]) -> T:
    return cast(T, await value if inspect.isawaitable(value) else value)
