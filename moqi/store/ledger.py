"""Compares the workspace with its last snapshot, works out whose each change was, and writes the
agent's into the checkpoints. Everything here blocks, and runs in the recorder's one thread."""

import contextlib
import errno
import os
import shutil
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from moqi.host.files import has_writer, newest_first
from moqi.host.folders import folder
from moqi.host.named_paths import NamedPaths
from moqi.host.project import repository
from moqi.host.trees import remove_tree
from moqi.host.witness import Witness, is_editors_own
from moqi.store import coverage, sweep, touched
from moqi.store.change_records import Changed, Head, HeadMoved, Uncovered
from moqi.store.checkpoints import Checkpoints
from moqi.store.head import read_head
from moqi.store.manifest import Manifest, read_manifest
from moqi.store.neighbours import Neighbours
from moqi.store.recovery import RunningNote, Work, read_note
from moqi.store.tree import Difference, TooBig, Tree, history_folder
from moqi.store.versions import LARGEST
from moqi.text.language import t

_TRUSTED_FOR = 60  # seconds, after which a turn starts with a look at every file
_BRIEF = 2  # seconds, in which the user will hardly save the very file that an agent edits
_RESERVE = 256 * 2**20
_NEW_SESSION = 3600


@dataclass(eq=False)
class Window:
    """A stretch of time in which a call, a job or another agent may change the workspace."""

    call: str
    by: str
    long: bool = False  # a job or a whole turn, during which the user goes on working
    still_runs: Callable[[], bool] = bool
    records: list[Changed | Uncovered] = field(default_factory=list)  # until they are shown


