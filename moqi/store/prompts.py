"""The history of prompts: one JSON line each, in a file that every moqi process appends to."""

import contextlib
from collections import deque
from collections.abc import Collection

import msgspec

from moqi.host.files import locked, place, private_opener, write_atomic
from moqi.protocol.messages import Attachment, Image
from moqi.store.records import UNDECODABLE
from moqi.text.redact import redact

KEPT = 10_000
LARGEST_FILE = 4_000_000  # bytes, beyond which old pastes and images are dropped
_TRIM_EVERY = 250_000  # bytes of growth
_SMALL = 4000  # bytes; an old prompt is never dropped for its size if it is under this

Held = str | Image


class Draft(msgspec.Struct, omit_defaults=True):
    text: str
    held: dict[str, Held] = {}  # the paste or image that each token in the text stands for
    outputs: list[Attachment] = []  # of commands; only in a draft that was left behind


class Prompts:
    """One composer's view of the history, in which its own prompts are the newest."""

    def __init__(self) -> None:
        self._path = place("state", "history.jsonl")
        self._own: deque[bytes] = deque(maxlen=KEPT)  # as typed, with any secrets
        self._masked: set[bytes] = set()  # what the file has instead

    def add(self, draft: Draft) -> None:
        """On a disk that refuses, the prompt is remembered for this run only."""
        self._own.append(typed := msgspec.json.encode(draft))
        line = typed
        if (safe := redact(draft)) is not draft:
            self._masked.add(line := msgspec.json.encode(safe))
        with (
            contextlib.suppress(OSError),
            locked(self._path),
            open(self._path, "ab", opener=private_opener) as file,
        ):
            before = file.tell()
            if before // _TRIM_EVERY != (before + len(line) + 1) // _TRIM_EVERY:
                with contextlib.suppress(OSError):  # with no room for a copy, a line may still fit
                    write_atomic(self._path, b"\n".join(_trimmed(self._lines([line]))))
                    return
            file.writelines((b"\n", line))  # a line that a crash cut short ends here

    def forget(self, texts: Collection[str]) -> None:
        """Remove the prompts that were sent as one of `texts`. Raises OSError."""
        if not (texts and self._path.exists()):
            return
        with locked(self._path):
            lines = self._path.read_bytes().split(b"\n")
            kept = [line for line in lines if _as_sent(line) not in texts]
            if len(kept) < len(lines):
                write_atomic(self._path, b"\n".join(kept))

    def lines(self) -> list[bytes]:
        """Newest first, without repeats. `parsed` reads one."""
        return [line for line in self._lines(list(self._own)) if line not in self._masked]

    def _lines(self, own: list[bytes]) -> list[bytes]:
        try:
            stored = self._path.read_bytes().split(b"\n")
        except OSError:
            stored = []
        return list(dict.fromkeys(filter(None, reversed(stored + own))))[:KEPT]


def parsed(line: bytes) -> Draft | None:
    try:
        return msgspec.json.decode(line, type=Draft)
    except UNDECODABLE:
        return None


def _as_sent(line: bytes) -> str | None:
    if (draft := parsed(line)) is None:
        return None
    for token, held in draft.held.items():
        if isinstance(held, str):
            draft.text = draft.text.replace(token, held)
    return draft.text.strip()


def _trimmed(newest_first: list[bytes]) -> list[bytes]:
    """Oldest first. Large pastes and images go before any ordinary prompt does."""
    kept: list[bytes] = []
    room = LARGEST_FILE
    for line in newest_first:
        if len(line) < _SMALL or len(line) < room or not kept:
            kept.append(line)
            room -= len(line)
    return kept[::-1]
