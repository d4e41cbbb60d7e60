"""A snapshot of a workspace that is kept up to date: each scan says what differs from the last.

A file is read only if its stamp has changed. The stamp has the inode's change time, which no
program can set back. Everything here blocks.
"""

import os
import stat
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from moqi.host.project import STAND_IN_DATE
from moqi.host.traits import traits_of
from moqi.store import coverage
from moqi.store.change_records import FOLDER, UNKNOWN
from moqi.store.changed_names import ChangedNames
from moqi.store.versions import LARGEST, version_unread

FEW = 200  # so many entries are looked at as quickly as the kernel is asked
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
_BATCH_FILES, _BATCH_BYTES = 256, 4 * 2**20
_REPOSITORY_ENTRIES = 10_000
_UNREAD = "unread"


class PathState(Struct, array_like=True, gc=False):
    version: str
    mode: int  # with the type
    owner: int
    group: int
    inode: int
    size: int
    modified: int
    changed: int  # 0 if it was read so soon after a write that another might get the same time
    attributes: dict[str, bytes] | None = None
    left_out: str = ""  # for a folder, why; see `Uncovered`
    only: list[str] | None = None  # the paths below a folder that is left out that are covered


class Difference(NamedTuple):
    path: str
    before: PathState | None
    after: PathState | None


Folders = dict[str, dict[str, PathState]]  # by absolute path, and then by name
Save = Callable[[list[bytes]], list[str]]


class TooBig(Exception):
    pass


