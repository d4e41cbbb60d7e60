"""Thousands of turns in one app: what it holds levels off."""

import asyncio
import contextlib
import os
import random
import sys
import time
from pathlib import Path

import psutil
import pytest

from moqi.agent.compaction import SYSTEM
from moqi.protocol.events import TurnEnded, TurnStarted
from moqi.protocol.messages import AssistantMessage, Text, UserMessage
from moqi.protocol.tools import JobsChanged
from moqi.store.journal import Journal
from moqi.tools import background
from moqi.tools.output import SavedOutput
from tests.endurance.disks import with_disk
from tests.endurance.sizes import SEED, patient, size
from tests.endurance.unread import Unread
from tests.support.driver import sent, system
from tests.support.markdown import WORDS
from tests.support.model_server import Reply
from tests.support.terminal import MOQI, Terminal
from tests.support.tools import Hands

TURNS = size(150, 5000)
WARM = 50  # turns, by which every library has been imported
FILLING = 6_000_000  # bytes, for all that is kept up to a limit: jobs, undo steps, recent turns
PER_TURN = 200  # bytes, after that. Half is for the composer's history, of 10,000 prompts at most
SLACK = 1_000_000


def script(turn, chance):
    """A tool call of each kind in turn, and a reply with prose and code."""
    calls = [
        ("read", {"path": "notes.txt"}),
        ("bash", {"command": f"echo turn {turn}; sleep 0 &"}),
        ("write", {"path": f"out{turn % 7}.txt", "content": f"turn {turn}\n"}),
        ("grep", {"pattern": "queue"}),
        ("bash", {"command": "true", "background": True}),
        ("subagent", {"name": "aide", "prompt": "Look around."}),
    ]
    prose = " ".join(chance.choices(WORDS, k=60))
    steps = [Reply(calls=[calls[turn % 10]])] if turn % 10 < len(calls) else []
    steps += ["Looked."] * (turn % 10 == 5)
    return [*steps, f"## Turn {turn}\n\n{prose}\n\n```python\nprint({turn})\n```\n\nEND{turn}Z"]


def nameless_files(pid, home):
    """Those that hold what has left memory. Only Linux tells."""
    links = []
    for each in Path(f"/proc/{pid}/fd").glob("*"):
        with contextlib.suppress(FileNotFoundError):
            links.append(os.readlink(each))
    return sum(link.startswith(str(home)) and link.endswith("(deleted)") for link in links)


@patient
def test_a_long_session_leaks_no_memory_process_or_descriptor(server, work, home):
    chance, replies, summaries = random.Random(SEED), [], []
    (work / "notes.txt").write_text("\n".join(WORDS))

    def answer(request):
        """With a true count of tokens, so that the context fills and is compacted."""
        if system(request) == SYSTEM:
            summaries.append("A summary.")
            return summaries[-1]
        reply = replies.pop(0)
        reply = Reply(reply) if isinstance(reply, str) else reply
        reply.usage, reply.delta = {"input": len(sent(request)) // 4}, 80
        return reply

    server.otherwise = answer
    flags = ["--base-url", server.url, "--model", "test-model", "--permissions", "full"]
    screen = Unread([*MOQI, *flags, "--context-limit", "12000"], work)
    process, held = psutil.Process(screen.pid), {}
    try:
        screen.wait_to_write(b"\x1b[?1004h")
        for turn in range(TURNS):
            replies += script(turn, chance)
            screen.say(f"prompt {turn}")
            screen.wait_to_write(b"%dZ" % turn)
            for kept in (screen.output, server.requests, server.bodies, server.visits):
                kept.clear()
            if turn + 1 in (WARM, TURNS // 2, TURNS):
                screen.until(lambda: not process.children(recursive=True), "children to end")
                pages = nameless_files(screen.pid, home)
                held[turn + 1] = {
                    "pages": pages,
                    "memory": process.memory_info().rss,
                    "descriptors": process.num_fds() - pages,
                    "threads": process.num_threads(),
                    "cpu": round(process.cpu_times().user, 1),
                }
        print("soak", held, len(summaries), "compactions")
        first, half, last = held[WARM], held[TURNS // 2], held[TURNS]
        assert last["memory"] - first["memory"] < FILLING
        assert last["memory"] - half["memory"] < SLACK + PER_TURN * TURNS // 2
        assert last["pages"] == 2 or sys.platform != "linux"  # of the Events and of the transcript
        assert last["descriptors"] <= first["descriptors"] + 3  # a connection comes and goes
        assert last["threads"] <= 36  # the most that asyncio's pool has, and moqi's own
        assert screen.quit() == 0
    finally:
        screen.close()
    assert summaries and not server.rejections


@pytest.mark.parametrize("disk", ["", "full"])
def test_the_start_of_a_long_session_is_still_there(server, work, home, disk):
    journal = Journal.create(str(work))
    for turn in range(300):
        reply = AssistantMessage([Text(f"Reply {turn}.")])
        for event in (UserMessage(f"prompt {turn}."), TurnStarted(), reply, TurnEnded("done")):
            journal.emit(event)
    journal.close()
    server.script("One more.")
    argv = [*MOQI, "--base-url", server.url, "--model", "test-model", "--resume", journal.id]
    argv = with_disk(disk, home, argv) if disk else argv
    with contextlib.closing(Terminal([*argv, "--no-vim"], work)) as screen:
        screen.ready().say("again")
        screen.wait_for("One more.", "/ commands")
        if not disk and sys.platform == "linux":
            screen.until(lambda: nameless_files(screen.pid, home) == 2, "both to be paged")
        screen.say("/export all.md")
        screen.wait_for("all.md")
        screen.until((work / "all.md").exists, "the export")
        assert (work / "all.md").read_text().count("Reply ") == 300
        screen.say("/find Reply 3.")
        screen.wait_for("prompt 3.", "1/1")


def test_the_log_of_a_job_that_had_already_ended_is_written_and_closed(tmp_path):
    log = SavedOutput(str(tmp_path), 100)
    log.add(b"quick")
    log.close()
    log.flush()
    assert Path(log.path).read_bytes() == b"quick"
    assert log.path not in [file.path for file in psutil.Process().open_files()]


def test_old_logs_are_looked_for_once_a_day(tmp_path, monkeypatch):
    def new_log():
        log = SavedOutput(str(tmp_path / "workspace"), 0)
        log.add(b"text")
        log.close()
        return Path(log.path)

    monkeypatch.setattr(time, "time", lambda: 100 * 86_400)
    os.utime(old := new_log(), (0, 0))
    assert new_log().exists() and old.exists()
    monkeypatch.setattr(time, "time", lambda: 101 * 86_400)
    assert new_log().exists() and not old.exists()


def test_old_jobs_are_forgotten_once_the_model_has_heard_of_them(work, monkeypatch):
    monkeypatch.setattr(background, "ENDED_KEPT", 2)

    async def run_jobs():
        async with Hands(work) as hands:
            for id in range(1, 7):
                await hands.call("bash", command="sleep 0.01", background=True)
                assert "exited" in (await hands.call("jobs", id=id, wait=60)).text
            return [job.id for job in hands.last(JobsChanged).jobs]

    assert asyncio.run(run_jobs()) == [4, 5, 6]
