"""Takes back some lines or a whole file of a review, and keeps whatever has changed since."""

import os
from collections.abc import Sequence

from moqi.errors import MoqiError
from moqi.launch.changes import distance, unpick
from moqi.launch.review.comparison import without
from moqi.launch.review.files import ReviewFile, Unavailable
from moqi.launch.undo_preview import UndoPreview
from moqi.permissions.places import Places
from moqi.protocol.events import Notice
from moqi.store.change_records import ABSENT, FOLDER, UNKNOWN, kind
from moqi.store.checkpoints import Checkpoints
from moqi.store.restoring import PathVersion, Restore, folders_of, state_of
from moqi.store.take_back import take_back
from moqi.store.undo import UndoPlan, edits
from moqi.store.undo_choices import settle
from moqi.store.versions import LARGEST, snapshot, version_of
from moqi.text.language import t
from moqi.tools.diff import ChangedBlock


class TakeBack(UndoPreview):
    """For `Session.restore`, with `plan.files`. Making one blocks, and raises `MoqiError`."""

    def __init__(
        self,
        checkpoints: Checkpoints,
        file: ReviewFile,
        blocks: Sequence[ChangedBlock],
        places: Places,
    ) -> None:
        """With no `blocks`, it is the whole change: content, mode and name."""
        self._name, self._lines_taken = file.name, _numbers(blocks)
        key = "review.took_lines" if blocks else "review.took_file"
        self.done = t(key, path=file.name, lines=self._lines_taken)
        try:
            wanted = _wanted(file, blocks)
        except Unavailable as why:
            raise MoqiError(t("review.cannot_take_back", path=file.name, cause=why)) from None
        emptied = _new_folders(checkpoints, file.path) if wanted[file.path].deletes else {}
        files = settle(checkpoints, wanted | emptied, {}, {}).files
        if not wanted.keys() <= {each.path for each in files}:
            raise MoqiError(t("review.changed_since", path=file.name))
        super().__init__(checkpoints, UndoPlan(0), places)
        self.plan.files = files

    def restore(self, checkpoints: Checkpoints, files: list[Restore], forks: bool) -> Notice:
        part = self._lines_taken and f"the change at line {self._lines_taken}"
        result = take_back(checkpoints, files, part, unpick, distance)
        if cause := result.refusal or next(iter(result.failed.values()), ""):
            return Notice(t("review.cannot_take_back", path=self._name, cause=cause), "error")
        if result.edited:
            return Notice(t("review.changed_since", path=self._name), "warning")
        return Notice(t("review.took_back", done=self.done))


def _numbers(blocks: Sequence[ChangedBlock]) -> str:
    """The lines that the blocks will be, once they are taken back."""
    if not blocks:
        return ""
    first, count = blocks[0].new_start + 1, blocks[-1].end - blocks[0].start
    return f"{first}-{first + count - 1}" if count > 1 else str(first)


def _wanted(file: ReviewFile, blocks: Sequence[ChangedBlock]) -> dict[str, Restore]:
    change = file.change
    if file.fixed:
        raise Unavailable(t("review.is_repository"))
    if (now := state_of(change.path)).version == UNKNOWN or change.old.version == UNKNOWN:
        raise Unavailable(t("diff.no_copy"))
    then = _taken_back(file, blocks, now)
    if then is None or (change.source and not blocks and os.path.lexists(change.source)):
        raise MoqiError(t("review.changed_since", path=file.name))
    if change.source and not blocks:
        absent = PathVersion(ABSENT)
        moves = Restore(change.path, now, absent, now), Restore(change.source, absent, then, absent)
        return {each.path: each for each in moves}
    if then.is_like(now):
        raise MoqiError(t("undo.already"))
    return {change.path: Restore(change.path, now, then, now)}


def _taken_back(
    file: ReviewFile, blocks: Sequence[ChangedBlock], now: PathVersion
) -> PathVersion | None:
    """What the path is to be. None if that would lose a change that the review did not show."""
    old, new = file.change.old, file.change.new
    if kind(now.version) != kind(new.version):
        return None
    if kind(new.version) != "file":
        if now.version != new.version:
            return None
        if kind(old.version) != "file":
            return old
        return _holding(file.content(False, LARGEST), old)
    if not (file.contents or file.reader.is_as_listed(file.change)):
        return None
    before, shown = file.content(False, LARGEST), file.content(True, LARGEST)
    untouched = version_of(shown) == now.version
    if kind(old.version) != "file":
        return old if untouched else None
    content = without(before, shown, blocks) if blocks else before
    if content is None:
        raise Unavailable(t("review.inexact"))
    if not untouched and content != shown:
        content = unpick(content, shown, _current(file.path, now))
    elif not untouched:
        content = _current(file.path, now)
    if not blocks and now.mode == new.mode:
        now = now._replace(traits=now.traits._replace(mode=old.mode))
    return None if content is None else _holding(content, now)


def _holding(content: bytes, like: PathVersion) -> PathVersion:
    return PathVersion(version_of(content), like.traits, content)


def _current(path: str, now: PathVersion) -> bytes:
    try:
        content = snapshot(path)
    except OSError as error:
        raise Unavailable(error.strerror or t("diff.no_copy")) from None
    if content is None or version_of(content) != now.version:
        raise Unavailable(t("review.being_written"))
    return content


def _new_folders(checkpoints: Checkpoints, path: str) -> dict[str, Restore]:
    """Those that the agent made to hold the path. They go with it, unless they hold more."""
    changes, going = edits(checkpoints.history()), {}
    for folder in folders_of(path):
        made = folder in changes and changes[folder][0].before == ABSENT
        if not made or (now := state_of(folder)).version != FOLDER:
            break
        going[folder] = Restore(folder, now, PathVersion(ABSENT), now)
    return going
