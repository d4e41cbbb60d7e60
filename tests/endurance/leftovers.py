"""What a test's moqi has left running."""

import contextlib
import os

import psutil

from tests.support.terminal import has_ended
from tests.support.waiting import wait_for


def running():
    """The other processes that have this test's home folder, with all that they have started."""
    found = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get("HOME") == os.environ["HOME"]:
                found |= {process, *process.children(recursive=True)}
    return found


def assert_all_end(known=()):
    """`known` are from before a kill, which cuts the links between them."""

    def left():
        return [each for each in {*known, *running()} if each.is_running() and is_alive(each)]

    def is_alive(process):
        return not has_ended(process.pid)

    try:
        wait_for(lambda: not left())
    except AssertionError:
        commands = [each.cmdline() for each in left()]
        for each in left():
            each.kill()
        raise AssertionError(f"still running: {commands}") from None
