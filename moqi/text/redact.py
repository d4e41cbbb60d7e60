"""The one redactor. It puts a mark in the place of each secret, before the text is cut, stored,
shown or sent.

What is secret is known to the whole process. What the user has approved the model to see belongs
to one session, whose `Redactor` is the one that `redact` uses while that session's tools run.
"""

import contextlib
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar, cast

from msgspec import Struct
from msgspec.structs import astuple, replace

from moqi.text.clean import scrub
from moqi.text.known_secrets import GRAM, Found, KnownSecrets
from moqi.text.secret_shapes import STARTS, open_private_key, shaped_spans

T = TypeVar("T")

MARK_WORDS = "key hidden by moqi"
MARK = rf"\[{MARK_WORDS} [0-9a-f]{{4,6}}\]"
_PIECE_MARK = f"[{MARK_WORDS}]"  # a checksum of each piece would spell the secret out
_MEANINGS_KEPT = 2  # for one mark; a second already makes it stand for neither
_CONTEXT = 100  # characters of a stream that are searched again with the next ones
_LONGEST_HELD = 16_000
_LONG = 4000
SEARCHED_ON_LOOP = 200_000  # characters
_SEARCHES_KEPT = 256

known = KnownSecrets()
_meanings: dict[str, set[str]] = {}  # by mark
_searched: dict[tuple[int, int, int], list[Found]] = {}


def learn_keys(keys: Iterable[str]) -> None:
    """Providers' keys. A stand-in such as `none` or `placeholder` is passed over."""
    for key in {scrub(key) for key in keys if key} - known.keys:
        from moqi.text.secret_values import can_be_secret

        if can_be_secret(key):
            known.keys.add(key)
            known.add(key)


def learn_named(values: Iterable[tuple[str, str]]) -> None:
    """Whatever is secret among some variables, headers or URLs, each with its name."""
    for name, value in values:
        from moqi.text.secret_values import secrets_named

        learn_keys(secrets_named(name, value))


def forget_secrets() -> None:
    known.clear()
    _meanings.clear()
    _searched.clear()


def meaning_of(mark: str) -> str | None:
    """The secret that a mark stands for, if there is just one."""
    if mark not in _meanings:  # the model may have seen it before a restart
        for secret in list(known.values):
            _mark(secret)
    secrets = _meanings.get(mark, set())
    return next(iter(secrets)) if len(secrets) == 1 else None


def is_known(secret: str) -> bool:
    """Whether it has been learnt, or hidden somewhere for its shape."""
    return secret in known.values or secret in _meanings.get(_mark_text(secret), ())


def map_text(value: T, change: Callable[[str], str]) -> T:
    """`value` with `change` applied to every string in it, however deep. Only a part that
    changes is copied."""
    changed: object = value
    if isinstance(value, str):
        changed = change(value)
    elif isinstance(value, list):
        changed = [map_text(item, change) for item in value]
    elif isinstance(value, dict):
        changed = {map_text(key, change): map_text(item, change) for key, item in value.items()}
    elif isinstance(value, Struct):
        fields = {name: map_text(getattr(value, name), change) for name in value.__struct_fields__}
        changed = replace(value, **fields)
    return value if changed == value else cast(T, changed)


def _searched_for(value: object) -> list[str]:
    """The strings that `map_text` would come to, the short ones joined: one search shows that most
    values hold no secret."""
    short: list[str] = []
    long: list[str] = []
    parts = [value]
    for part in parts:
        if isinstance(part, str):
            (long if len(part) > _LONG else short).append(part)
        elif isinstance(part, list):
            parts += part
        elif isinstance(part, Struct):
            parts += astuple(part)
        elif isinstance(part, dict):
            parts += (*part, *part.values())
    return ["\n".join(short), *long]


async def search_ahead(value: object) -> None:
    """Search a great deal of text in a thread, so that to redact it will not hold up the loop."""
    if sum(map(len, texts := _searched_for(value))) > SEARCHED_ON_LOOP:
        import asyncio

        await asyncio.to_thread(lambda: [_secrets_in(scrub(text)) for text in texts])


