"""The app's commands and keys on a long session, each used once, so imports count.

Scale 1 is 100 turns (1 MB), a turn that edits 10 files of 1,000 lines, a reply of 100 kB, two
subagents and a paste of 1 MB.
Each has the time until the app has nothing left to do, and the longest stall of its loop.
"""

import json
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from scripts.benchmarks import Figure
from scripts.benchmarks.rig import make_session
from scripts.benchmarks.steps import Step, bench, command, key, play
from tests.support import acp_agent
from tests.support.markdown import reply
from tests.support.model_server import Reply


def steps(session: str, scale: int) -> list[Step]:
    paste = "\x1b[200~" + "a line of a log, 一行\r" * (40_000 * scale) + "\x1b[201~"
    panels = """help model effort theme settings permissions lang usage about skills mcp jobs
    subagents agent sessions fleet login resume output doctor""".split()
    return [
        Step("`/resume ID`", "\r", "rebuild", f"/resume {session}"),
        Step("the first prompt", "\r", "Done.", "Go on."),
        Step("a turn that edits files", "\r", "Edited.", "Edit them."),
        *(command(f"/{name}") for name in panels),
        *map(command, ("/theme nord", "/rename Long", "/copy", "/copy code", "/copy all")),
        command("/find rebuild", "1/", stays=True),
        key("n", "next match", "2/"),
        command("/find absent"),
        key("ctrl+o", "tool output"),
        key("ctrl+home", "the start"),
        key("pgdn", "a page"),
        key("ctrl+g", "the end"),
        key("alt+up", "select a turn"),
        Step("`f2`: the actions", "\x1bOQ"),
        command("/export out.md", "out.md"),
        command("/export out.html", "out.html"),
        command("/diff", "-100"),
        command("/undo", "Restore", stays=True),
        key("1", "restore the files", "Restored"),
        command("!seq 100000", "100000"),
        command("/btw Why?", "Done."),
        command("/fork", "↳"),
        command("/tree"),
        key("alt+1", "another tab"),
        command("/rewind", stays=True),
        key("enter", "rewind", "Edit them."),
        key("ctrl+c", "clear the draft"),
        command("/compact", "ompacted"),
        command("/close"),
        command("/new"),
        Step("a long reply", "\r", "The end.", "Write a lot."),
        Step("a turn with subagents", "\r", "Reported.", "Ask them."),
        command("/new"),
        Step("a paste", paste, "[Pasted"),
        Step("sending the paste", "\r", "Done."),
        key("up", "recall the paste", "[Pasted"),
        key("ctrl+c", "clear the paste"),
        command("/agent echo", "echo"),
        Step("a long reply from another agent", "\r", "The end.", long_reply(scale)),
    ]


def long_reply(scale: int) -> str:
    return reply(random.Random(1), 100_000 * scale) + "\n\nThe end."


def script(work: Path, scale: int) -> list[Reply]:
    """The model's side of the steps."""
    aides = [("subagent", {"prompt": f"Task {n}."}) for n in range(2 * scale)]
    done = Reply("Done.")
    return [
        *(done, edits(work, 10 * scale), Reply("Edited."), done, done),
        *(Reply(long_reply(scale)), Reply(calls=aides), *[done] * len(aides), Reply("Reported.")),
    ]


def edits(work: Path, count: int) -> Reply:
    """A tenth of the lines of each file."""
    for number in range(count):
        lines = (f"value_{n} = {'other' if n % 10 else 'old'}({number})\n" for n in range(1000))
        (work / f"{number}.py").write_text("".join(lines))
    change = {"old_text": "old", "new_text": "new", "replace_all": True}
    return Reply(calls=[("edit", {"path": f"{n}.py", **change}) for n in range(count)])


def measure(scale: int) -> Iterator[Figure]:
    os.environ["MOQI_DIAGNOSTICS"] = "syntax"  # or each edit would wait for a language server
    with bench() as on:
        session = make_session(str(on.work), 100 * scale)
        on.server.replies = script(on.work, scale)[::-1]
        echo = json.dumps([sys.executable, acp_agent.__file__])
        on.configure(f"[agents.echo]\ncommand = {echo}\nenv.ACP_LOG = '{os.devnull}'\n")
        with on.app() as app:
            yield from play(app, steps(session, scale))
