"""Other programs' logs of 10 MB: 1,000 turns, each with a command that printed 9 kB."""

import json
import random
import resource
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from scripts.benchmarks import Figure
from scripts.benchmarks.rig import WORDS
from scripts.benchmarks.steps import bench, command, play

AT = {"timestamp": "2026-05-01T10:00:00.000Z"}
Turn = tuple[str, str, str, str]  # a call's id, the prompt, the output and the reply


def turns(count: int) -> Iterator[Turn]:
    chance = random.Random(1)
    for number in range(count):
        said, printed, reply = (" ".join(chance.choices(WORDS, k=k)) for k in (20, 1600, 100))
        yield f"call{number}", said, printed, reply


def claude(cwd: str, made: Iterable[Turn]) -> Iterator[dict]:
    def messages() -> Iterator[tuple[str, object]]:
        for id, said, printed, reply in made:
            call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "make"}}
            yield from (("user", said), ("assistant", [call]))
            yield "user", [{"type": "tool_result", "tool_use_id": id, "content": printed}]
            yield "assistant", reply

    for at, (role, content) in enumerate(messages()):
        ids = {"uuid": str(at), "parentUuid": str(at - 1) if at else None, "sessionId": "s"}
        yield {"type": role, "message": {"id": str(at), "content": content}, "cwd": cwd, **ids}


def codex(cwd: str, made: Iterable[Turn]) -> Iterator[dict]:
    yield {"type": "session_meta", "payload": {"cwd": cwd}}
    for id, said, printed, reply in made:
        arguments = '{"command": ["make"]}'
        for payload in (
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": said}]},
            {"type": "function_call", "name": "shell", "call_id": id, "arguments": arguments},
            {"type": "function_call_output", "call_id": id, "output": printed},
            {"type": "message", "role": "assistant", "content": reply},
        ):
            yield {"type": "response_item", "payload": payload}


def pi(cwd: str, made: Iterable[Turn]) -> Iterator[dict]:
    yield {"type": "session", "version": 1, "cwd": cwd}
    for id, said, printed, reply in made:
        call = {"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": "make"}}
        for message in (
            {"role": "user", "content": said},
            {"role": "assistant", "content": [call]},
            {"role": "toolResult", "toolCallId": id, "content": printed},
            {"role": "assistant", "content": reply},
        ):
            yield {"type": "message", "message": message}


def measure(scale: int) -> Iterator[Figure]:
    def log_of(program, count: int) -> Path:
        with (path := on.work / f"{program.__name__}.jsonl").open("w") as file:
            for record in program(str(on.work), turns(count)):
                print(json.dumps(record | AT, ensure_ascii=False), file=file)
        return path

    with bench() as on:
        for program in (claude, codex, pi):
            path = log_of(program, 1000 * scale + (program is codex) + 2 * (program is pi))
            yield on.run(f"`sessions import`, {program.__name__}", "sessions", "import", str(path))
        most = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        yield (
            "the most memory that one took",
            most / (1e6 if sys.platform == "darwin" else 1e3),
            "MB",
        )
        path = log_of(claude, 1000 * scale - 1)  # or it would be known already
        with on.app() as app:
            yield from play(app, [command(f"/import {path.name}", "mported")])
