"""The one fold from Events to a transcript. Live, resumed, watched and exported sessions use it."""

from collections.abc import Iterable
from typing import TypeVar, cast

from msgspec.structs import replace

from moqi.host.paged import Paged
from moqi.protocol.asks import (
    Answer,
    ApprovalRequested,
    Approve,
    AskSettled,
    OpenAsks,
    QuestionsAsked,
)
from moqi.protocol.base import Event
from moqi.protocol.cards import changed_paths
from moqi.protocol.events import (
    Compacted,
    FilesTouched,
    LiveNotice,
    Notice,
    QueueChanged,
    Subagent,
    SubagentEdited,
    SubagentsChanged,
    TitleChanged,
    ToolOutput,
    ToolStarted,
    TurnEnded,
    TurnStarted,
)
from moqi.protocol.hooks import HookRunning
from moqi.protocol.messages import AssistantMessage, Reasoning, Text, ToolResult, UserMessage
from moqi.protocol.model import ReasoningDelta, Retrying, TextDelta, Waiting
from moqi.protocol.tools import Job, JobsChanged
from moqi.store.timeline import DELTAS, title_of
from moqi.text.language import t
from moqi.transcript.entries import (
    ApprovalEntry,
    CallEntry,
    ChangesEntry,
    DetailHint,
    Entry,
    NoticeEntry,
    PromptEntry,
    ReplyEntry,
    ThoughtEntry,
    TurnSummary,
)
from moqi.transcript.meter import Meter
from moqi.transcript.paging import EntryPaging

E = TypeVar("E", bound=Event)


