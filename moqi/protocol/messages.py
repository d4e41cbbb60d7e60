"""The conversation as a model sees it. Each message is also the Event that stores it."""

from typing import Any, Literal, Self

from moqi.protocol.base import Event, Tagged, Value
from moqi.protocol.cards import Card, ChangedFile, Problems


class Image(Tagged):
    media_type: str
    data: bytes
    name: str = ""
    width: int = 0
    height: int = 0

    @classmethod
    def fitted(cls, data: bytes, name: str = "") -> Self:
        """One that every service accepts. Blocks, and raises ValueError."""
        from moqi.host.images import fit_image

        media_type, data, width, height = fit_image(data)
        return cls(media_type, data, name, width, height)


class Attachment(Tagged):
    """Text that goes to the model with a prompt, and is only named in the transcript."""

    name: str  # empty for a note from moqi, which the transcript does not show
    text: str

    @property
    def is_output(self) -> bool:
        """Whether it is what a `!command` of the user's printed, and named for that."""
        return self.name.startswith("!")

    @property
    def for_model(self) -> str:
        name = self.name.replace('"', "&quot;")
        return f'<attachment name="{name}">\n{self.text}\n</attachment>' if name else self.text


class UserMessage(Event, weakref=True):  # so that it keeps its identity in a `Paged`
    text: str
    attachments: list[Attachment] = []
    images: list[Image] = []
    steered: bool = False  # it joined a running turn
    command: str = ""  # to send it again by, since its text alone would lose a template's terms

    @property
    def is_empty(self) -> bool:
        return not (self.text.strip() or self.attachments or self.images)


class Text(Tagged):
    text: str


class Reasoning(Tagged):
    text: str


class ToolCall(Tagged):
    id: str  # unique in the session
    name: str
    arguments: str  # JSON as the model wrote it, so perhaps cut off or invalid


Stop = Literal["end", "length", "refusal", "interrupted", "error"]
Part = Text | Reasoning | ToolCall


class Usage(Value):
    input: int = 0  # the whole prompt, cache reads and writes included
    output: int = 0  # reasoning included
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None  # in US dollars, when the price is known
    seconds: float = 0  # from the first output token to the last
    cache_write_1h: int | None = None  # the part of `cache_write` that is kept for an hour


class AssistantMessage(Event):
    """One whole reply. In the transcript it replaces the deltas that led up to it."""

    parts: list[Part]
    model: str = ""  # `provider/id`
    stop: Stop = "end"
    usage: Usage | None = None
    replay: Any = None  # what the wire format must send back, such as signed reasoning

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]


class Seen(Value):
    """What a call has shown the model of one file, or left it knowing."""

    path: str  # absolute, with links resolved
    digest: str  # of the file's bytes at that moment; empty for a file that the call removed
    whole: bool = False
    lines: list[int] = []  # if not whole, the first and last line of each run that was shown
    saved: bool = False  # the call made this version, so the model knew it before the result
    encoding: str = ""  # the one that the model named
    abridged: bool = False  # some of those lines were left out, since the model had them already


class ToolResult(Event):
    call_id: str
    text: str  # for the model
    failed: bool = False
    images: list[Image] = []
    card: Card | None = None  # for the person; without one they see `text`
    seen: list[Seen] = []
    changed: list[ChangedFile] = []  # the first few, other than a file tool's own edits
    more_changed: int = 0
    problems: Problems | None = None


Message = UserMessage | AssistantMessage | ToolResult


class ToolSpec(Value):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema
