"""The `write` tool: create a file, or replace all that it holds."""

from typing import Any

from moqi.host.decode import BOM, decode
from moqi.text.clean import scrub, split_lines
from moqi.tools.arguments import Arguments, describe, parse
from moqi.tools.base import Action, ToolError
from moqi.tools.textfile import is_notebook
from moqi.tools.workspace import Workspace


class WriteArguments(Arguments):
    path: str
    content: str


class Write:
    parallel = False
    spec = describe(
        "write",
        "Create a file and its folders, or overwrite one. For a partial change use edit.",
        WriteArguments,
    )

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    async def prepare(self, arguments: dict[str, Any]) -> Action:
        from moqi.tools.changes import FileChange, Plan, propose

        given = parse(arguments, WriteArguments)
        if given.path.endswith("/"):
            raise ToolError(f"{given.path} names a folder. Give the path of a file in it.")
        path = self._workspace.resolve(given.path)

        def plan() -> Plan:
            name, before = self._workspace.shown(path), self._workspace.load(path)
            if before != given.content.encode(errors="replace"):
                self._workspace.require_seen(path, before)
            after = whole_content(self._workspace, path, before, given.content)
            done = "Created" if before is None else "Overwrote"
            count = len(split_lines(given.content))
            report = f"{done} {name} ({count} line{'' if count == 1 else 's'})."
            return Plan([FileChange(path, before, after)], report, [path])

        return await propose(self._workspace, [given.path], plan)


def whole_content(workspace: Workspace, path: str, before: bytes | None, content: str) -> bytes:
    """The bytes that give a file this content, in the encoding and line endings that it had."""
    content = scrub(content)
    if is_notebook(path):
        from moqi.tools.notebooks.document import is_script
        from moqi.tools.notebooks.editing import NotebookSource

        if is_script(content):  # in the form that `read` gives
            notebook = workspace.notebook(path, before)
            return NotebookSource(workspace.shown(path), before or b"", notebook).encode(content)
    if not before or decode(before, workspace.sight.encoding(path)) is None:
        return content.encode()
    file = workspace.as_text(path, before)
    if "\r" not in content:
        content = content.replace("\n", file.lines.ending)
    return file.encode(content.removeprefix(BOM) if file.decoded.bom else content)
