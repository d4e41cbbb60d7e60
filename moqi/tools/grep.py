"""The `grep` tool: find lines by a regular expression."""

import asyncio
import os
from typing import Annotated, Any

from msgspec import Meta

from moqi.tools.arguments import Arguments, describe, parse
from moqi.tools.base import Action, CallContext, Outcome, ToolError
from moqi.tools.bounds import room_for_content
from moqi.tools.workspace import Workspace

Count = Annotated[int, Meta(ge=0)]


class ListedArguments(Arguments):
    pattern: str
    path: str = "."
    glob: str = ""
    context: Count = 0
    ignore_case: bool = False
    files_only: bool = False


class GrepArguments(ListedArguments):
    """With what other agents' tools can do. Models ask for it unprompted, so it costs no schema."""

    before: Count | None = None
    after: Count | None = None
    count: bool = False
    limit: Count = 0
    type: str = ""


class Grep:
    parallel = True
    spec = describe(
        "grep",
        "Search files by ripgrep regex, skipping what git ignores.",
        ListedArguments,
        glob="Such as *.py",
        context="Lines around",
    )

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    async def prepare(self, arguments: dict[str, Any]) -> Action:
        given = parse(arguments, GrepArguments)
        if not given.pattern:
            raise ToolError("pattern is empty. To find files by name, use glob.")
        path = self._workspace.resolve(given.path or ".")
        name = self._workspace.shown(path)

        async def run(context: CallContext) -> Outcome:
            from moqi.tools.searching import Search

            search = Search(self._workspace, given, path, context.may_read)
            if os.path.isdir(path):
                # Models write a glob from the workspace as often as from `path`.
                await search.in_folder(given.glob.removeprefix("./").removeprefix(f"{name}/"))
            elif os.path.isfile(path):
                await search.in_file()
            else:
                raise ToolError(f"{name} is not a file or folder.")
            return await asyncio.to_thread(search.report, room_for_content(context.room))

        scope = [part for part in (name, given.glob, given.type) if part not in ("", ".")]
        return Action(
            "  ".join([given.pattern, *scope]),
            run,
            self._workspace.accesses("read", given.path or "."),
        )
