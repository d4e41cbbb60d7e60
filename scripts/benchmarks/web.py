"""The web page in Chromium, as a phone, on a session of 10,000 messages and more.

The browser runs on the same machine, so a time includes its share of the work.
"""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from scripts.benchmarks import Figure
from scripts.benchmarks.rig import Server, gauged, make_session
from tests.support.model_server import Reply
from tests.support.paging import Served, kept_reading, launched_chromium, opened

_PARAGRAPH = "The **build** fails when a `Config` file has no index, so rebuild it.\n\n- a\n- b\n\n"
_LINE = "total = sum(value * 2 for value in values)  # twice\n"


def measure(scale: int) -> Iterator[Figure]:
    if not shutil.which("chromium"):
        return
    with tempfile.TemporaryDirectory() as work, Server() as server, launched_chromium() as browser:
        flags = [*server.flags, "--resume", make_session(work, 2500 * scale)]  # 4 messages a turn
        with gauged(flags, Path(work)) as app, kept_reading(app):
            process = psutil.Process(app.pid)
            before = process.memory_info().rss
            start = time.monotonic()
            app.say("/web")
            app.wait_for("http://127.0.0.1")
            yield "`/web`, until the link shows", (time.monotonic() - start) * 1000, "ms"
            link = Served(app).link
            app.settle()
            app.gauge.take_ms()
            with opened(browser, link, "phone") as page:
                shown = "() => document.querySelector('.prompt') && performance.now()"
                yield "opening it", page.wait_for_function(shown).json_value(), "ms"
                yield "its longest stall", app.gauge.take_ms(), "ms"
                yield "memory added", (process.memory_info().rss - before) / 1e6, "MB"

                def until_shown(reply: Reply) -> float:
                    server.replies = [reply]
                    page.fill("#draft", "Go on.")
                    began = page.evaluate("send.click(), performance.now()")
                    ended = "(end) => entries.textContent.includes(end) && performance.now()"
                    return page.wait_for_function(ended, arg=reply.text[-8:]).json_value() - began

                page.click("#open-menu")
                page.click("#new")  # or the long session's request is most of the time
                page.wait_for_selector("#empty")
                until_shown(Reply("Warmed up."))
                yield "a prompt, until its reply shows", until_shown(Reply("The reply.")), "ms"
                app.settle()
                app.gauge.take_ms()
                text = _PARAGRAPH * (150 * scale) + "The end."
                streamed = Reply(text, delta=8 * scale, rate=400)
                late = until_shown(streamed) - len(text) / streamed.delta / streamed.rate * 1000
                yield f"the end of a streamed {len(text) // 1000} kB, after its time", late, "ms"
                yield "its longest stall", app.gauge.take_ms(), "ms"

                code = "```python\n" + _LINE * (100_000 * scale // len(_LINE)) + "```\nAll of it."
                until_shown(Reply(code, delta=80 * scale, rate=400))
                app.settle()
                yield f"a streamed fence of {100 * scale} kB: stall", app.gauge.take_ms(), "ms"
                written = {"path": "long.py", "content": _LINE * (3000 * scale)}
                server.replies = [Reply(calls=[("write", written)])]
                page.fill("#draft", "Write it.")
                page.click("#send")
                page.wait_for_selector("#ask .row")
                app.settle()
                yield f"an approval of {3000 * scale:,} lines: stall", app.gauge.take_ms(), "ms"
