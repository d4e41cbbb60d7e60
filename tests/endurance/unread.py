"""A terminal for long runs."""

from tests.support.terminal import Terminal


class Unread(Terminal):
    """Keeps the bytes but draws no screen, which would take longer than the app does."""

    def _take(self, data):
        pass

    def wait_to_write(self, data):
        self.until(lambda: data in self.output, repr(data))
