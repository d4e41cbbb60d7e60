"""A command's output: both ends in memory, whatever its size, and the rest in a file."""

import contextlib
import functools
import os
import time
from pathlib import Path
from typing import BinaryIO

from moqi.host.files import PRIVATE, make_private_folder
from moqi.text.clean import clean_output
from moqi.tools.bounds import around_gap, head_and_tail

KEPT = 100_000  # characters at each end
LARGEST_LOG = 32 * 1024 * 1024
LOG_DAYS = 7
_TAB = "\U0010fffd"  # stands in while text is cleaned, which would turn tabs into spaces


def readable(text: str) -> str:
    """Without colour codes and overwritten progress lines. Tabs stay, for edits to match."""
    return clean_output(text.replace("\t", _TAB)).replace(_TAB, "\t")


class Output:
    def __init__(self) -> None:
        self.size = 0
        self._head = self._tail = ""

    def add(self, text: str) -> None:
        self.size += len(text)
        fits = KEPT - len(self._head)
        self._head += text[:fits]
        self._tail += text[fits:]
        if len(self._tail) > 2 * KEPT:
            self._tail = self._tail[-KEPT:]

    def text(self, room: int) -> str:
        if self.size == len(self._head) + len(self._tail):
            return head_and_tail(readable(self._head + self._tail).rstrip(), room)
        tail = readable(self._tail[-KEPT:]).rstrip()
        return around_gap(readable(self._head[:room]), tail, self.size, room)

    def last_lines(self, count: int) -> str:
        end = (self._head[-2000:] + self._tail[-2000:])[-2000:]
        return "\n".join(readable(end).rstrip().split("\n")[-count:])


class Log:
    """Raw output in a private file, made only when there is more than `after` bytes of it."""

    def __init__(self, folder: str, after: int) -> None:
        self._folder = Path(folder)
        self.path = ""
        self.whole = True
        self._after = after
        self._waiting = bytearray()
        self._file: BinaryIO | None = None
        self._closed = False

    def add(self, data: bytes) -> None:
        if not self.whole:
            return
        self._waiting += data
        if self._file or len(self._waiting) > self._after:
            self.flush()

    def flush(self) -> None:
        """A full disk ends the log, not the command. The command may have ended already."""
        if self._closed and self._file:
            return
        try:
            self._file = self._file or self._create()
            fits = LARGEST_LOG - self._file.tell()
            self.whole &= self._file.write(self._waiting[:fits]) == len(self._waiting)
        except OSError:
            self.whole = False
        self._waiting.clear()
        if self._closed:
            self.close()

    def close(self) -> None:
        self._closed = True
        if self._file:
            self._file.close()

    def _create(self) -> BinaryIO:
        make_private_folder(self._folder)
        _remove_old(self._folder.parent, time.time() // 86_400)
        path = str(self._folder / f"{os.urandom(4).hex()}.log")
        file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE), "wb", 0)
        self.path = path
        return file


@functools.lru_cache(maxsize=1)
def _remove_old(folder: Path, day: float) -> None:
    """Once a day, since it looks at every log."""
    for path in folder.rglob("*.log"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > LOG_DAYS * 86_400:
                path.unlink()
