"""A program on a real pty, whose output is kept as bytes."""

import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time


class PseudoTerminal:
    """`answers` maps a query's bytes to the terminal's reply."""

    def __init__(self, size, answers):
        self.answers = answers
        self.output = bytearray()
        self.master, self._slave = os.openpty()
        self.device = os.ttyname(self._slave)
        self._set_size(*size)

    def start(self, argv, **options):
        """`options` are those of `Popen`."""
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), self._slave)
        self.process = subprocess.Popen(argv, **ends, **options)
        os.close(self._slave)

    def read_once(self, seconds):
        """How many bytes came within that time. Raises OSError once the program has closed it."""
        if not select.select([self.master], [], [], max(seconds, 0))[0]:
            return 0
        if not (data := os.read(self.master, 1 << 16)):  # Linux raises by itself
            raise OSError("the terminal was closed")
        self.output += data
        self._take(data)
        return len(data)

    def read(self, seconds):
        """Take in what the program has written. False once it has closed the terminal."""
        try:
            while self.read_once(seconds):
                seconds = 0
        except OSError:
            return False
        return True

    def pause(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and self.read(left):
            pass

    def hang_up(self):
        os.close(self.master)
        self.master = None

    def _take(self, data):
        if self.answers:
            for query in re.findall(b"|".join(map(re.escape, self.answers)), data):
                os.write(self.master, self.answers[query])

    def _set_size(self, columns, rows):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
