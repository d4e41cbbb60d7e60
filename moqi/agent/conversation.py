"""What the model knows, as a fold over the session's Events.

A live session and a resumed one go through the same fold, so both send the same bytes.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from moqi.agent.budget import context_tokens
from moqi.host.paged import Paged
from moqi.protocol.agent import Note, OutputDropped, ToolsLoaded
from moqi.protocol.asks import ApprovalRequested, AskSettled, OpenAsks, QuestionsAsked
from moqi.protocol.base import Event
from moqi.protocol.cards import ReadCard, TextCard
from moqi.protocol.events import (
    Compacted,
    ContextSet,
    Todo,
    TodosChanged,
    ToolStarted,
    TurnEnded,
    TurnStarted,
)
from moqi.protocol.hooks import PromptWithheld
from moqi.protocol.messages import (
    AssistantMessage,
    Attachment,
    Message,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    UserMessage,
)
from moqi.protocol.model import ReasoningDelta, Retrying, TextDelta
from moqi.providers.history import is_bound
from moqi.providers.tokens import estimate_message
from moqi.text.language import t
from moqi.tools.seen import after_loss

SUMMARY = (
    "The conversation so far was replaced by this summary. Carry on from it, and read a file "
    "again before you rely on its contents.\n\n"
)
WITHHELD = "[A prompt was withheld here. Do not act on it or ask for it.]"
FETCH_TOOL = "old_output"
NOT_RUN = "Not run: the turn was stopped first."
CUT_SHORT = "Stopped before it finished. It may have had some effect, so check before repeating it."


def as_note(text: str) -> UserMessage:
    return UserMessage("", [Attachment("", text)])


class Conversation:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.messages: list[Message] = []
        self.context: ContextSet | None = None
        self.loaded: set[str] = set()  # every tool that has been declared, in any context
        self.late: dict[str, int] = {}  # those that joined this one: after how many messages
        self.dropped = Paged[ToolResult]([])  # as they were; a note gives each one's place, from 1
        self.is_counted = False  # whether `used` rests on a count of the service's
        self.facts: dict[str, int] = {}
        self.todos: list[Todo] = []
        self.in_turn = False
        self._deltas: list[TextDelta | ReasoningDelta] = []
        self._unanswered: dict[str, ToolCall] = {}
        self._started: set[str] = set()
        self.asks = OpenAsks()
        self._fact_notes: set[int] = set()  # places in `messages`
        self._counted = (0, 0)  # (messages, their tokens with the context's), or zeros
        self._is_loading = True
        for event in events:
            self.apply(event)
        self._is_loading = False

    @property
    def used(self) -> int:
        """Tokens in the next request: the service's last count, and a guess at what came after."""
        upto, tokens = self._counted
        tokens = tokens if upto else context_tokens(self.context)
        tokens += sum(map(estimate_message, self.messages[upto:]))
        self._counted = (len(self.messages), tokens)
        return tokens

    def apply(self, event: Event) -> None:
        match event:
            case TextDelta() | ReasoningDelta():
                self._deltas.append(event)
            case UserMessage():
                self.messages.append(event)
            case AssistantMessage():
                self._add_reply(event)
            case ToolStarted():
                self._started.add(event.call_id)
            case ToolResult():
                self._started.discard(event.call_id)
                if self._unanswered.pop(event.call_id, None):
                    self.messages.append(event)
            case TurnStarted() | TurnEnded():
                self.in_turn = isinstance(event, TurnStarted)
            case Retrying():
                self._deltas.clear()
            case ApprovalRequested() | QuestionsAsked() | AskSettled():
                self.asks.track(event)
            case PromptWithheld():
                self._withhold(event.prompt_at)
            case Note():
                self._add_note(event)
            case ContextSet():
                self.context, self.late = event, {}
                self.loaded.update(spec.name for spec in event.tools)
            case ToolsLoaded():
                self._load(event)
            case OutputDropped():
                self._drop(set(event.call_ids))
            case TodosChanged():
                self.todos = event.todos
            case Compacted():
                self._compact(event)

    def partial(self) -> list[Part]:
        """The reply that has streamed in so far."""
        reasoning = "".join(d.text for d in self._deltas if isinstance(d, ReasoningDelta))
        text = "".join(d.text for d in self._deltas if isinstance(d, TextDelta))
        return [part for part in (Reasoning(reasoning), Text(text)) if part.text]

    def loose_ends(self, failed: bool, model: str) -> Iterator[Event]:
        """The Events that close a step left open by an interrupt, an error or a crash."""
        unstarted = [call for call in self._unanswered.values() if call.id not in self._started]
        if parts := self.partial():
            yield AssistantMessage(parts, model, "error" if failed else "interrupted")
        yield from map(AskSettled, sorted(self.asks - self.asks.lasting))
        for call_id in sorted(self._started):
            yield ToolResult(call_id, CUT_SHORT, True, card=TextCard(t("agent.call_stopped")))
        for call in unstarted:
            yield ToolStarted(call.id, call.name, "")
            yield ToolResult(call.id, NOT_RUN, True, card=TextCard(t("agent.call_not_run")))

    def _add_reply(self, reply: AssistantMessage) -> None:
        self._deltas.clear()
        self._unanswered = {call.id: call for call in reply.calls}
        self.messages.append(reply)
        if not self._is_loading:
            self.dropped.page_out(len(self.dropped.recent))
        if reply.usage and reply.usage.input:
            self._counted = (len(self.messages), reply.usage.input + reply.usage.output)
            self.is_counted = True

    def _load(self, event: ToolsLoaded) -> None:
        self.loaded.update(spec.name for spec in event.tools)
        if context := self.context:
            declared = {spec.name for spec in context.tools}
            new = [spec for spec in event.tools if spec.name not in declared]
            self.context = replace(context, tools=[*context.tools, *new])
            self.late |= {spec.name: len(self.messages) for spec in new}
            upto, tokens = self._counted
            self._counted = (upto, tokens + context_tokens(ContextSet("", new)) if upto else 0)

    def _drop(self, call_ids: set[str]) -> None:
        """Signed reasoning after the first of them is bound to what is no longer there."""
        used, before, messages = self.used, len(self.dropped), list(self.messages)
        for at, message in enumerate(messages):
            if isinstance(message, ToolResult) and message.call_id in call_ids:
                self.dropped.recent.append(message)
                messages[at] = _stub(message, len(self.dropped))
                used -= estimate_message(message) - estimate_message(messages[at])
            elif len(self.dropped) > before and isinstance(message, AssistantMessage):
                messages[at] = _unsigned(message) if is_bound(message.replay) else message
        self.messages = after_loss(messages)
        self._counted = (len(messages), used) if used > 0 else (0, 0)

    def _withhold(self, prompt_at: float) -> None:
        """What moqi sent along with it, such as word of an undo, still holds."""
        for at, message in enumerate(self.messages):
            if isinstance(message, UserMessage) and message.at == prompt_at:
                notes = (each.text for each in message.attachments if not each.name)
                self.messages[at] = as_note("\n\n".join([WITHHELD, *notes]))

    def _add_note(self, note: Note) -> None:
        self.facts |= note.facts
        if note.text:
            if note.facts:
                self._fact_notes.add(len(self.messages))
            self.messages.append(as_note(note.text))

    def _compact(self, event: Compacted) -> None:
        """The system prompt is written afresh after this, so notes that amended it go too."""
        first = max(len(self.messages) - event.kept, 0)
        kept = [
            m for at, m in enumerate(self.messages[first:], first) if at not in self._fact_notes
        ]
        self.messages = [as_note(SUMMARY + event.summary), *after_loss(map(_unsigned, kept))]
        self.late, self.is_counted = {}, False
        self.context, self.facts, self._fact_notes, self._counted = None, {}, set(), (0, 0)


def _stub(result: ToolResult, id: int) -> ToolResult:
    how = f"{FETCH_TOOL} with id={id} gives it back"
    how = "Read the file again if you need it" if isinstance(result.card, ReadCard) else how
    seen = [each if each.saved else replace(each, whole=False, lines=[]) for each in result.seen]
    text = f"[Dropped to save room: {len(result.text):,} characters. {how}.]"
    return replace(result, text=text, images=[], card=None, seen=seen)


def _unsigned(message: Message) -> Message:
    """Signed reasoning is bound to all that came before it, which has changed."""
    return replace(message, replay=None) if isinstance(message, AssistantMessage) else message
