"""What the agent's changes replaced, kept so that they can be shown and undone.

A session has a folder with an append-only log. The contents that it names are in its workspace's
store, `moqi.store.contents`. `moqi.store.recorder` writes the log, and `moqi.store.undo` reads it.
"""

import asyncio
import contextlib
import json
import os
import shutil
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from moqi.host.files import make_private_folder, place, private_opener, write_atomic
from moqi.host.traits import traits_of
from moqi.protocol.asks import Access
from moqi.protocol.base import Emit
from moqi.protocol.events import LiveNotice
from moqi.protocol.messages import UserMessage
from moqi.store import sweep
from moqi.store.change_records import (
    ABSENT,
    UNKNOWN,
    Changed,
    Prompted,
    Record,
    Restored,
    Withdrawn,
    kind,
)
from moqi.store.paths import folder_key, is_id
from moqi.store.versions import snapshot, version_unread
from moqi.text.clean import scrub
from moqi.text.language import t

if TYPE_CHECKING:
    from moqi.store.contents import Contents


class Intentions(dict[str, bytes | None]):
    """What a call means to write, by path, with a place to say what it really did. A look at the
    files afterwards would take someone else's save in that moment for the call's own."""

    saved: Mapping[str, tuple[bytes | None, bytes | None]] = {}  # before and after


