"""A new session, which has yet to start, from all of another's turns or those before a prompt."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from moqi.errors import MoqiError
from moqi.launch.session import FORK_MARK, Session
from moqi.launch.undoing import restore_files
from moqi.protocol.base import latest
from moqi.protocol.events import ModeChanged, TitleChanged
from moqi.protocol.messages import UserMessage
from moqi.store.family import fork_at
from moqi.store.timeline import excerpt, settled, title_of, turn_starts
from moqi.text.language import t

if TYPE_CHECKING:
    from moqi.launch.undo_preview import UndoPreview
    from moqi.store.restoring import Restore


async def fork(session: Session) -> Session:
    """A copy of all its finished turns."""
    if session.backend.branching == "none":  # another agent's memory is in its own program
        raise MoqiError(t("app.unsupported"))
    finished = settled(session.journal.events)
    if not latest(finished, UserMessage):
        raise MoqiError(t("branches.nothing_to_fork"))
    return await _copy(session, len(finished), title_of(session.journal.events))


def rewind_points(session: Session) -> list[UserMessage]:
    """The prompts that `rewind` can go back to, oldest first."""
    if session.backend.branching != "any":
        raise MoqiError(t("app.unsupported"))
    if session.transcript.running:
        raise MoqiError(t("branches.stop_first"))
    if not (starts := turn_starts(session.journal.events)):
        raise MoqiError(t("branches.nothing_to_rewind"))
    return [prompt for _, prompt in starts]


def rewind_point(session: Session, turns: int) -> UserMessage:
    """The prompt that began the last so many turns, or else the first."""
    if turns < 1:
        raise MoqiError(t("branches.rewind_usage"))
    return rewind_points(session)[-turns:][0]


async def rewind(
    session: Session, prompt: UserMessage, preview: "UndoPreview", files: "Sequence[Restore]"
) -> Session:
    """Restore `files`, of those in the preview, and fork from just before the prompt."""
    worth_telling = files or (preview.empty and preview.warnings)
    report = await restore_files(session, preview, files, forks=True) if worth_telling else None
    cut = next(at for at, each in turn_starts(session.journal.events) if each is prompt)
    forked = await _copy(session, cut, excerpt(prompt.text))
    if report:
        forked.journal.emit(report)
    return forked


async def _copy(session: Session, cut: int, title: str) -> Session:
    events = session.journal.events[:]
    await session.backend.catch_up()
    journal = await asyncio.to_thread(fork_at, session.journal.header, events, cut)
    journal.emit(TitleChanged(FORK_MARK + title.removeprefix(FORK_MARK)))
    mode = latest(events, ModeChanged)
    options = replace(session.options, permissions=mode.mode if mode else None)
    try:
        return Session(
            journal, options, session.settings, session.extensions, session.attended, session
        )
    except MoqiError:
        journal.close()
        raise
