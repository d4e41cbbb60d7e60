"""The things in a transcript, as plain data."""

from functools import cached_property
from typing import Literal

from msgspec import Struct

from moqi.host.regex import regex
from moqi.protocol.asks import ApprovalRequested, Approve
from moqi.protocol.cards import Card, ChangedFile, CommandCard, DiffCard, TextCard, changed_paths
from moqi.protocol.events import FilesTouched, Level
from moqi.protocol.messages import ToolResult, UserMessage

_HEADING = regex(r"(?m)^(?:\*\*([^*\n]{1,200})\*\*[ \t]*|#{1,6} +([^\n]{1,200}))\n")
_LONGEST_HEADING = 220
_FENCED = regex(r"(?s)(`{3,})\w*\n(.*)\n\1")
_EXIT_CODE = regex(r"Exit code (\d{1,3})(?:\n|$)")


class Entry:
    @property
    def source(self) -> str:
        """The text as it was written."""
        return ""

    def settled(self) -> bool:
        """False while it is at work, and so may still change."""
        return True


class PromptEntry(Entry):
    def __init__(self, message: UserMessage) -> None:
        self.message = message

    @property
    def source(self) -> str:
        return self.message.text


class ReplyEntry(Entry):
    def __init__(self, text: str = "") -> None:
        """With no text, it is a reply that is still arriving."""
        self.arriving = not text
        self.deltas: list[str] = []  # while it arrives
        self._text = text

    @property
    def source(self) -> str:
        return "".join(self.deltas) if self.arriving else self._text

    def finish(self, text: str = "") -> None:
        """No more will arrive. `text` is the message's copy of it, which need not be held twice."""
        self._text, self.deltas, self.arriving = text or self.source, [], False


class ThoughtEntry(ReplyEntry):
    """The model's reasoning."""

    _heading = _line = ""
    _scanned = 0  # deltas

    def heading(self) -> str:
        """The latest so far, while it arrives. Only what is new is read."""
        if self._scanned < len(self.deltas):
            text = self._line + "".join(self.deltas[self._scanned :])
            self._scanned = len(self.deltas)
            self._line = text.rpartition("\n")[2][:_LONGEST_HEADING]
            for bold, marked in _HEADING.findall(text)[-1:]:
                self._heading = bold or marked
        begun = _HEADING.match(self._line + "\n")  # it may yet turn out to start a sentence
        return (begun and begun[1]) or self._heading


def _unfenced(text: str) -> str:
    """Claude puts a tool's result in a Markdown fence."""
    fenced = text.startswith("```") and _FENCED.fullmatch(text)
    return fenced[2] if fenced else text


def _as_printed(card: CommandCard) -> CommandCard:
    """Claude gives no exit status, but starts the output with one that is not 0."""
    if (output := _unfenced(card.output)) is card.output:
        return card
    if failed := _EXIT_CODE.match(output):
        return CommandCard(card.command, output[failed.end() :], int(failed[1]))
    return CommandCard(card.command, output)


Verb = Literal["read", "search", "list"]


class Look(Struct, frozen=True):
    verb: Verb
    subject: str  # a path or a pattern


class Standing(Struct):
    """All about a call that decides its place in a run."""

    looks: list[Look]
    failed: bool
    unseen: bool  # a change to the todo list, which has a place of its own above the composer
    joins: bool


class CallRun:
    """Neighbouring calls that only read, search and list."""

    def __init__(self, thinking: bool) -> None:
        self.thinking = thinking
        self.valid = True  # until one of them, or a neighbour, changes
        self.calls: list[CallEntry] = []
        self.shown: list[CallEntry] = []  # those with rows even while it is closed
        self.busy: CallEntry | None = None  # the last that has not ended
        self.failures = 0
        self.subjects: dict[Verb, list[str]] = {"read": [], "search": [], "list": []}

    def add(self, call: "CallEntry", standing: Standing) -> None:
        if standing.unseen:
            return
        if standing.failed or call.waiting or not self.calls:
            self.shown.append(call)
        self.calls.append(call)
        if not call.settled():
            self.busy = call
        if standing.failed:
            self.failures += 1
            return
        for look in standing.looks:
            self.subjects[look.verb].append(look.subject)

    def settled(self) -> bool:
        return self.busy is None


