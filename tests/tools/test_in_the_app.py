"""Tools through the real app, against the scripted model."""

import json

from PIL import Image

from tests.support.model_server import Reply
from tests.support.tools import MCP_SERVER, configure, is_running, website

FULL = ("--permissions", "full")


def calls(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


def back_out(screen, title):
    screen.wait_for(title)
    screen.press("ctrl+c")
    screen.wait_gone(title)


def test_a_job_is_listed_followed_and_killed(app, server, work):
    command = "echo $$ > pid; until [ -e go ]; do sleep 0.05; done; cat go; sleep 300"
    server.script(calls("bash", command=command, background=True), "Started.", "Noted.")
    screen = app(*FULL)
    screen.say("/jobs")
    screen.wait_for("No background jobs")
    screen.say("start it")
    screen.wait_for("Started.", "1 job")
    screen.say("/jobs")
    screen.wait_for("Background jobs", "running")
    screen.press("enter")
    screen.wait_for("Job 1", "(no output)")
    (work / "ready").write_text("now serving\n")
    (work / "ready").rename(work / "go")
    screen.wait_for("now serving")
    screen.press("q")
    back_out(screen, "Background jobs")
    screen.say("/jobs kill 7")
    screen.wait_for("There is no job 7")
    screen.say("/jobs kill 1")
    screen.until(lambda: not is_running((work / "pid").read_text()))
    screen.say("/jobs")
    screen.wait_for("stopped")
    back_out(screen, "Background jobs")
    screen.say("and now?")
    screen.wait_for("Noted.")
    assert "was stopped" in json.dumps(server.requests[-1])


def test_the_stop_key_stays_on_its_job_when_the_list_reorders(app, server, work):
    start = [calls("bash", command=f"echo $$ > {n}; sleep 300", background=True) for n in "ab"]
    server.script(*start, "Started.")
    screen = app(*FULL)
    screen.say("start them")
    screen.wait_for("Started.", "2 jobs")
    screen.say("/jobs")
    screen.wait_for("› ● 2")
    screen.press("x")
    screen.wait_for("› · 2")
    assert is_running((work / "a").read_text()) and not is_running((work / "b").read_text())


def test_jobs_end_with_the_app(app, server, work):
    server.script(calls("bash", command="sleep 300 & echo $! > pid"), "Started.")
    screen = app(*FULL)
    screen.say("start it")
    screen.wait_for("Started.", "1 job")
    screen.quit()
    assert not is_running((work / "pid").read_text())


def test_a_command_cannot_take_the_terminal_or_the_key(app, server, home):
    command = "env; read -r password < /dev/tty"
    server.script(calls("bash", command=command), "It needs a terminal.")
    screen = app(*FULL, env={"OPENAI_API_KEY": "sk-dummy-0123456789"})
    screen.say("log in")
    screen.wait_for("It needs a terminal.")
    assert "no terminal" in server.results()[0] and "OPENAI_API_KEY" not in server.results()[0]
    screen.send("still typing")
    screen.until(lambda: screen.draft == "still typing")
    (log,) = home.glob("sessions/**/*.jsonl")
    assert "sk-dummy" not in log.read_text()


def test_a_search_keeps_a_secret_from_the_model_and_the_log(app, server, work, home):
    (work / ".env").write_text("TOKEN=dummy-value\n")
    (work / "a.py").write_text("TOKEN = load()\n")
    server.script(calls("grep", pattern="TOKEN"), "Found it.")
    screen = app()
    screen.say("find the token")
    screen.wait_for("Found it.")
    assert server.results() == ["a.py:1:TOKEN = load()"]
    (log,) = home.glob("sessions/**/*.jsonl")
    assert "dummy-value" not in log.read_text()


def test_two_edits_in_one_reply_both_land(app, server, work):
    (work / "f").write_text("a\nb\n")
    edits = [("edit", {"path": "f", "old_text": c, "new_text": c.upper()}) for c in "ab"]
    server.script(Reply(calls=edits), "Both made.")
    screen = app(*FULL)
    screen.say("edit")
    screen.wait_for("Both made.")
    assert (work / "f").read_text() == "A\nB\n"


def test_a_patch_an_image_and_a_page_reach_the_model(app, server, work, home):
    Image.new("RGB", (9, 7)).save(work / "shot.png")
    patch = "*** Begin Patch\n*** Add File: a.txt\n+patched in\n*** End Patch"
    configure(home, tools={"apply_patch": True}, web={"allow_addresses": ["127.0.0.1"]})
    with website({"/": (200, {"Content-Type": "text/html"}, b"<h1>Manual</h1>")}) as (port, _):
        server.script(
            calls("apply_patch", input=patch),
            calls("read", path="shot.png"),
            calls("web_fetch", url=f"http://127.0.0.1:{port}/"),
            "All done.",
        )
        screen = app(*FULL)
        screen.say("go")
        screen.wait_for("All done.")
    assert (work / "a.txt").read_text() == "patched in\n"
    assert "data:image/png;base64," in json.dumps(server.requests[-1])
    assert server.results()[2].startswith("<untrusted>\n# Manual")


def test_mcp_shows_states_and_tools_and_reconnects(app, server, work, home):
    late = {"command": "sh", "args": ["-c", 'test -e fixed && exec "$@"', "sh"]}
    late["args"] += [MCP_SERVER["command"], *MCP_SERVER["args"]]
    stuck = {"command": "sleep", "args": ["300"], "startup_timeout": 300}
    configure(home, mcp={"late": late, "stuck": stuck}, tools={"mcp_wait": 0})
    screen = app(*FULL)
    screen.wait_for("The MCP server late is down")
    screen.say("/mcp")
    screen.wait_for("✗ late", "● stuck", "connecting")
    (work / "fixed").touch()
    screen.press("r")
    screen.wait_for("✓ late", "11 tools")
    screen.press("enter")
    screen.wait_for("add  Add two numbers.")
    screen.press("q")
    back_out(screen, "MCP servers")
    server.script(calls("mcp__late__add", a=20, b=22), "That is the answer.")
    screen.say("add them")
    screen.wait_for("That is the answer.")
    assert server.results() == ["42"]
