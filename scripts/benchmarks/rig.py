"""What the topics share: a model server that costs little, stored sessions, and a gauged app."""

import contextlib
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from moqi.protocol.events import ToolStarted, TurnEnded, TurnStarted
from moqi.protocol.messages import AssistantMessage, Text, ToolCall, ToolResult, UserMessage
from moqi.store.journal import Journal
from scripts.benchmarks.stalls import Gauge
from tests.support.model_server import MODEL, ModelServer, Reply
from tests.support.terminal import Terminal

WORDS = """the build fails when a Config file has no index so rebuild it 部署 测试 环境""".split()
ROOT = str(Path(__file__).parents[2])
QUIET = 0.12  # seconds without work, after which the app counts as done


class Server(ModelServer):
    """It neither keeps nor checks requests, which would take far longer than moqi does."""

    def __init__(self) -> None:
        super().__init__()
        self.replies: list[Reply] = []  # the next one last
        self.flags = ["--base-url", self.url, "--model", MODEL, "--context-limit", "100000000"]

    def take(self, api, data, headers):
        return self.replies.pop() if self.replies else Reply("Done.")

    def stand_in_for_local_providers(self) -> None:
        """So that nothing knocks on the ports where this machine may have real ones."""
        names = ("ollama", "llama.cpp", "lmstudio", "vllm")
        tables = (f'[providers."{name}"]\nbase_url = "{self.url}"\n' for name in names)
        Path(os.environ["MOQI_HOME"], "config.toml").write_text("".join(tables))


def make_session(cwd: str, turns: int, first: str = "") -> str:
    """About 10 KB a turn."""
    rng = random.Random(turns)

    def words(count: int) -> str:
        return " ".join(rng.choices(WORDS, k=count))

    journal = Journal.create(cwd)
    for n in range(turns):
        for event in (
            UserMessage(first + words(20)),
            TurnStarted(),
            AssistantMessage([Text(words(30)), ToolCall(f"c{n}", "read", '{"path":"a.py"}')]),
            ToolStarted(f"c{n}", "read", "a.py"),
            ToolResult(f"c{n}", words(1400)),
            AssistantMessage([Text("\n".join(words(20) for _ in range(20)))]),
            TurnEnded("done"),
        ):
            journal.emit(event)
    journal.close()
    return journal.id


class Gauged(Terminal):
    """The real app on a pty, with a gauge on its loop."""

    def __init__(self, flags: list[str], work: Path, path: str) -> None:
        self.gauge = Gauge(path)
        argv = [sys.executable, "-m", "scripts.benchmarks.stalls", path, *flags]
        super().__init__(argv, work, env={"PYTHONPATH": ROOT})

    def settle(self) -> None:
        self.pause(QUIET)
        self.until(lambda: time.monotonic() - self.gauge.busy_at > QUIET, "the app to rest")

    def time(self, keys: str, shows: str = "") -> tuple[float, float]:
        """Milliseconds until the work that the keys begin is done, and its longest stall."""
        self.gauge.take_ms()
        start, data = time.monotonic(), memoryview(keys.encode())
        while data:
            data = data[os.write(self.master, data) :]
        self.wait_for(shows)
        self.settle()
        return max(self.gauge.busy_at - start, 0) * 1000, self.gauge.take_ms()


@contextlib.contextmanager
def gauged(flags: list[str], work: Path) -> Iterator[Gauged]:
    with tempfile.NamedTemporaryFile() as file:
        os.truncate(file.name, 16)
        with contextlib.closing(Gauged(flags, work, file.name)) as app:
            app.ready().settle()
            yield app
