"""Reads a repository so that it is not written to, and no program that it names is run.

Only git's plumbing is used, which leaves the index alone and has no external diff or textconv.
Filters, hooks and the fetching of missing objects are switched off. Everything here blocks.
"""

import contextlib
import os
from collections.abc import Iterable, Sequence
from functools import cached_property

from moqi.launch.diffs import PathChange
from moqi.launch.review.files import LARGEST_COMPARED, Unavailable, VersionReader, too_large
from moqi.store.git import GitFailed, git_bytes
from moqi.text.language import t

BLOB, ON_DISK = "blob ", "disk "  # how the versions of files begin

_NO_PROGRAMS = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_SAMPLE = 8192
_CONVERSIONS = ("filter", "eol", "ident", "working-tree-encoding")


def disk_version(status: os.stat_result) -> str:
    return f"{ON_DISK}{status.st_size} {status.st_mtime_ns} {status.st_ino}"


_PREFETCHED = 32 * 2**20  # bytes. Each blob beyond them costs a git of its own


class GitReader(VersionReader):
    def __init__(self, top: str) -> None:
        """Raises `GitFailed`, as do `run` and `words`."""
        self.top = top
        listed = os.fsdecode(git_bytes(top, "config", "-z", "--list")).split("\0")
        self.config = {key: value for key, _, value in (each.partition("\n") for each in listed)}
        keys = (key.removeprefix("filter.") for key in self.config if key.startswith("filter."))
        self._filters = {key.rpartition(".")[0] for key in keys}
        self._sizes: dict[str, int] = {}
        self._blobs: dict[str, bytes] = {}  # fetched, and not yet read
        self._attributes: dict[str, dict[str, str]] = {}

    @cached_property
    def _variables(self) -> dict[str, str]:
        """Unlike `-c`, these can hold a filter's name whatever is in it."""
        off = {"core.hooksPath": os.devnull, "core.safecrlf": "false"}
        for name in self._filters:
            off |= {f"filter.{name}.{step}": "" for step in ("clean", "smudge", "process")}
            off[f"filter.{name}.required"] = "false"
        first = int(count) if (count := os.environ.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
        variables = _NO_PROGRAMS | {"GIT_CONFIG_COUNT": str(first + len(off))}
        for at, (key, value) in enumerate(off.items(), first):
            variables |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value}
        return variables

    def run(self, *arguments: str, stdin: str = "") -> bytes:
        return git_bytes(self.top, *arguments, stdin=stdin, variables=self._variables)

    def words(self, *arguments: str, stdin: str = "", end: str = "\n") -> list[str]:
        return os.fsdecode(self.run(*arguments, stdin=stdin)).split(end)[:-1]

    def hashes(self, paths: Sequence[str]) -> dict[str, str]:
        """The name that each file would have as an object. None is written."""
        if paths:
            with contextlib.suppress(GitFailed):  # one of them has just gone
                stdin = "".join(f'"{_quoted(self._name(path))}"\n' for path in paths)
                names = self.words("hash-object", "--stdin-paths", stdin=stdin)
                return dict(zip(paths, names, strict=True))
        return {}

    def sizes(self, objects: Iterable[str]) -> dict[str, int]:
        """Of these and others. One that is missing, as in a partial clone, has -1."""
        if unknown := [each for each in objects if each not in self._sizes]:
            self._sizes |= dict.fromkeys(unknown, -1)
            with contextlib.suppress(GitFailed):
                for line in self.words("cat-file", "--batch-check", stdin=_lines(unknown)):
                    name, *_, size = line.split()
                    self._sizes[name] = int(size) if size.isdecimal() else -1
        return self._sizes

    def prefetch(self, changes: Sequence[PathChange]) -> None:
        versions = (side.version for change in changes for side in (change.old, change.new))
        objects = [each.removeprefix(BLOB) for each in versions if each.startswith(BLOB)]
        sizes, wanted, room = self.sizes(objects), [], _PREFETCHED
        self._blobs = {name: self._blobs[name] for name in objects if name in self._blobs}
        for name in objects:
            if 0 <= sizes[name] <= min(room, LARGEST_COMPARED) and name not in self._blobs:
                wanted.append(name)
                room -= sizes[name]
        with contextlib.suppress(GitFailed):  # `read` tries each again, and says what is wrong
            self.look_up([change.source or change.path for change in changes])
            data, at = self.run("cat-file", "--batch", stdin=_lines(wanted)) if wanted else b"", 0
            for name in wanted:
                at = data.index(b"\n", at) + 1
                self._blobs[name] = data[at : at + sizes[name]]
                at += sizes[name] + 1

    def read(self, change: PathChange, new: bool, most: int) -> bytes:
        version = (change.new if new else change.old).version
        path = change.path if new else change.source or change.path
        try:
            if version.startswith(BLOB):
                return self._as_checked_out(version.removeprefix(BLOB), path, most)
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                if (size := os.fstat(file.fileno()).st_size) > most:
                    raise too_large(size)
                return file.read(size + 1) or b""
        except OSError as error:
            raise Unavailable(t("review.unreadable", cause=error.strerror)) from None
        except GitFailed as error:
            raise Unavailable(t("review.unreadable", cause=error)) from None

    def is_as_listed(self, change: PathChange) -> bool:
        try:
            return disk_version(os.lstat(change.path)) == change.new.version
        except OSError:
            return False

    def converts(self, path: str, larger: bool) -> bool:
        """Whether a file may be the same as an object of another size."""
        self.look_up([path])
        if self._attributes[path] or not larger:
            return bool(self._attributes[path])
        try:
            with open(path, "rb") as file:
                return b"\r\n" in file.read(_SAMPLE)
        except OSError:
            return False

    def _as_checked_out(self, name: str, path: str, most: int) -> bytes:
        """With the line endings and the encoding that git gives it in the working tree."""
        self.look_up([path])
        attributes = self._attributes[path]
        if attributes.get("filter") in self._filters:
            raise Unavailable(t("review.filtered", name=attributes["filter"]))
        if (size := self.sizes([name])[name]) > most:
            raise too_large(size)
        if size < 0:
            raise Unavailable(t("review.not_fetched"))
        crlf = self.config.get("core.autocrlf", "false").lower() not in ("false", "input")
        if attributes or crlf or self.config.get("core.eol") == "crlf":
            return self.run("cat-file", "--filters", f"--path={self._name(path)}", name)
        return self._blobs[name] if name in self._blobs else self.run("cat-file", "blob", name)

    def look_up(self, paths: list[str]) -> None:
        """The attributes by which a checked-out file differs from its object."""
        if names := {self._name(path): path for path in paths if path not in self._attributes}:
            stdin = "".join(f"{name}\0" for name in names)
            words = self.words("check-attr", "-z", "--stdin", *_CONVERSIONS, stdin=stdin, end="\0")
            self._attributes |= {path: {} for path in names.values()}
            for name, key, value in zip(words[::3], words[1::3], words[2::3], strict=True):
                if value not in ("unspecified", "unset", "lf") and name in names:
                    self._attributes[names[name]][key] = value

    def _name(self, path: str) -> str:
        return path.removeprefix(self.top).lstrip("/")


def _lines(words: list[str]) -> str:
    return "".join(f"{word}\n" for word in words)


def _quoted(name: str) -> str:
    return "".join(f"\\{ord(c):03o}" if c < " " or c in '"\\' else c for c in name)
