"""Each way in but the app: `-p`, the subcommands, `moqi acp` and the Python API.

Scale 1 is a session of 100 turns (1 MB) among 100 short ones. A program is timed from start to end.
"""

import asyncio
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from moqi.api import open_session
from moqi.store.paths import log_path
from scripts.benchmarks import Figure
from scripts.benchmarks.rig import Server, make_session
from scripts.benchmarks.steps import Timer
from tests.support.model_server import MODEL, Reply
from tests.support.terminal import MOQI

RUNS = 3
API = """
import asyncio, sys
from moqi.api import open_session
async def main():
    async with open_session(base_url=sys.argv[1], model="test-model") as session:
        await session.ask("hi")
        await session.run_tool("glob", pattern="*")
asyncio.run(main())
"""


def measure(scale: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, Server() as server:
        work = str(Path(folder).resolve())
        server.stand_in_for_local_providers()
        long, short = make_session(work, 100 * scale), make_session(work, 1)
        for number in range(100 * scale):
            shutil.copy(log_path(short), log_path(f"{number:012x}"))
        yield from _programs(server, work, long, scale)
        runs = [dict(_editor(server, work, long, scale)) for _ in range(RUNS)]
        for name in runs[0]:
            yield f"`acp`: {name}", statistics.median(run[name] for run in runs), "ms"
        yield from asyncio.run(_api(server, work, long, scale))
        deleting = [*MOQI, "sessions", "delete", "--yes", long]
        yield "`sessions delete`", _wall_ms(deleting, work), "ms"


def _long_reply(scale: int) -> Reply:
    return Reply("A line of a long **reply**.\n" * (3600 * scale))


def _wall_ms(argv: list[str], work: str, piped: bytes = b"") -> float:
    start = time.perf_counter()
    subprocess.run(argv, cwd=work, input=piped, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - start) * 1000


def _programs(server: Server, work: str, long: str, scale: int) -> Iterator[Figure]:
    def timed(name: str, argv: list[str], piped: bytes = b"") -> Figure:
        return name, statistics.median(_wall_ms(argv, work, piped) for _ in range(RUNS)), "ms"

    asking = [*MOQI, *server.flags, "-p", "hi"]
    yield timed("`-p`", asking)
    yield timed("`-p --resume`", [*asking, "--resume", long])
    yield timed(f"`-p` with {scale} MB piped", asking, b"a line of a log\n" * (62_500 * scale))
    for flags in ([], ["--json"]):
        server.replies = [_long_reply(scale)] * RUNS
        yield timed(f"`{' '.join(['-p', *flags])}`, a {100 * scale} kB reply", [*asking, *flags])
    for line in (
        *("--version", "--help", "doctor", "setup voice --print-only", "sessions list"),
        *("sessions search 部署", "sessions show ID", "sessions export ID"),
        *("sessions export ID --html", "watch ID --json"),
    ):
        yield timed(f"`{line}`", [*MOQI, *line.replace("ID", long).split()])
    yield timed("API: import, ask, run a tool", [sys.executable, "-c", API, server.url])


def _editor(server: Server, work: str, long: str, scale: int) -> Iterator[tuple[str, float]]:
    def prompt(session: str) -> dict[str, object]:
        return {"sessionId": session, "prompt": [{"type": "text", "text": "hi"}]}

    def ask(method: str, params: dict[str, object]) -> float:
        start, request = time.perf_counter(), {"jsonrpc": "2.0", "id": 1, "method": method}
        agent.stdin.write(json.dumps(request | {"params": params}).encode() + b"\n")
        agent.stdin.flush()
        line = next(line for line in agent.stdout if b'"method"' not in line[:60])
        answer.update(json.loads(line)["result"])
        return (time.perf_counter() - start) * 1000

    answer, where, pipe = {}, {"cwd": work, "mcpServers": []}, subprocess.PIPE
    with subprocess.Popen([*MOQI, "acp", *server.flags], stdin=pipe, stdout=pipe) as agent:
        yield "start", ask("initialize", {"protocolVersion": 1})
        yield "list sessions", ask("session/list", {})
        yield "load the long session", ask("session/load", where | {"sessionId": long})
        yield "a prompt in it", ask("session/prompt", prompt(long))
        yield "a new session", ask("session/new", where)
        server.replies = [_long_reply(scale)]
        yield f"a {100 * scale} kB reply", ask("session/prompt", prompt(answer["sessionId"]))


async def _api(server: Server, work: str, long: str, scale: int) -> list[Figure]:
    """In this process, whose imports are done."""
    served = {"base_url": server.url, "model": MODEL, "context_limit": 10**8}
    async with open_session(work, **served) as session:
        await session.ask("Warm.")
    timed = Timer()
    opening = open_session(work, resume=long, **served)
    session = await timed("resume the long session", opening.__aenter__())
    await timed("the first prompt in it", session.ask("hi"))
    await timed("the next prompt", session.ask("hi"))
    await timed("run a tool", session.run_tool("glob", pattern="*"))
    await timed("close", opening.__aexit__(None, None, None))
    return timed.figures
