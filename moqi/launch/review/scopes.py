"""A review of a session: its four scopes, and taking a change back. All raise `MoqiError`."""

import asyncio
import contextlib
from collections.abc import Sequence

from moqi.errors import MoqiError
from moqi.launch import undoing
from moqi.launch.review.files import ChangeSet, ReviewFile
from moqi.launch.session import Session
from moqi.permissions.places import Places
from moqi.protocol.base import latest
from moqi.protocol.messages import UserMessage
from moqi.text.language import t
from moqi.tools.diff import ChangedBlock


async def changes_in(session: Session, scope: str, base: str = "") -> ChangeSet:
    """With no scope, it is the last turn or else the session, and before any turn it is git's.
    `base` is the branch to compare with, if not the usual one."""
    places = session.places()
    if scope in ("git", "branch"):
        return await asyncio.to_thread(_in_repository, session, scope, base, places)
    from moqi.launch.review.recorded import recorded_changes

    changes = await asyncio.to_thread(recorded_changes, await session.checkpoints(), scope, places)
    if not (scope or changes.files or latest(session.journal.events, UserMessage)):
        with contextlib.suppress(MoqiError):
            uncommitted = await changes_in(session, "git")
            return uncommitted if uncommitted.files else changes
    return changes


def _in_repository(session: Session, scope: str, base: str, places: Places) -> ChangeSet:
    from moqi.launch.review.repository import branch_changes, uncommitted_changes

    if scope == "git":
        return uncommitted_changes(session.cwd, places)
    if not base and session.in_worktree and (source := _came_from(session)):
        with contextlib.suppress(MoqiError):  # that branch may have been deleted since
            return branch_changes(session.cwd, places, source)
    return branch_changes(session.cwd, places, base)


def _came_from(session: Session) -> str:
    """The branch that a worktree was made from. An older session knows only the checkout."""
    from moqi.host.project import repository
    from moqi.store.head import read_head

    header = session.journal.header
    if header.into:
        return f"refs/heads/{header.into}"
    head = read_head(repository(header.origin) or header.origin)
    return (head.branch or head.commit) if head else ""


async def take_back(session: Session, file: ReviewFile, blocks: Sequence[ChangedBlock]) -> str:
    """With no `blocks`, the whole change to the file. Gives what was done, in words."""
    from moqi.launch.review.take_back import TakeBack

    checkpoints = await session.checkpoints()
    step = await asyncio.to_thread(TakeBack, checkpoints, file, blocks, session.places())
    session.journal.save()  # or the copy could not be reached after a restart
    report = await undoing.restore(session, step, step.plan.files)
    if report.level != "info":
        raise MoqiError(report.text)
    return t("review.took_back_keys", done=step.done)


async def bring_back(session: Session) -> str:
    """Redo, if the last undo was a take-back. Gives what was done, in words."""
    from moqi.store.redo import past_undos

    undos = past_undos(await asyncio.to_thread((await session.checkpoints()).records))
    if not undos or undos[-1].at != undos[-1].id:
        raise MoqiError(t("review.nothing_taken"))
    plan = (preview := await undoing.preview_redo(session)).plan
    return (await undoing.restore(session, preview, plan.with_unpicked or plan.files)).text
