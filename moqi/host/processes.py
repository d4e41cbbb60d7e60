"""Child processes that cannot take the terminal, and that end together with their descendants.

Each child leads a session of its own. It therefore has no `/dev/tty`, gets no signal from the
keyboard, and everything that it starts can be found again by the session's id.
"""

import asyncio
import contextlib
import os
import signal
import subprocess
from asyncio.subprocess import Process, SubprocessStreamProtocol
from collections.abc import Collection, Mapping, Sequence
from subprocess import DEVNULL, PIPE, STDOUT
from typing import IO, Any, NamedTuple

from moqi.host.environment import inherited
from moqi.host.tether import tether

__all__ = [
    "DEVNULL",
    "PIPE",
    "STDOUT",
    "Child",
    "Finished",
    "bare_environment",
    "environment",
    "is_busy",
    "last_bytes",
    "run",
    "run_blocking",
    "start",
]

GRACE = 1.0  # seconds between SIGTERM and SIGKILL
_POLL = 0.02
_BASIC = ("PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LANGUAGE", "DEVELOPER_DIR")
_BASIC_FAMILIES = ("LC_", "XDG_", "GIT_", "RIPGREP_", "PYTHON", "LD_", "DYLD_")

Stream = int | IO[Any] | None


class _Protocol(SubprocessStreamProtocol):
    def __init__(self, limit: int) -> None:
        super().__init__(limit, asyncio.get_running_loop())
        self.exited = asyncio.Event()

    def process_exited(self) -> None:
        super().process_exited()
        self.exited.set()


class Child(Process):
    """asyncio's `Process`, with `stop`. Leaving `async with child:` stops it."""

    def __init__(
        self, transport: asyncio.SubprocessTransport, protocol: _Protocol, outlives: bool
    ) -> None:
        super().__init__(transport, protocol, asyncio.get_running_loop())
        self._pipes = transport
        self._exited = protocol.exited
        self._gone = False
        self._untether = None if outlives else tether(self, self.pid)

    async def wait(self) -> int:
        """The exit status (-N after signal N), even while a descendant holds a pipe open."""
        await self._exited.wait()
        assert self.returncode is not None
        return self.returncode

    async def stop(self, grace: float = GRACE) -> None:
        """Ask the child and its descendants to end, kill those that do not, and close the pipes.

        A cancel cuts the grace short, and leaves nothing running.
        """
        try:
            if self.signal_all(signal.SIGTERM):
                self.signal_all(signal.SIGCONT)  # a stopped process would never see the request
                await self._emptied(grace)
        finally:
            self.signal_all(signal.SIGKILL)
            try:
                await self._emptied(GRACE)
            finally:
                self._pipes.close()
                if self._untether:
                    self._untether()

    async def _emptied(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.wait()
                while self.alive():
                    await asyncio.sleep(_POLL)

    def alive(self) -> bool:
        """Whether the child or any descendant still runs."""
        return bool(self._groups())

    def signal_all(self, number: int) -> bool:
        """Signal the child and its descendants. False if there were none."""
        groups = self._groups()
        for group in groups:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(group, number)
        return bool(groups)

    def _groups(self) -> set[int]:
        groups = set() if self._gone else _groups_in_session(self.pid)
        # Once the session is empty, its id may be given to a stranger.
        self._gone = not groups and self.returncode is not None
        return groups

    async def __aenter__(self) -> "Child":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()


def _groups_in_session(session: int) -> set[int]:
    """Programs such as `timeout` leave their parent's process group, but not its session."""
    groups = set()
    for pid in _all_pids():
        try:
            if os.getsid(pid) == session and not _is_zombie(pid):
                groups.add(os.getpgid(pid))
        except OSError:
            continue
    return groups


def shell_status(status: int) -> int:
    """A process's return code as a shell gives it: 128 and the signal, if one ended it."""
    return status if status >= 0 else 128 - status


def is_busy(session: int) -> bool:
    """Whether a process of a child's session computes, or waits for the disk. Never, where there
    is no /proc. Blocks."""
    for pid in _all_pids() if os.path.exists("/proc/self/stat") else ():
        with contextlib.suppress(OSError):
            if os.getsid(pid) == session and _state(pid) in (b"R", b"D"):
                return True
    return False


def descends_from(pid: int, ancestor: int) -> bool:
    while pid > 1:
        if (pid := _parent(pid)) == ancestor:
            return True
    return False


def descendants_in_job() -> set[int]:
    """Those that share this process's group, and so its terminal."""
    found = set()
    for pid in _all_pids():
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == os.getpgrp() and descends_from(pid, os.getpid()):
                found.add(pid)
    return found


def _parent(pid: int) -> int:
    """0 once the process has gone."""
    if os.path.exists("/proc/self/stat"):
        return int(fields[1]) if (fields := _stat(pid).split()) else 0
    argv = ["/bin/ps", "-o", "ppid=", "-p", str(pid)]
    return int(subprocess.run(argv, stdin=DEVNULL, capture_output=True).stdout.strip() or 0)


def _all_pids() -> list[int]:
    if os.path.exists("/proc/self/stat"):
        return [int(name) for name in os.listdir("/proc") if name.isdigit()]
    listed = subprocess.run(["/bin/ps", "-A", "-o", "pid="], stdin=DEVNULL, capture_output=True)
    return [int(word) for word in listed.stdout.split()]


def _is_zombie(pid: int) -> bool:
    """In a container without an init, orphans that have ended are never reaped."""
    return _state(pid) == b"Z"


def _state(pid: int) -> bytes:
    return _stat(pid)[:1]


def _stat(pid: int) -> bytes:
    """The fields after the process's name."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b") ")[2]
    except (FileNotFoundError, ProcessLookupError):
        return b""


def environment(hidden: Collection[str] = ()) -> dict[str, str]:
    """moqi's own environment, less providers' keys and the variables named in `hidden`."""
    return {name: value for name, value in inherited().items() if name not in hidden}


def bare_environment() -> dict[str, str]:
    """Just what git, ripgrep and Python need to work on local files, and so nobody's key."""
    return {
        name: value
        for name, value in inherited().items()
        if name in _BASIC or name.startswith(_BASIC_FAMILIES)
    }


async def start(
    argv: Sequence[str],
    *,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    stdin: Stream = DEVNULL,
    stdout: Stream = PIPE,
    stderr: Stream = STDOUT,
    limit: int = 2**16,
    outlives: bool = False,
) -> Child:
    """Start a program. `limit` is the longest line that `readline` takes. One that `outlives` is
    left to finish if moqi is killed. Raises OSError."""
    transport, protocol = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Protocol(limit),
        *argv,
        cwd=cwd,
        env=inherited() if env is None else env,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    )
    return Child(transport, protocol, outlives)


