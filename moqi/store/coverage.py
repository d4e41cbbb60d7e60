"""Which parts of a workspace undo covers when a command changes them.

Everything is, ignored files too, but for dependency and build folders, large files and `.git`.
"""

import os
import stat
from collections.abc import Iterator
from typing import Literal

from moqi.store.versions import LARGEST

Coverage = Literal["covered", "rebuildable", "uncovered"]

MOST_ENTRIES = 150_000  # files and folders; a workspace with more is not covered
MOST_BYTES = 2**30  # past this, its largest files are left out
HISTORY = frozenset({".git", ".hg", ".svn", ".jj"})

CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
_DEPENDENCIES = frozenset(
    """node_modules bower_components site-packages .venv .tox .nox .gradle .next .nuxt .svelte-kit
    .turbo .parcel-cache .pnpm-store .dart_tool .zig-cache .stack-work""".split()
)
_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")
_OTHERS_CODE = frozenset("vendor third_party third-party dist-packages Pods .yarn".split())
# People also keep sources under these names.
_MAYBE_BUILT = frozenset(
    "build _build .build dist target out obj vendor Pods venv coverage htmlcov".split()
)
_FEW_ENTRIES, _FEW_BYTES = 1000, 16 * 2**20
_GIT_SECONDS = 10

# By root, the largest file that is kept, where a snapshot found the workspace too big for the
# usual limit. It is -1 if nothing is.
size_limits: dict[str, int] = {}


def coverage(root: str, path: str) -> Coverage:
    """Whether undo could bring back `path`, with all that is below it, once a command has removed
    it. Both are absolute, with the links in their folders resolved. Blocks, for a folder."""
    largest = size_limits.get(root, LARGEST)
    if not os.path.lexists(path):
        return "covered"
    names = os.path.relpath(path, root).split(os.sep)
    if names[0] == os.pardir or not HISTORY.isdisjoint(names):
        return "uncovered"
    kept = largest >= 0 and not holds_home(root)
    for depth in range(len(names) if path != root else 0):
        folder = os.path.join(root, *names[: depth + 1])
        if _is_folder(folder) and is_rebuildable(root, folder):
            tracked = (os.path.join(folder, name) for name in tracked_in(root, folder))
            if not any(f"{each}/".startswith(f"{path}/") for each in tracked):
                return "rebuildable"
            return "covered" if kept else "uncovered"
    return "covered" if kept and _all_kept(root, path, largest) else "uncovered"


def holds_home(root: str) -> bool:
    home = os.path.realpath(os.path.expanduser("~"))
    return os.path.commonpath([root, home]) == root


def is_rebuildable(root: str, folder: str) -> bool:
    """Whether it is a dependency or build folder. What git tracks in one is still covered."""
    name = os.path.basename(folder)
    if name in CACHES or name in _DEPENDENCIES:
        return True
    if any(os.access(f"{folder}/{marker}", os.F_OK) for marker in _MARKERS):
        return True
    if name not in _MAYBE_BUILT:
        return False
    question = ("check-ignore", "--no-index", "--quiet", "--", f"./{name}/")
    status, _ = ask_git(root, os.path.dirname(folder), *question)
    # Without git's word for it, a small one is cheap to keep, and may be someone's work.
    return status == 0 or (status != 1 and not is_within(folder, _FEW_ENTRIES, _FEW_BYTES))


def tracked_in(root: str, folder: str) -> list[str]:
    """The files that git tracks below a folder, by their paths from it."""
    if (name := os.path.basename(folder)) in CACHES:
        return []
    question = ("--literal-pathspecs", "ls-files", "-z", "--", name)
    _, listed = ask_git(root, os.path.dirname(folder), *question)
    paths = (path.partition("/")[2] for path in os.fsdecode(listed).split("\0"))
    return list(filter(None, paths))


def is_within(folder: str, entries: int, size: int) -> bool:
    """Whether it holds no more than so many entries and bytes."""
    for _, status in _below(folder):
        entries, size = entries - 1, size - status.st_size
        if entries < 0 or size < 0:
            return False
    return True


def _all_kept(root: str, path: str, largest: int) -> bool:
    if not _is_folder(path):
        return os.path.islink(path) or (
            os.path.getsize(path) <= largest and os.access(path, os.R_OK)
        )
    for count, (found, status) in enumerate(_below(path, root)):
        if count > MOST_ENTRIES or (stat.S_ISREG(status.st_mode) and status.st_size > largest):
            return False
        if os.path.basename(found) in HISTORY and not is_within(found, 0, 0):
            return False  # an empty one is the sandbox's stand-in
    return True


def _below(folder: str, root: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Given the `root`, it passes over what is rebuildable."""
    folders = [folder]
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    status = entry.stat(follow_symlinks=False)
                    yield entry.path, status
                    is_folder = stat.S_ISDIR(status.st_mode)
                    if is_folder and not (root and is_rebuildable(root, entry.path)):
                        folders.append(entry.path)
        except OSError:
            continue


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def ask_git(root: str, folder: str, *arguments: str) -> tuple[int, bytes]:
    """Run a command that writes nothing. The status is -1 if git cannot tell."""
    from moqi.host.processes import bare_environment, run_blocking
    from moqi.host.programs import find_outside
    from moqi.host.project import repository

    if not (repository(folder) and (git := find_outside("git", root))):
        return -1, b""
    env = {name: value for name, value in bare_environment().items() if name[:4] != "GIT_"}
    argv = [git, "-c", "core.fsmonitor=false", "-c", "protocol.allow=never", *arguments]
    try:
        return run_blocking(argv, _GIT_SECONDS, cwd=folder, env=env)
    except OSError:
        return -1, b""


def holds_dependencies(folder: str) -> bool:
    """Whether what is in it comes from a package manager or a tool, not from the project."""
    if os.path.basename(folder) in HISTORY | CACHES | _DEPENDENCIES | _OTHERS_CODE:
        return True
    return any(os.path.lexists(os.path.join(folder, marker)) for marker in _MARKERS)
