"""moqi's own cost for each tool step, early and late in a long task. Scale 1 is step 500.

A step is a streamed reply with a `read` call, the gate, the read of a 1 KB file, the log, and the
next request. The steps before those that are timed are resumed from a log. The cost is this
process's CPU time; the model server runs in another.
"""

import asyncio
import itertools
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

from moqi.api import open_session
from moqi.protocol.base import to_json
from moqi.protocol.events import TurnEnded
from moqi.protocol.messages import AssistantMessage, Text, ToolCall, ToolResult, UserMessage
from moqi.store.journal import Journal
from scripts.benchmarks import Figure
from scripts.benchmarks.rig import Server
from tests.support.model_server import MODEL, Reply

STEPS = 60  # a figure is the median of this many


def measure(scale: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        for step in range(STEPS):
            Path(folder, f"{step}.py").write_text(f"value_{step} = compute({step})\n" * 40)
        for api in ("chat", "responses", "messages"):
            for done in (0, 500 * scale):
                name = f"step {done:,}" if done else "the first steps"
                cost = statistics.median(_costs(folder, api, _stored(folder, done)))
                yield f"{api}: overhead at {name}", cost * 1000, "ms"


def _stored(folder: str, steps: int) -> str:
    journal = Journal.create(folder)
    journal.emit(UserMessage("Read every file."))
    for step in range(steps):
        call = ToolCall(f"call_{step}", "read", to_json({"path": f"{step}.py"}).decode())
        lines = (f"{line}\tvalue_{step} = compute({step})\n" for line in range(1, 41))
        journal.emit(AssistantMessage([Text("Next."), call]))
        journal.emit(ToolResult(call.id, "".join(lines)))
    journal.close()
    return journal.id


def _costs(folder: str, api: str, session: str) -> list[float]:
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,))
    server.start()
    try:
        marks = asyncio.run(_task(folder, ours.recv(), api, session))
    finally:
        ours.send("stop")
        server.join()
    return [after - before for before, after in itertools.pairwise(marks)]


async def _task(folder: str, url: str, api: str, resume: str) -> list[float]:
    marks = []
    async with open_session(
        folder, base_url=url, model=MODEL, api=api, context_limit=10**8, resume=resume
    ) as session:
        async for event in session.send("Go on."):
            if isinstance(event, ToolResult):
                assert not event.failed, event.text
                marks.append(time.process_time())
            elif isinstance(event, TurnEnded):
                assert event.outcome == "done", event.error
    return marks


def _serve(parent: Connection) -> None:
    with Server() as server:
        server.replies = [
            Reply("Next.", calls=[("read", {"path": f"{n}.py"})]) for n in range(STEPS)
        ]
        parent.send(server.url)
        parent.recv()