class Checkpoints:
    """All state is on disk, so any number of these may stand for one session."""

    def __init__(self, session_id: str, emit: Emit = lambda _: None, root: str = "") -> None:
        """`emit` is told, once, if the disk refuses what an undo needs. The first to save anything
        chooses the store: that of the workspace `root`, or without one a store of its own."""
        self._emit = emit
        self.refusal: OSError | None = None
        self._warned = False
        self.folder = place("data", "checkpoints", session_id)
        self._log = self.folder / sweep.LOG
        self._unsaved: list[Record] = []
        self._store_name = folder_key(root) if root else f"session-{session_id}"
        self._joined: tuple[Path, Contents] | None = None

    def begin_turn(self, prompt: UserMessage) -> str:
        """Mark a prompt, a steering one too. Returns the `news` that goes with it."""
        news = self.news()
        self.append(Prompted(prompt.at, scrub(prompt.text[:200]), prompt.steered))
        return news

    def begin_own_turn(self, text: str) -> None:
        """Mark a change of the user's, which is undone by itself. The `news` is still untold."""
        self.append(Prompted(time.time(), scrub(text[:200])), *self._untold())

    def news(self) -> str:
        """What the model must be told, if the user has restored files since the last prompt."""
        if not (untold := self._untold()):
            return ""
        from moqi.store.restore_news import news_of

        return news_of(untold)

    @contextlib.asynccontextmanager
    async def around(
        self, accesses: Iterable[Access], contents: Mapping[str, bytes | None] | None = None
    ) -> AsyncIterator[None]:
        """Record what the body does to the files that it declared, even if it fails or is
        cancelled. A checkpoint that cannot be saved does not stop the work.

        `contents` is what it means to write, with which even a kill leaves the edit on record.
        """
        paths = {os.path.realpath(access.target) for access in accesses if access.kind == "write"}
        changes = await asyncio.to_thread(self._open, paths, contents or {}) if paths else []
        try:
            yield
        finally:
            if changes:
                await asyncio.shield(asyncio.to_thread(self._close, changes, contents))
                self.warn()

    def fork(self, session_id: str, before: float | None = None) -> None:
        """Give another session these checkpoints, up to the prompt whose `at` is `before`."""
        from moqi.store.history import position

        other = Checkpoints(session_id)
        kept = self.history()
        kept = kept[: position(kept, before)]
        other.append(*kept, *(self._untold() if before is None else ()))
        with contextlib.suppress(OSError):
            if store := self._store():
                write_atomic(other.folder / sweep.POINTER, store.name.encode())
        versions = {v for r in kept if isinstance(r, Changed) for v in (r.before, r.after)}
        with contextlib.suppress(OSError):
            for version in versions.intersection(os.listdir(self.folder)):
                other.save(self._read(version))

    def delete(self) -> None:
        """With the contents that no other session needs."""
        with contextlib.suppress(OSError):
            store = self._store()
            shutil.rmtree(self.folder, ignore_errors=True)
            self._joined = None
            if store:
                sweep.sweep(store, self.folder.parent)

    def tidy(self, *, at_any_size: bool = False) -> None:
        """If the store has grown, free what no session needs. Raises OSError."""
        store, contents = self._join()
        if at_any_size or contents.has_grown():
            sweep.sweep(store, self.folder.parent)

    def holding(self) -> contextlib.AbstractContextManager[None]:
        """Keeps what `save_all` saves within it, until it is named in a file. Raises OSError."""
        return sweep.holding(self._join()[0])

    def neighbours(self) -> list[Path]:
        """The folders of the sessions that share its store, its own too. Raises OSError."""
        return sweep.sessions_of(self._join()[0], self.folder.parent)

    def was_left_running(self) -> bool:
        """Whether a process was killed while a command, job or other agent was at work."""
        try:
            return (self.folder / sweep.RUNNING).stat().st_size > 0
        except OSError:
            return False

    def history(self) -> list[Record]:
        """Prompts, changes and commands in order, less what has been undone."""
        from moqi.store.history import replay

        return replay(self.records())

    def records(self) -> list[Record]:
        """The log as it was written."""
        return list(decode_records(self._lines()))

    def content(self, version: str) -> bytes | None:
        """None for an absent file. Raises OSError if the version was not kept, or is no file."""
        if kind(version) not in ("absent", "file"):
            raise OSError(f"no content for {version}")
        return None if version == ABSENT else self._read(version)

    def append(self, *records: Record, sync: bool = False) -> bool:
        """False if the disk refuses. They are then tried again with the next record, unless `sync`
        asked for them, and the contents saved so far, to outlast a power cut."""
        earlier, self._unsaved = self._unsaved, []
        if not (waiting := [*earlier, *records]):
            return True
        # The leading newline keeps a torn record from taking the next one with it.
        data = "".join(f"\n{json.dumps(msgspec.to_builtins(r))}" for r in waiting).encode()
        try:
            make_private_folder(self.folder)
            with open(self._log, "ab", opener=private_opener) as log:
                log.write(data)
                if sync:
                    if self._joined:
                        self._joined[1].sync()
                    log.flush()
                    os.fsync(log.fileno())
        except OSError as error:
            self._unsaved, self.refusal = earlier if sync else waiting, error
            return False
        return True

    def warn(self) -> None:
        if self.refusal and not self._warned:
            self._warned = True
            self._emit(LiveNotice(t("undo.not_saved", cause=self.refusal.strerror), "warning"))

    def _lines(self) -> list[bytes]:
        try:
            return self._log.read_bytes().split(b"\n")
        except OSError:
            return []

    def _untold(self) -> list[Restored]:
        untold: list[Restored] = []
        for record in decode_records(reversed(self._lines())):
            if isinstance(record, Prompted):
                break
            if isinstance(record, Restored):
                untold.insert(0, record)
        return untold

    def _open(self, paths: set[str], contents: Mapping[str, bytes | None]) -> list[Changed]:
        changes = []
        for path in sorted(paths):
            missing = [str(folder) for folder in Path(path).parents if not folder.exists()]
            change = Changed(path, self.keep(path), UNKNOWN)
            change.new_folder = missing[-1] if missing else ""
            with contextlib.suppress(OSError):
                change.mode, change.owner, change.group, change.attributes = traits_of(path)
            if path in contents:
                change.after, change.intended = self.save(contents[path]), True
            changes.append(change)
        self.append(*(change for change in changes if change.intended))
        return changes

    def _close(self, changes: list[Changed], contents: Mapping[str, bytes | None] | None) -> None:
        records: list[Record] = []
        for change in changes:
            if not isinstance(contents, Intentions):
                records.append(replace(change, after=self.keep(change.path), intended=False))
            elif change.path in contents.saved:
                before, after = map(self.save, contents.saved[change.path])
                records.append(replace(change, before=before, after=after, intended=False))
        self.append(*records, *(Withdrawn(change) for change in changes if change.intended))

    def keep(self, path: str) -> str:
        """The version that `look` gives, with a file's content saved."""
        try:
            return version_unread(path, os.lstat(path)) or self.save(snapshot(path))
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except OSError:
            return UNKNOWN

    def save(self, content: bytes | None) -> str:
        """Its version; `UNKNOWN` if the disk refuses it."""
        if content is None:
            return ABSENT
        try:
            with self.holding(), open(self.folder / sweep.KEPT, "a", opener=private_opener) as kept:
                (version,) = self.save_all([content])
                kept.write(f'"{version}"\n')
        except OSError as error:
            self.refusal = error
            return UNKNOWN
        return version

    def save_all(self, contents: list[bytes]) -> list[str]:
        """As `save`, but within `holding`."""
        try:
            return self._join()[1].put(contents)
        except OSError as error:
            self.refusal = error
            return [UNKNOWN] * len(contents)

    def _read(self, version: str) -> bytes:
        """The first release kept each content as a file in the session's folder."""
        try:
            return (self.folder / version).read_bytes()
        except FileNotFoundError:
            if not self._store():
                raise
        return self._join()[1].get(version)

    def _store(self) -> Path | None:
        try:
            name = (self.folder / sweep.POINTER).read_text("latin-1")
        except FileNotFoundError:
            return None
        return place("data", "snapshots", name) if is_id(name) else None

    def _join(self) -> "tuple[Path, Contents]":
        from moqi.store.contents import Contents

        if not self._joined:
            if not (store := self._store()):
                store = place("data", "snapshots", self._store_name)
                with sweep.holding(store):
                    write_atomic(self.folder / sweep.POINTER, store.name.encode())
            self._joined = store, Contents(store)
        return self._joined


def decode_records(lines: Iterable[bytes]) -> Iterable[Record]:
    """With `json`, which unlike msgspec can hold a file name that is not valid UTF-8."""
    for line in lines:
        try:
            yield msgspec.convert(json.loads(line), Record)
        except (ValueError, msgspec.ValidationError):
            continue