class Tree:
    def __init__(self, root: str, hidden: Collection[str], save: Save) -> None:
        """`hidden` are folders to pass over."""
        self.root = root
        self.folders: Folders = {root: {}}
        self.largest = LARGEST
        self.stop = threading.Event()  # makes a first scan give up
        self.updated: dict[str, set[str]] = {}  # names by folder, until someone has stored them
        self.new_folders = [root]  # until someone has taken note
        self.repositories: set[str] = set()
        self.old_inodes: set[int] = set()  # of what the last scan found replaced or removed
        self._hidden, self._save = hidden, save
        self._count = 0
        self._first = False
        self._names: ChangedNames | None = None
        self._linked: set[str] = set()  # the kernel reports a write under only one of their names
        self._found: dict[str, Difference] = {}

    def begin(self, earlier: Folders) -> None:
        """The first scan. It reads only what an `earlier` snapshot lacks. Raises `TooBig`."""
        self._first = True
        self._walk(self.root, None)
        self._read_files(earlier)
        self._first, self._found = False, {}

    def resume(self, folders: Folders) -> None:
        """Go on from a stored snapshot."""
        self.folders = {self.root: {}} | folders
        self.new_folders = list(self.folders)
        self._count = sum(map(len, folders.values()))

    def scan(self, everything: bool = False) -> list[Difference]:
        """With `everything`, it does not rely on the kernel's word for where to look."""
        if self._names is None and self._count > FEW:
            self._names = ChangedNames(self.root)
        named = self._names.take() if self._names else None
        if named is None or everything:
            self._walk(self.root, None)
        else:
            self._look_at(named | self._linked)
        self._read_files({})
        found, self._found = self._found, {}
        self.old_inodes = {each.before.inode for each in found.values() if each.before}
        return [each for each in found.values() if _differs(each.before, each.after)]

    def close(self) -> None:
        if self._names:
            self._names.close()

    def _look_at(self, paths: set[str]) -> None:
        linked, walked = set(self._linked), "\0"
        for path in sorted(paths, key=lambda path: path.split("/")):
            folder, name = os.path.split(path)
            if folder in self.folders and not path.startswith(walked):
                only = self._only(folder)
                if only is None or name in only:
                    self._walk_below(self._visit(folder, name, only))
                    walked = f"{path}/"
        if self._linked - linked:  # a file has got a second name, and its first is not known
            self._walk(self.root, None)

    def _only(self, folder: str) -> dict[str, list[str]] | None:
        above, name = os.path.split(folder)
        state = self.folders.get(above, {}).get(name)
        return _by_first_name(state.only) if state else None

    def _walk(self, folder: str, only: list[str] | None) -> None:
        self._walk_below([(folder, only)])

    def _walk_below(self, waiting: list[tuple[str, list[str] | None]]) -> None:
        while waiting:
            folder, paths = waiting.pop()
            if self._names:
                self._names.watch(folder)  # before it is listed, so that nothing slips between
            known, only = self.folders[folder], _by_first_name(paths)
            try:
                names, to_visit = self._list(folder) if only is None else (list(only), list(only))
            except (FileNotFoundError, NotADirectoryError):
                names, to_visit = [], []
            except OSError:
                continue
            too_many = self._count + len(names) > coverage.MOST_ENTRIES
            if self._first and (too_many or self.stop.is_set()):
                raise TooBig
            for name in known.keys() - names:
                self._put(folder, name, None)
            for name in to_visit:
                waiting += self._visit(folder, name, only)

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        """Its names, and those that are not plainly unchanged files. Most of a walk is here."""
        known, stat_at = self.folders[folder], os.stat
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            names, doubtful = os.listdir(descriptor), []
            for name in names:
                if (old := known.get(name)) and old.version != FOLDER:
                    try:
                        now = stat_at(name, dir_fd=descriptor, follow_symlinks=False)
                        if old.changed == now.st_ctime_ns and old.inode == now.st_ino:
                            continue
                    except OSError:
                        pass
                doubtful.append(name)
            return names, doubtful
        finally:
            os.close(descriptor)

    def _visit(
        self, folder: str, name: str, only: dict[str, list[str]] | None
    ) -> list[tuple[str, list[str] | None]]:
        """Gives the entry back if it is a folder to walk."""
        path, old = f"{folder}/{name}", self.folders[folder].get(name)
        try:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                return self._visit_folder(folder, name, status, only[name] if only else None)
            if status.st_nlink > 1:
                self._linked.add(path)
            if not (old and old.changed == status.st_ctime_ns and old.inode == status.st_ino):
                self._put(folder, name, _state(version_unread(path, status) or _UNREAD, status))
            if name == ".git":
                self.repositories.add(folder)
        except (FileNotFoundError, NotADirectoryError):
            self._put(folder, name, None)
        except OSError:  # it may not be looked at, which does not mean that it has gone
            pass
        return []

    def _visit_folder(
        self, folder: str, name: str, status: os.stat_result, only: list[str] | None
    ) -> list[tuple[str, list[str] | None]]:
        path, old = f"{folder}/{name}", self.folders[folder].get(name)
        if path in self._hidden or (not old and _is_stand_in(path, status)):
            return []
        if name == ".git":
            self.repositories.add(folder)
        if old and old.version == FOLDER:  # what was left out must never seem to be new
            new = old
            if old.mode != status.st_mode or old.inode != status.st_ino:
                self._put(folder, name, new := replace(old, mode=status.st_mode))
                new.inode = status.st_ino
        else:
            new = _state(FOLDER, status)
            new.left_out = "" if only else self._why_left_out(path)
            new.only = only
            if new.left_out == "rebuildable":
                new.only = coverage.tracked_in(self.root, path) or None
            self._put(folder, name, new)
        if new.left_out and not new.only:
            return []
        if path not in self.folders:
            self.folders[path] = {}
            self.new_folders.append(path)
        return [(path, new.only)]

    def _why_left_out(self, path: str) -> str:
        if not os.access(path, os.R_OK | os.X_OK):
            return "unreadable"
        if self._count > coverage.MOST_ENTRIES:
            return "too_many"
        if os.path.basename(path) in coverage.HISTORY:
            own = os.path.dirname(path) == self.root
            kept = not own and coverage.is_within(path, _REPOSITORY_ENTRIES, LARGEST)
            return "" if kept else "repository"
        in_history = history_folder(path, self.root)
        return "rebuildable" if not in_history and coverage.is_rebuildable(self.root, path) else ""

    def _put(self, folder: str, name: str, new: PathState | None) -> None:
        path, known = f"{folder}/{name}", self.folders[folder]
        old = known.get(name)
        if path in self.folders and not (new and new.version == FOLDER):
            self._remove_below(path)
        self._count -= len(known)
        if new:
            known[name] = new
        else:
            known.pop(name, None)
            self._linked.discard(path)
        self._count += len(known)
        if old or new:
            before = self._found[path].before if path in self._found else old
            self._found[path] = Difference(path, before, new)
            self.updated.setdefault(folder, set()).add(name)

    def _remove_below(self, top: str) -> None:
        folders = [top]
        for folder in folders:  # grows; a tree may be deeper than Python's stack
            paths = (f"{folder}/{name}" for name in self.folders[folder])
            folders += [path for path in paths if path in self.folders]
        for folder in reversed(folders):
            for name in list(self.folders[folder]):
                self._put(folder, name, None)
            del self.folders[folder]
            self.repositories.discard(folder)

    def _read_files(self, earlier: Folders) -> None:
        unread: list[tuple[str, PathState]] = []
        for path, old, new in self._found.values():
            if new and new.version == _UNREAD:
                folder, _, name = path.rpartition("/")
                was = earlier.get(folder, {}).get(name)
                if was and was.version != UNKNOWN and _stamp(was) == _stamp(new):
                    new.version, new.attributes = was.version, was.attributes
                elif old and _stamp(old)[:3] == _stamp(new)[:3] and not os.access(path, os.R_OK):
                    new.version = old.version  # only its mode has changed
                else:
                    new.version = UNKNOWN
                    unread.append((path, new))
        largest = min(self.largest, _largest_that_fits(state.size for _, state in unread))
        if self._first:
            self.largest = largest
        for batch in _batches(each for each in unread if each[1].size <= largest):
            if self._first and self.stop.is_set():
                raise TooBig
            read: list[tuple[PathState, bytes]] = []
            for path, state in batch:
                try:
                    read.append((state, _read(path, state)))
                except FileNotFoundError:
                    self._put(*os.path.split(path), None)
                except OSError:
                    continue
            versions = self._save([content for _, content in read])
            for (state, _), version in zip(read, versions, strict=True):
                state.version = version


