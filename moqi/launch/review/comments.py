"""A review's comments: where each belongs, how they are kept, and the prompt that they make."""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec

from moqi.host.decode import decode, plain_lines
from moqi.host.files import (
    has_writer,
    make_private_folder,
    place,
    private_opener,
    try_lock,
    write_atomic,
)
from moqi.launch.diffs import shown_path
from moqi.store.paths import folder_key, is_stored, log_path
from moqi.store.versions import snapshot
from moqi.text.clean import backticks, scrub, split_lines
from moqi.text.language import t
from moqi.text.prefix import shared_start
from moqi.text.redact import redact

_MOST_QUOTED = 80  # lines
_LONGEST_QUOTED = 500  # characters of a line
_LANDMARKS = 4


class Comment(msgspec.Struct, eq=False):
    path: str
    text: str = ""
    first: int = 0  # lines, from 1; both are 0 in a comment on the whole file
    last: int = 0
    removed: bool = False  # they are numbers of the old version
    quote: list[str] = []  # each line after its sign
    landmarks: list[str] = []  # its last line and those above, by which it is found again

    def where(self, root: str) -> str:
        lines = f":{self.first}-{self.last}" if self.first != self.last else f":{self.last}"
        return shown_path(self.path, root) + (lines if self.last else "")

    def find_in(self, lines: Sequence[str]) -> int | None:
        """The index that its last line has in these, which may have changed since."""
        if not self.landmarks:
            return None
        marks, found = self.landmarks[::-1], []
        telling = len(marks[0].strip()) > 3 or len(marks) == 1
        for index, line in enumerate(lines):
            if line.startswith(marks[0]) and _bare(line) == marks[0]:
                above = [_bare(each) for each in lines[max(index - len(marks) + 1, 0) : index + 1]]
                alike = shared_start(above[::-1], marks)
                if telling or alike > 1:
                    found.append((-alike, abs(index + 1 - self.last), index))
        return min(found)[2] if found else None


def _bare(line: str) -> str:
    return line[:_LONGEST_QUOTED].rstrip("\r\n")


def landmarks(lines: Sequence[str], index: int) -> list[str]:
    return [_bare(line) for line in lines[max(index + 1 - _LANDMARKS, 0) : index + 1]]


def quoted(lines: list[str]) -> list[str]:
    """Each line has its sign. The middle of a long stretch is left out."""
    if len(lines) > _MOST_QUOTED:
        lines = [*lines[: _MOST_QUOTED // 2], "…", *lines[-_MOST_QUOTED // 2 :]]
    return [_bare(line) + ("…" if len(line) > _LONGEST_QUOTED + 1 else "") for line in lines]


def as_prompt(comments: Sequence[Comment], root: str) -> str:
    """With the numbers that the lines have now. Blocks."""
    parts = [t("review.prompt")]
    files = {path: _lines_of(path) for path in {each.path for each in comments}}
    for comment in sorted(comments, key=lambda each: (each.path, each.last)):
        remark = ""
        if comment.removed:
            remark = " (removed lines, numbered as before the change)"
        elif (index := comment.find_in(files[comment.path])) is not None:
            first = max(comment.first + index + 1 - comment.last, 1)
            comment = msgspec.structs.replace(comment, first=first, last=index + 1)
        elif comment.last:
            remark = " (these lines have changed since)"
        quote = "\n".join(comment.quote)
        fence = backticks(quote, 3)
        code = f"\n{fence}diff\n{quote}\n{fence}" if quote else ""
        parts.append(f"{comment.where(root)}{remark}{code}\n{comment.text.strip()}")
    return scrub("\n\n".join(parts))


def _lines_of(path: str) -> list[str]:
    try:
        decoded = decode(snapshot(path) or b"")
    except OSError:
        return []
    return split_lines(redact(plain_lines(decoded.text))) if decoded else []


class CommentFile:
    """A session's unsent comments on disk. It holds a lock while it has any."""

    def __init__(self, session_id: str, cwd: str) -> None:
        self._key = folder_key(cwd)
        self._path = place("state", "comments", f"{session_id}.{self._key}.json")
        self._lock: BinaryIO | None = None

    def load(self, is_new: bool, ancestors: Sequence[str] = ()) -> list[Comment]:
        """Its own, and those of this workspace that were left by a session with no log or by one
        that it was forked from. A session that `is_new` takes up any that no open session has."""
        comments = _read(self._path)
        with contextlib.suppress(OSError):
            self.save(comments)
            for path in sorted(self._path.parent.glob(f"*.{self._key}.json")):
                owner = path.name.partition(".")[0]
                kept = is_stored(owner) and (
                    has_writer(log_path(owner)) or not (is_new or owner in ancestors)
                )
                if path != self._path and not kept:
                    self._take_up(path, comments)
        return comments

    def save(self, comments: list[Comment]) -> None:
        """Raises OSError."""
        if not (comments := [each for each in comments if each.text.strip()]):
            _remove(self._path)
            self.close()
            return
        self._lock = self._lock or _locked(self._path)
        hidden = [msgspec.structs.replace(each, text=redact(each.text)) for each in comments]
        # With `json`, which can hold a file name that is not valid UTF-8.
        write_atomic(self._path, json.dumps(msgspec.to_builtins(hidden)).encode())

    def close(self) -> None:
        if self._lock:
            self._lock.close()
        self._lock = None

    def _take_up(self, path: Path, comments: list[Comment]) -> None:
        if lock := _locked(path):
            with lock:
                if left := _read(path):
                    self.save(comments + left)
                    comments += left
                    _remove(path)


def _read(path: Path) -> list[Comment]:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), list[Comment])
    except OSError:
        return []
    except ValueError:  # set aside, so that it is neither overwritten nor read again
        with contextlib.suppress(OSError):
            path.rename(path.with_suffix(".damaged"))
        return []


def _locked(path: Path) -> BinaryIO | None:
    make_private_folder(path.parent)
    lock = open(path.with_suffix(".lock"), "ab", opener=private_opener)  # noqa: SIM115
    if try_lock(lock.fileno()):
        return lock
    lock.close()
    return None


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    path.with_suffix(".lock").unlink(missing_ok=True)
