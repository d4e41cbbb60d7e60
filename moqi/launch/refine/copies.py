"""The worktrees of the trials, which all start from the same files.

Each belongs to a repository of its own, which only borrows the objects of the user's. So a trial's
commits, branches and stashes reach neither the user nor another trial, and removing its folders
removes them. Everything here blocks, and raises `GitFailed`, OSError or `MoqiError`.
"""

import contextlib
import os
import shutil
import threading
from pathlib import Path
from typing import NamedTuple

from moqi.config.trust import PROJECT_NOTE, original
from moqi.errors import MoqiError
from moqi.host.files import make_private_folder
from moqi.host.trees import remove_tree
from moqi.launch.refine.leftovers import Leftovers
from moqi.launch.review.files import ChangeSet
from moqi.launch.review.repository import changes_between
from moqi.permissions.places import Places, within
from moqi.store.change_records import LINK, UNKNOWN, Changed, Head, Record, kind
from moqi.store.checkpoints import Checkpoints
from moqi.store.coverage import CACHES
from moqi.store.git import GitFailed, git, git_paths
from moqi.store.history import position
from moqi.store.restoring import link_above
from moqi.store.uncommitted import MOST_NEW_FILES, work_tree
from moqi.store.undo import edits, head_moves
from moqi.store.undo_choices import repository_of
from moqi.store.worktree import copy_submodules
from moqi.store.worktree_extras import copy_included, ignored
from moqi.text.language import t

_KEPT_SETTINGS = r"^(user\.(name|email)|core\.(autocrlf|eol|filemode|ignorecase|excludesfile))$"


class Source(NamedTuple):
    """The user's checkout."""

    top: Path
    inside: str  # the way from there to the session's folder
    objects: str
    head: Head


def find_source(cwd: str) -> Source:
    """Raises only `MoqiError`."""
    try:
        top = Path(os.path.realpath(git(cwd, "rev-parse", "--show-toplevel")))
        inside = git(cwd, "rev-parse", "--show-prefix")
        objects = os.path.realpath(top / git(top, "rev-parse", "--git-path", "objects"))
        branch = git(top, "branch", "--show-current")
    except GitFailed as error:
        raise MoqiError(t("refine.no_repository")) from error
    try:
        return Source(top, inside, objects, Head(branch, git(top, "rev-parse", "--verify", "HEAD")))
    except GitFailed as error:
        raise MoqiError(t("refine.no_commit")) from error


