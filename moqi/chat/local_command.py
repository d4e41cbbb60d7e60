"""A `!command` in the transcript. It is an entry only, so it reaches neither model nor log."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from moqi.protocol.cards import CommandCard
from moqi.render.entries import Entry, Show
from moqi.render.motion import spinner
from moqi.text.amounts import duration
from moqi.text.clean import clean
from moqi.text.language import t
from moqi.text.rows import Row, clip
from moqi.text.wrap import hang, wrap

SHOWN = 20_000  # characters of output; the rest is in a file

_GUTTER: Row = (("frame", "  │ "),)


class LocalCommand(Entry):
    def __init__(self, command: str) -> None:
        self.card = CommandCard(command)
        self.running = True
        self._started = time.monotonic()

    @property
    def source(self) -> str:
        return self.card.output

    def settled(self) -> bool:
        return not self.running

    async def run(self, cwd: str, redraw: Callable[[], None]) -> None:
        """Cancel it to stop the command. What it leaves in the background ends with it."""
        from moqi.tools.command import Command, command_environment

        def progress(tail: str) -> None:
            self.card.output = tail
            redraw()

        card, command = self.card, None
        argv = [os.environ.get("SHELL") or "/bin/sh", "-c", card.command]
        try:
            command = await Command.start(nullcontext(argv), cwd, command_environment(), SHOWN)
            status = await command.wait(progress)
            card.status = status if status >= 0 else 128 - status
        except (OSError, ValueError) as error:
            card.note = t("local.cannot_run", cause=error)
        except asyncio.CancelledError:
            card.note = t("local.stopped")
            raise
        finally:
            if command:
                await command.stop()
                card.output = command.output.text(SHOWN)
                if command.output.size > SHOWN and command.log.path:
                    card.note += f" {t('tools.output_saved', path=command.log.path)}"
            self.running = False
            redraw()

    def rows(self, piece: int, show: Show) -> Sequence[Row]:
        return self.lay_out(piece, show) if self.running else super().rows(piece, show)

    def lay_out(self, piece: int, show: Show) -> Sequence[Row]:
        card, cells = self.card, show.width
        title = wrap([("bold", clean(card.command))], cells - 2)
        output = wrap([("", clean(card.output))], cells - 4, words=False) if card.output else []
        rows = [
            *hang(title, (("frame accent", "! "),), (("frame", "  "),)),
            *hang(output, _GUTTER, _GUTTER),
        ]
        if card.note:
            rows += hang(wrap([("warning", clean(card.note.strip()))], cells - 4), _GUTTER, _GUTTER)
        return [*rows, clip((("frame", "  "), *self._ending()), cells)]

    def _ending(self) -> Row:
        if self.running:
            return (
                ("accent", spinner()),
                ("muted", f" {duration(time.monotonic() - self._started)}"),
            )
        private = ("frame muted", t("local.private"))
        if self.card.status:
            failed = f"✗ {t('transcript.exit', status=self.card.status)}"
            return (("frame error", failed), ("frame", " · "), private)
        return (
            ("frame success", "✓ ") if self.card.status == 0 else ("frame error", "✗ "),
            private,
        )
