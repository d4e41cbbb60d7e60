"""The real app on a real pty, read through a terminal emulator."""

import contextlib
import fcntl
import os
import re
import select
import signal
import subprocess
import sys
import termios
import time

import psutil
import pyte

from tests.support.pseudo_terminal import PseudoTerminal
from tests.support.waiting import PATIENCE, wait_for

MOQI = [sys.executable, "-m", "moqi"]

MODES = {
    b"\x1b[?1049h": b"\x1b[?1049l",
    b"\x1b[?2004h": b"\x1b[?2004l",
    b"\x1b[?1004h": b"\x1b[?1004l",
    b"\x1b[?1000h": b"\x1b[?1000l",
    b"\x1b[>5u": b"\x1b[<",
}

_LETTERS = {"up": "A", "down": "B", "right": "C", "left": "D", "end": "F", "home": "H"}
_NUMBERS = {"delete": 3, "pgup": 5, "pgdn": 6}
_CODES = {"enter": 13, "tab": 9, "esc": 27, "backspace": 127, "space": 32}
# pyte prints the tails of the sequences that it does not know, so it never sees these.
_UNKNOWN = re.compile(
    rb"\x1b[P_\]].*?(?:\x1b\\|\x07)|\x1b\[(?:[>=<][\d;]*[a-zA-Z]|\?[\d;]*(?:u|m|n|\$p)|\d* q)",
    re.DOTALL,
)
_UNFINISHED = re.compile(rb"\x1b(?:[P_\]][^\x07\x1b]*\x1b?|\[[0-?]*[ -/]*)?\Z")


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE and (
            psutil.Process(pid).num_threads() == 1
        )
    except psutil.NoSuchProcess:
        return True


def encode_key(name, kitty=False):
    """The bytes for a key such as `ctrl+o`, as xterm sends it or by the kitty protocol."""
    *held, key = re.split(r"\+(?=.)", name)
    modifiers = 1 + ("shift" in held) + 2 * ("alt" in held) + 4 * ("ctrl" in held)
    suffix = f";{modifiers}" if held else ""
    if key in _LETTERS:
        return f"\x1b[{'1' if held else ''}{suffix}{_LETTERS[key]}"
    if key in _NUMBERS:
        return f"\x1b[{_NUMBERS[key]}{suffix}~"
    code = _CODES.get(key) or ord(key)
    if name == "shift+tab" and not kitty:
        return "\x1b[Z"
    if (kitty and (held or key == "esc")) or (key in _CODES and {"ctrl", "shift"} & {*held}):
        return f"\x1b[{code}{suffix}u"
    return "\x1b" * ("alt" in held) + chr(code & 0x1F if "ctrl" in held else code)


class Screen(pyte.HistoryScreen):
    """pyte's screen, with the alternate screen that it lacks."""

    _normal = None

    def delete_lines(self, count=None):
        """pyte leaves a row in place if the one that should replace it was never written."""
        for y in range(self.lines):
            self.buffer[y]
        super().delete_lines(count)

    def set_mode(self, *modes, **options):
        super().set_mode(*modes, **options)
        if 1049 in modes:
            self._normal = self._normal or (dict(self.buffer), self.cursor.x, self.cursor.y)
            self.buffer.clear()

    def reset_mode(self, *modes, **options):
        super().reset_mode(*modes, **options)
        if 1049 in modes and self._normal:
            (rows, self.cursor.x, self.cursor.y), self._normal = self._normal, None
            self.buffer.clear()
            self.buffer.update(rows)