class Transcript:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._recent: list[Entry] = []
        self.entries = Paged(self._recent, EntryPaging())
        self._past = 0  # of the recent ones, how many are from before the latest turn
        self._is_loading = True
        self.meter = Meter()
        self.title = ""
        self.running = False
        self.activity: Event | None = None  # the last sign of life in the running turn
        self.calls: dict[str, CallEntry] = {}  # those with no result yet
        self.asks = OpenAsks()  # ids of approvals and questions that wait for the user
        self._latest: dict[type[Event], Event] = {}
        self._streamed: list[ReplyEntry] = []  # of the step in flight
        self._names: dict[str, str] = {}  # of the last reply's calls
        self._approvals: dict[str, ApprovalRequested] = {}  # those that are open
        self._has_detail = False
        self._turn = TurnSummary()  # of the running turn, or else the last
        self._turn_began = self._cost_before = 0.0
        self._asked_at: float | None = None  # since when the turn has waited for the user
        for event in events:
            self.apply(event)
        self._is_loading = False

    def latest(self, kind: type[E]) -> E | None:
        """The last Event of this kind, which for a `...Changed` Event is the state now."""
        return cast("E | None", self._latest.get(kind))

    @property
    def kinds(self) -> list[type[Event]]:
        """Of the Events so far."""
        return list(self._latest)

    @property
    def waiting_prompts(self) -> list[str]:
        """Those that have not been sent yet, in the order in which they will be."""
        queue = self.latest(QueueChanged)
        return [*queue.steering, *queue.queued] if queue else []

    @property
    def jobs(self) -> list[Job]:
        return now.jobs if (now := self.latest(JobsChanged)) else []

    @property
    def running_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.ended is None]

    @property
    def subagents(self) -> list[Subagent]:
        return now.subagents if (now := self.latest(SubagentsChanged)) else []

    @property
    def running_subagents(self) -> list[Subagent]:
        return [each for each in self.subagents if each.status == "running"]

    @property
    def thought_heading(self) -> str:
        """The latest in the reasoning that is arriving."""
        last = self._streamed[-1] if self._streamed else None
        return last.heading() if isinstance(last, ThoughtEntry) else ""

    def final_until(self, start: int, folding: bool) -> int:
        """Where the entries end, from `start` on, that will never look different. In a running
        turn, text is final only once a call or a prompt follows it: until then a retry may take it
        back. With `folding`, a run of reads is final only once something else follows it."""
        end = start
        for index in range(start, len(self.entries)):
            entry = self.entries[index]
            if not entry.settled():
                break
            if not self.running or isinstance(entry, PromptEntry):
                end = index + 1
            elif isinstance(entry, CallEntry):
                from moqi.transcript.runs import run_of

                if not (folding and (run := run_of(entry, thinking=False))):
                    end = index + 1
                elif not (entry.before and entry.before.run is run):
                    end = index
        return end

    def add(self, entry: Entry) -> None:
        self._recent.append(entry)

    def replace_last(self, entry: Entry) -> None:
        self._recent[-1] = entry

    def apply(self, event: Event) -> None:
        self._latest[type(event)] = event
        match event:
            case TextDelta():
                self._stream(ReplyEntry, event)
            case ReasoningDelta():
                self._stream(ThoughtEntry, event)
            case AssistantMessage():
                self._settle(event)
            case UserMessage():
                self.title = self.title or title_of([event])
                self.add(PromptEntry(event))
            case ToolStarted() | ToolOutput() | ToolResult():
                self._call(event)
            case FilesTouched():
                self._touched(event)
            case ApprovalRequested() | QuestionsAsked() | AskSettled():
                self._ask(event)
            case TurnStarted():
                self.running, self.activity, self._streamed = True, event, []
                self._turn.latest, self._turn = False, TurnSummary()
                self._past = len(self._recent)
                self._turn_began, self._cost_before = event.at, self.meter.cost or 0
            case TurnEnded():
                self._end_turn(event)
            case Retrying():
                self._replace_streamed([])
                self.activity = event
            case Waiting():
                goes_on = event.size and self.activity  # so its clock does not start again
                self.activity = replace(event, at=goes_on.at) if goes_on else event
            case HookRunning() if self.running:
                self.activity = event
            case Notice() | LiveNotice():
                self.add(NoticeEntry(event.text, event.level))
            case Compacted():
                self.add(NoticeEntry(t("transcript.compacted")))
                self.activity = event
            case TitleChanged():
                self.title = title_of([event])
            case SubagentEdited():
                self._turn.other_paths += event.paths
        self.meter.apply(event)
        if not (self._is_loading or isinstance(event, DELTAS)):
            self._past -= self.entries.page_out(self._past)

    def _stream(self, kind: type[ReplyEntry], delta: TextDelta | ReasoningDelta) -> None:
        if not self._streamed or type(self._streamed[-1]) is not kind:
            self._finish_streamed()
            self._streamed.append(kind())
            self.add(self._streamed[-1])
        if type(self.activity) is not type(delta):
            self.activity = delta
        self._streamed[-1].deltas.append(delta.text)

    def _settle(self, message: AssistantMessage) -> None:
        """Swap the streamed entries for the message's, keeping those that are already right."""
        streamed = {(type(entry), entry.source): entry for entry in self._streamed}
        entries = []
        for part in message.parts:
            if isinstance(part, Text | Reasoning) and part.text and not part.text.isspace():
                kind = ReplyEntry if isinstance(part, Text) else ThoughtEntry
                key = kind, part.text
                entries.append(streamed.pop(key) if key in streamed else kind(part.text))
                entries[-1].finish(part.text)
        self._replace_streamed(entries)
        self._names = {call.id: call.name for call in message.calls}
        self.activity = message

    def _replace_streamed(self, entries: list[ReplyEntry]) -> None:
        if not self._streamed:
            self._recent += entries
            return
        self._finish_streamed()
        start = len(self._recent)
        while self._streamed and self._streamed[0] not in self._recent[start : start + 1]:
            start -= 1
        others = [entry for entry in self._recent[start:] if entry not in self._streamed]
        self._recent[start:] = [*entries, *others]
        self._streamed = []

    def _finish_streamed(self) -> None:
        for entry in self._streamed:
            entry.finish()

    def _call(self, event: ToolStarted | ToolOutput | ToolResult) -> None:
        call = self.calls.get(event.call_id)
        if call is None:
            if isinstance(event, ToolOutput):
                return
            call = self.calls[event.call_id] = self._add_call(event)
        if isinstance(event, ToolStarted):
            call.name, call.title = event.name, event.title
            call.kind = event.kind
        elif isinstance(event, ToolOutput):
            call.tail = event.tail
            return
        else:
            call.result, call.tail = event, ""
            call.changed += event.changed
            call.more_changed += event.more_changed
            self._has_detail |= call.card is not None
            if self.running:  # the user's change to a note comes outside any turn
                self.activity = event
            del self.calls[event.call_id]
        if call.standing or (call.before and call.before.run):  # none has, as a log loads
            call.regroup()

    def _add_call(self, event: ToolStarted | ToolResult) -> CallEntry:
        at = len(self._recent) - 1
        follows_call = at >= 0 and type(self._recent[at]) in (CallEntry, ChangesEntry)
        call = CallEntry(self._names.get(event.call_id, ""), "", event.at, follows_call)
        while at > 0 and type(self._recent[at]) is ThoughtEntry:
            at -= 1
        if at >= 0 and isinstance(before := self._recent[at], CallEntry):
            before.after, call.before = call, before
        call.index = len(self.entries)
        self._turn.calls.append(call)
        self._recent.append(call)
        return call

    def _touched(self, event: FilesTouched) -> None:
        """A settled row may have been printed already, so later news is an entry of its own."""
        if call := self.calls.get(event.call_id):
            call.changed += event.changed
            call.more_changed += event.more_changed
            call.regroup()
            return
        if self.running:
            self._turn.other_paths += changed_paths(None, event.changed)
            self._turn.unnamed_files += event.more_changed
        last = self._recent[-1] if self._recent else None
        result = last.result if isinstance(last, CallEntry) else None
        self.add(ChangesEntry(event, result is not None and result.call_id == event.call_id))

    def _ask(self, event: ApprovalRequested | QuestionsAsked | AskSettled) -> None:
        """Neither a call's clock nor the turn's runs while the user decides."""
        self.asks.track(event)
        if isinstance(event, ApprovalRequested):
            self._approvals[event.id] = event
        elif isinstance(event, AskSettled):
            asked = self._approvals.pop(event.id, None)
            if asked and isinstance(event.answer, Approve):
                self._approved(asked, event.answer)
        if self.asks and self._asked_at is None and self.running:
            self._asked_at = event.at
        elif not self.asks and self._asked_at is not None:
            self._turn_began, self._asked_at = self._turn_began + event.at - self._asked_at, None
        for call in self.calls.values():
            call.plan = _plan_in(event, call) or call.plan
            call.regroup()
            if call.waiting and not self.asks:
                call.waiting = False
                call.started += event.at - call.waiting_since
            elif not isinstance(event, AskSettled) and not event.asker and not call.waiting:
                call.waiting, call.waiting_since = True, event.at

    def _approved(self, asked: ApprovalRequested, answer: Approve) -> None:
        """A request names no call, but repeats its title."""
        own = () if asked.asker or asked.host or asked.tool == "hook" else self.calls.values()
        if same := [call for call in own if call.title == asked.title]:
            min(same, key=lambda call: len(call.approvals)).approvals += ((asked, answer),)
        else:
            from moqi.transcript.approvals import verdict_line

            follows_one = bool(self._recent) and isinstance(self._recent[-1], ApprovalEntry)
            self.add(ApprovalEntry(verdict_line(asked, answer), follows_one))

    def _end_turn(self, event: TurnEnded) -> None:
        self._finish_streamed()
        for call in self.calls.values():
            call.abandoned = True
            call.regroup()
        if self._has_detail:
            self.add(DetailHint())
        if event.outcome == "interrupted":
            self.add(NoticeEntry(event.error or t("transcript.interrupted")))
        elif event.error:
            self.add(NoticeEntry(event.error, "error"))
        if self.running:
            # One that was interrupted may have been cut off by a crash, and ended days later.
            self._turn.seconds = (
                0 if event.outcome == "interrupted" else event.at - self._turn_began
            )
            self._turn.cost = (self.meter.cost or 0) - self._cost_before
            self.add(self._turn)
        self._asked_at = None
        self.running, self.activity, self._has_detail = False, None, False
        self._streamed, self.calls = [], {}
        self.asks.end_turn()


def _plan_in(event: ApprovalRequested | QuestionsAsked | AskSettled, call: CallEntry) -> str:
    """The plan that an open call puts to the user, or their edit of it."""
    match event:
        case QuestionsAsked(questions=[question], asker="") if question.detail:
            from moqi.transcript.kinds import kind_of

            return question.detail if call.kind == "switch_mode" or kind_of(call) == "plan" else ""
        case AskSettled(answer=Answer(replies=[reply])) if call.plan:
            return reply.plan
    return ""
