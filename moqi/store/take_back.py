"""Takes back one part of the changes, as an undo of its own that `/redo` reverses.

The record of the agent's changes is amended as if that part had never been made. So a diff no
longer shows it, and an undo of its turn still finds the files as the agent left them.
Everything here blocks.
"""

import contextlib
import time
from collections.abc import Callable

from msgspec.structs import replace

from moqi.store.change_records import (
    FOLDER,
    UNKNOWN,
    Amended,
    Changed,
    Restored,
    Undoing,
    Undone,
    kind,
)
from moqi.store.checkpoints import Checkpoints
from moqi.store.restoring import Restore, UndoResult, restore_all
from moqi.store.undo import Unpick
from moqi.store.versions import version_of

Distance = Callable[[bytes, bytes], int]  # how much two contents differ


def take_back(
    checkpoints: Checkpoints, files: list[Restore], part: str, unpick: Unpick, distance: Distance
) -> UndoResult:
    """`part` tells the model which lines went back. It is empty for whole files."""
    id, history = time.time(), checkpoints.history()
    noted: dict[str, Changed] = {}

    def note(changes: list[Changed]) -> bool:
        noted.update({change.path: change for change in changes})
        paths = [c.path for c in changes if FOLDER not in (c.before, c.after)]
        told = Restored(paths, taken_back=part or "the whole change")
        return not changes or checkpoints.append(Undoing(id, id, changes), told, sync=True)

    result = restore_all(checkpoints, files, note)
    amender, amended = _Amender(checkpoints, unpick, distance), []
    for file in result.restored:
        own = [each for each in history if isinstance(each, Changed) and each.path == file.path]
        pairs = zip(own, amender.amend(own, noted[file.path]), strict=True)
        amended += [Amended(was, now) for was, now in pairs if was != now]
    if noted:
        checkpoints.append(Undone(id, id, amended))
    return result


class _Amender:
    def __init__(self, checkpoints: Checkpoints, unpick: Unpick, distance: Distance) -> None:
        self._checkpoints, self._unpick, self._distance = checkpoints, unpick, distance

    def amend(self, changes: list[Changed], step: Changed) -> list[Changed]:
        """One path's changes, with `step` carried back through them as far as the one that made
        what it takes out. A version that it does not fit stays as it is."""
        changes = _with_mode(changes, step) if step.changes_mode else list(changes)
        was, becomes = step.before, step.after
        for index in reversed(range(len(changes))):
            change = changes[index]
            if (after := self._carried(change.after, was, becomes)) == change.after:
                break
            if starts := [at for at in range(index + 1) if changes[at].before == after]:
                for at in range(starts[-1], index + 1):
                    changes[at] = _void(changes[at], changes[starts[-1]])
                break
            before = self._carried(change.before, change.after, after)
            if before != change.before and not self._is_nearer(before, change.before, after):
                before = change.before  # among repeated lines, the step fitted it only by chance
            mode = change.mode_after if kind(after) == kind(change.after) else step.mode_after
            changes[index] = replace(change, before=before, after=after, mode_after=mode)
            was, becomes = change.before, before
        return changes

    def _carried(self, version: str, was: str, becomes: str) -> str:
        if was == becomes or version == was:
            return becomes if version == was else version
        if {kind(each) for each in (version, was, becomes)} == {"file"}:
            with contextlib.suppress(OSError):
                merged = self._unpick(*map(self._content, (becomes, was, version)))
                if merged is not None and version_of(merged) != version:
                    return (
                        version if (saved := self._checkpoints.save(merged)) == UNKNOWN else saved
                    )
        return version

    def _is_nearer(self, one: str, other: str, to: str) -> bool:
        with contextlib.suppress(OSError):
            near, far = (self._distance(self._content(v), self._content(to)) for v in (one, other))
            return near < far
        return False

    def _content(self, version: str) -> bytes:
        return self._checkpoints.content(version) or b""


def _void(change: Changed, first: Changed) -> Changed:
    """It ends where `first` began. A new mode stays, unless the path changed its kind."""
    if len({kind(version) for version in (change.before, change.after, first.before)}) > 1:
        change = replace(change, mode=first.mode, mode_after=first.mode)
    return replace(change, before=first.before, after=first.before)


def _with_mode(changes: list[Changed], step: Changed) -> list[Changed]:
    amended = list(changes)
    for index, change in reversed(list(enumerate(changes))):
        if change.mode_after == step.mode:
            change = amended[index] = replace(change, mode_after=step.mode_after)
        if change.mode != step.mode:
            break
        amended[index] = replace(change, mode=step.mode_after)
    return amended
