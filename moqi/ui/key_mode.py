"""The terminal's mode. Taking it comes first of all, so that what is typed as moqi starts is not
echoed over the shell's lines.
"""

import _signal  # type: ignore[import-not-found]
import os
import termios

_ENDINGS = (_signal.SIGTERM, _signal.SIGHUP)


def take_keys() -> None:
    """Make the terminal pass on every key as it is typed, keeping what was typed ahead."""
    mode = termios.tcgetattr(0)
    mode[0] &= ~(termios.ICRNL | termios.IXON)
    mode[3] &= ~(termios.ECHO | termios.ICANON | termios.ISIG | termios.IEXTEN)
    mode[6][termios.VMIN], mode[6][termios.VTIME] = 1, 0
    termios.tcsetattr(0, termios.TCSANOW, mode)


class KeyMode:
    def __init__(self) -> None:
        self.saved = termios.tcgetattr(0)
        self.signals: list[int] = []  # that came before the app could act on them

    def take(self) -> None:
        for number in _ENDINGS:  # by default they would leave the terminal as it is about to be
            _signal.signal(number, self._keep)
        take_keys()

    def give_back(self) -> None:
        if os.isatty(0):
            termios.tcsetattr(0, termios.TCSANOW, self.saved)
        for number in _ENDINGS:
            if _signal.getsignal(number) == self._keep:  # the app never took over
                _signal.signal(number, _signal.SIG_DFL)

    def _keep(self, number: int, _: object) -> None:
        self.signals.append(number)
