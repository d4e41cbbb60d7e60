"""Rewrites a file where it is, for `moqi.host.save`.

That takes several steps, so this runs as a program in a session of its own, which finishes even
if moqi is killed. It imports nothing of moqi's, to start quickly.
"""

import contextlib
import errno
import fcntl
import os
import signal
import sys
import time
from collections.abc import Callable

CHANGED = errno.ESTALE  # the file was not as expected, and was left alone
REPLACED = errno.EIDRM  # it was written, but by then its name meant another file
BRIEFLY = 0.05  # seconds to wait for a program that has the file open

_LOCK_SECONDS = 5
_PAUSE = 0.001


def take_lease(descriptor: int, kind: int) -> bool:
    """Make programs that open the file wait: writers for `F_RDLCK`, and all for `F_WRLCK`.

    False if one of them has it open now. Raises OSError where there are no leases.
    """
    if sys.platform != "linux":
        raise OSError(errno.ENOTSUP, "no leases")
    # The kernel announces a waiting program by SIGIO, which kills. SIGURG does nothing.
    fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, kind)
    except BlockingIOError:
        return False
    return True


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    """It counts its pauses, so that time spent suspended does not count."""
    for _ in range(round(seconds / _PAUSE)):
        if condition():
            return True
        time.sleep(_PAUSE)
    return False


def lock(descriptor: int) -> None:
    """Against other moqi. The holder may be suspended, or another program, so the wait has an
    end. Going on is safe, since a file is still compared before it is written."""

    def is_taken() -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True

    wait_until(is_taken, _LOCK_SECONDS)


def read_from(descriptor: int, start: int = 0) -> bytes:
    pieces = []
    while piece := os.pread(descriptor, 2**20, start):
        pieces.append(piece)
        start += len(piece)
    return b"".join(pieces)


def is_at(descriptor: int, path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.lstat(path))
    except FileNotFoundError:
        return False


def _write_at(descriptor: int, data: bytes, start: int) -> None:
    rest = memoryview(data)
    while rest:
        written = os.pwrite(descriptor, rest, start)
        rest, start = rest[written:], start + written


def _lengthen(descriptor: int, count: int) -> int:
    """Append room, so that a full disk stops the work before it starts, and so that whatever
    others append from now on is out of the way. Returns where the room starts."""
    flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, flags | os.O_APPEND)
    written = os.write(descriptor, b"\n" * count)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, flags)
    start = os.lseek(descriptor, 0, os.SEEK_CUR) - written
    if written < count:
        os.ftruncate(descriptor, start)
        raise OSError(errno.ENOSPC, "no room")
    return start


def _overwrite(descriptor: int, before: bytes, after: bytes) -> None:
    """Lines that have been appended to `before`, or are meanwhile, follow `after`. Only one that
    comes between the last read and the cut of a shortened file is lost: no lock binds its writer.
    """
    if len(after) > len(before):
        end = _lengthen(descriptor, len(after) - len(before))
        _write_at(descriptor, after + os.pread(descriptor, end - len(before), len(before)), 0)
        return
    _write_at(descriptor, after, 0)
    if gap := len(before) - len(after):
        end = len(after)
        while appended := os.pread(descriptor, 2**16, end + gap):
            _write_at(descriptor, appended, end)
            end += len(appended)
        os.ftruncate(descriptor, end)


def rewrite(path: str, before: bytes, after: bytes, parent: int) -> int:
    """0, or an errno. Nothing is begun once the process `parent` has died."""
    try:
        with open(os.open(path, os.O_RDWR | os.O_NOFOLLOW), "r+b", 0) as file:
            _save(file.fileno(), path, before, after, parent)
    except OSError as error:
        return error.errno or errno.EIO
    return 0


def _save(descriptor: int, path: str, before: bytes, after: bytes, parent: int) -> None:
    if os.fstat(descriptor).st_nlink > 1:  # another moqi may reach it through another folder
        lock(descriptor)
    with contextlib.suppress(OSError):
        wait_until(lambda: take_lease(descriptor, fcntl.F_WRLCK), BRIEFLY)
    mode, now = os.fstat(descriptor).st_mode, read_from(descriptor)
    expected = now.startswith(before) if before.endswith(b"\n") else now == before
    if not (expected and is_at(descriptor, path) and os.getppid() == parent):
        raise OSError(CHANGED, "changed")
    _overwrite(descriptor, before, after)
    if not is_at(descriptor, path):
        raise OSError(REPLACED, "replaced")
    if os.fstat(descriptor).st_mode != mode:  # a write clears setuid
        with contextlib.suppress(OSError):
            os.fchmod(descriptor, mode)
    with contextlib.suppress(OSError):
        take_lease(descriptor, fcntl.F_UNLCK)
    os.fsync(descriptor)


def _main(path: str, parent: str, size_before: str, size_after: str) -> int:
    """Both contents come on stdin."""
    before, after = sys.stdin.buffer.read(int(size_before)), sys.stdin.buffer.read()
    if (len(before), len(after)) != (int(size_before), int(size_after)):
        return CHANGED
    return rewrite(path, before, after, int(parent))


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
