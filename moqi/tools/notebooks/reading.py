"""A notebook for `read`: each cell's source and outputs, with its plots as images."""

import base64
from collections.abc import Iterator
from typing import Any

from moqi.host.images import MEDIA_TYPES
from moqi.protocol.cards import ReadCard
from moqi.protocol.messages import Image
from moqi.text.clean import clean_output
from moqi.text.redact import redact
from moqi.tools.base import Outcome, ToolError
from moqi.tools.bounds import head_and_tail
from moqi.tools.notebooks.document import Cell, Notebook, joined

MOST_IMAGES = 8
OUTPUT = 2000  # characters for one cell's outputs, unless it is read alone
_TEXTS = ("text/markdown", "text/plain", "text/latex", "text/html")
_HOW = "[To edit, quote a cell's source. A line such as `{heading}` starts a new cell.]"
_RAW = "[A cell was cut. For the JSON by lines, read with encoding=utf-8.]"


def read_notebook(
    name: str, notebook: Notebook, first: int, limit: int, room: int
) -> tuple[Outcome, list[int] | None]:
    """`first` and `limit` count cells. With the lines of the file that those fill, or None if
    that is all of them."""
    total = len(notebook.cells)
    if first > max(total, 1):
        raise ToolError(f"offset counts cells here, and {name} has {total}.")
    rows: list[str] = []
    images: list[Image] = []
    is_cut, for_output = False, room // 2 if limit == 1 else min(OUTPUT, room // 2)
    for number, cell in enumerate(notebook.cells[first - 1 : first - 1 + limit], first):
        output = _Outputs(cell, f"{name}, cell {number}")
        printed = head_and_tail(redact(output.text), for_output)
        row = f"{notebook.heading(number, cell.kind)}\n{redact(cell.source)}"
        row += f"\n[output]\n{printed}" if printed else ""
        if rows and (len(row) > room or len(images) + len(output.images) > MOST_IMAGES):
            break
        is_cut = len(row) > room
        rows.append(head_and_tail(row, room))
        images += output.images
        room -= len(row) + 1
    last, text = first + len(rows) - 1, "\n".join(rows)
    notes = [_RAW] if is_cut else []
    if last < total:
        notes.append(f"[Cells {first}-{last} of {total}. Go on with offset={last + 1}.]")
    if first == 1:
        notes.append(_HOW.format(heading=notebook.heading(0, "code")))
    shown = "\n".join([text or f"{name} has no cells.", *notes])
    outcome = Outcome(shown, images=images, card=ReadCard(name, text))
    return outcome, [] if is_cut else _lines(notebook, first, last)


def _lines(notebook: Notebook, first: int, last: int) -> list[int] | None:
    """Only those that hold nothing of any other cell."""
    text, cells = notebook.text, notebook.cells
    if first == 1 and last == len(cells):
        return None
    start = text.count("\n", 0, cells[first - 2].end) + 2 if first > 1 else 1
    end = text.count("\n", 0, cells[last].start) if last < len(cells) else text.count("\n") + 1
    return [start, end] if start <= end else []


class _Outputs:
    def __init__(self, cell: Cell, name: str) -> None:
        self.images: list[Image] = []
        self._name = name
        outputs, attached = cell.fields.get("outputs"), cell.fields.get("attachments")
        parts = [self._output(each) for each in _objects(outputs)]
        parts += map(self._shown, _objects(attached))
        self.text = "\n".join(filter(None, (clean_output(part).rstrip() for part in parts)))

    def _output(self, output: dict[str, Any]) -> str:
        if output.get("output_type") == "error":
            trace = output.get("traceback")
            lines = [joined(line) for line in trace] if isinstance(trace, list) else []
            return "\n".join(lines) or f"{output.get('ename')}: {output.get('evalue')}"
        data = output.get("data")
        return self._shown(data) if isinstance(data, dict) else joined(output.get("text"))

    def _shown(self, data: dict[str, Any]) -> str:
        """One thing in several forms, of which the most useful is taken."""
        if kind := next((kind for kind in MEDIA_TYPES if kind in data), None):
            return self._picture(joined(data[kind]))
        text = next((joined(data[kind]) for kind in _TEXTS if kind in data), "")
        return text or (f"[{', '.join(data)}: not shown]" if data else "")

    def _picture(self, encoded: str) -> str:
        if len(self.images) == MOST_IMAGES:
            return "[image, not shown]"
        try:
            self.images.append(Image.fitted(base64.b64decode(encoded), self._name))
        except ValueError:
            return "[damaged image]"
        return "[image]"


def _objects(value: object) -> Iterator[dict[str, Any]]:
    values = list(value.values()) if isinstance(value, dict) else value
    return (
        (each for each in values if isinstance(each, dict))
        if isinstance(values, list)
        else iter(())
    )
