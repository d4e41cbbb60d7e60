"""Decodes the JSON that a model writes for a tool."""

import json
import re
from typing import Any

from moqi.host.regex import regex
from moqi.text.clean import scrub

_STRING_OR_LAST_COMMA = regex(r'("(?>(?:[^"\\]++|\\.)*)"?)|,(?=\s*[}\]])', re.DOTALL)
_PYTHON = regex(r"[\[{\s]+'")


def decode(text: str) -> object:
    """JSON as models write it: perhaps with raw newlines in strings, a comma too many, or
    Python's quotes. Nothing that was cut off is completed. Raises `ValueError`."""
    try:
        if _PYTHON.match(text):
            text = _from_python(text)
        try:
            return _loads(text)
        except json.JSONDecodeError:
            return _loads(_STRING_OR_LAST_COMMA.sub(lambda found: found[1] or " ", text))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _loads(text: str) -> object:
    return _scrubbed(json.loads(text, strict=False, object_pairs_hook=_without_twins))


def _without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    made: dict[str, Any] = {}
    for key, value in pairs:
        if made.setdefault(key, value) is not value and made[key] != value:
            raise ValueError(f"`{key}` has two values")
    return made


def _scrubbed(value: object) -> object:
    if isinstance(value, dict):
        return {scrub(key): _scrubbed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item) for item in value]
    return scrub(value) if isinstance(value, str) else value


def _from_python(text: str) -> str:
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):  # a warning would be drawn over the app
            return json.dumps(ast.literal_eval(text.strip()))
    except (SyntaxError, TypeError, ValueError, MemoryError):
        return text
