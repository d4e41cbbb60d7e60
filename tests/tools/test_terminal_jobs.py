"""Real programs at a job's terminal, through the gate, in and out of the sandbox."""

import asyncio
import json
import os
import random
import sys

import pyte
import pytest

from moqi.api import open_session
from moqi.permissions.places import Places
from moqi.permissions.sandbox import is_available
from moqi.protocol.asks import ApprovalRequested, Approve
from moqi.protocol.messages import ToolResult
from moqi.protocol.ops import SetPlan
from moqi.tools.job_terminal import keys_for
from moqi.tools.terminal_text import COLUMNS, ROWS, TerminalText
from tests.support.driver import drive
from tests.support.model_server import MODEL, Reply
from tests.support.programs import need, unavailable
from tests.support.tools import configure

__all__ = ["drive"]

PYTHON = f"{os.path.realpath(sys.executable)} -q"
PATIENT = 60


def start(command):
    return "bash", {"command": command, "tty": True, "timeout": PATIENT}


def typing(text, wait=PATIENT):
    return "jobs", {"id": 1, "input": text, "wait": wait}


def begin(agent, server, call):
    server.script(Reply(calls=[call]), "ok")
    agent.send("go")


def result(agent, server, call):
    begin(agent, server, call)
    agent.finish()
    return agent.all(ToolResult)[-1]


def sandboxed(drive, work):
    if not is_available(Places(str(work))):
        unavailable("there is no sandbox")
    return drive(permissions="auto")


@pytest.fixture(params=["full", "auto"])
def do(request, drive, server, work):
    agent = sandboxed(drive, work) if request.param == "auto" else drive(permissions="full")
    return lambda call: result(agent, server, call).text


def test_python_answers_and_ends(do):
    assert do(start(PYTHON)).startswith(">>>\n[Running as job 1")
    slow = "import time; time.sleep(0.6); 6 * 7"
    assert do(typing(slow)) == f">>> {slow}\n42\n>>>"
    assert do(typing("for i in 'é中':\n    print(i * 2)\n\n")).endswith("éé\n中中\n>>>")
    assert "exited with status 0" in do(typing("pass\n\x04"))
    assert "Nothing was typed" in do(typing("1"))


def test_python_is_interrupted(do):
    """Apart from its ending, since after this Python 3.15 ends by the signal."""
    do(start(PYTHON))
    assert "No prompt yet" in do(typing("import time; print('z' * 3); time.sleep(600)", wait=1.5))
    assert do(typing("^C")).endswith("KeyboardInterrupt\n>>>")


def test_pdb(do, work):
    (work / "a.py").write_text("x = 6 * 7\nbreakpoint()\nprint('after', x)\n")
    assert "(Pdb)" in do(start(f"cd . && {PYTHON} a.py"))
    assert do(typing("p x")) == "(Pdb) p x\n42\n(Pdb)"
    assert "after 42" in do(typing("c"))


def test_gdb_takes_the_terminal_back_from_its_program(do):
    flags = "-q -nx -iex 'set debuginfod enabled off'"
    assert "(gdb)" in do(start(f"{need('gdb')} {flags} --args /bin/echo hello"))
    assert "Program stopped" in do(typing("starti"))
    assert do(typing("p 6 * 7")) == "(gdb) p 6 * 7\n$1 = 42\n(gdb)"
    assert "hello" in do(typing("c"))


def test_node(do):
    assert ">" in do(start(need("node")))
    later = "await new Promise(done => setTimeout(done, 500, 6 * 7))"
    assert do(typing(later)) == f"> {later}\n42\n>"


def test_npm_init(do, work):
    assert "package name:" in do(start(f"{need('npm')} init --offline --no-update-notifier"))
    said = do(typing("plum"))
    for _ in range(15):
        said = said if "exited" in said else do(typing("\n"))
    assert json.loads((work / "package.json").read_text())["name"] == "plum"


def test_a_program_can_open_its_terminal_and_hide_what_is_typed(do):
    code = "import getpass; print(len(getpass.getpass()))"
    assert do(start(f"{PYTHON} -c '{code}'")).startswith("Password:")
    said = do(typing("hunter"))
    assert "6" in said.split("\n") and "hunter" not in said


def test_a_command_that_just_ends_is_reported_as_usual(do):
    assert do(start("test -t 0 && printf '\\e[31m1%%\\r100%%\\e[m\\n'; exit 3")) == (
        "100%\n[Exit status 3]"
    )