class Copies:
    def __init__(self, source: Source, leftovers: Leftovers, places: Places) -> None:
        self.source = source
        self.stopping = threading.Event()  # once it is set, a copy that is under way fails
        self.missing: list[str] = []  # ignored files and the like, which the trials lack
        self.not_rewound: list[str] = []  # changed by the task, with no copy kept
        self._leftovers, self._places = leftovers, places
        self._seed, self._head, self._start = leftovers.tree("seed"), source.head, ""

    def take(self, checkpoints: Checkpoints, since: float | None) -> None:
        """The files as they are, or as they were before the prompt whose `at` is `since`."""
        top, seed = self.source.top, self._seed
        history = checkpoints.history() if since else []
        records: list[Record] = history[position(history, since) :]
        moves = (each for each in head_moves(records) if Path(each.repository) == top)
        self._head = next((each.before for each in moves if each.before.commit), self._head)
        self._make_repository()
        self._copy_files()
        self.missing += [str(path.relative_to(seed)) for path in copy_submodules(top, seed)]
        copy_included(top, seed)
        for path, changes in sorted(edits(records).items()):
            if within(path, str(top)) and not repository_of(path):
                self._put_back(os.path.relpath(path, top), changes[0], checkpoints)
        self.missing += [
            name
            for name in ignored(top)
            if Path(name).name not in CACHES and not os.path.lexists(seed / name)
        ]
        self._start = self._tree_of(seed)

    def root(self, name: str) -> Path:
        return self._leftovers.tree(name)

    def make(self, name: str) -> str:
        """A new worktree. Gives the folder to work in."""
        root = self.root(name)
        for old, new in ((self._git_folder("seed"), self._git_folder(name)), (self._seed, root)):
            shutil.copytree(old, new, symlinks=True, copy_function=self._copy)
        self._link(name)
        git(root, "update-index", "-q", "--refresh", allowed=1)
        (root / self.source.inside).mkdir(parents=True, exist_ok=True)
        return str(root / self.source.inside)

    def changes(self, name: str) -> ChangeSet:
        """What a trial has changed so far, committed or not."""
        root = self.root(name)
        cwd = str(root / self.source.inside)
        found = changes_between(cwd, self._start, self._tree_of(root), self._places)
        found.files = [each for each in found.files if CACHES.isdisjoint(each.name.split("/"))]
        return found

    def _tree_of(self, root: Path) -> str:
        return work_tree(root, [self._head.commit], self._is_secret).tree

    def _is_secret(self, path: Path) -> bool:
        return self._places.has_secret_name(str(path))

    def _git_folder(self, name: str) -> Path:
        return self._leftovers.folder / f"{name}.git"

    def _link(self, name: str) -> None:
        link = b"gitdir: " + os.fsencode(self._git_folder(name)) + b"\n"
        (self.root(name) / ".git").write_bytes(link)

    def _make_repository(self) -> None:
        """With the user's branches, but with no remote, hook or filter of theirs."""
        top, seed, own, head = self.source.top, self._seed, self._git_folder("seed"), self._head
        flags = ("--quiet", "--mirror", "--shared", "--template=", "--origin=origin")
        git(top, "-c", "protocol.file.allow=always", "clone", *flags, str(top), str(own))
        git(own, "--git-dir=.", "config", "--remove-section", "remote.origin")
        git(own, "--git-dir=.", "config", "core.bare", "false")
        (own / PROJECT_NOTE).write_bytes(os.fsencode(original(str(top))))
        make_private_folder(seed)
        self._link("seed")
        for entry in git_paths(top, "config", "-z", "--get-regexp", _KEPT_SETTINGS, allowed=1):
            key, has_value, value = entry.partition("\n")
            git(seed, "config", "--", key, value if has_value else "true")
        with contextlib.suppress(FileNotFoundError):
            (own / "info").mkdir(exist_ok=True)
            excludes = top / git(top, "rev-parse", "--git-path", "info/exclude")
            shutil.copyfile(excludes, own / "info/exclude")
        git(seed, "update-ref", "-d", "refs/stash")
        if head.branch:
            git(seed, "symbolic-ref", "HEAD", f"refs/heads/{head.branch}")
        git(seed, "update-ref", *([] if head.branch else ["--no-deref"]), "HEAD", head.commit)
        git(seed, "read-tree", "HEAD")

    def _copy_files(self) -> None:
        """From the disk, so that uncommitted work is there and no filter has to run."""
        top = self.source.top
        new = git_paths(top, "ls-files", "-z", "--others", "--exclude-standard")
        if len(new) > MOST_NEW_FILES:
            raise MoqiError(t("refine.too_many", count=len(new), limit=MOST_NEW_FILES))
        left_out = {name for name in new if name.endswith("/") or self._is_secret(top / name)}
        self.missing += sorted(left_out)
        made: dict[str, bool] = {}  # by folder, whether its files may be copied
        for name in {*git_paths(top, "ls-files", "-z"), *new} - left_out:
            old, target = top / name, self._seed / name
            if (folder := os.path.dirname(name)) not in made:
                made[folder] = old.parent.is_dir() and not link_above(str(old))
                if made[folder]:
                    target.parent.mkdir(parents=True, exist_ok=True)
            if made[folder] and (old.is_symlink() or old.is_file()):
                self._copy(str(old), str(target))
            elif made[folder] and old.is_dir():
                target.mkdir(exist_ok=True)  # for a submodule

    def _copy(self, old: str, new: str) -> None:
        if self.stopping.is_set():
            raise MoqiError(t("refine.stopping"))
        shutil.copy2(old, new, follow_symlinks=False)

    def _put_back(self, name: str, change: Changed, checkpoints: Checkpoints) -> None:
        path, was = self._seed / name, kind(change.before)
        if link_above(str(path)) or (self._is_secret(path) and not os.path.lexists(path)):
            return
        try:
            if change.before == UNKNOWN:
                raise FileNotFoundError
            content = checkpoints.content(change.before) if was == "file" else None
            if path.is_symlink() or path.is_file():
                path.unlink()
            elif was != "folder":
                remove_tree(str(path))
            if was != "absent":
                (path if was == "folder" else path.parent).mkdir(parents=True, exist_ok=True)
            if was == "link":
                path.symlink_to(change.before.removeprefix(LINK))
            elif content is not None:
                path.write_bytes(content)
                path.chmod(change.mode & 0o777 or 0o644)
        except OSError:
            self.not_rewound.append(name)
