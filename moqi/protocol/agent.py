"""The Events and Ops of an agent that moqi can see into: its own, and dsh through the bridge."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from msgspec.structs import replace

from moqi.protocol.base import Emit, Event, LiveEvent, Op, Value, latest
from moqi.protocol.cards import changed_paths
from moqi.protocol.events import Spent, Subagent, SubagentEdited, SubagentsChanged, ToolStarted
from moqi.protocol.messages import AssistantMessage, ToolResult, ToolSpec, UserMessage
from moqi.protocol.model import Retrying

_LISTED = 50  # subagents


class Note(Event):
    """Something that moqi told the model. The transcript does not show it."""

    text: str = ""
    facts: dict[str, int] = {}  # by topic, a checksum of what the model now takes to be so


class ToolsLoaded(Event):
    """Tools that the model has from here on, beside those of the `ContextSet`."""

    tools: list[ToolSpec]


class OutputDropped(Event):
    """The model now sees a short note in place of the results of these calls."""

    call_ids: list[str]


class MeasureContext(Op):
    """`ContextMeasured` answers."""


class ContextPart(Value):
    kind: str
    tokens: int
    items: list[tuple[str, int]] = []  # what it is made of, by name, the largest first


class ContextMeasured(LiveEvent):
    """What the next request would hold. The parts are estimates, scaled to add up to the total."""

    parts: list[ContextPart]
    size: int = 0  # of the context; 0 when unknown
    compacts_at: int = 0
    counted: bool = False  # the total rests on the service's own count
    unloaded: int = 0  # tools that have yet to be asked for
    dropped: int = 0  # results that have given way to a note


class AskAside(Op):
    """A side question, with no tools, that leaves the conversation as it is.

    It ends the one before it, so without a question it only does that.
    """

    question: UserMessage | None = None


class AsideDelta(LiveEvent):
    text: str
    restart: bool = False  # the request is being retried, so the text so far is void


class AsideEnded(LiveEvent):
    error: str = ""


class SubagentActivity(LiveEvent):
    """The call that a running subagent has just begun."""

    session_id: str
    activity: str


class StopSubagent(Op):
    """Those that it has started stop with it. Its parent gets what it had so far."""

    session_id: str


class ListCommands(Op):
    """Look for skills and templates again, and announce them if they have changed."""


class SuggestTitle(Op):
    """Have the model name the session, if its first turn has just ended and it has no name."""


class CallTool(Op):
    """Run a tool as a turn of its own, through the permission gate but with no model."""

    name: str
    arguments: dict[str, Any] = {}


# `unknown` if the model has not said; `stopped` if the turn failed or was interrupted.
StepStatus = Literal["done", "blocked", "incomplete", "unknown", "stopped"]


class NextStep(Value):
    name: str  # a template's or a skill's
    arguments: str = ""
    why: str = ""
    fresh: bool = False  # it starts without the conversation so far
    suggested: bool = False  # by the model

    @property
    def command(self) -> str:
        return f"/{self.name} {self.arguments}".rstrip()


class StepsOffered(Event):
    """A template with a `next` has ended, and the user is to choose what follows."""

    after: str
    steps: list[NextStep] = []
    status: StepStatus = "unknown"
    note: str = ""
    untrusted: list[str] = []  # the files that kept the first step from running unasked


class TakeStep(Op):
    """Of those last offered. During a turn it is queued."""

    number: int = 1
    arguments: str = ""  # in place of its own

    @classmethod
    def typed(cls, text: str) -> Self:
        """From what follows `/next`."""
        number, *arguments = text.split(maxsplit=1) or ["1"]
        return cls(
            int(number) if number.isdecimal() and number[9:] == "" else 0, "".join(arguments)
        )


class SubagentList:
    """A session's subagents, as its log lists them."""

    def __init__(self, events: Sequence[Event], emit: Emit) -> None:
        self._emit = emit
        past = latest(events, SubagentsChanged)
        self._all = {each.session_id: each for each in (past.subagents if past else [])}

    @property
    def entries(self) -> list[Subagent]:
        return list(self._all.values())

    def change(self, session_id: str, **fields: object) -> None:
        self.update(replace(self._all[session_id], **fields))

    def update(self, entry: Subagent) -> None:
        self._all[entry.session_id] = entry
        recent = self.entries[-_LISTED:]
        older = (each for each in self.entries[:-_LISTED] if each.status == "running" or each.owed)
        self._all = {each.session_id: each for each in (*older, *recent)}
        self._emit(SubagentsChanged(self.entries))

    def interrupt_running(self) -> None:
        """For those that ended with the process that ran them."""
        for entry in list(self._all.values()):
            if entry.status == "running":
                self.update(replace(entry, status="interrupted"))

    def relay(self, session_id: str, event: Event) -> None:
        """Tell the parent what a subagent is doing, and what it spends."""
        match event:
            case ToolStarted():
                self._emit(SubagentActivity(session_id, f"{event.name} {event.title[:200]}"))
            case ToolResult():
                if paths := changed_paths(None if event.failed else event.card, event.changed):
                    self._emit(SubagentEdited(paths))
            case Retrying() if event.attempt:
                self._emit(SubagentActivity(session_id, event.reason))
            case AssistantMessage() | Spent() if event.usage:
                self._emit(Spent("subagent", event.usage, event.model))