def history_folder(path: str, root: str) -> str:
    """The `.git`, or the like, that a path is or is in. Empty if there is none."""
    names = path[len(root) + 1 :].split("/")
    at = next((at for at, name in enumerate(names) if name in coverage.HISTORY), None)
    return "" if at is None else "/".join([root, *names[: at + 1]])


def _state(version: str, status: os.stat_result) -> PathState:
    who = status.st_mode, status.st_uid, status.st_gid
    stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return PathState(version, *who, *stamp)


def _stamp(state: PathState) -> tuple[int, int, int, int]:
    return state.inode, state.size, state.modified, state.changed


def _read(path: str, state: PathState) -> bytes:
    """If the file is written to meanwhile, its stamp is out of date, and the next scan reads it."""
    tick = _TICK_NS if state.changed % 10**9 else _COARSE_TICK_NS
    if state.changed > time.time_ns() - tick:
        state.changed = 0
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST:
            raise OSError(f"cannot keep {path}")
        state.attributes = traits_of(file.fileno()).attributes
        return file.readall()


def _differs(old: PathState | None, new: PathState | None) -> bool:
    if old is None or new is None:
        return old is not new
    if UNKNOWN in (old.version, new.version):
        return old.mode != new.mode or _stamp(old)[:3] != _stamp(new)[:3]
    return old.version != new.version or old.mode != new.mode


def _is_stand_in(path: str, status: os.stat_result) -> bool:
    return status.st_mtime == STAND_IN_DATE and coverage.is_within(path, 0, 0)


def _by_first_name(paths: list[str] | None) -> dict[str, list[str]] | None:
    if paths is None:
        return None
    names: dict[str, list[str]] = {}
    for first, _, rest in (path.partition("/") for path in paths):
        names.setdefault(first, []).extend([rest] if rest else [])
    return names


def _largest_that_fits(sizes: Iterable[int]) -> int:
    total = 0
    for size in sorted(size for size in sizes if size <= LARGEST):
        if (total := total + size) > coverage.MOST_BYTES:
            return size - 1
    return LARGEST


def _batches(files: Iterable[tuple[str, PathState]]) -> Iterator[list[tuple[str, PathState]]]:
    batch, size = [], 0
    for file in files:
        batch.append(file)
        size += file[1].size
        if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
