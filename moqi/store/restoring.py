"""Puts paths back as they were: files, links, folders and their modes.

What is about to be replaced is saved and noted first. So whatever stops the work, nothing is lost,
and it can be finished or reversed. Everything here blocks.
"""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from moqi.host.traits import Traits, give_traits
from moqi.store.change_records import (
    ABSENT,
    FOLDER,
    LINK,
    UNKNOWN,
    Changed,
    Record,
    Redone,
    Undoing,
    Undone,
    kind,
)
from moqi.store.checkpoints import Checkpoints
from moqi.store.coverage import CACHES
from moqi.store.versions import look, snapshot, version_of

ANY_MODE = -1  # of a folder that is made only to hold a file


class PathVersion(NamedTuple):
    version: str
    traits: Traits = Traits(0)
    content: bytes | None = None  # of a merged file, which has no version until it is saved

    @property
    def mode(self) -> int:
        return self.traits.mode if kind(self.version) in ("file", "folder") else 0

    def is_like(self, other: "PathVersion") -> bool:
        return (self.version, self.mode) == (other.version, other.mode)


class Restore(Struct):
    path: str
    now: PathVersion
    then: PathVersion
    was: PathVersion  # `now`, unless a run that was cut short left the path between two states

    @property
    def deletes(self) -> bool:
        return self.then.version == ABSENT


class UndoResult(Struct):
    restored: list[Restore] = []
    edited: list[str] = []  # changed since the plan was made
    occupied: list[str] = []  # folders that have got something else in them
    failed: dict[str, str] = {}  # with the cause
    refusal: str = ""  # why no copies could be kept, in which case nothing was touched


class _Overtaken(Exception):
    """Someone else has changed the path."""


def state_of(path: str) -> PathVersion:
    """What is behind a link is not at this path, and so counts as absent."""
    return PathVersion(ABSENT) if link_above(path) else PathVersion(*look(path))


def is_sealed(path: str, mode: int) -> bool:
    """Whether it is a file that cannot be read for having this mode."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return status.st_mode == stat.S_IFREG | mode and not os.access(path, os.R_OK)


def is_cache(path: str) -> bool:
    """Whether it is a folder such as `__pycache__`, with only what its program put there."""
    if os.path.basename(path) not in CACHES or os.path.islink(path):
        return False
    try:
        names = os.listdir(path)
    except OSError:
        return False
    return "CACHEDIR.TAG" in names or all(name.endswith(".pyc") for name in names)


def link_above(path: str) -> str:
    """The outermost link among the folders of a path; empty if there is none."""
    return next((folder for folder in reversed(folders_of(path)) if os.path.islink(folder)), "")


def folders_of(path: str) -> list[str]:
    """Innermost first, less the root."""
    folders = []
    while path := path.rpartition("/")[0]:
        folders.append(path)
    return folders


def unfinished(records: Iterable[Record]) -> dict[str, Changed]:
    """By path, what an undo or redo set out to do, if it never got to its end."""
    begun: dict[str, Changed] = {}
    for record in records:
        if isinstance(record, Undoing):
            begun |= {change.path: change for change in record.changes}
        elif isinstance(record, Undone | Redone):
            begun = {}
        elif isinstance(record, Changed):
            begun.pop(record.path, None)
    return begun


def is_half_way(now: PathVersion, step: Changed) -> bool:
    """A change of kind leaves a path absent for a moment, and a folder gets its mode last."""
    if now.version == FOLDER:
        return FOLDER in (step.before, step.after) and now.mode not in (step.mode, step.mode_after)
    kinds = {kind(step.before), kind(step.after)}
    return now.version == ABSENT and "absent" not in kinds and (len(kinds) > 1 or "link" in kinds)


def restore_all(
    checkpoints: Checkpoints, files: list[Restore], note: Callable[[list[Changed]], bool]
) -> UndoResult:
    """`note` must put the changes on the disk before they are made, or else give False."""
    result, ready, steps = UndoResult(), [], []
    for file in sorted(files, key=lambda file: file.path):
        if not (state_of(file.path).is_like(file.now) or is_sealed(file.path, file.now.mode)):
            result.edited.append(file.path)
            continue
        try:
            step = _saved(checkpoints, file)
        except OSError as error:
            result.failed[file.path] = _cause(error)
            continue
        if step:
            ready.append(file)
            steps.append(step)
        elif checkpoints.refusal:
            return UndoResult(refusal=_cause(checkpoints.refusal))
        else:
            result.edited.append(file.path)
    if not note(steps):
        return UndoResult(refusal=_cause(checkpoints.refusal or OSError(errno.EIO)))
    _put_all(checkpoints, ready, result)
    return result


def _saved(checkpoints: Checkpoints, file: Restore) -> Changed | None:
    """The change, once both of its sides are in the store. Raises OSError for a damaged copy."""
    if kind(file.now.version) == "file":
        sealed = is_sealed(file.path, file.now.mode)
        if not sealed and checkpoints.keep(file.path) != file.now.version:
            return None
        checkpoints.content(file.now.version)
    after = file.then.version if file.then.content is None else checkpoints.save(file.then.content)
    if after == UNKNOWN:
        return None
    change = Changed(file.path, file.was.version, after, mode_after=file.then.mode)
    change.mode, change.owner, change.group, change.attributes = file.was.traits
    return change


def _put_all(checkpoints: Checkpoints, files: list[Restore], result: UndoResult) -> None:
    """Folders first, then what goes into them, then deletions from the inside out. The folders
    stay open to their owner until the end, whatever mode they have or are to get."""

    def attempt(step: Callable[[Restore], None], file: Restore) -> bool:
        from moqi.host.save import SaveConflict

        try:
            if link_above(file.path):
                raise _Overtaken
            with _writable(os.path.dirname(file.path)):
                step(file)
        except (_Overtaken, SaveConflict):
            result.edited.append(file.path)
        except OSError as error:
            if error.errno == errno.ENOTEMPTY:
                result.occupied.append(file.path)
            else:
                result.failed[file.path] = _cause(error)
        else:
            return True
        return False

    def put(file: Restore) -> None:
        _put(checkpoints, file)

    folders = [f for f in files if FOLDER in (f.now.version, f.then.version)]
    opened = [file for file in folders if attempt(_open_folder, file)]
    others = [f for f in files if FOLDER not in (f.now.version, f.then.version)]
    result.restored += [file for file in others if not file.deletes and attempt(put, file)]
    if not result.failed:  # else one of these may be where that file was moved to
        result.restored += [file for file in others if file.deletes and attempt(put, file)]
    for file in reversed(opened):
        if file.then.version == FOLDER:
            if attempt(_close_folder, file):
                result.restored.append(file)
        elif not result.failed and attempt(put, file):
            result.restored.append(file)
        elif os.path.isdir(file.path):
            attempt(lambda stays: _give(stays.path, stays.was.traits), file)
    result.restored.sort(key=lambda file: file.path)


@contextlib.contextmanager
def _writable(folder: str) -> Iterator[None]:
    """A command may have opened a read-only folder of the user's, and closed it again."""
    mode = None
    if not os.access(folder, os.W_OK):
        with contextlib.suppress(OSError):
            closed = stat.S_IMODE(os.stat(folder).st_mode)
            os.chmod(folder, closed | stat.S_IWUSR)
            mode = closed
    try:
        yield
    finally:
        if mode is not None:
            os.chmod(folder, mode)


