"""`/learn` and `/memory`, in the installed app."""

import asyncio
import os
import threading

import acp

from moqi.agent.memory.notes import Notebook
from tests.support.driver import sent, system
from tests.support.model_server import MODEL, Reply
from tests.support.picking_editor import Editor
from tests.support.terminal import MOQI
from tests.support.waiting import until


def test_a_lesson_kept_in_one_session_reaches_the_next(app, server, work):
    book, slow = Notebook(str(work)), Reply("# Slow", hold=threading.Event())
    server.script("Fine.", slow, "# Dropped\nNo.", "# Use uv\nNever call pip here.", "Sure.")
    screen = app(env={"EDITOR": "perl -pi -e s/Never/Seldom/"})
    screen.say("use uv, not pip")
    screen.wait_for("Fine.")
    screen.say("/learn")
    screen.until(slow.held.is_set)
    screen.wait_for("Looking back")
    screen.press("esc")
    screen.until(slow.abandoned.is_set)
    screen.say("/learn")
    screen.wait_for("Dropped", "enter select")
    screen.press("4")
    screen.wait_gone("Keep this lesson?")
    screen.say("/learn packages")
    screen.wait_for("Never call pip here.", "enter select")
    assert not server.requests[-1].get("tools") and "not pip" in sent(server.requests[-1])
    screen.press("3")
    screen.wait_for("Seldom call pip here.", "enter select")
    assert not book.notes()
    screen.press("1")
    screen.wait_for("Use uv (this project)")
    assert "Working" not in screen.text
    screen.quit()

    screen = app(env={"EDITOR": "perl -pi -e s/today/tomorrow/"})
    screen.say("/new")
    screen.wait_gone("Fine.")
    screen.say("add a package")
    screen.wait_for("Sure.")
    assert "- Use uv" in system(server.requests[-1]) and "Seldom" not in sent(server.requests[-1])

    def open_note(showing):
        screen.say("/memory uv")
        screen.wait_for("1/", showing)
        screen.press("enter")
        screen.wait_for("v versions")

    path = book.notes()[0].path
    path.write_text("# Use uv\n\nBy hand, today.\n")
    open_note("By hand")
    screen.press("e")
    screen.wait_for("By hand, tomorrow.", "Use uv (this project)")
    open_note("tomorrow")
    screen.press("v")
    screen.wait_for("current")
    screen.press("down", "down", "enter")
    screen.wait_for("Restore this version?", "Seldom")
    screen.press("enter")
    screen.until(
        lambda: screen.text.count("Use uv (this project)") == 2 and "Restore" not in screen.text
    )
    assert "Seldom" in path.read_text()
    screen.say("/undo")
    screen.wait_for("/memory Use uv", "enter select")
    screen.press("enter")
    screen.until(lambda: "tomorrow" in path.read_text())
    screen.wait_for("Restored")
    screen.say("/memory add 部署：先备份")
    screen.wait_for("部署 (this project)")
    assert book.find("部署").body == "先备份"


def test_an_editor_keeps_a_lesson_and_lists_it(server, work):
    server.script("Fine.", "# Use uv\nNever call pip here.")
    editor = Editor("0")

    async def run():
        argv = [*MOQI, "acp", "--base-url", server.url, "--model", MODEL]
        async with acp.spawn_agent_process(editor, *argv, env=dict(os.environ)) as (agent, _):
            await agent.initialize(protocol_version=1)
            session = (await agent.new_session(cwd=str(work), mcp_servers=[])).session_id
            for text in ("use uv", "/learn", "/memory"):
                prompt = [acp.schema.TextContentBlock(type="text", text=text)]
                await agent.prompt(session_id=session, prompt=prompt)
            await until(lambda: "use-uv.md" in str(editor.updates[-1]))

    asyncio.run(run())
    assert "Never call pip here." in str(editor.asked[0][0])