class CallEntry(Entry):
    kind = ""  # as another agent gave it
    plan = ""  # that it put to the user
    approvals: tuple[tuple[ApprovalRequested, Approve], ...] = ()
    # Its neighbours, if at most reasoning comes between, and their run once that has been drawn.
    before: "CallEntry | None" = None
    after: "CallEntry | None" = None
    run: CallRun | None = None
    standing: Standing | None = None
    index = 0  # among the entries, when it was added
    had_before = False  # when it was pickled

    def __init__(self, name: str, title: str, started: float, follows_call: bool = False) -> None:
        self.name, self.title, self.started, self.follows_call = name, title, started, follows_call
        self.result: ToolResult | None = None
        self.tail = ""  # of its output, while it runs
        self.waiting = False  # for the user
        self.waiting_since = 0.0
        self.abandoned = False  # its turn ended with no result
        self.changed: list[ChangedFile] = []  # by a command or an outside tool
        self.more_changed = 0

    def __getstate__(self) -> dict[str, object]:
        alone = {"before": None, "after": None, "run": None, "standing": None}
        return vars(self) | alone | {"had_before": self.before is not None}

    @property
    def card(self) -> Card | None:
        if self.result is None:
            return None
        card, text = self.result.card, self.result.text
        if isinstance(card, CommandCard) and card.status is None and not card.note:
            return _as_printed(card)
        return card or (TextCard(_unfenced(text)) if text else None)

    @property
    def source(self) -> str:
        return self.result.text if self.result else ""

    def settled(self) -> bool:
        return self.result is not None or self.abandoned

    def regroup(self) -> None:
        """It has changed, and so may the runs around it."""
        self.standing = None
        for call in (self.before, self, self.after):
            if call and call.run:
                call.run.valid = False


class ChangesEntry(Entry):
    """Files that changed after a call had ended, or with no call at all."""

    def __init__(self, event: FilesTouched, under_call: bool) -> None:
        self.by, self.changed, self.more_changed = event.by, event.changed, event.more_changed
        self.under_call = under_call  # the entry before it is that call's

    @property
    def source(self) -> str:
        from moqi.transcript.changed import touched_line

        return touched_line("" if self.under_call else self.by, self.changed, self.more_changed)


class NoticeEntry(Entry):
    def __init__(self, text: str, level: Level = "info") -> None:
        self.text, self.level = text, level

    @property
    def source(self) -> str:
        return self.text


class ApprovalEntry(NoticeEntry):
    """An answer that belongs to no call's row: to a subagent, or about a host or a hook."""

    def __init__(self, text: str, follows_one: bool) -> None:
        super().__init__(text)
        self.follows_one = follows_one


class DetailHint(Entry):
    """Ends a turn whose calls have more to show."""


class TurnSummary(Entry):
    """What a turn took and did. It is filled in as the turn runs, and added at its end."""

    def __init__(self) -> None:
        self.seconds = self.cost = 0.0  # 0 when unknown
        self.calls: list[CallEntry] = []
        self.other_paths: list[str] = []  # changed by subagents, jobs, or with no call
        self.unnamed_files = 0
        self.latest = True

    def __getstate__(self) -> dict[str, object]:
        """Its calls are entries of their own."""
        return vars(self) | {"files": self.files, "calls": []}

    @cached_property
    def files(self) -> int:
        """How many were changed."""
        paths = set(self.other_paths)
        for call in self.calls:
            done = call.result is not None and not call.result.failed and call.name != "memory"
            paths.update(changed_paths(call.card if done else None, call.changed))
            if done and call.kind in ("edit", "delete") and not isinstance(call.card, DiffCard):
                paths.update(filter(None, call.title.split(", ")))  # an agent that gave no diff
        return len(paths) + self.unnamed_files + sum(call.more_changed for call in self.calls)
