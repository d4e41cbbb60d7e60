"""One search by the `grep` tool: ripgrep, and then a second look at what it would misread."""

import asyncio
import functools
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import aclosing
from typing import Protocol

from moqi.host.decode import UNREADABLE
from moqi.host.regex import regex
from moqi.protocol.cards import Hit, SearchCard
from moqi.tools import walk
from moqi.tools.base import Outcome
from moqi.tools.bounds import first_lines
from moqi.tools.decoded_search import NOT_UTF8, WIDE, DecodedSearch, has_cr_lines
from moqi.tools.grep_rows import GrepRow, near_matches, rows_of
from moqi.tools.patterns import regexes
from moqi.tools.workspace import Workspace

MOST = 300
MOST_LINES = 1000  # with their context
MOST_CONTEXT = 200
SECOND_LOOK = 3  # seconds for the ignored files, which may be a great many
# Wider than is shown, so that a secret is hidden before it is cut.
_FORM = ["-nH", "--no-heading", "--crlf", "--max-columns=2000", "--max-columns-preview"]
_BEYOND_ASCII = regex(r"[^\0-\x7f]|\\[A-Za-z]|\[\^|(?<!\\)\.")  # may match such a character
_NAMED = 5


class Query(Protocol):
    pattern: str
    type: str
    ignore_case: bool
    files_only: bool
    count: bool
    limit: int
    context: int
    before: int | None
    after: int | None


