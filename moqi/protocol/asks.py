"""When a backend stops for the user: an Event asks, an Op answers, an Event settles it."""

import asyncio
import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, get_args

from moqi.host.paged import of_kind
from moqi.protocol.base import Emit, Event, Op, Value
from moqi.protocol.cards import Card, DiffCard
from moqi.text.language import t
from moqi.text.redact import search_ahead

Mode = Literal["read-only", "ask", "auto", "full"]
MODES: tuple[Mode, ...] = get_args(Mode)
Choice = Literal["once", "session", "project", "deny"]


class Access(Value):
    """One thing that a tool call will touch."""

    # The browser's: "local" reaches a port of the user's loopback, "use" may change something on
    # the user's dev server, and "submit" on any other site.
    kind: Literal["read", "write", "run", "network", "tool", "local", "use", "submit"]
    target: str  # an absolute path, a shell command, a URL, or the name of an outside tool
    unsandboxed: bool = False  # a command that the model wants run outside the sandbox
    job: str = ""  # if the "run" is input to a job, that job's command
    job_is_confined: bool = False
    memory: str = ""  # if the `memory` tool writes a note, whose: "project" or "user"


class ApprovalRequested(Event):
    id: str
    tool: str
    title: str
    preview: Card | None = None  # the whole command or diff
    reason: str = ""
    choices: list[Choice] = []
    grant: str = ""  # what "session" and "project" would allow from now on
    asker: str = ""  # the subagent's name, when one asks
    host: str = ""  # the one that a command wants to reach, when it asks as it runs
    offers_auto: bool = False  # whether `Approve.auto` may be chosen
    later_edits: list[DiffCard] = []  # of the same reply, which one answer may settle too

    @property
    def whole_preview(self) -> Card | None:
        """With the later edits."""
        if not isinstance(self.preview, DiffCard):
            return self.preview
        return DiffCard([file for card in (self.preview, *self.later_edits) for file in card.files])


class Approve(Op):
    id: str
    choice: Choice
    reason: str = ""  # told to the model with a denial
    auto: bool = False  # with "once": switch to auto, and remember that for the project
    later_edits: bool = False  # the choice is for those too; otherwise each asks in its turn
    by: str = ""  # "program" if a callback answered, and not a person


class Option(Value):
    label: str
    description: str = ""
    preview: str = ""
    auto: bool = False  # it approves a plan, and switches to auto for the project


class Reply(Value):
    selected: list[str] = []
    text: str = ""
    plan: str = ""  # the plan under review, if the user has edited it


class Question(Value):
    question: str
    options: list[Option] = []
    multiple: bool = False
    header: str = ""
    detail: str = ""  # Markdown, such as the plan under review
    plan_review: bool = False  # the first option approves
    default: Reply | None = None


class Elicitation(Value):
    """An MCP server asks the user to fill in a form, or to open a page. An `Answer` with no
    replies declines, and one with None cancels."""

    server: str
    message: str
    schema: dict[str, Any] = {}  # of the form; each property is one question
    url: str = ""


class QuestionsAsked(Event):
    id: str
    questions: list[Question]
    asker: str = ""
    elicitation: Elicitation | None = None


class Answer(Op):
    id: str
    replies: list[Reply] | None  # None leaves the questions unanswered


class AskSettled(Event):
    id: str
    answer: Approve | Answer | None = None  # None when the turn ended first


class OpenAsks(set[str]):
    """The ids of the approvals and questions that wait for the user."""

    def __init__(self) -> None:
        super().__init__()
        self.lasting: set[str] = set()  # a job, server or subagent may wait after the turn

    def track(self, event: Event) -> None:
        if isinstance(event, ApprovalRequested | QuestionsAsked):
            self.add(event.id)
            if (
                (event.host or event.asker)
                if isinstance(event, ApprovalRequested)
                else event.elicitation
            ):
                self.lasting.add(event.id)
        elif isinstance(event, AskSettled):
            self.discard(event.id)
            self.lasting.discard(event.id)

    def end_turn(self) -> None:
        self.intersection_update(self.lasting)


def ask_id() -> str:
    return os.urandom(6).hex()


class Asker:
    """The backend's side of asking. With nobody there, every ask comes back as None."""

    def __init__(self, emit: Emit, *, attended: bool) -> None:
        self.attended = attended
        self._emit = emit
        self._open: dict[str, asyncio.Future[Approve | Answer]] = {}

    async def approval(self, request: ApprovalRequested) -> Approve | None:
        answer = await self._ask(request)
        return answer if isinstance(answer, Approve) else None

    async def questions(self, request: QuestionsAsked) -> list[Reply] | None:
        answer = await self._ask(request)
        return answer.replies if isinstance(answer, Answer) else None

    def answer(self, op: Approve | Answer) -> bool:
        """Pass on an answer. False if nothing waits for it."""
        waiting = self._open.get(op.id)
        if waiting is None or waiting.done():
            return False
        waiting.set_result(op)
        return True

    def reply(self, op: Answer, events: Sequence[Event], send: Callable[[str], None]) -> None:
        """Pass on replies. If their call has ended, `send` gets them as the text of a prompt."""
        if self.answer(op) or not op.replies or op.id in self._open:  # another answer came first
            return
        if asked := unanswered(events).get(op.id):
            send(answers_text(asked.questions, op.replies, t("agent.skipped")))
            self._emit(AskSettled(op.id, op))

    async def _ask(self, request: ApprovalRequested | QuestionsAsked) -> Approve | Answer | None:
        if not self.attended:
            return None
        await search_ahead(request)
        answer: Approve | Answer | None = None
        self._open[request.id] = asyncio.get_running_loop().create_future()
        self._emit(request)
        try:
            answer = await self._open[request.id]
        finally:
            del self._open[request.id]
            self._emit(AskSettled(request.id, answer))
        return answer


def unanswered(events: Sequence[Event]) -> dict[str, QuestionsAsked]:
    """By id, the questions that still take an `Answer`. A plan's review ends with its call, and
    so does a server's form."""
    waiting: dict[str, QuestionsAsked] = {}
    for event in of_kind(events, QuestionsAsked, AskSettled):
        match event:
            case QuestionsAsked(elicitation=None):
                if not any(each.plan_review for each in event.questions):
                    waiting[event.id] = event
            case AskSettled(answer=Answer(replies=list())):
                waiting.pop(event.id, None)
    return waiting


def answers_text(questions: Sequence[Question], replies: Sequence[Reply], skipped: str) -> str:
    answers = ("; ".join(filter(None, [*reply.selected, reply.text])) for reply in replies)
    pairs = zip(questions, answers, strict=False)
    return "\n".join(f"{each.question}\n→ {answer or skipped}" for each, answer in pairs)
