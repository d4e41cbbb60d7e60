"""A language model, a request to it, and the Events of a reply in flight."""

from typing import Literal, Self

from moqi.errors import MoqiError
from moqi.protocol.base import Event, LiveEvent, Value
from moqi.protocol.messages import Message, ToolSpec


class ModelInfo(Value):
    provider: str
    id: str
    context: int = 0  # tokens; 0 when unknown
    images: bool = True
    efforts: list[str] = []
    price: list[float] = []  # US dollars a million tokens of input and of output, where known
    plan: bool = False  # a subscription pays for it

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.id}"


class Request(Value):
    system: str
    messages: list[Message]  # as they happened; the model repairs what its service would reject
    tools: list[ToolSpec] = []
    effort: str = ""  # empty for the model's default
    session_id: str = ""
    late: dict[str, int] = {}  # of `tools`, those that joined later: after how many messages


class TextDelta(Event):
    """More of the reply. The log keeps deltas only in batches, so that a crash keeps the text."""

    text: str


class ReasoningDelta(Event):
    text: str


class Retrying(Event):
    """The reply so far is void, and the request goes again `delay` seconds after `at`.

    With `attempt` 0 nothing failed: text turned out to be reasoning, and comes again as that.
    """

    reason: str
    attempt: int
    attempts: int
    delay: float

    @classmethod
    def taking_back(cls) -> Self:
        return cls("", 0, 0, 0)


class Waiting(LiveEvent):
    """What a quiet reply is doing. The next delta or message ends it."""

    on: Literal["stalled", "tool_call", "compacting"]
    detail: str = ""  # for a tool call, the tool's name
    path: str = ""  # the file that the call is about, once it has named one
    size: int = 0  # bytes of its arguments so far


class ModelError(MoqiError):
    """A request failed for good: any retries are spent."""


class ContextOverflow(ModelError):
    """The conversation does not fit the model's context."""
