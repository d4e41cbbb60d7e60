"""The review screen on real code: Python's own library, changed at random on every run.

Scale 1 is 200 files and 20,000 changed lines. Each scope is opened in an app that has just
started, so imports count. A time runs from the key until the first changed lines have been written
to the terminal. "CPU" is that of moqi and git in that time, which a busy machine disturbs less.
"""

import os
import random
import re
import select
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from scripts.benchmarks import Figure
from scripts.benchmarks.rig import Gauged, Server, gauged
from scripts.benchmarks.steps import Step, cpu_ms, play
from tests.support.model_server import Reply

_CURSOR = "▌".encode()  # which comes with the first lines


def sources(chance: random.Random, count: int) -> list[list[bytes]]:
    library = Path(sysconfig.get_path("stdlib"))
    paths = [p for p in sorted(library.rglob("*.py")) if "site-packages" not in p.parts]
    texts = (path.read_bytes() for path in chance.choices(paths, k=6 * count))
    return [text.splitlines(keepends=True) for text in texts if text.count(b"\n") > 150][:count]


def changed(chance: random.Random, lines: list[bytes], other: list[bytes]) -> bytes:
    """About a hundred lines: words altered, lines removed, and another file's put in."""
    lines = list(lines)
    for at in sorted(chance.sample(range(0, len(lines) - 12, 12), 10), reverse=True):
        if (kind := chance.randrange(3)) == 0:
            lines[at : at + 6] = [line.replace(b"e", b"E", 1) for line in lines[at : at + 6]]
        elif kind == 1:
            del lines[at : at + 11]
        else:
            lines[at:at] = other[(start := chance.randrange(100)) : start + 12]
    return b"".join(lines)


def opening(app: Gauged) -> tuple[float, float]:
    """The bytes are only collected meanwhile, since the emulator is slower than the app."""
    cpu, start, data = cpu_ms(app), time.monotonic(), b""
    os.write(app.master, b"\r")
    while _CURSOR not in data.partition(b"turn")[2]:
        assert select.select([app.master], [], [], 60)[0], data
        data += os.read(app.master, 1 << 16)
    return (time.monotonic() - start) * 1000, cpu_ms(app) - cpu


def measure(scale: int) -> Iterator[Figure]:
    chance = random.Random()
    with tempfile.TemporaryDirectory() as folder, Server() as server:
        work, after = Path(folder, "work").resolve(), Path(folder, "after")
        files = sources(chance, 200 * scale)
        for number, lines in enumerate(files):
            new = changed(chance, lines, chance.choice(files))
            for root, content in ((work, b"".join(lines)), (after, new)):
                (path := root / f"part{number % 12}/module{number}.py").parent.mkdir(
                    0o777, True, True
                )
                path.write_bytes(content)
        who = "-c user.name=A -c user.email=a@example.com"
        for words in ("init -qb main", "add .", f"{who} commit -qm first", "switch -qc topic"):
            subprocess.run(["git", *words.split()], cwd=work, check=True)
        server.stand_in_for_local_providers()
        server.replies = [
            Reply("Copied."),
            Reply(calls=[("bash", {"command": f"cp -r {after}/. ."})]),
        ]
        flags = [*server.flags, "--no-vim", "--permissions", "full"]
        with gauged(flags, work) as app:
            app.say("Change them.")
            app.wait_for("Copied.")
            app.settle()
        for scope in ("turn", "session", "git", "branch"):
            with gauged([*flags, "--continue"], work) as app:
                for attempt in ("", " again"):
                    app.paste(f"/diff {scope}")
                    app.settle()
                    app.gauge.take_ms()
                    took, cpu = opening(app)
                    app.send("\x0c")
                    app.wait_for(f"{len(files)} files" + (" +" if scale == 1 else ""))
                    app.settle()
                    facts = f"CPU {cpu:.0f} ms, longest stall {app.gauge.take_ms():.0f} ms"
                    yield f"`/diff {scope}`{attempt} ({facts})", took, "ms"
                    if scope == "git" and attempt:
                        yield from _keys(app)
                    app.send("q")
                    app.settle()


def _keys(app: Gauged) -> Iterator[Figure]:
    if totals := re.search(r"\+(\d+) -(\d+)", app.lines[0]):  # a huge review has none at first
        yield "changed lines", int(totals[1]) + int(totals[2]), "lines"
    for name, typed in {"`j`": "j", "`]f`": "]f", "a page": " ", "`G`": "G"}.items():
        yield name, app.time(typed)[0], "ms"
    yield from play(app, [Step("a search in vain", "/zqzq\r", "Nothing in the diff", stays=True)])
