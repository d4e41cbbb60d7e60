"""The folder that tools work in: what a path means there, and what the model has seen of it."""

import contextlib
import os
import stat
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TypeVar

from moqi.host.names import as_on_disk
from moqi.permissions.scratch import Scratch
from moqi.protocol.asks import Access
from moqi.text.clean import scrub
from moqi.tools.base import NotQuoted, ToolError
from moqi.tools.foreseen import foreseen
from moqi.tools.seen import Sight
from moqi.tools.textfile import TextFile, is_notebook

if TYPE_CHECKING:
    from moqi.tools.notebooks.document import Notebook

T = TypeVar("T")

LARGEST = 32 * 1024 * 1024


class Workspace:
    def __init__(
        self, cwd: str, is_open: Callable[[str], bool], sight: Sight, scratch: Scratch | None = None
    ) -> None:
        self._scratch = scratch or Scratch()
        self.root = os.path.realpath(cwd)
        self.is_open = is_open  # whether a path may be read without asking
        self.sight = sight

    def absolute(self, path: str) -> str:
        """Where `path` is, with no link followed."""
        if not path or "\0" in path or scrub(path) != path:
            raise ToolError(f"{path!r} is not a path.")
        whole = os.path.join(self.root, os.path.expanduser(path))
        kept = self._scratch.on_host(whole, self.root)
        if kept != whole:
            with contextlib.suppress(OSError):  # whatever then uses the path names the cause
                self._scratch.make()
        return as_on_disk(kept)

    def resolve(self, path: str) -> str:
        """Where `path` really leads."""
        return self._scratch.resolve(self.absolute(path), self.root)

    def accesses(self, kind: Literal["read", "write"], path: str) -> list[Access]:
        """The real path, and also the link to it if that has a protected name, such as `.env`."""
        real, named = self.resolve(path), self.absolute(path)
        guarded = os.path.islink(named) and self.is_open(real) and not self.is_open(named)
        return [Access(kind, target) for target in ([real, named] if guarded else [real])]

    def shown(self, path: str) -> str:
        """An absolute path as people and models read it: relative, if it is inside."""
        path = self._scratch.as_seen(path)
        return "." if path == self.root else scrub(path.removeprefix(os.path.join(self.root, "")))

    def load(self, path: str) -> bytes | None:
        """A file's bytes, or None if there is no such file. Blocks."""
        from moqi.host.save import load

        if path in (coming := foreseen()):
            return coming[path]
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):  # to open a pipe or device could wait for ever
                kind = "a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file"
                raise ToolError(f"{self.shown(path)} is {kind}.")
            if status.st_size > LARGEST:
                raise ToolError(
                    f"{self.shown(path)} has {status.st_size:,} bytes, and the file tools stop at "
                    f"{LARGEST >> 20} MB. Use grep, or a command such as head, tail or sed."
                )
            return load(path, LARGEST)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise ToolError(f"Cannot read {self.shown(path)}: {error.strerror}.") from None

    def require(self, path: str) -> bytes:
        """A file's bytes. The error for a missing one names its likely neighbours. Blocks."""
        if (data := self.load(path)) is not None:
            return data
        from difflib import get_close_matches

        folder, name = os.path.split(path)
        try:
            names = {entry.casefold(): entry for entry in os.listdir(folder)[:2000]}
        except OSError:
            names = {}
        near = get_close_matches(name.casefold(), names, cutoff=0.7)
        similar = ", ".join(self.shown(os.path.join(folder, names[key])) for key in near)
        hint = f" Similar: {similar}" if near else ""
        raise ToolError(f"{self.shown(path)} does not exist.{hint}")

    def as_text(self, path: str, data: bytes) -> TextFile:
        return TextFile(self.shown(path), data, self.sight.encoding(path))

    def notebook(self, path: str, data: bytes | None) -> "Notebook | None":
        """None for any other file, and for a broken one, which is mended as text. Blocks."""
        if not is_notebook(path):
            return None
        from moqi.tools.notebooks.document import notebook_in

        return notebook_in(data)

    def changing(self, path: str, data: bytes, change: Callable[[TextFile], T]) -> T:
        """Apply `change` to the text that the model was shown. In a notebook, what is quoted from
        outside the cells' source is looked for in the JSON. Blocks, and raises `ToolError`."""
        if not (notebook := self.notebook(path, data)):
            return change(self.as_text(path, data))
        from moqi.tools.notebooks.editing import NotebookJson, NotebookSource

        try:
            return change(NotebookSource(self.shown(path), data, notebook))
        except NotQuoted as error:
            with contextlib.suppress(NotQuoted):
                return change(NotebookJson(self.shown(path), data))
            raise error

    def require_seen(self, path: str, data: bytes | None) -> None:
        """Before all of a file's content is replaced or removed. Blocks."""
        if data and path not in foreseen() and (doubt := self.sight.doubt(path, data)):
            raise ToolError(
                f"Nothing was changed: {self.shown(path)} {doubt}. This call could lose someone's "
                "work. Read the file first, and make the call once you have the result."
            )
