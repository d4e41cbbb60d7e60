"""A short message in place of the footer. What should stay belongs in the transcript."""

import time
from collections.abc import Callable

from moqi.protocol.events import Level

SECONDS = 4.0
LONG = 30.0  # for instructions, which take a while to read


class Flash:
    def __init__(self, redraw: Callable[[], None]) -> None:
        self._redraw = redraw
        self.text = ""
        self.level: Level = "info"
        self.until: float | None = None  # on the monotonic clock

    def __call__(self, text: str, level: Level = "info", seconds: float = SECONDS) -> None:
        """Any message goes with the next key. Only news also goes by itself."""
        self.text, self.level = text, level
        self.until = time.monotonic() + seconds if level == "info" else None
        self._redraw()

    def clear(self) -> None:
        self.text, self.until = "", None