class Finished(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


async def run(
    argv: Sequence[str],
    *,
    input: bytes | None = None,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Finished:
    """Run a program with modest output to its end. Raises OSError, or TimeoutError (a subclass).

    Nothing that it started outlives the call.
    """
    stdin = DEVNULL if input is None else PIPE
    async with await start(argv, cwd=cwd, env=env, stdin=stdin, stderr=PIPE) as child:
        stdout, stderr = await asyncio.wait_for(child.communicate(input), timeout)
        return Finished(await child.wait(), stdout, stderr)


def run_blocking(
    argv: Sequence[str],
    seconds: int,
    *,
    cwd: str,
    env: Mapping[str, str],
    input: bytes = b"",
    stdout: Stream = PIPE,
) -> tuple[int, bytes]:
    """`run`, for a thread: the exit status and the output. Raises OSError, or TimeoutError."""
    with subprocess.Popen(
        argv, cwd=cwd, env=env, stdin=PIPE, stdout=stdout, stderr=DEVNULL, start_new_session=True
    ) as child:
        # A second at a time, so that a suspension of any length counts as one.
        for second in range(seconds):
            with contextlib.suppress(subprocess.TimeoutExpired):
                output, _ = child.communicate(None if second else input, timeout=1)
                return child.returncode, output or b""
        os.killpg(child.pid, signal.SIGKILL)
    raise TimeoutError


async def last_bytes(stream: asyncio.StreamReader) -> bytes:
    """Read a stream to its end, keeping only enough to tell why a program failed."""
    kept = b""
    while chunk := await stream.read(2**16):
        kept = (kept + chunk)[-4096:]
    return kept
