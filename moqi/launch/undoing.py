"""Undo and redo in a session: a preview, which changes nothing, and then the restoring of files.

Each of these raises `MoqiError` while the session is at work.
"""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from moqi.errors import MoqiError
from moqi.launch.session import Session
from moqi.protocol.events import Notice
from moqi.protocol.messages import UserMessage
from moqi.store.checkpoints import Checkpoints
from moqi.text.language import t

if TYPE_CHECKING:
    from moqi.launch.undo_preview import UndoPreview
    from moqi.store.restoring import Restore


async def preview_undo(session: Session, turns: int = 1) -> "UndoPreview":
    """What it would take to undo the changes of the last turns."""
    from moqi.launch import undo_preview

    checkpoints = await _idle_checkpoints(session)
    return await asyncio.to_thread(undo_preview.preview_turns, checkpoints, turns, session.places())


async def preview_redo(session: Session, undos: int = 1) -> "UndoPreview":
    """What it would take to reverse the last undos."""
    from moqi.launch import undo_preview

    checkpoints = await _idle_checkpoints(session)
    return await asyncio.to_thread(undo_preview.preview_redo, checkpoints, undos, session.places())


async def preview_rewind(session: Session, prompt: UserMessage) -> "UndoPreview":
    """What it would take to have the files as they were before that prompt."""
    from moqi.launch import undo_preview

    checkpoints = await _idle_checkpoints(session)
    return await asyncio.to_thread(
        undo_preview.preview_since, checkpoints, prompt.at, session.places()
    )


async def restore(session: Session, preview: "UndoPreview", files: "Sequence[Restore]") -> Notice:
    """Carry out an undo or a redo, with the `files` of one of its choices. What happened goes
    into the transcript."""
    session.journal.emit(report := await restore_files(session, preview, files))
    return report


async def restore_files(
    session: Session, preview: "UndoPreview", files: "Sequence[Restore]", forks: bool = False
) -> Notice:
    """As `restore`, but the report is the caller's to tell."""

    async def write() -> Notice:
        try:
            return await asyncio.to_thread(preview.restore, checkpoints, list(files), forks)
        finally:
            session.changing_files = False
            await session.backend.catch_up(restored=[file.path for file in files])

    checkpoints = await _idle_checkpoints(session)
    session.changing_files = True
    return await asyncio.shield(write())  # a thread cannot be stopped half way


async def _idle_checkpoints(session: Session) -> Checkpoints:
    checkpoints = await session.checkpoints()
    if session.transcript.running or session.transcript.running_subagents:
        raise MoqiError(t("undo.busy"))
    if session.changing_files:
        raise MoqiError(t("undo.restoring"))
    return checkpoints