def _open_folder(file: Restore) -> None:
    if file.now.version != FOLDER:
        _clear(file)
        with contextlib.suppress(FileExistsError):
            os.mkdir(file.path, 0o777 if file.then.mode == ANY_MODE else stat.S_IRWXU)
        if os.path.islink(file.path) or not os.path.isdir(file.path):
            raise _Overtaken
    elif not state_of(file.path).is_like(file.now):
        raise _Overtaken
    elif file.now.mode & stat.S_IRWXU != stat.S_IRWXU:
        _give(file.path, Traits(file.now.mode | stat.S_IRWXU))


def _close_folder(file: Restore) -> None:
    if file.then.mode != ANY_MODE:
        _give(file.path, file.then.traits)


def _put(checkpoints: Checkpoints, file: Restore) -> None:
    """A file, a link or nothing."""
    from moqi.host.save import save, saving

    path, now, then = file.path, file.now, file.then
    content = then.content
    if content is None and kind(then.version) == "file":
        content = checkpoints.content(then.version)  # before anything is cleared away for it
    if kind(now.version) == "file" and content is not None:
        with saving([path]):
            _rewrite(file, content)
        return
    _clear(file)
    if content is not None:
        with saving([path]):
            save(path, None, content, then.traits)
    elif kind(then.version) == "link":
        try:
            os.symlink(then.version.removeprefix(LINK), path)
        except FileExistsError:
            raise _Overtaken from None
        with contextlib.suppress(OSError):
            os.lchown(path, then.traits.owner, then.traits.group)


def _rewrite(file: Restore, content: bytes) -> None:
    """A mode that allows writing comes before the content, and any other after it."""
    from moqi.host.save import save

    if is_sealed(file.path, file.now.mode):
        _give(file.path, Traits(file.then.mode))
    try:
        if snapshot(file.path) == content and look(file.path)[1].mode == file.then.mode:
            return  # through another of its names
    except OSError:
        raise _Overtaken from None
    found = _expected_content(file)
    if file.then.mode != file.now.mode and file.then.mode & stat.S_IWUSR:
        _give(file.path, Traits(file.then.mode))
    if found != content:
        save(file.path, found, content)
    if stat.S_IMODE(os.lstat(file.path).st_mode) != file.then.mode:
        _give(file.path, Traits(file.then.mode))


def _clear(file: Restore) -> None:
    """Take away what the plan found there, and nothing else."""
    from moqi.host.save import save, saving

    match kind(file.now.version):
        case "folder":
            inside = [os.path.join(file.path, name) for name in os.listdir(file.path)]
            for cache in inside if all(map(is_cache, inside)) else ():
                shutil.rmtree(cache)
            os.rmdir(file.path)
        case "file":
            with saving([file.path]):
                save(file.path, _expected_content(file), None)
        case _ if look(file.path)[0] != file.now.version:
            raise _Overtaken
        case "link":
            os.unlink(file.path)


def _expected_content(file: Restore) -> bytes:
    """Of the file, if that is still the version that the plan found."""
    try:
        content = snapshot(file.path)
    except OSError:
        raise _Overtaken from None
    if content is None or version_of(content) != file.now.version:
        raise _Overtaken
    return content


def _give(path: str, traits: Traits) -> None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except PermissionError:  # for the mode that it has; a link gives another error
        os.chmod(path, traits.mode)
        return
    try:
        give_traits(descriptor, traits)
        if stat.S_IMODE(os.fstat(descriptor).st_mode) != traits.mode:
            os.fchmod(descriptor, traits.mode)  # for its error
    finally:
        os.close(descriptor)


def _cause(error: OSError) -> str:
    return error.strerror or str(error)
