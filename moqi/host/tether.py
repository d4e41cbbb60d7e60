"""Has the kernel end a child's process group if moqi dies, by `kill -9` too. Only Linux can.

When one end of a pipe closes, the owner of the other end gets a signal. moqi holds both ends, and
makes the group the owner of each, so the order in which they close does not matter.
"""

import contextlib
import fcntl
import os
import signal
import weakref
from collections.abc import Callable


def tether(holder: object, group: int) -> Callable[[], object]:
    """Gives the way to let the group go, which also happens once `holder` is collected."""
    ends: list[int] = []
    if choose_signal := getattr(fcntl, "F_SETSIG", None):
        with contextlib.suppress(OSError):
            ends += os.pipe()
            for end in ends:
                fcntl.fcntl(end, choose_signal, signal.SIGTERM)  # git then removes its lock files
                fcntl.fcntl(end, fcntl.F_SETOWN, -group)
                fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
    release = weakref.finalize(holder, _release, ends)
    release.atexit = False
    return release


def _release(ends: list[int]) -> None:
    for end in ends:
        fcntl.fcntl(end, fcntl.F_SETFL, 0)
    for end in ends:
        os.close(end)
