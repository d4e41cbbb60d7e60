"""A network namespace with only loopback, for programs that would call home."""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

from tests.support.programs import unavailable

CLONE_NEWUSER, CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x10000000, 0x40000000, 0x8914, 1


@contextlib.contextmanager
def only_loopback():
    """Moves this thread there, with the threads and processes that it starts meanwhile."""
    if sys.platform != "linux":
        unavailable("only Linux has network namespaces")
    with open("/proc/thread-self/ns/net") as before:
        try:
            _unshare(CLONE_NEWNET)
        except OSError as error:
            unavailable(f"cannot make a network namespace: {error.strerror}")
        try:
            _bring_loopback_up()
            yield
        finally:
            assert ctypes.CDLL(None).setns(before.fileno(), CLONE_NEWNET) == 0


def leave_the_network():
    """Moves this process there for good, before it has any threads. A user who is not root gets a
    user namespace too, and keeps the same ids in it. Raises OSError."""
    user, group = os.geteuid(), os.getegid()
    try:
        _unshare(CLONE_NEWNET)
    except PermissionError:
        _unshare(CLONE_NEWUSER | CLONE_NEWNET)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _bring_loopback_up()


def _unshare(flags):
    if ctypes.CDLL(None, use_errno=True).unshare(flags):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _bring_loopback_up():
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
