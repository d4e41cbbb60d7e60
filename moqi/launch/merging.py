"""Bringing back the work of a session in a worktree, while nothing else changes its files."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from moqi.errors import MoqiError
from moqi.launch.session import FORK_MARK, Session
from moqi.protocol.events import Notice
from moqi.protocol.messages import UserMessage
from moqi.store.timeline import title_of
from moqi.text.language import t

if TYPE_CHECKING:
    from moqi.launch.merge_preview import MergePreview


async def preview_merge(session: Session, into: str = "") -> "MergePreview":
    """What it would take. It changes nothing."""
    from moqi.launch.merge_preview import MergePreview

    _require_idle_worktree(session)
    journal = session.journal
    title = title_of(journal.events).removeprefix(FORK_MARK)
    return await asyncio.to_thread(MergePreview, journal.header, into, session.places(), title)


async def merge(session: Session, preview: "MergePreview") -> Notice:
    """Carry out a preview that is `ready`. What happened goes into the transcript."""
    with _changing_files(session):
        session.journal.emit(report := await asyncio.to_thread(preview.merge))
    return report


async def start_resolving(session: Session, preview: "MergePreview") -> UserMessage | None:
    """Merge the target into the worktree. Gives the prompt that has the agent resolve the
    conflicts, if there are any."""
    with _changing_files(session):
        return await asyncio.to_thread(preview.start_resolving)


def _require_idle_worktree(session: Session) -> None:
    if not session.in_worktree:
        raise MoqiError(t("merge.no_worktree"))
    transcript = session.transcript
    if transcript.running or transcript.running_subagents or session.changing_files:
        raise MoqiError(t("merge.busy"))


@contextlib.contextmanager
def _changing_files(session: Session) -> Iterator[None]:
    _require_idle_worktree(session)
    session.changing_files = True
    try:
        yield
    finally:
        session.changing_files = False
