"""The `edit` tool: replace quoted text, and leave every other byte as it is."""

from typing import Any

from moqi.tools.arguments import Arguments, describe, parse
from moqi.tools.base import Action, ToolError
from moqi.tools.lines import with_lf
from moqi.tools.workspace import Workspace


class EditArguments(Arguments):
    path: str
    old_text: str
    new_text: str
    replace_all: bool = False


class Edit:
    parallel = False
    spec = describe(
        "edit",
        "Replace text in a file. Line endings and encoding are kept.",
        EditArguments,
        old_text="Exact text, without line numbers; just enough to be unique",
        replace_all="Replace every occurrence",
    )

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    async def prepare(self, arguments: dict[str, Any]) -> Action:
        from moqi.tools.changes import FileChange, Plan, propose
        from moqi.tools.replacing import edited

        given = parse(arguments, EditArguments)
        path = self._workspace.resolve(given.path)
        old, new = with_lf(given.old_text), with_lf(given.new_text)
        if not old:
            raise ToolError("old_text is empty. To create or fill a file, use write.")
        if old == new:
            raise ToolError("old_text and new_text are the same, line endings aside.")

        def plan() -> Plan:
            data = self._workspace.require(path)
            after, report = self._workspace.changing(
                path, data, lambda file: edited(file, old, new, given.replace_all)
            )
            return Plan([FileChange(path, data, after)], report)

        return await propose(self._workspace, [given.path], plan)
