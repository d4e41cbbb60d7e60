"""Plays a model that edits files, and reads what it is told about them."""

import asyncio
import json

from moqi.launch import undoing
from moqi.protocol.messages import ToolResult
from tests.support.model_server import Reply


def configure(home, text):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(text)


def lsp_table(name, *command, **more):
    values = {"command": list(map(str, command))} | more
    return f"[lsp.{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in values.items())


def lay_out(work, files):
    for name, text in files.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text(text)


def places(result):
    return [f"{each.path}:{each.line}" for each in result.problems.new] if result.problems else []


class Editing:
    def __init__(self, agent, server):
        self.agent, self._server = agent, server

    def call(self, name, **arguments):
        self._server.script(Reply(calls=[(name, arguments)]), "ok")
        self.agent.ask("go")
        result = self.agent.all(ToolResult)[-1]
        assert not result.failed, result.text
        return result

    def write(self, path, content):
        return self.call("write", path=path, content=content)

    def edit(self, path, old, new):
        return self.call("edit", path=path, old_text=old, new_text=new)

    def patch(self, body):
        return self.call("apply_patch", input=f"*** Begin Patch\n{body}\n*** End Patch")

    def undo(self):
        async def undo():
            preview = await undoing.preview_undo(session)
            await undoing.restore(session, preview, preview.plan.files)

        session = self.agent.session
        task = self.agent.do(lambda: asyncio.ensure_future(undo()))
        self.agent.until(task.done)
        task.result()
