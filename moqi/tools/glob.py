"""The `glob` tool: find files by name."""

import asyncio
import heapq
import os
from typing import TYPE_CHECKING, Any

from moqi.host.names import as_on_disk
from moqi.host.regex import regex
from moqi.protocol.asks import Access
from moqi.protocol.cards import Hit, SearchCard
from moqi.tools.arguments import Arguments, describe, parse
from moqi.tools.base import Action, CallContext, Outcome, ToolError
from moqi.tools.bounds import first_lines, room_for_content
from moqi.tools.workspace import Workspace

if TYPE_CHECKING:
    from moqi.tools.walk import SearchScope

MOST = 500
_NOTHING = "No files match. (Links are neither listed nor followed, unless the pattern names one.)"
_WILD = regex(r"[*?\[{\\]")


class GlobArguments(Arguments):
    pattern: str
    path: str = "."


class Glob:
    parallel = True
    spec = describe(
        "glob",
        "Find files by name, skipping what git ignores.",
        GlobArguments,
        pattern="Such as src/**/*.{ts,tsx}; with no slash, at any depth",
    )

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    async def prepare(self, arguments: dict[str, Any]) -> Action:
        given = parse(arguments, GlobArguments)
        if not (pattern := given.pattern):
            raise ToolError("pattern is empty.")
        start = self._workspace.resolve(given.path or ".")
        name = self._workspace.shown(start)
        # Models write a glob from the workspace as often as from `path`.
        if name != "." and pattern.startswith(f"{name}/") and not os.path.isdir(f"{start}/{name}"):
            start, name = self._workspace.root, "."
        folder, glob = self._split(name, pattern)

        async def run(context: CallContext) -> Outcome:
            from moqi.tools.walk import SearchScope

            if not os.path.isdir(folder):
                return Outcome(f"No files match: {self._workspace.shown(folder)} is not a folder.")
            scope = SearchScope(folder, self._workspace.root)
            globs = await scope.globs(glob)
            # To ripgrep a glob outranks the ignore files, so those need a walk of their own.
            matching = await scope.files(*globs)
            found, notes = matching and matching & await scope.files(), []
            if not found:
                found = await SearchScope(folder, folder, ignored=True).files(*globs)
                notes = ["[Git ignores all of these.]"] if found else []
            if not found and os.path.lexists(named := as_on_disk(f"{folder}/{glob.strip('/')}")):
                found, notes = {os.fsencode(named)}, ["[This is a link or a folder.]"]
            if scope.incomplete:
                notes.append("[Some folders could not be read, and were not searched.]")
            return await asyncio.to_thread(self._report, scope, found, notes, context)

        return Action(
            pattern if name == "." else f"{pattern}  {name}", run, [Access("read", folder)]
        )

    def _split(self, start: str, pattern: str) -> tuple[str, str]:
        """The folder that the pattern starts with, from `start`, and the glob within it."""
        *parts, name = pattern.split("/")
        if not parts:
            return self._workspace.resolve(start), name
        start = "" if start == "." or pattern.startswith("~") else start
        plain = 0
        for count, part in enumerate(parts, 1):
            # A real folder such as `app/[id]` is meant as it stands.
            prefix = self._workspace.absolute(os.path.join(start, "/".join(parts[:count]) + "/"))
            if _WILD.search(part) and not os.path.isdir(prefix):
                break
            plain = count
        folder = self._workspace.resolve(os.path.join(start, "/".join([*parts[:plain], "."])))
        return folder, "/".join(["", *parts[plain:], name or "**"])

    def _report(
        self, scope: "SearchScope", found: set[bytes], notes: list[str], context: CallContext
    ) -> Outcome:
        if not found:
            return Outcome("\n".join([_NOTHING, *notes]), card=SearchCard([]))
        first = [scope.joined(path) for path in heapq.nsmallest(MOST, found)]
        names = [self._workspace.shown(path) for path in first if context.may_read(path)]
        rows = first_lines(names, room_for_content(context.room))
        if protected := len(first) - len(names):
            notes.append(f"[Not shown, because they are protected: {protected}.]")
        if capped := len(rows) + protected < len(found):
            notes.append(f"[{len(rows)} of {len(found):,} files. Narrow the pattern.]")
        return Outcome("\n".join(rows + notes), card=SearchCard([Hit(r) for r in rows], capped))