def test_input_is_asked_about_even_if_it_looks_like_a_read(drive, server, work, home):
    configure(home, permissions={"allow": ["bash", "touch"]})
    agent = drive(permissions="ask")
    result(agent, server, start("bash --norc"))
    for count, (text, choice) in enumerate([("touch no", "deny"), ("ls", "session")], 1):
        begin(agent, server, typing(text))
        asked = agent.nth(ApprovalRequested, count)
        assert asked.preview.command == text and asked.grant == "type into `bash --norc`"
        agent.submit(Approve(asked.id, choice))
        agent.finish()
    assert not result(agent, server, typing("touch yes")).failed
    assert os.listdir(work) == ["yes"]
    (work / ".env").write_text("A=1")
    begin(agent, server, typing("cat .env"))
    asked = agent.nth(ApprovalRequested, 3)
    assert ".env" in asked.reason
    agent.submit(Approve(asked.id, "deny"))
    agent.finish()
    agent.submit(SetPlan(True))
    assert "plan mode" in result(agent, server, typing("ls")).text


def test_auto_asks_about_hazards_and_about_a_job_outside_the_sandbox(drive, server, work):
    agent = sandboxed(drive, work)
    result(agent, server, start("bash --norc"))
    begin(agent, server, typing("git push"))
    asked = agent.nth(ApprovalRequested)
    assert "outside the sandbox" not in asked.reason
    agent.submit(Approve(asked.id, "deny"))
    agent.finish()
    begin(agent, server, ("bash", start(PYTHON)[1] | {"unsandboxed": True}))
    agent.submit(Approve(agent.nth(ApprovalRequested, 2).id, "once"))
    agent.finish()
    begin(agent, server, ("jobs", {"id": 2, "input": "1"}))
    assert "sandbox" in agent.nth(ApprovalRequested, 3).reason


def test_what_input_changed_is_undone(server, work):
    (work / "notes.txt").write_text("mine\n")
    code = "import pathlib; [p.write_text('gone') for p in pathlib.Path().glob('n*')]"

    async def run():
        flags = {"base_url": server.url, "model": MODEL, "permissions": "full"}
        async with open_session(work, **flags) as session:
            for call in (start(PYTHON), typing(code)):
                server.script(Reply(calls=[call]), "ok")
                await session.ask("go")
            assert (work / "notes.txt").read_text() == "gone"
            await session.undo()

    asyncio.run(run())
    assert (work / "notes.txt").read_text() == "mine\n"


def test_bad_input_is_refused_and_nothing_is_left_open(hands):
    async def run():
        async with hands:
            await hands.call("bash", command="sleep 600", background=True)
            assert "no terminal" in (await hands.call("jobs", id=1, input="a")).text
            await hands.call("bash", command="read -p 'name: '", tty=True, timeout=PATIENT)
            assert "would cut" in (await hands.call("jobs", id=2, input="a" * 5000)).text
            assert (await hands.call("jobs", id=2, input="a" * 50_000)).failed

    def terminals():
        return [fd for fd in range(3, 500) if os.isatty(fd)]

    before = terminals()
    asyncio.run(run())
    assert terminals() == before


@pytest.mark.parametrize(
    ("text", "keys"),
    [("a", "a\r"), ("a\r\n", "a\r"), ("\n", "\r"), (" ", " "), ("\x1b[B", "\x1b[B"), ("^c", "\3")],
)
def test_a_line_gets_an_enter_and_a_key_does_not(text, keys):
    assert keys_for(text) == keys


@pytest.mark.parametrize("seed", range(20))
def test_the_text_is_what_a_terminal_would_show(seed):
    chance = random.Random(seed)
    codes = "A 2B 3C D 4G 2;3H K 1K 2K J 1J 2P 2@ 2X E F 31m ?25l".split()
    parts = ["one", "é two", "\r\n", "\r", "\b", "\x1b]0;title\a", *(f"\x1b[{c}" for c in codes)]
    printed = "".join(chance.choices(parts + parts[:3] * 3, k=60))
    pyte.Stream(screen := pyte.Screen(COLUMNS, ROWS)).feed(printed)
    text = TerminalText()
    for at in range(0, len(printed), 5):
        text.feed(printed[at : at + 5])
    assert text.take().rstrip() == "\n".join(row.rstrip() for row in screen.display).rstrip()


def test_each_line_is_given_once_however_far_it_scrolls():
    text, given = TerminalText(), []
    for start, stop in ((0, 3), (3, 40), (40, 70), (70, 500)):
        gone, _ = text.feed("".join(f"{n}\r\n" for n in range(start, stop)))
        given += (gone + text.take()).split()
    assert given == [str(n) for n in range(500)] and text.take() == ""
    assert text.feed("ab\x1b[6n")[1] == f"\x1b[{ROWS};3R"
