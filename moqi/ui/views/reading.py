"""The footer's part in reading, and selecting text with the mouse."""

import math
import time

from moqi.chat.viewport import Viewport
from moqi.commands.copying import copy_selected
from moqi.commands.keymap import Keymap
from moqi.commands.reading import selected_calls
from moqi.commands.services import Call
from moqi.commands.table import service
from moqi.render import chrome
from moqi.text.language import t
from moqi.text.rows import Row
from moqi.ui import slots

_CLICK_SECONDS = 0.5  # the longest pause within a double or triple click


@slots.hint(30)
def marks_keys(viewport: Viewport, keymap: Keymap) -> list[Row]:
    marks, label = viewport.marks, keymap.label
    if not marks:
        return []
    close = (label("unmark"), t("find.close"))
    if marks.selection or marks.turn:
        opens = [(label("output"), t("output.hint"))] if selected_calls(viewport) else []
        return chrome.hints((label("copy_selected"), t("copy.hint")), *opens, close)
    if not (marks.search and marks.search.total):  # it is still counting
        return chrome.hints(close)
    counter = t("find.counter", number=marks.search.number, total=marks.search.total)
    steps = f"  {label('find_next')}/{label('find_previous')}"
    return [(("accent", counter), ("muted bold", steps)), *chrome.hints(close)]


class Pointer:
    """Counts clicks in one spot, and knows whether a selection is being dragged."""

    def __init__(self) -> None:
        self.top: int | None = None  # the transcript's first row on screen, during a drag
        self._last = (-math.inf, 0, 0)
        self._clicks = 0

    def press(self, x: int, y: int) -> int:
        at, last_x, last_y = self._last
        self._last = (time.monotonic(), x, y)
        again = self._last[0] - at < _CLICK_SECONDS and y == last_y and abs(x - last_x) <= 1
        self._clicks = self._clicks % 3 + 1 if again else 1
        return self._clicks


@service
def pointer() -> Pointer:
    return Pointer()


@slots.click(90)
def select_text(mouse: slots.Mouse, viewport: Viewport, pointer: Pointer, run: Call) -> bool:
    """Letting go copies, as in a terminal's own selection."""
    if mouse.kind == "press" and mouse.button == 1:
        return _begin(mouse, viewport, pointer)
    if pointer.top is None or viewport.marks.selection is None:
        return False
    if mouse.kind == "drag":
        _drag(viewport, mouse.y - pointer.top, mouse.x)
    elif mouse.kind == "release":
        pointer.top = None
        if viewport.marks.selection:
            run(copy_selected)
    return True


def _begin(mouse: slots.Mouse, viewport: Viewport, pointer: Pointer) -> bool:
    from moqi.chat.selection import Selection

    viewport.marks.selection = pointer.top = None
    viewport.rows(viewport.show, viewport.height)
    places = viewport.places()
    if mouse.area != "transcript" or not places:
        return False
    x = mouse.x if mouse.row < len(places) else viewport.show.width
    place = places[min(mouse.row, len(places) - 1)]
    viewport.marks.selection = Selection(viewport, place, x, pointer.press(mouse.x, mouse.y))
    pointer.top = mouse.y - mouse.row
    return True


def _drag(viewport: Viewport, row: int, x: int) -> None:
    """Beyond either edge, the transcript scrolls."""
    if row < 0 or row >= viewport.height:
        viewport.scroll(row if row < 0 else row - viewport.height + 1)
    viewport.rows(viewport.show, viewport.height)
    if (places := viewport.places()) and viewport.marks.selection is not None:
        x = 0 if row < 0 else x if row < len(places) else viewport.show.width
        viewport.marks.selection.extend(places[min(max(row, 0), len(places) - 1)], x)
