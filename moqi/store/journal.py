"""A live session's Events: kept at hand, appended to its log, and passed to listeners."""

import asyncio
import contextlib
import itertools
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Self

from msgspec.structs import replace

from moqi.host.paged import Paged
from moqi.host.tasks import report_error
from moqi.protocol.base import Emit, Event, latest
from moqi.protocol.events import LiveNotice, ModeChanged, ModelChanged, ToolOutput, TurnEnded
from moqi.protocol.messages import UserMessage
from moqi.protocol.model import ReasoningDelta, TextDelta
from moqi.store.listing import note_newest
from moqi.store.logfile import Busy, LogFile, flush_to_disk
from moqi.store.paths import log_path, missing, new_id, resolve, unreadable, watchers_folder
from moqi.store.reading import parse_log, read_log
from moqi.store.records import VERSION, Header, encode
from moqi.store.redaction import EventRedactor
from moqi.store.timeline import DELTAS, REPLACE_DELTAS, Timeline, settled
from moqi.text.language import t
from moqi.text.redact import Redactor

BATCH_SECONDS = 1.0
WATCHED_BATCH_SECONDS = 0.03

# A backend announces these at every start. Storing repeats would make a session that was only
# looked at count as recently used.
_ANNOUNCEMENTS = (ModelChanged, ModeChanged)


