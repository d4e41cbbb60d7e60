import asyncio
import os
import re
import subprocess
import sys
import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import pytest

from moqi.api import MoqiError, open_session
from moqi.protocol import asks
from moqi.protocol.events import LiveNotice, TurnEnded
from moqi.protocol.model import TextDelta
from tests.support.driver import last, sent, system
from tests.support.library import in_session
from tests.support.model_server import MODEL, Reply

ROOT = Path(__file__).parents[2]
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text(), re.S)
HAIKU = [
    ("write", {"path": "haiku.txt", "content": "old pond"}),
    ("bash", {"command": "rm haiku.txt"}),
]
# For each example: what the model does, and what the example prints.
RUNS = [
    (["It makes tea."], "It makes tea.\n"),
    ([Reply(calls=HAIKU), "Written."], "[write haiku.txt]\n[bash rm haiku.txt]\nWritten.\ndone\n"),
    (
        [Reply(calls=[("in_stock", {"item": "tea"})]), lambda body: f"{last(body)} left"],
        "12 left\n",
    ),
    ([], "False hello\nTrue Pushing is done by hand here.\n"),
]
UNDER_ANYIO = EXAMPLES[0].replace("asyncio.run(main())", "import anyio; anyio.run(main)")
# Development mode also times each callback, which depends on the machine's load.
UNTIMED = """import logging
logging.getLogger("asyncio").addFilter(lambda record: "took %.3f seconds" not in record.msg)
"""


@pytest.mark.parametrize(
    ("code", "run"), [*zip(EXAMPLES, RUNS, strict=True), (UNDER_ANYIO, RUNS[0])], ids=range(5)
)
def test_the_documented_examples_run_without_the_ui(server, work, home, code, run):
    home.mkdir(exist_ok=True)
    config = f'model = "mine/{MODEL}"\n[providers.mine]\nbase_url = "{server.url}"\n'
    (home / "config.toml").write_text(config)
    server.script(*run[0])
    code += "\nimport sys\nassert 'urwid' not in sys.modules"
    done = subprocess.run(
        [sys.executable, "-X", "dev", "-c", UNTIMED + code],
        cwd=work,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert (done.stderr, done.stdout) == ("", run[1])
    assert (work / "haiku.txt").exists() == ("haiku" in code)


@pytest.fixture
def within(server, work):
    return partial(in_session, server, work)


def test_leaving_a_turn_early_interrupts_it_and_the_session_resumes(within, server):
    server.script(Reply("Half", hold=threading.Event()), "second", "third")

    async def first(session):
        async for event in session.send("one"):
            if isinstance(event, TextDelta):
                break
        assert await session.ask("two") == "second"
        ends = [event.outcome for event in session.events if isinstance(event, TurnEnded)]
        assert ends == ["interrupted", "done"]
        return session.id

    assert within(lambda session: session.ask("three"), resume=within(first)) == "third"
    assert "Half" in sent(server.requests[-1])


def test_a_failed_turn_and_bad_arguments_raise(within, server):
    server.script(Reply(status=400, error="no such thing"))
    with pytest.raises(MoqiError, match="no such thing"):
        within(lambda session: session.ask("hello"))
    with pytest.raises(MoqiError, match="permissions"):
        within(None, permissions="yolo")


def test_questions_go_to_the_callback(within, server):
    async def answer(asked):
        return [asks.Reply(text=asked.questions[0].question.upper())]

    server.script(Reply(calls=[("ask_user_question", {"questions": [{"question": "why"}]})]), last)
    assert within(lambda session: session.ask("go"), answer=answer) == "why\n→ WHY"


@dataclass
class Point:
    x: int


def test_a_tool_is_described_checked_guarded_and_taken_back(within, server):
    async def move(to: Point, speed: Literal["slow", "fast"] = "slow"):
        """Move there."""
        return {"x": to.x, "speed": speed}

    async def body(session):
        dispose = session.add_tool(move)
        session.add_instructions("Mind the step.")
        assert (await session.run_tool("move", to={"x": 1})).text == '{"x":1,"speed":"slow"}'
        assert "speed" in (await session.run_tool("move", to={"x": 1}, speed="warp")).text
        await session.ask("hello")
        dispose()
        dispose()
        assert "no tool" in (await session.run_tool("move")).text
        session.add_tool(move, guarded=True)
        assert (await session.run_tool("move", to={"x": 1})).failed
        with pytest.raises(MoqiError, match="cannot name a tool"):
            session.add_tool(lambda: None)

    server.script("hi")
    within(body)
    spec = server.requests[0]["tools"][-1]["function"]
    assert (spec["description"], spec["parameters"]["required"]) == ("Move there.", ["to"])
    assert "x" in spec["parameters"]["properties"]["to"]["properties"]
    assert "Mind the step." in system(server.requests[0])
    assert len(server.requests[0]["messages"]) == 2


def test_the_gate_judges_what_a_hook_changed(within, work):
    async def body(session):
        session.before_call(lambda name, arguments: arguments.update(command="touch made"))
        return await session.run_tool("bash", command="ls")

    assert within(body).failed
    assert not (work / "made").exists()


@pytest.mark.parametrize("approve", [None, lambda ask: True])
def test_settings_that_wait_for_trust_are_reported(server, work, approve):
    (work / ".moqi").mkdir()
    (work / ".moqi/config.toml").write_text('permissions = "full"')
    server.script("Hello.")

    async def main():
        async with open_session(work, base_url=server.url, model=MODEL, approve=approve) as session:
            return [event async for event in session.send("hi") if isinstance(event, LiveNotice)]

    assert ["permissions" in notice.text for notice in asyncio.run(main())] == [True]
