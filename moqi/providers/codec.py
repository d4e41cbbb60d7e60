"""Picks values out of a service's JSON, and mends the text in it."""

import re
from typing import Any

import msgspec

from moqi.host.regex import regex
from moqi.protocol.base import to_json

Json = dict[str, Any]
LARGEST_NUMBER = 2**40  # no real count or price is as large
_ESCAPES = regex(
    r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE
)


def parse_object(text: str) -> dict[str, Any] | None:
    """A tool call's arguments, or None if they are cut off or no JSON object."""
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def as_source(arguments: object) -> str:
    """A call's arguments as JSON text, though some servers send the object itself."""
    return (
        arguments
        if isinstance(arguments, str)
        else to_json(arguments).decode()
        if arguments
        else ""
    )


def mend(text: str) -> str:
    """Join the surrogate pairs that came in two pieces, and replace the halves that are left."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def mend_json(text: str) -> str:
    """`mend`, for JSON source, in which a half may also be an escape."""
    if "\\ud" not in (text := mend(text)) and "\\uD" not in text:
        return text
    return _ESCAPES.sub(lambda match: "\ufffd" if match[1] else match[0], text)


def dig(value: Any, path: str) -> Any:
    """What is at a dotted path in nested objects, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def count(usage: Any, *paths: str) -> int:
    """The first of these fields that holds a count."""
    values = (dig(usage, path) for path in paths)
    return next((value for value in values if type(value) is int and 0 < value < LARGEST_NUMBER), 0)


def flag(entry: Any, *paths: str) -> bool | None:
    """The first of these fields that says yes or no."""
    return next((value for path in paths if isinstance(value := dig(entry, path), bool)), None)
