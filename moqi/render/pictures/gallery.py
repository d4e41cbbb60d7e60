"""The pictures that are on screen or lately were: encoding them off the loop, and freeing them."""

import asyncio
import random
from collections.abc import Iterable
from typing import Protocol

from moqi.host.tasks import spawn
from moqi.render.pictures.encode import Encoded, encode
from moqi.render.pictures.forms import Look
from moqi.render.pictures.kitty import ID_COUNT
from moqi.render.pictures.rows import Picture, picture_in, pictures_in
from moqi.text.rows import Row

KEPT = 12  # pictures that are off screen


class Wall(Protocol):
    """The terminal that pictures are drawn on."""

    async def meet(self) -> None:
        """Wait until `look` can be trusted."""

    def look(self) -> Look: ...

    def redraw(self) -> None: ...


class Gallery:
    def __init__(self, wall: Wall, *, inline: bool) -> None:
        self._wall = wall
        self._inline = inline  # then the scrollback needs what the terminal was sent
        self._encoded: dict[str, Encoded] = {}  # the last to be on screen comes last
        self._uploaded: set[str] = set()  # those that need not be sent again
        self._frees: dict[str, str] = {}  # for each that the terminal may still hold
        self._blank: set[str] = set()  # the styles of rows that must be painted again
        self._wanted: list[Picture] = []
        self._worker: asyncio.Task[None] | None = None
        self._serial = random.randrange(ID_COUNT)  # panes of tmux share one terminal's ids
        self._parting = False

    def draw(self, style: str, spaces: str) -> str:
        """One row of a picture, or its spaces while that is not ready."""
        picture, row = picture_in(style)
        if picture is None:
            return spaces
        if self._parting and not self._ready(picture):  # no loop is left to hold up
            self._encoded = {picture.key: self._encode(picture, self._wall.look())}
            self._uploaded.discard(picture.key)
        if not self._ready(picture):
            self._blank.add(style)
            return spaces
        self._blank.discard(style)
        encoded = self._encoded[picture.key]
        upload = "" if picture.key in self._uploaded else encoded.upload
        self._uploaded.add(picture.key)
        if upload and not self._inline:
            self._frees[picture.key] = encoded.free
        if len(spaces) != picture.columns:  # something has cut the row short
            return upload + spaces
        return upload + encoded.rows[row]

    def has_ready(self, rows: Iterable[Row]) -> bool:
        return all(map(self._ready, pictures_in(rows)))

    def due(self, row: Row) -> bool:
        """Whether a row that is on screen lacks a picture that can now be drawn."""
        return any(style in self._blank for style, _ in row) and self.has_ready([row])

    def show(self, rows: Iterable[Row]) -> str:
        """These rows are now the ones in use. Gives what to write to free other pictures."""
        self._parting = False
        rows = list(rows)
        self._wanted = pictures_in(rows)
        if self._blank:
            self._blank.intersection_update([style for row in rows for style, _ in row])
        for picture in self._wanted:
            if encoded := self._encoded.pop(picture.key, None):
                self._encoded[picture.key] = encoded
        if self._worker is None and not all(map(self._ready, self._wanted)):
            self._worker = spawn(self._work())
        spare = len(self._encoded) - len(self._wanted) - KEPT
        return "".join([self._drop(key) for key in list(self._encoded)[: max(spare, 0)]])

    def may_scroll(self) -> bool:
        """xterm moves the pixels of a sixel with its row, and later draws it where it was."""
        return not (self._wanted and (look := self._wall.look()).in_xterm and look.form == "sixel")

    def may_be_lost(self) -> bool:
        """While out of sight: tmux drops what a hidden pane sends, and xterm can redraw only its
        last few sixels."""
        look = self._wall.look()
        return (look.in_tmux and look.form == "kitty") or not self.may_scroll()

    def resend(self) -> None:
        """The terminal may have lost what it was sent."""
        self._uploaded.clear()

    def leave(self) -> str:
        """What to write before the terminal is given back."""
        self._parting = True
        if self._inline:
            return ""
        frees, self._frees = self._frees.values(), {}
        self.resend()
        return "".join(frees)

    def _ready(self, picture: Picture) -> bool:
        encoded = self._encoded.get(picture.key)
        return encoded is not None and encoded.look == self._wall.look()

    def _drop(self, key: str) -> str:
        del self._encoded[key]
        self._uploaded.discard(key)
        return self._frees.pop(key, "")

    def _encode(self, picture: Picture, look: Look) -> Encoded:
        if known := self._encoded.get(picture.key):  # so its upload replaces the last one
            return encode(picture, look, known.serial)
        self._serial += 1
        return encode(picture, look, self._serial)

    async def _work(self) -> None:
        """One at a time, and only what is still wanted: scrolling past a picture costs nothing."""
        try:
            await self._wall.meet()
            while picture := next((each for each in self._wanted if not self._ready(each)), None):
                encoded = await asyncio.to_thread(self._encode, picture, self._wall.look())
                self._encoded[picture.key] = encoded
                self._uploaded.discard(picture.key)
                self._wall.redraw()
        finally:
            self._worker = None