class Terminal(PseudoTerminal):
    def __init__(
        self, argv, cwd, *, size=(100, 30), env=None, kitty=False, answers=None, echo=True
    ):
        self.kitty = kitty
        answers = {**(answers or {}), b"\x1b[c": b"\x1b[?62;22c"}
        super().__init__(size, {b"\x1b[?u": b"\x1b[?0u", **answers} if kitty else answers)
        self.screen = Screen(*size, history=10_000)
        self._stream = pyte.ByteStream(self.screen)
        self._held = b""
        self.first_mode = termios.tcgetattr(self.master)
        if not echo:
            self.first_mode[3] &= ~termios.ECHO
            termios.tcsetattr(self.master, termios.TCSANOW, self.first_mode)
        self.start(
            argv,
            cwd=cwd,
            env={**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor", **(env or {})},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    @property
    def pid(self):
        """The app's, once it has started. The process that was started becomes its stand-in."""
        self.until(lambda: self._forked() or b"\x1b[?1004h" in self.output, "the app")
        return self._forked() or self.process.pid

    def _forked(self):
        with contextlib.suppress(psutil.Error):
            if (words := psutil.Process(self.process.pid).cmdline())[-2:-1] == ["moqi"]:
                return int(words[-1]) if words[-1].isdecimal() else None
        return None

    @property
    def lines(self):
        buffer, columns = self.screen.buffer, range(self.screen.columns)
        rows = (buffer[y] for y in range(self.screen.lines))
        return ["".join(row[x].data for x in columns).rstrip() for row in rows]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def cursor(self):
        return self.screen.cursor.x, self.screen.cursor.y

    @property
    def draft(self):
        """The composer's rows: those of the lowest rounded box."""
        lines = self.lines
        tops = [y for y, line in enumerate(lines) if line[1:2] in ("╭", "+")]
        rows = lines[tops[-1] + 1 :] if tops else []
        return "\n".join(row[3:-1].rstrip() for row in rows if row[1:2] == "│")

    def cell(self, text):
        """pyte's character, with its colours, where `text` starts on the screen."""
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        cells = [
            each for x in range(self.screen.columns) if (each := self.screen.buffer[y][x]).data
        ]
        return cells[line.index(text)]

    def send(self, data):
        data = memoryview(data if isinstance(data, bytes) else data.encode())
        while data:
            if select.select([], [self.master], [], 0)[1]:
                data = data[os.write(self.master, data[:1024]) :]
            self.read(0)

    def press(self, *keys):
        for key in keys:
            self.send(encode_key(key, self.kitty))
            if key == "esc" and not self.kitty:
                self.pause(0.3)  # or the next key would make it an alt chord

    def paste(self, text):
        self.send(f"\x1b[200~{text}\x1b[201~")

    def say(self, text):
        """Paste a prompt or command, and press enter."""
        self.paste(text)
        self.press("enter")

    def until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        alive = self.read(0)
        while not (result := condition()):
            if not alive or time.monotonic() > deadline:
                raise AssertionError(f"waited in vain for {what}:\n{self.text}")
            alive = self.read(0.05)
        return result

    def wait_for(self, *texts):
        self.until(lambda: all(text in self.text for text in texts), repr(texts))

    def wait_gone(self, text):
        self.until(lambda: text not in self.text, f"{text!r} to go")

    def ready(self):
        """Wait until the app proper has taken over from the first frame, and drawn its footer."""
        self.until(lambda: self.lines[-1], "the footer")
        return self

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        self._set_size(columns, rows)

    def wait_exit(self):
        deadline = time.monotonic() + PATIENCE
        while self.read(0.05) and self.process.poll() is None:
            assert time.monotonic() < deadline, f"still running:\n{self.text}"
        status = self.process.wait(PATIENCE)
        self.read(0)
        return status

    def quit(self):
        self.process.terminate()
        return self.wait_exit()

    def kill(self):
        pid = self._forked() or self.process.pid
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        wait_for(lambda: has_ended(pid))

    def close(self):
        if self.master is not None:
            self.hang_up()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.kill()

    def _take(self, data):
        data = self._held + data
        unfinished = _UNFINISHED.search(data)
        cut = unfinished.start() if unfinished else len(data)
        data, self._held = data[:cut], data[cut:]
        super()._take(data)
        self._stream.feed(_UNKNOWN.sub(b"", data))


def assert_restored(screen):
    for on, off in MODES.items():
        assert screen.output.rfind(on) <= screen.output.rfind(off), on
    assert not screen.screen.cursor.hidden
    assert termios.tcgetattr(screen.master) == screen.first_mode


def run_patched(patch, server, work, *more):
    """The app, with some Python run first."""
    code = f"{patch}\nfrom moqi.cli.main import main; main()"
    flags = ["--base-url", server.url, "--model", "test-model", *more]
    return Terminal([sys.executable, "-c", code, *flags], work)


@contextlib.contextmanager
def apps(server, work):
    """Gives `start(*flags, model=True, ready=True, cwd=work, **Terminal's options)`."""
    with contextlib.ExitStack() as stack:

        def start(*flags, model=True, ready=True, cwd=work, **options):
            served = ["--base-url", server.url, "--model", "test-model"] if model else []
            terminal = Terminal([*MOQI, *served, *flags], cwd, **options)
            stack.callback(terminal.close)
            return terminal.ready() if ready else terminal

        yield start
    crash = os.path.join(os.environ["MOQI_HOME"], "crash.log")
    if os.path.exists(crash):
        with open(crash) as log:
            raise AssertionError(f"the app crashed:\n{log.read()}")