class Search:
    """A file that may not be read leaves no trace, not even in a count, which would give its
    content away one guess at a time."""

    def __init__(
        self, workspace: Workspace, given: Query, path: str, may_read: Callable[[str], bool]
    ) -> None:
        self._workspace, self._given, self._path = workspace, given, path
        self._may_read = functools.cache(may_read)
        self._by_file = given.files_only or given.count
        self._most = min(given.limit or MOST, MOST)  # matches, or else files
        self._before, self._after = (
            0 if self._by_file else min(given.context if side is None else side, MOST_CONTEXT)
            for side in (given.before, given.after)
        )
        self._regexes = [f"--regexp={regex}" for regex in regexes(given.pattern)]
        self._regexes += ["--ignore-case"] if given.ignore_case else []
        self._found: dict[str, list[walk.FoundLine]] = {}
        self._counts: Counter[str] = Counter()
        self._full = False  # the search stopped early
        self._notes: list[str] = []

    async def in_file(self) -> None:
        """The gate has let this very file through."""
        folder, file = os.path.split(self._path)
        scope = walk.SearchScope(folder, folder)
        await self._search(scope, ["--text", f"./{file}"], lambda _: True)

    async def in_folder(self, glob: str) -> None:
        scope = walk.SearchScope(self._path, self._workspace.root)
        globs = await scope.globs(glob) if glob else []
        if kind := self._given.type:
            globs.append(f"--type={kind}")
        # To ripgrep a glob outranks the ignore files, so those need a walk of their own.
        listed = await scope.files() if glob else None

        def shown(file: bytes) -> bool:
            return (listed is None or file in listed) and self._may_read(scope.joined(file))

        await self._search(scope, [*globs, "./"], shown)
        if not self._found:
            await self._look_again(scope, globs)

    async def _search(
        self, scope: walk.SearchScope, where: list[str], shown: Callable[[bytes], bool]
    ) -> None:
        search = [*_FORM, *self._regexes, f"-B{self._before}", f"-A{self._after}"]
        first_only = ["--max-count=1"] if self._by_file and not self._given.count else []
        await self._collect(scope, [*search, *first_only, *where], shown)
        found, pattern = self._found, self._given.pattern
        misread = await asyncio.to_thread(self._misread)
        if not self._full and (not found or _BEYOND_ASCII.search(pattern)):
            wide = [] if found and pattern.isascii() else WIDE
            odd = await scope.names(["-l", *wide, f"--regexp={NOT_UTF8}", *where])
            misread |= await asyncio.to_thread(lambda: {scope.joined(f) for f in odd if shown(f)})
        again = DecodedSearch(self._workspace)
        await again.run(sorted(misread), search, None if self._by_file else self._most + 1)
        for path, lines in again.found.items():
            self._counts[path] = len(lines)
        self._found = {path: lines for path, lines in (found | again.found).items() if lines}
        for note, paths in list(again.notes.items())[:_NAMED]:
            self._notes.append(f"[{self._names(paths)}: {note.removeprefix('[')}")
        if scope.incomplete:
            self._notes.append("[Some files or folders could not be read, and were not searched.]")

    async def _collect(
        self, scope: walk.SearchScope, arguments: list[str], shown: Callable[[bytes], bool]
    ) -> None:
        matches = kept = 0
        async with aclosing(scope.records(arguments, b"\n")) as batches:
            async for batch in batches:
                for file, line in walk.matches(batch):
                    if not (file.startswith(b"./") and shown(file[2:])):
                        continue
                    self._counts[path := scope.joined(file[2:])] += 1
                    if not (self._by_file and path in self._found):
                        self._found.setdefault(path, []).append(line)
                        matches, kept = matches + line.matched, kept + 1
                    if matches > self._most or kept > MOST_LINES:
                        self._full = True
                        return

    def _misread(self) -> set[str]:
        """To ripgrep a file with CR line ends is one line. Blocks."""
        return {
            path
            for path, lines in self._found.items()
            if any(UNREADABLE in line.text for line in lines)
            or (lines[0].number == 1 and has_cr_lines(path))
        }

    async def _look_again(self, scope: walk.SearchScope, globs: list[str]) -> None:
        """Before the answer is "none", the files that were skipped are tried too."""
        everything = walk.SearchScope(self._path, self._path, ignored=True)
        if await scope.is_empty():
            await self._search(
                everything, [*globs, "./"], lambda f: self._may_read(scope.joined(f))
            )
            self._notes += ["[Git ignores all of these.]"] if self._found else []
        if self._found:
            return
        skipped = "Links and protected files"
        try:
            async with asyncio.timeout(SECOND_LOOK):
                files = await everything.names(["-l", "--text", *self._regexes, *globs, "./"])
        except TimeoutError:
            files, skipped = set(), "Ignored, binary and protected files, and links,"
        paths = await asyncio.to_thread(
            lambda: list(filter(self._may_read, map(scope.joined, files)))
        )
        if paths:
            names = self._names(sorted(paths))
            self._notes.insert(
                0, f"Only ignored or binary files match: {names}. Name one in `path`."
            )
        else:
            self._notes.append(f"[{skipped} are searched only when `path` names them.]")
            self._notes.insert(0, "No matches in the files that were searched.")

    def _names(self, paths: list[str]) -> str:
        more = f" and {len(paths) - _NAMED} more" if len(paths) > _NAMED else ""
        return ", ".join(map(self._workspace.shown, paths[:_NAMED])) + more

    def report(self, room: int) -> Outcome:
        """Blocks."""
        rows = list(self._rows())
        texts = first_lines((row.text for row in rows[:MOST_LINES]), room)
        hits = [row.hit for row in rows[: len(texts)] if row.hit]
        matches = len(self._found) if self._by_file else self._matches()
        capped = self._full or len(texts) < len(rows) or len(hits) < matches
        if capped:
            what = "files" if self._by_file else "matches"
            texts.append(f"[Stopped after {len(hits)} {what}. Narrow the pattern, path or glob.]")
        text = "\n".join(texts + self._notes) or "No matches."
        return Outcome(text, card=SearchCard(hits, capped))

    def _matches(self) -> int:
        return sum(line.matched for lines in self._found.values() for line in lines)

    def _rows(self) -> Iterator[GrepRow]:
        left = self._most
        for path, lines in sorted(self._found.items()):
            if left <= 0:
                return
            name = self._workspace.shown(path)
            if self._by_file:
                count = f":{self._counts[path]}" if self._given.count else ""
                yield GrepRow(name + count, Hit(name))
                left -= 1
                continue
            matched = [at for at, line in enumerate(lines) if line.matched]
            within = lines[: matched[left]] if len(matched) > left else lines
            if near := near_matches(within, self._before, self._after):
                yield from rows_of(name, near)
            left -= len(matched)
