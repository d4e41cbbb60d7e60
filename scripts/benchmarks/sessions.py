"""Many sessions: the store, search, and the app on top of them. Scale 10 is 5,000 logs, 500 MB."""

import contextlib
import multiprocessing
import os
import random
import select
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

from moqi.protocol.model import TextDelta
from moqi.store.journal import Journal
from moqi.store.listing import newest
from moqi.store.paths import log_path
from moqi.store.search import search
from moqi.store.summaries import summaries
from scripts.benchmarks import Figure
from scripts.benchmarks.rig import WORDS, make_session
from tests.support.model_server import ModelServer, Reply
from tests.support.terminal import MOQI, Terminal


def measure(scale: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        home, work = Path(folder, "full"), Path(folder).resolve()
        with mock.patch.dict(os.environ, MOQI_HOME=str(home)):
            _fill(str(work), 500 * scale)
            yield from _store(str(work), scale)
            with _model_service() as flags:
                yield from _start_up(flags, work, Path(folder, "empty"))
                yield from _pickers(flags, work)
                yield from _nine_tabs(flags, Path(tempfile.mkdtemp(dir=folder)))


def _fill(cwd: str, count: int) -> None:
    os.utime(log_path(make_session(cwd, 10, "Oldest ")), (1, 1))
    data = log_path(make_session(cwd, 10)).read_bytes()
    for n in range(count - 2):
        log_path(f"{n:012x}").write_bytes(data)


def _best(work: Callable[[], object], runs: int = 3) -> float:
    """The least time of some runs, in ms."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times) * 1000


def _first_hit(text: str) -> object:
    return next(filter(None, search(text)))


def _store(cwd: str, scale: int) -> Iterator[Figure]:
    yield "list every session, no cache", _best(lambda: list(summaries()), runs=1), "ms"
    yield "list every session", _best(lambda: list(summaries())), "ms"
    yield "find the newest session", _best(lambda: newest(cwd)), "ms"
    for name, text in (("two Chinese characters", "部署"), ("only in the oldest log", "oldest")):
        first_hit = _best(partial(_first_hit, text))
        yield f"search, first hit: {name}", first_hit, "ms"
    large = make_session(cwd, 100 * scale)
    yield f"open a {scale} MB log", _best(lambda: Journal.open(large).close()), "ms"
    with contextlib.closing(Journal.open(large)) as journal:
        deltas = [TextDelta("eight ch")] * 10_000
        yield "emit a delta", _best(lambda: list(map(journal.emit, deltas))) / 10, "µs"
    log_path(large).unlink()


@contextlib.contextmanager
def _model_service() -> Iterator[list[str]]:
    """It streams 100 pieces a second to everyone, from a process of its own."""

    def serve() -> None:
        with ModelServer() as server:
            text = "\n\n".join([" ".join(WORDS * 3)] * 300)
            server.otherwise = lambda _: Reply(text, rate=100)
            theirs.send(server.url)
            theirs.recv()

    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=serve, daemon=True)
    process.start()
    try:
        yield ["--base-url", ours.recv(), "--model", "test-model"]
    finally:
        process.terminate()


def _until(app: Terminal, keys: str, wanted: str) -> float:
    """Milliseconds from sending `keys` until the app writes `wanted`. No emulator is in the way."""
    start, written = time.perf_counter(), b""
    os.write(app.master, keys.encode())
    while wanted.encode() not in written:
        if time.perf_counter() - start > 60:
            raise TimeoutError(f"{wanted} did not show after {written[-400:]!r}")
        if select.select([app.master], [], [], 1)[0]:
            written += os.read(app.master, 1 << 16)
    return (time.perf_counter() - start) * 1000


def _drain(app: Terminal, seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if select.select([app.master], [], [], left)[0]:
            os.read(app.master, 1 << 16)


@contextlib.contextmanager
def _started(flags: list[str], work: Path, **env: str) -> Iterator[tuple[Terminal, float]]:
    with contextlib.closing(Terminal([*MOQI, *flags], work, size=(120, 40), env=env)) as app:
        yield app, _until(app, "", "test-model")


def _start_up(flags: list[str], work: Path, empty: Path) -> Iterator[Figure]:
    homes = {"no sessions": str(empty), "every session stored": os.environ["MOQI_HOME"]}
    times: dict[str, list[float]] = {name: [] for name in homes}
    for _ in range(7):
        for name, home in homes.items():
            with _started(flags, work, MOQI_HOME=home) as (_, took):
                times[name].append(took)
    for name, each in times.items():
        yield f"start until the footer shows, {name}", statistics.median(each), "ms"


def _pickers(flags: list[str], work: Path) -> Iterator[Figure]:
    """Each is the first use in its process."""
    steps = {
        "/resume lists sessions": ("\x12", "rebuild"),
        "/find --sessions shows a common word": ("/find --sessions 部署\r", "agent"),
        "/find --sessions shows a word in the oldest log": ("/find --sessions oldest\r", "Oldest"),
    }
    for name, (keys, wanted) in steps.items():
        times = []
        for _ in range(5):
            with _started(flags, work) as (app, _):
                os.write(app.master, keys[:-1].encode())
                _drain(app, 0.6)
                times.append(_until(app, keys[-1], wanted))
        yield name, statistics.median(times), "ms"


def _nine_tabs(flags: list[str], work: Path) -> Iterator[Figure]:
    with _started(flags, work) as (app, _):
        for number in range(9):
            _until(app, "\x0e" * bool(number) + "go\r", "rebuild")
            _drain(app, 0.1)
        times = []
        for letter in "QZ" * 100:  # in turn, or a key and the backspace before it may cancel out
            times.append(_until(app, letter, letter))
            os.write(app.master, b"\x7f")
            _drain(app, random.uniform(0.02, 0.04))
    yield "a key with nine tabs streaming, median", statistics.median(times), "ms"
    yield "a key with nine tabs streaming, 99th percentile", sorted(times)[197], "ms"
