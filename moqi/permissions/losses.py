"""Whether undo could bring back what a command is about to destroy. Everything here blocks."""

import contextlib
import functools
import os
import stat
from collections.abc import Iterable

from moqi.permissions.places import Places, within
from moqi.store import coverage
from moqi.store.versions import LARGEST


def first_uncovered(paths: Iterable[str], places: Places) -> str:
    """The first that holds something which undo does not keep and no build would make again."""
    root = places.root
    for path in dict.fromkeys(paths):
        if not (within(path, root) and os.path.lexists(path)):
            continue
        largest = _largest_kept(root)
        if largest >= 0 and _is_small_file(path, root, largest):
            continue
        with contextlib.suppress(OSError):
            found = coverage.coverage(root, path)
            if found == "uncovered" or (found == "covered" and largest < 0):
                return path
    return ""


def _largest_kept(root: str) -> int:
    """In bytes; -1 in a workspace that is too big to cover."""
    if root in coverage.size_limits:
        return coverage.size_limits[root]
    return -1 if coverage.holds_home(root) or _is_too_big(root) else LARGEST


@functools.cache
def _is_too_big(root: str) -> bool:
    """For when no snapshot has yet found out."""
    folders, count = [root], 0
    while folders and count <= coverage.MOST_ENTRIES:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                count += 1
                if entry.is_dir(follow_symlinks=False) and entry.name not in coverage.HISTORY:
                    folders += [] if coverage.is_rebuildable(root, entry.path) else [entry.path]
    return count > coverage.MOST_ENTRIES


def _is_small_file(path: str, root: str, largest: int) -> bool:
    """The usual case, which a command may name by the thousand."""
    try:
        status = os.lstat(path)
    except OSError:
        return True
    in_history = not coverage.HISTORY.isdisjoint(path[len(root) :].split("/"))
    return stat.S_ISREG(status.st_mode) and status.st_size <= largest and not in_history
