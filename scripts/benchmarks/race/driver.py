"""An entrant on a pty. Its output is searched as bytes, since an emulator would add latency."""

import contextlib
import ctypes
import os
import termios
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from moqi.text.clean import clean
from tests.support.pseudo_terminal import PseudoTerminal

SIZE = (160, 50)
ANSWERS = {  # those of a modern terminal
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b[c": b"\x1b[?62;22c",
    b"\x1b[0c": b"\x1b[?62;22c",
    b"\x1b[?u": b"\x1b[?0u",
    b"\x1b]10;?": b"\x1b]10;rgb:dddd/dddd/dddd\x1b\\",
    b"\x1b]11;?": b"\x1b]11;rgb:1111/1111/1111\x1b\\",
}
PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """So that an entrant's daemons stay among this process's children, and count as its own."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)


class Driver(PseudoTerminal):
    """One at a time: every process below this one is taken for the entrant's."""

    def __init__(self, argv: list[str], env: dict[str, str], cwd: Path) -> None:
        super().__init__(SIZE, ANSWERS)
        self.spawned = time.monotonic()
        # With a `preexec_fn` in its place, the time to copy this process would count.
        self.start(["setsid", "--ctty", *argv], env=env, cwd=cwd)

    def type(self, text: str) -> None:
        os.write(self.master, text.encode())

    def pause(self, seconds: float) -> None:
        """It ends on time, however much is being written."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.read_once(left)

    def seen(self, mark: str, seconds: float, since: int) -> float | None:
        """The moment at which `mark` was drawn after the offset `since`; None if it took longer."""
        wanted, end = mark.encode(), time.monotonic() + seconds
        while self.output.find(wanted, since) < 0:
            if (left := end - time.monotonic()) < 0:
                return None
            since = max(since, len(self.output) - len(wanted))
            self.read_once(left)
        return time.monotonic()

    def echoes(self) -> bool:
        """Whether it is still the kernel that would draw a typed key."""
        return bool(termios.tcgetattr(self.master)[3] & termios.ECHO)

    def last_words(self) -> str:
        return " ".join(clean(self.output.decode(errors="replace")).split())[-300:]

    def cpu_seconds(self) -> float:
        return _total(lambda process: sum(process.cpu_times()[:4]))

    def memory_mb(self) -> float:
        return _total(lambda process: process.memory_full_info().pss) / 2**20

    def close(self) -> None:
        processes = psutil.Process().children(recursive=True)
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.terminate()
        with contextlib.suppress(OSError):
            self.pause(1)
        for process in psutil.wait_procs(processes, timeout=1)[1]:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(processes, timeout=2)
        self.hang_up()


def _total(amount: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            total += amount(process)
    return total
