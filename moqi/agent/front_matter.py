"""The header of a skill or template, between two `---` lines.

It is meant to be YAML, but the tools that such files are written for also take `key: anything`.
So a header that YAML refuses is read key by key, and a value that YAML refuses is taken as text.
"""

import re
import textwrap
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

from moqi.errors import MoqiError
from moqi.host.regex import regex
from moqi.text.language import t

_MOST_MARKS = 200  # that may each open a list or a table
_DEEPEST = 30  # brackets within each other, with whose square the parser's time grows
_HEADER = regex(
    r"\s*-{3,}[^\S\n]*\n(.*?)^(?:[^\S\n]*-{3,}|\.\.\.)[^\S\n]*$", re.DOTALL | re.MULTILINE
)
_KEY = regex(r"""^["']?([A-Za-z_][\w-]*)["']?[ \t]*[:\uff1a](?!//)""", re.MULTILINE)
_COMMENT = regex(r"^#.*", re.MULTILINE)
_COLOUR = regex(r"\x1b\[[0-9;]*m")  # in a file that was saved from a program's output
_BLOCK_MARK = regex(r"\A[>|][+-]?[ \t]*\n")
_OPENING = regex(r"\s*(-{3,})[^\S\n]*\n\s*")
_USUAL_KEY = regex(r"(?im)^(?:name|description|argument-hint|(?:allowed-)?tools)[ \t]*:")
_ITEM = regex(r"""[^\s,\[\]"'()]+(?:\([^)]*\))?""")


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The header's values as text, and the rest. Keys are in lower case, with `-` for `_`."""
    text = _COLOUR.sub("", text)
    found = _HEADER.match(text)
    header = _read(textwrap.dedent(found[1].replace("\xa0", " "))) if found else None
    body = text[found.end() :] if found and header is not None else text
    return header or {}, re.sub(r"\A\s*\n", "", body).rstrip()


def read_front_matter(text: str, path: Path) -> tuple[dict[str, str], str]:
    """The same, but raises `MoqiError`, naming the line, for a header that cannot be read."""
    header, body = split_front_matter(text)
    if not header and (opening := _OPENING.match(text)):
        closed = _HEADER.match(text)
        if closed and _USUAL_KEY.search(closed[1]):
            raise MoqiError(t("agent.header_line", file=path, line=_line(text, opening.end())))
        if not closed and _KEY.match(text, opening.end()):
            raise MoqiError(t("agent.header_open", file=path, line=_line(text, opening.start(1))))
    return header, body


def nested(text: str, key: str) -> object:
    """The value of `key` with its lists and tables. None if YAML refuses one of several lines."""
    found = _HEADER.match(_COLOUR.sub("", text))
    source = textwrap.dedent(found[1].replace("\xa0", " ")) if found else ""
    _, *entries = _KEY.split(_COMMENT.sub("", source))
    written = dict(zip(map(_plain, entries[::2]), entries[1::2], strict=True)).get(key, "")
    entry = _yaml("key: " + re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), written))
    if isinstance(entry, dict) and len(entry) == 1:
        return entry["key"]
    return None if "\n" in written.strip() or written.strip()[:1] in "[{" else written.strip()


def key_line(text: str, key: str) -> int:
    """The line on which the header gives `key`, or else the first."""
    named = (each for each in _KEY.finditer(text) if _plain(each[1]) == key)
    return next((_line(text, each.start()) for each in named), 1)


def listed(value: str) -> list[str]:
    """The items of `a, b(c d)`, `a b`, `[a, "b"]` or a list of lines."""
    return [item for item in _ITEM.findall(value) if item != "-"]


def is_yes(value: str) -> bool:
    return value.lower() in ("true", "yes", "on", "1")


def is_no(value: str) -> bool:
    return value.lower() in ("false", "no", "off", "0")


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _plain(key: str) -> str:
    return key.lower().replace("_", "-")


@lru_cache(maxsize=4096)  # files are read again for each turn, and the parser is slow
def _read(source: str) -> dict[str, str] | None:
    """None for prose between two rules."""
    whole = _yaml(source)
    before, *entries = _KEY.split(_COMMENT.sub("", source))
    if not isinstance(whole, dict):
        if before.strip() or (source.strip() and not entries):
            return None
        whole = {}
    header = {key: value for key, value in whole.items() if isinstance(value, str)}
    for key, written in zip(entries[::2], entries[1::2], strict=True):
        if key not in header:
            header[key] = _value(written)
    return {_plain(key): value.strip() for key, value in header.items()}


def _value(written: str) -> str:
    written = re.sub(r"(?m)^\t+", "  ", written.lstrip(" \t"))
    entry = _yaml(f"key: {written}")
    value = entry["key"] if isinstance(entry, dict) and len(entry) == 1 else None
    if isinstance(value, str):
        return value
    if isinstance(value, list) and written.lstrip().startswith("-"):
        return ", ".join(each for each in value if isinstance(each, str))
    text = " ".join(_BLOCK_MARK.sub("", written).split())
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1] if is_quoted else text


def _yaml(source: str) -> object:
    import yaml

    steps = (1 if mark in "[{" else -1 for mark in re.findall(r"[][{}]", source))
    if max(accumulate(steps, lambda depth, step: max(depth + step, 0)), default=0) > _DEEPEST:
        return None
    # Both build only strings, lists and dicts. The one in C is ten times faster, but deep nesting
    # would overflow its stack.
    is_shallow = sum(map(source.count, "[{-?:")) < _MOST_MARKS
    loader = yaml.CBaseLoader if yaml.__with_libyaml__ and is_shallow else yaml.BaseLoader
    try:
        return yaml.load(source, loader)
    except (yaml.YAMLError, RecursionError, ValueError):
        return None
