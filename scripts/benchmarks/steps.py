"""One thing timed through each interface: keys in the app, a command line, and the Python API."""

import asyncio
import contextlib
import gc
import os
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from moqi.api import Session, open_session
from scripts.benchmarks import Figure
from scripts.benchmarks.rig import Gauged, Server, gauged
from scripts.benchmarks.stalls import Gauge
from tests.support.model_server import MODEL
from tests.support.repositories import shell
from tests.support.terminal import MOQI, encode_key


class Step(NamedTuple):
    name: str
    keys: str
    shows: str = ""  # proof that it worked
    typed: str = ""  # beforehand, and not timed
    stays: bool = False  # what it opens is left open for the next step


def command(text: str, shows: str = "", stays: bool = False) -> Step:
    return Step(f"`{text}`", "\r", shows, text, stays)


def prompt(name: str, shows: str, text: str = "Go on.") -> Step:
    return Step(name, "\r", shows, text, stays=True)


def key(name: str, what: str, shows: str = "", stays: bool = False) -> Step:
    return Step(f"`{name}`: {what}", encode_key(name, kitty=True), shows, stays=stays)


def cpu_ms(app: Gauged) -> float:
    """Of its threads, and of the children that have ended. Linux only."""
    own = Path(f"/proc/{app.pid}")
    if not own.exists():
        return 0
    threads = 0
    for each in own.glob("task/*/schedstat"):
        with contextlib.suppress(OSError):  # the thread has just ended
            threads += int(each.read_text().split()[0])
    children = (own / "stat").read_text().rpartition(")")[2].split()[13:15]
    return threads / 1e6 + sum(map(int, children)) * 1000 / os.sysconf("SC_CLK_TCK")


def play(app: Gauged, steps: Iterable[Step]) -> Iterator[Figure]:
    """Each has the time until the app has nothing left to do. Its CPU time includes the gauge's,
    which is about 5 ms."""
    for step in steps:
        if step.typed:
            app.paste(step.typed)
            app.settle()
        before = cpu_ms(app)
        took, stall = app.time(step.keys, step.shows)
        facts = f"CPU {cpu_ms(app) - before:.0f} ms, longest stall {stall:.0f} ms"
        yield f"{step.name} ({facts})", took, "ms"
        if not step.stays:
            app.send(encode_key("esc", kitty=True))
            app.settle()


class Timer:
    """For the Python API, in this process."""

    def __init__(self) -> None:
        self.figures: list[Figure] = []
        gc.freeze()  # or a collection among the benchmark's own objects would count as a stall
        self._gauge = Gauge()
        self._gauge.watch()

    async def __call__(self, name: str, step: Awaitable[Any]) -> Any:
        await self._gauge.after()
        start, cpu = time.perf_counter(), time.process_time()
        result = await step
        took, cpu = (time.perf_counter() - start) * 1000, (time.process_time() - cpu) * 1000
        assert not getattr(result, "failed", False), result
        facts = f"CPU {cpu:.0f} ms, longest stall {await self._gauge.after():.0f} ms"
        self.figures.append((f"API: {name} ({facts})", took, "ms"))
        return result


class Bench:
    """A workspace and a model server, with moqi in `full` mode through any interface."""

    def __init__(self, work: Path, server: Server) -> None:
        self.work, self.server, self.home = work, server, Path(os.environ["MOQI_HOME"])
        self.flags = [*server.flags, "--permissions", "full"]
        server.stand_in_for_local_providers()

    def configure(self, tables: str) -> None:
        with (self.home / "config.toml").open("a") as config:
            config.write(tables)

    def commit_files(self, count: int) -> None:
        write_files(self.work, {f"part{n % 50}/{n}.py": f"x = {n}\n" * 100 for n in range(count)})
        who = "git config user.name A; git config user.email a@example.com"
        shell(self.work, f"git init -qb main; {who}; git add .; git commit -qm first")

    def app(self, *flags: str) -> contextlib.AbstractContextManager[Gauged]:
        return gauged([*self.flags, "--no-vim", *flags], self.work)

    def run(self, name: str, *arguments: str) -> Figure:
        """A command line, from start to end."""
        start, quiet = time.perf_counter(), subprocess.DEVNULL
        with tempfile.TemporaryFile() as errors:
            argv = [*MOQI, *arguments]
            child = subprocess.Popen(argv, cwd=self.work, stdin=quiet, stdout=quiet, stderr=errors)
            _, child.returncode, used = os.wait4(child.pid, 0)
            assert not child.returncode, os.pread(errors.fileno(), 2000, 0)
        cpu = (used.ru_utime + used.ru_stime) * 1000
        return f"{name} (CPU {cpu:,.0f} ms)", (time.perf_counter() - start) * 1000, "ms"

    def ask(self, name: str, text: str = "hi", *flags: str) -> Figure:
        return self.run(name, *self.flags, *flags, "-p", text)

    def api(self, use: Callable[[Session, Timer], Awaitable[None]], **options: Any) -> list[Figure]:
        """With the imports of a first prompt done."""

        @contextlib.asynccontextmanager
        async def opened(**more: Any) -> AsyncIterator[Session]:
            served = {"base_url": self.server.url, "model": MODEL, "context_limit": 10**8}
            async with open_session(self.work, permissions="full", **served, **more) as session:
                yield session

        async def run() -> list[Figure]:
            async with opened() as session:
                await session.ask("Warm.")
            timed = Timer()
            async with contextlib.AsyncExitStack() as stack:
                await use(await timed("open", stack.enter_async_context(opened(**options))), timed)
            return timed.figures

        return asyncio.run(run())


@contextlib.contextmanager
def bench() -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder, Server() as server:
        yield Bench(Path(folder).resolve(), server)


def write_files(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