class Journal:
    """Make one with `create`, `open` or `fork`. Use it from one thread at a time."""

    def __init__(self, header: Header, events: Iterable[Event], file: LogFile | None) -> None:
        self.header = header
        self.id = header.id
        self.warnings: list[LiveNotice] = []  # from opening; each new listener is told them
        self.redact = Redactor()  # knows which secrets the user has let this session see
        self._redacted = EventRedactor(self.redact, own_model=not header.agent)
        self._timeline = Timeline(events)
        self._events = Paged(self._timeline.events)
        self._file = file
        self._listeners: tuple[Emit, ...] = ()
        self._untold: deque[tuple[Emit, Event]] = deque()
        self._telling = False
        self._batch: list[TextDelta | ReasoningDelta] = []
        self._timer: asyncio.TimerHandle | None = None
        self._watched = False  # by `moqi watch`, when it was last looked for
        self._failing = False
        self._closed = False

    @classmethod
    def create(cls, cwd: str, agent: str = "", parent: str = "", subagent: bool = False) -> Self:
        """A new session. It has no file until its first `UserMessage`."""
        header = Header(
            moqi=VERSION, id=new_id(), cwd=cwd, agent=agent, parent=parent, subagent=subagent
        )
        return cls(header, (), None)

    @classmethod
    def beside(cls, other: Header, agent: str) -> Self:
        """A new session in the folder of another, and so in its worktree."""
        journal = cls.create(other.cwd, agent)
        header = journal.header
        header.origin, header.branch, header.into = other.origin, other.worktree, other.into
        return journal

    @classmethod
    def fork(cls, parent: Header, events: Iterable[Event]) -> Self:
        """A new session that starts with its own copy of `events`. It has no file until its
        next `UserMessage`, or `save`."""
        header = replace(parent, id=new_id(), created=time.time(), parent=parent.id, subagent=False)
        header.lineage = [*parent.lineage, parent.id]
        return cls(header, events, None)

    @classmethod
    def open(cls, id_or_prefix: str) -> Self:
        """Continue a stored session. If it already has a writer, this is a fork with a new id."""
        session_id = resolve(id_or_prefix)
        file = LogFile(log_path(session_id))
        try:
            log = parse_log(session_id, file.claim())
        except Busy:
            log = read_log(session_id)
            journal = cls.fork(log.header, settled(log.events))
            journal.warnings.append(LiveNotice(_why_forked(session_id, journal.id), "warning"))
        except FileNotFoundError:
            raise missing(session_id) from None
        except OSError as error:
            raise unreadable(error) from error
        except BaseException:
            file.close()
            raise
        else:
            journal = cls(log.header, log.events, file)
            if log.damaged:
                journal.warnings.append(
                    LiveNotice(t("store.damaged", count=log.damaged), "warning")
                )
        journal.header.cwd = journal.header.cwd or os.getcwd()
        return journal

    @property
    def events(self) -> Sequence[Event]:
        """The stored Events so far, less deltas that a message has replaced. Old ones are read
        from disk, so look for some with `latest` or `of_kind`, and copy them with `[:]`."""
        return self._events

    @property
    def saved(self) -> bool:
        """Whether the session has a log, or will have as soon as the disk allows."""
        return self._file is not None

    @property
    def behind(self) -> bool:
        """Whether the disk refused the last write."""
        return self._failing

    def emit(self, event: Event) -> None:
        """Hide its secrets, store it, then tell the listeners. A disk that refuses is reported
        once, with a `LiveNotice`, and gets everything that it missed when it next takes a write."""
        for safe in self._redacted(event):
            self._record(safe)

    def _record(self, event: Event) -> None:
        notice = None
        if isinstance(event, DELTAS):
            self._timeline.add(event)
            self._batch.append(event)
            if self._timer is None:
                self._write_batch_soon()
        elif event.stored and not self._repeats(event):
            notice = self._store(event)
        elif isinstance(event, ToolOutput) and self._look_for_watchers():
            self._tell_watchers(event)
        self._tell(event, notice)

    def listen(self, callback: Emit) -> Callable[[], None]:
        """Call `callback` with `warnings` now, and with each Event until the result is called.

        Every listener hears the Events in the order of the log, even those that a listener emits.
        If one raises, the others still hear, and the loop's exception handler gets the error.
        """
        self._listeners += (callback,)
        for warning in self.warnings:
            callback(warning)

        def dispose() -> None:
            self._listeners = tuple(each for each in self._listeners if each is not callback)

        return dispose

    def save(self) -> None:
        """Give a new session its log without waiting for a prompt. Trouble goes to `warnings`."""
        if not self._file and (notice := self._begin()):
            self.warnings.append(notice)

    def close(self) -> None:
        """Write what is left, and let another process have the session."""
        batch = self._take_batch()
        if self._file:
            self._tell(self._write(batch))
            self._file.close()
        self._closed = True

    def _tell(self, *events: Event | None) -> None:
        self._untold += ((each, event) for event in events if event for each in self._listeners)
        if self._telling:
            return
        self._telling = True
        try:
            while self._untold:
                listener, event = self._untold.popleft()
                try:
                    if listener in self._listeners:
                        listener(event)
                except Exception as error:
                    report_error(error)
        finally:
            self._telling = False

    def _repeats(self, event: Event) -> bool:
        if not isinstance(event, _ANNOUNCEMENTS):
            return False
        last = latest(self.events, type(event))
        return last is not None and replace(last, at=event.at) == event

    def _store(self, event: Event) -> LiveNotice | None:
        self._timeline.add(event)
        if isinstance(event, REPLACE_DELTAS):
            self._batch.clear()
        batch = self._take_batch()
        if isinstance(event, UserMessage):
            note_newest(self.header)
        if not self._file:
            return self._begin() if isinstance(event, UserMessage) else None
        notice = self._write(batch + encode(event))
        if self._timeline.is_final and not (self._failing or self._closed):
            self._events.page_out(len(self._timeline.events))
        if isinstance(event, TurnEnded):
            with contextlib.suppress(RuntimeError):  # there is no loop
                asyncio.get_running_loop().run_in_executor(None, flush_to_disk, self._file.path)
        return notice

    def _begin(self) -> LiveNotice | None:
        self._batch.clear()
        self._file = LogFile(log_path(self.id))
        return self._write(self._whole())

    def _whole(self) -> bytes:
        return encode(self.header) + b"".join(map(encode, self.events))

    def _write(self, data: bytes) -> LiveNotice | None:
        if self._file is None or self._closed:
            return None
        was_failing, self._failing = self._failing, False
        try:
            self._file.append(data, self._whole)
        except OSError as error:
            self._failing = True
            text = t("store.not_saved", folder=self._file.path.parent, cause=error.strerror)
            return None if was_failing else LiveNotice(text, "error")
        if self._watched:
            self._tell_watchers()
        return LiveNotice(t("store.saved_again")) if was_failing else None

    def _look_for_watchers(self) -> bool:
        self._watched = self._file is not None and os.path.isdir(watchers_folder(self.id))
        return self._watched

    def _tell_watchers(self, output: ToolOutput | None = None) -> None:
        from moqi.store.watchers import tell_watchers

        tell_watchers(self.id, output)

    def _write_batch_soon(self) -> None:
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:  # with no loop, the batch goes with the next Event
            return
        seconds = WATCHED_BATCH_SECONDS if self._look_for_watchers() else BATCH_SECONDS
        self._timer = loop.call_later(seconds, self._write_batch)

    def _write_batch(self) -> None:
        self._tell(self._write(self._take_batch()))

    def _take_batch(self) -> bytes:
        """The waiting deltas, each run of one kind as one line."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        runs = [list(run) for _, run in itertools.groupby(self._batch, type)]
        self._batch.clear()
        merged = (replace(run[0], text="".join(each.text for each in run)) for run in runs)
        return b"".join(map(encode, merged))


def _why_forked(session_id: str, fork_id: str) -> str:
    from moqi.host.running import holder_of

    why = t("store.busy_forked", id=session_id, fork=fork_id)
    return f"{why} {t('attach.instead', id=session_id)}" if holder_of(session_id) else why
