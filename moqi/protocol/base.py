"""The bases of Events and Ops. As JSON, each carries its class name in snake case as `type`."""

import re
import time
from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

import msgspec
from msgspec import Struct, field

from moqi.host.paged import of_kind
from moqi.text.clean import scrub


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Value(Struct, omit_defaults=True):
    """Plain data inside an Event or Op."""


class Tagged(Value, tag_field="type", tag=_snake_case):
    """Plain data that is one of several kinds."""


class Event(Tagged, kw_only=True):
    """Something that happened. The stored ones, in order, are the session."""

    stored: ClassVar[bool] = True
    at: float = field(default_factory=time.time)


class LiveEvent(Event):
    """An Event that matters only while the process runs. It is not written to the log."""

    stored: ClassVar[bool] = False


class Op(Tagged):
    """Something that a front end asks of a backend."""


Emit = Callable[[Event], None]


def to_json(value: object) -> bytes:
    """msgspec is fast, but refuses half a surrogate pair, which models and file names can hold."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        import json

        plain = msgspec.to_builtins(value, enc_hook=msgspec.json.decode)  # the hook is for `Raw`
        text = json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
        return scrub(text).encode()


def without_nulls(value: object, depth: int = 8) -> object:
    """Models and other agents send a null for a field that they mean to leave out."""
    if depth and isinstance(value, dict):
        return {k: without_nulls(v, depth - 1) for k, v in value.items() if v is not None}
    if depth and isinstance(value, list):
        return [without_nulls(each, depth - 1) for each in value]
    return value


E = TypeVar("E", bound=Event)


def latest(events: Sequence[Event], kind: type[E]) -> E | None:
    return next(of_kind(events, kind, backwards=True), None)