class Redactor:
    def __init__(self, approved: Iterable[str] = ()) -> None:
        self.approved = set(approved)  # secrets that stay as they are

    def __call__(self, value: T) -> T:
        """Any text, list, dict or struct, with its secrets hidden. Lines keep their numbers."""
        is_whole = isinstance(value, str)
        if not is_whole and all(self._text(text) == text for text in _searched_for(value)):
            return value
        return map_text(value, self._text)

    def approve(self, text: str) -> None:
        """Let the secrets in `text` be seen, but for providers' keys."""
        self.approved |= {secret for _, _, secret in _secrets_in(text)} - known.keys

    def find(self, text: str) -> list[Found]:
        """In order, with no overlaps."""
        if len(text) < GRAM:
            return []
        merged: list[Found] = []
        for start, end, secret in sorted(_secrets_in(text), key=_place):
            if secret in self.approved and secret not in known.keys:
                continue
            if not merged or start >= merged[-1][1]:
                merged.append((start, end, secret))
            elif end > merged[-1][1]:
                merged[-1] = (merged[-1][0], end, merged[-1][2])
        return merged

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        """For `redact`, in this task and in the tasks and threads that it starts."""
        token = _in_force.set(self)
        try:
            yield
        finally:
            _in_force.reset(token)

    def _text(self, text: str) -> str:
        text = scrub(text)
        return _marked(text, self.find(text), 0, len(text))


_in_force: ContextVar[Redactor] = ContextVar("redactor")


def redact(value: T) -> T:
    """Call it on text that is about to be cut, or to leave by any way but a session's journal."""
    return _in_force.get(Redactor())(value)


def redact_only(secrets: Iterable[str], value: T) -> T:
    """Just these, where they stand whole, whether or not they are known."""
    longest_first = sorted(secrets, key=len, reverse=True)

    def hide(text: str) -> str:
        for secret in longest_first:
            text = text.replace(secret, _mark(secret))
        return text

    return map_text(value, hide) if longest_first else value


class RedactedStream:
    """For text that comes in parts. It holds back only a last word that may become a secret."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._given = self._held = ""

    def add(self, part: str) -> str:
        """What is now safe to pass on."""
        return self._take(part, more=True)

    def end(self) -> str:
        rest = self._take("", more=False) if self._held else ""
        self._given = ""
        return rest

    def _take(self, part: str, more: bool) -> str:
        text, start = self._given + self._held + part, len(self._given)
        found = [each for each in self._redactor.find(text) if each[1] > start]
        end = max(_settled(text), start) if more else len(text)
        end = max(next((low for low, high, _ in found if low < end < high), end), start)
        key = open_private_key(text[:end])
        context = key if key >= 0 and end - key < _LONGEST_HELD else max(end - _CONTEXT, 0)
        self._given, self._held = text[context:end], text[end:]
        return _marked(text, [each for each in found if each[1] <= end], start, end)


def _secrets_in(text: str) -> list[Found]:
    """A long paste or result comes by several times: for the draft, the history and the log."""
    if len(text) <= _LONG:
        return _search(text)
    key = hash(text), len(text), len(known)  # not the text, which would stay in memory
    if (found := _searched.get(key)) is None:
        if len(_searched) >= _SEARCHES_KEPT:
            _searched.clear()
        found = _searched[key] = _search(text)
    return found


def _search(text: str) -> list[Found]:
    shaped = ((start, end, text[start:end]) for start, end in shaped_spans(text))
    return [*known.find(text), *shaped]


def _settled(text: str) -> int:
    """How much of the text no continuation can turn into a secret."""
    tail = text[-_LONGEST_HELD:]
    word = len(re.split("[^!-~]", tail[::-1], maxsplit=1)[0])
    if word == _LONGEST_HELD or open_private_key(tail) >= 0:
        return len(text) - _CONTEXT
    recent = tail[-word - 30 :]
    if known.may_go_on(tail) or any(s in recent for s in STARTS):
        return len(text) - word
    return len(text)


def _marked(text: str, found: list[Found], start: int, end: int) -> str:
    parts = []
    for low, high, secret in found:
        parts += [text[start:low], _mark(secret) if text[low:high] == secret else _PIECE_MARK]
        start = high
    return "".join([*parts, text[start:end]]) if parts else text[start:end]


def _mark_text(secret: str) -> str:
    digits = 6 if len(secret) >= 20 else 4  # more would help to guess a short password
    checksum = f"{zlib.crc32(secret.encode(errors='replace')):08x}"
    return f"[{MARK_WORDS} {checksum[-digits:]}]"


def _mark(secret: str) -> str:
    mark = _mark_text(secret)
    if len(meanings := _meanings.setdefault(mark, set())) < _MEANINGS_KEPT:
        meanings.add(secret)
    return mark


def _place(found: Found) -> tuple[int, int]:
    return found[0], -found[1]
