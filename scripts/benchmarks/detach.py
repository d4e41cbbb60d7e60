"""`/detach` and `moqi attach` during a turn, in a session of 100 turns (1 MB)."""

import contextlib
import os
import signal
import statistics
import threading
import time
from collections.abc import Iterator

from scripts.benchmarks import Figure
from scripts.benchmarks.composer import typing
from scripts.benchmarks.rig import make_session
from scripts.benchmarks.steps import bench
from tests.support.model_server import Reply
from tests.support.terminal import MOQI, Terminal, has_ended
from tests.support.waiting import wait_for


def measure(scale: int) -> Iterator[Figure]:
    with bench() as on, on.app("--resume", make_session(str(on.work), 100 * scale)) as app:
        pid = app.pid
        try:
            on.server.replies = [Reply("Working.", hold=(hold := threading.Event()))]
            app.say("Work.")
            app.wait_for("Working.")
            app.gauge.take_ms()
            start = time.perf_counter()
            app.say("/detach")
            app.wait_for("Detached.")
            took, stall = (time.perf_counter() - start) * 1000, app.gauge.take_ms()
            yield f"`/detach`, until the shell is back (longest stall {stall:.0f} ms)", took, "ms"
            start = time.perf_counter()
            with contextlib.closing(Terminal([*MOQI, "attach"], on.work)) as again:
                again.wait_for("Working.")
                took, stall = (time.perf_counter() - start) * 1000, app.gauge.take_ms()
                yield (
                    f"`attach`, until the session shows (longest stall {stall:.0f} ms)",
                    took,
                    "ms",
                )
                hold.set()
                again.pause(0.5)
                keys = [clock for clock, _ in typing(again, "a few keys to time")]
                yield "a key after that, median", statistics.median(keys), "ms"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
            wait_for(lambda: has_ended(pid))