class Ledger:
    def __init__(self, root: str, checkpoints: Checkpoints, editing: Collection[str]) -> None:
        """`editing` are the paths that file tools are writing, and recording themselves."""
        self.witness = Witness(root)
        self.windows: list[Window] = []
        self.jobs: list[Window] = []
        self.note: RunningNote | None = None
        self.covered = False
        self.turn_began = time.time()
        self._root, self._checkpoints, self._editing = root, checkpoints, editing
        self._own = {
            os.path.realpath(folder(kind)) for kind in ("config", "data", "state", "cache")
        }
        self.tree = Tree(root, self._own, self._save)
        self._manifest: Manifest | None = None
        self._neighbours = Neighbours(checkpoints.folder)
        self._heads: dict[str, Head | None] = {}
        self._saves: set[str] = set()  # by others, since the last mark
        self._checkout = repository(root) or root
        self._scanned = self._walked = time.time()

    def begin(self) -> str:
        """Take the first snapshot. Gives what the user should know of its limits."""
        try:
            if coverage.holds_home(self._root):
                raise TooBig
            self._first_snapshot()
        except TooBig:
            self.tree.folders.clear()
            self.witness.close()
            if not self.tree.stop.is_set():
                coverage.size_limits[self._root] = -1
            return t("snapshot.too_big", count=f"{coverage.MOST_ENTRIES:,}")
        except OSError as error:
            coverage.size_limits[self._root] = -1
            with contextlib.suppress(OSError):
                self._checkpoints.tidy(at_any_size=True)
            return t("snapshot.failed", cause=error.strerror)
        coverage.size_limits[self._root] = largest = self.tree.largest
        self._start_following()
        self.mark()  # in a large workspace this sets the watches
        with contextlib.suppress(OSError):
            self._checkpoints.tidy()
        return (
            t("snapshot.large_left_out", size=f"{largest // 1024:,}") if largest < LARGEST else ""
        )

    def recover(self) -> Window | None:
        """Record what was running when the last process was killed."""
        own = self._checkpoints.folder
        killed = read_note(own / sweep.RUNNING, self._root)
        folders = read_manifest(own / sweep.MANIFEST) if killed else {}
        if not killed or any(not f"{each}/".startswith(f"{self._root}/") for each in folders):
            with contextlib.suppress(OSError):
                os.truncate(own / sweep.RUNNING, 0)
            return None
        work, tree = killed.work, Tree(self._root, self._own, self._checkpoints.save_all)
        window = Window(work.call, work.by)
        tree.resume(folders)
        with contextlib.suppress(OSError), self._checkpoints.holding():
            found = touched.worth_keeping(tree.scan(), self._root)
            found = list(filter(killed.may_have_made, found))
            sure = {each.path for each in found if killed.surely_made(each)}
            moved_in = touched.moved_in(found, tree.old_inodes, work.turn_began)
            self._record(found, lambda _: window, sure, moved_in)
            for checkout, before in work.heads.items():
                self._record_head(checkout, before, read_head(checkout), window)
            os.truncate(own / sweep.RUNNING, 0)
        tree.close()
        return window

    def open(self, window: Window) -> None:
        self.mark()
        self.windows.append(window)
        self._note_running()

    def close(self, window: Window) -> None:
        self.mark(window)
        self.windows.remove(window)
        if window.still_runs():
            self.jobs.append(Window(window.call, window.by, True, window.still_runs))
        self._note_running()

    def mark(
        self, ending: Window | None = None, known: Collection[str] = (), ours: Collection[str] = ()
    ) -> None:
        """Take in what has changed since the last mark. `known` are paths that the agent says it
        wrote, and `ours` those that moqi wrote and has recorded."""
        if not self.covered:
            return
        # Asked before the scan, so that the last writes of a job that is ending are in it.
        running = [job for job in self.jobs if job.still_runs()]
        at_work = [*([ending] if ending else []), *self.windows, *reversed(self.jobs)]
        since, self._scanned = self._scanned, time.time()
        if everything := self.turn_began > self._walked + _TRUSTED_FOR:
            self._walked = self._scanned
        try:
            with self._checkpoints.holding():
                found = self.tree.scan(everything)
                if found and at_work:
                    self._blame(_without(found, {*ours, *self._editing}), at_work, known, since)
                self._saves.clear()
                self._follow_heads(at_work)
                if self._manifest:
                    self._manifest.update(self.tree)
        except OSError as error:
            self._checkpoints.refusal = error
        self.witness.cover(self.tree.new_folders)
        self.tree.new_folders = []
        self.jobs = [job for job in self.jobs if job in running or job.records]
        if at_work and ending not in self.windows:
            self._note_running()

    def end(self) -> None:
        self.witness.close()
        self.tree.close()
        if self.note:
            self.note.close()
        if self._manifest:
            self._manifest.close()
        if not (self._checkpoints.folder / sweep.LOG).exists():  # nobody ever sent a prompt
            self._checkpoints.delete()

    def _first_snapshot(self) -> None:
        checkpoints = self._checkpoints
        with checkpoints.holding():
            sessions = checkpoints.neighbours()
            manifests = newest_first(session / sweep.MANIFEST for session in sessions)
            self.tree.begin(read_manifest(manifests[0]) if manifests else {})
            self._manifest = Manifest(checkpoints.folder / sweep.MANIFEST)
            self._manifest.update(self.tree)
            for manifest in manifests:
                _forget(manifest, self._root)

    def _save(self, contents: list[bytes]) -> list[str]:
        """A first snapshot gives up before it fills the disk. Raises OSError."""
        if not self.covered:
            disk = shutil.disk_usage(self._checkpoints.folder)
            needed = 3 * sum(map(len, contents))  # SQLite writes it to its journal first
            if disk.free - needed < min(_RESERVE, disk.total // 50):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return self._checkpoints.save_all(contents)

    def _start_following(self) -> None:
        self.covered = True
        with contextlib.suppress(OSError):
            self.note = RunningNote(self._checkpoints.folder / sweep.RUNNING)
        self.witness.on_others_write = self._others_wrote

    def _others_wrote(self, paths: list[str]) -> None:
        """In the witness's thread."""
        self._saves.update(paths)
        if self.note:
            self.note.add_saves(paths)

    def _note_running(self) -> None:
        """Only while the manifest is up to date, or it would blame the work for older changes."""
        if not self.note:
            return
        first = next(iter([*self.windows, *self.jobs]), None)
        if first and not self.tree.updated:
            self.note.write(
                Work(first.call, first.by, not first.long, self.turn_began, self._heads)
            )
        else:
            self.note.clear()

    def _blame(
        self, found: list[Difference], at_work: list[Window], known: Collection[str], since: float
    ) -> None:
        found = touched.worth_keeping(found, self._root)
        sizes = {each.path: each.before.size for each in found if each.before}
        authors = self.witness.authors([each.path for each in found], since, sizes)
        brief = self._scanned - since <= _BRIEF
        made = _with_new_folders(found, set(known) - (set() if brief else self._saves))
        sure = {path for path, author in authors.items() if author == "agent"} | made
        # Nobody saves by hand in a folder that was made a moment ago, or in a new repository's own.
        new = {each.path for each in found if not each.before}
        for path in sorted(new - sure):
            above = os.path.dirname(path)
            in_its_folder = authors[path] == "unknown" and above in new and above in sure
            if in_its_folder and (brief or history_folder(path, self._root)):
                sure.add(path)
        named = [(each, NamedPaths(each.by, self._root)) for each in at_work]
        if sure:
            sure -= self._neighbours.may_have_made(found, since, [each for _, each in named]) - made

        def window_of(path: str) -> Window:
            return next((window for window, words in named if words.changes(path)), at_work[0])

        def may_be_agents(each: Difference) -> bool:
            """The witness can err, and what it wrongly gave to the user could never be undone."""
            if each.path in sure or authors[each.path] != "user":
                return True
            if is_editors_own(each.path):
                return False
            calls = (words for window, words in named if not window.long)
            return any(each.after is None or words.changes(each.path) for words in calls)

        found = list(filter(may_be_agents, found))
        moved_in = touched.moved_in(found, self.tree.old_inodes, self.turn_began)
        self._record(found, window_of, sure, moved_in)

    def _record(
        self,
        found: list[Difference],
        window_of: Callable[[str], Window],
        sure: Collection[str],
        moved_in: Collection[str],
    ) -> None:
        records = []
        for each in found:
            if each.path in moved_in and os.path.dirname(each.path) in moved_in:
                continue
            window = window_of(each.path)
            for record in touched.records_of(each, each.path in moved_in):
                record.call, record.by = window.call, window.by[: touched.LONGEST_NAME]
                if isinstance(record, Changed):
                    record.uncertain = each.path not in sure
                window.records.append(record)
                records.append(record)
        self._checkpoints.append(*records)

    def _follow_heads(self, at_work: list[Window]) -> None:
        was = self._heads
        self._heads = {each: read_head(each) for each in {self._checkout, *self.tree.repositories}}
        for checkout, head in self._heads.items():
            if at_work:
                window = next((each for each in at_work if "git" in each.by), at_work[0])
                self._record_head(checkout, was.get(checkout), head, window)

    def _record_head(
        self, checkout: str, before: Head | None, after: Head | None, window: Window
    ) -> None:
        if before and after and before != after:
            by, doubt = window.by[: touched.LONGEST_NAME], "git" not in window.by
            self._checkpoints.append(HeadMoved(checkout, before, after, window.call, by, doubt))


def _without(found: list[Difference], written: set[str]) -> list[Difference]:
    skipped = _with_new_folders(found, written)
    return [each for each in found if each.path not in skipped]


def _with_new_folders(found: list[Difference], paths: Collection[str]) -> set[str]:
    """These paths, and the folders that were made to hold them."""
    above = {str(parent) for path in paths for parent in Path(path).parents}
    return {*paths, *(each.path for each in found if each.path in above and not each.before)}


def _forget(manifest: Path, root: str) -> None:
    """An older snapshot is of no more use, unless its session is open or was killed at work."""
    session = manifest.parent
    if has_writer(manifest) or read_note(session / sweep.RUNNING, root):
        return
    with contextlib.suppress(OSError):
        if (session / sweep.LOG).exists():
            manifest.unlink()
        elif time.time() - manifest.stat().st_mtime > _NEW_SESSION:  # killed before any prompt
            remove_tree(str(session))
