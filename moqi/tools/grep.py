"""The `grep` tool: find lines by a regular expression."""

import asyncio
import functools
import os
from collections.abc import Callable, Iterator
from contextlib import aclosing
from typing import Any

from moqi.host import processes
from moqi.host.decode import decode, ends_in_cr, plain_lines
from moqi.host.listing import ripgrep
from moqi.protocol.cards import Hit, SearchCard
from moqi.tools import walk
from moqi.tools.arguments import Arguments, describe, parse
from moqi.tools.base import Action, Outcome, Terms, ToolError
from moqi.tools.bounds import first_lines, room_for_content
from moqi.tools.workspace import Workspace

MOST = 300
_SNIFFED = 2**16
_FORM = ["-nH", "--no-heading", "--crlf", "--max-columns=300", "--max-columns-preview"]
_NOTHING = (
    "No matches. (Binary, ignored and protected files are searched only when `path` names them.)"
)


class GrepArguments(Arguments):
    pattern: str
    path: str = "."
    glob: str = ""


class Grep:
    parallel = True
    spec = describe(
        "grep",
        "Search file contents, skipping what git ignores. Gives path:line:text.",
        GrepArguments,
        pattern="ripgrep regex; start with (?i) to ignore case",
        path="File or folder; by default the workspace",
        glob="Only these files, such as *.py",
    )

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    async def prepare(self, arguments: dict[str, Any]) -> Action:
        given = parse(arguments, GrepArguments)
        if not given.pattern:
            raise ToolError("pattern is empty. To find files by name, use glob.")
        path = self._workspace.resolve(given.path or ".")
        name = self._workspace.shown(path)

        async def run(terms: Terms) -> Outcome:
            search = [*_FORM, f"--regexp={given.pattern}"]
            if os.path.isdir(path):
                hits = await self._in_folder(path, search, given.glob, terms.may_read)
            elif os.path.isfile(path):  # the gate has let this very file through
                folder, file = os.path.split(path)
                hits = await self._hits(folder, search, ["--text", f"./{file}"], lambda _: True)
            else:
                raise ToolError(f"{name} is not a file or folder.")
            return _report(hits, room_for_content(terms.room))

        scope = [part for part in (name, given.glob) if part not in ("", ".")]
        return Action(
            "  ".join([given.pattern, *scope]),
            run,
            self._workspace.accesses("read", given.path or "."),
        )

    async def _in_folder(
        self, folder: str, search: list[str], glob: str, may_read: Callable[[str], bool]
    ) -> list[Hit]:
        # Models write a glob from the workspace as often as from `path`.
        glob = glob.removeprefix("./").removeprefix(self._workspace.shown(folder) + "/")
        # To ripgrep a glob outranks the ignore files, so those need a walk of their own.
        listed = await walk.files(folder) if glob else None

        def shown(file: bytes) -> bool:
            return (listed is None or file in listed) and may_read(walk.joined(folder, file))

        return await self._hits(folder, search, [*[f"--glob={glob}"] * bool(glob), "./"], shown)

    async def _hits(
        self, folder: str, search: list[str], where: list[str], shown: Callable[[bytes], bool]
    ) -> list[Hit]:
        """Up to one more than `MOST`. A file that is not `shown` leaves no trace, not even in a
        count, which would give its content away one guess at a time."""
        hits: list[Hit] = []
        shown = functools.cache(shown)
        async with aclosing(walk.records(folder, [*search, *where], b"\n")) as batches:
            async for batch in batches:
                for file, number, line in _matches(batch):
                    if file.startswith(b"./") and shown(file[2:]):
                        path = walk.joined(folder, file[2:])
                        lines = await self._by_cr(path, search) if number == 1 else None
                        name = self._workspace.shown(path)
                        found = [(number, line)] if lines is None else lines
                        hits += (Hit(name, *each) for each in found)
                    if len(hits) > MOST:
                        return hits
        return hits

    async def _by_cr(self, path: str, search: list[str]) -> list[tuple[int, str]] | None:
        """To ripgrep a file with CR line ends is one line, so it is searched again as `read`
        shows it. None for any other file."""
        try:
            if (text := await asyncio.to_thread(self._cr_text, path)) is None:
                return None
            argv = ripgrep(*search, f"--max-count={MOST + 1}", "-")
            done = await processes.run(argv, input=text.encode(), timeout=walk.SECONDS)
        except (OSError, ToolError):
            return None
        return [(number, line) for _, number, line in _matches(done.stdout.split(b"\n"))]

    def _cr_text(self, path: str) -> str | None:
        with open(path, "rb") as file:
            start = file.read(_SNIFFED)
        if b"\r" not in start or b"\n" in start:
            return None
        decoded = decode(self._workspace.require(path))
        return plain_lines(decoded.text) if decoded and ends_in_cr(decoded.text) else None


def _matches(records: list[bytes]) -> Iterator[tuple[bytes, int, str]]:
    for record in records:
        file, _, rest = record.partition(b"\0")
        number, _, line = rest.partition(b":")
        if number.isdigit():
            yield file, int(number), line.decode(errors="replace").rstrip()


def _report(hits: list[Hit], room: int) -> Outcome:
    hits.sort(key=lambda hit: (hit.path, hit.line))
    rows = first_lines((f"{hit.path}:{hit.line}:{hit.text}" for hit in hits[:MOST]), room)
    card = SearchCard(hits[: len(rows)], capped=len(rows) < len(hits))
    if card.capped:
        rows.append(f"[Stopped after {len(rows)} matches. Narrow the pattern, path or glob.]")
    return Outcome("\n".join(rows) or _NOTHING, card=card)
