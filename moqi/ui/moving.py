"""Takes the process off its terminal, and onto another. The screen is stopped meanwhile."""

import contextlib
import fcntl
import os
import signal
import subprocess
import termios
import threading
from collections.abc import Iterator
from typing import Any

from moqi.host import stand_in
from moqi.host.captured_output import CapturedOutput
from moqi.host.terminal_link import Visitor, reset_sequence
from moqi.host.terminal_variables import adopt_variables
from moqi.text.language import t
from moqi.ui.opening import Opening


def close_input() -> None:
    with open(os.devnull, "r+b") as nowhere:
        os.dup2(nowhere.fileno(), 0)


def leave_terminal(
    opening: Opening, captured: CapturedOutput, farewell: str, in_background: bool
) -> None:
    """Its shell gets it back, after the last of the output. That is left to a thread, as the
    terminal may be at the end of a dead connection."""
    output = opening.output
    output.write(farewell)
    old, unsent, waiter = os.dup(output.fileno()), output.take_unsent(), stand_in.replace(None)
    if in_background:  # the shell has set its own mode, and the stand-in is still stopped
        os.killpg(0, signal.SIGCONT)
    else:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(old, termios.TCSANOW, opening.mode.saved)
    _give_up_control(old)
    with open(os.devnull, "r+b") as nowhere:
        _point_at(nowhere.fileno(), opening, captured)
    threading.Thread(target=_part, args=(old, unsent, waiter), daemon=True).start()


def enter_terminal(opening: Opening, captured: CapturedOutput, visitor: Visitor) -> None:
    _point_at(visitor.pty, opening, captured)
    os.close(visitor.pty)
    with contextlib.suppress(OSError):  # without it, only programs that need /dev/tty fail
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    with contextlib.suppress(termios.error):  # it has gone already, as the first read will show
        opening.mode.saved = termios.tcgetattr(0)
    stand_in.replace(os.dup(visitor.link.fileno()))
    adopt_variables(visitor.request.variables)
    opening.output.use_utf8(visitor.request.utf8)
    visitor.reset = reset_sequence(not opening.inline) + f"{t('detach.cut_off')}\r\n".encode()


def _point_at(terminal: int, opening: Opening, captured: CapturedOutput) -> None:
    os.dup2(terminal, 0)
    os.dup2(terminal, opening.output.fileno(), inheritable=False)
    captured.move_to(terminal)


def _give_up_control(terminal: int) -> None:
    """The kernel hangs up on the foreground job when a session's leader ends or lets go of its
    terminal. That job holds helpers that are at work, such as a search for files."""
    leader = os.getsid(0)
    is_ours = leader in (os.getpid(), os.getppid()) and leader == os.getpgrp()
    with _decoy_in_front(terminal) if is_ours else contextlib.nullcontext():
        if leader != os.getpid():
            os.setsid()
            return
        with contextlib.suppress(OSError):  # one that has hung up has let go already
            fcntl.ioctl(terminal, termios.TIOCNOTTY)


@contextlib.contextmanager
def _decoy_in_front(terminal: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            argv = ["/bin/sh", "-c", "read line"]
            decoy = subprocess.Popen(argv, stdin=subprocess.PIPE, process_group=0, env={}, **quiet)
            stack.enter_context(decoy)
            stack.callback(decoy.send_signal, signal.SIGKILL)
            os.tcsetpgrp(terminal, decoy.pid)
        yield


def _part(terminal: int, unsent: bytes, waiter: int | None) -> None:
    with contextlib.suppress(OSError), open(terminal, "wb") as file:
        file.write(unsent)
    stand_in.dismiss(waiter, 0)
    if waiter is not None:
        os.close(waiter)
