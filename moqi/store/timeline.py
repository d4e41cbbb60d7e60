"""A session's Events in order: which deltas still count, and where the list can be cut."""

from collections.abc import Iterable, Sequence
from itertools import islice

from moqi.host.paged import of_kind, places_of
from moqi.protocol.base import Event
from moqi.protocol.events import TitleChanged, TurnEnded, TurnStarted
from moqi.protocol.messages import AssistantMessage, UserMessage
from moqi.protocol.model import ReasoningDelta, Retrying, TextDelta
from moqi.text.clean import one_line

DELTAS = (TextDelta, ReasoningDelta)
REPLACE_DELTAS = (AssistantMessage, Retrying)
TITLE_LENGTH = 120

_STRAND_DELTAS = (UserMessage, TurnStarted, TurnEnded)


class Timeline:
    """Events, less the deltas that a whole message has replaced or a retry has made void."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.events: list[Event] = []
        self._reply_start: int | None = None
        for event in events:
            self.add(event)

    @property
    def is_final(self) -> bool:
        """Whether every Event so far will keep its place."""
        return self._reply_start is None

    def add(self, event: Event) -> None:
        start = self._reply_start
        if start is None:
            if isinstance(event, DELTAS):
                self._reply_start = len(self.events)
        elif isinstance(event, REPLACE_DELTAS):
            self.events[start:] = [e for e in self.events[start:] if not isinstance(e, DELTAS)]
            self._reply_start = None
        elif isinstance(event, _STRAND_DELTAS):
            self._reply_start = None
        self.events.append(event)


def turn_starts(events: Sequence[Event]) -> list[tuple[int, UserMessage]]:
    """Each prompt that began a turn, with its index."""
    return [(at, each) for at, each in places_of(events, UserMessage) if not each.steered]


def last_turns(events: Sequence[Event], count: int) -> Sequence[Event]:
    prompts = places_of(events, UserMessage, backwards=True)
    starts = list(islice((at for at, each in prompts if not each.steered), count + 1))
    return events[starts[count - 1] :] if count < len(starts) else events


def settled(events: Sequence[Event]) -> Sequence[Event]:
    """Everything before the turn in flight, if there is one."""
    for index in reversed(range(len(events))):
        event = events[index]
        if isinstance(event, TurnEnded):
            break
        if isinstance(event, UserMessage) and not event.steered:
            return events[:index]
    return events


def excerpt(text: str, length: int = TITLE_LENGTH) -> str:
    return one_line(text.lstrip()[: length * 4])[:length]


def title_of(events: Sequence[Event]) -> str:
    """The name that the session was given, or else the start of its first prompt."""
    prompts = (each.text for each in of_kind(events, UserMessage))
    return excerpt(given_name(events) or next(prompts, ""))


def given_name(events: Sequence[Event]) -> str:
    return next((each.title for each in of_kind(events, TitleChanged, backwards=True)), "")
