"""The header, the composer's box and the footer.

The first frame needs this module, so it imports next to nothing.
"""

from __future__ import annotations

import os

from moqi.text.language import t
from moqi.text.rows import Row, Span, clip, pad, row_width, shorten, shorten_start, spread, width

BOX_INSET = 2  # the border and a space, at each side
DOT: Span = ("frame", "  ·  ")
_TITLE_KEPT = 20  # cells
_WIDEST_BRANCH = 28


def header(title: str, where: str, cells: int, branch: Row = ()) -> Row:
    """Short of room, the title is cut to a few words. Then the folder is, and then it goes."""
    left: Row = (("accent", "◆ "), ("accent bold", "moqi"))
    room = cells - row_width(left) - 2 - (min(width(title), _TITLE_KEPT) + 2 if title else 0)
    if branch:
        branch = clip(branch, max(room, 0))
        room -= row_width(branch) + row_width((DOT,))
    folder: Row = (("muted", shorten_start(where, room)),) if room >= min(width(where), 10) else ()
    right = dotted([each for each in (folder, branch) if each])
    if title:
        room = cells - row_width(left) - 2 - (row_width(right) + 2 if right else 0)
        left += (("", f"  {shorten(title, room)}"),)
    return spread(left, right, cells)


def branch_row(name: str, under_way: str = "", dirty: bool = False) -> Row:
    """As a shell's prompt has it: `main*`, with `rebase` or the like after it."""
    if not name:
        return ()
    row: Row = (("muted", shorten(_printable(name), _WIDEST_BRANCH)),)
    row += (("warning", "*"),) if dirty else ()
    return (*row, ("warning", f" {under_way}")) if under_way else row


def short_path(path: str) -> str:
    """A folder as the header shows it: under `~`, and with at most its last two names."""
    home = os.path.expanduser("~")
    if path == home or path.startswith(home + os.sep):
        path = "~" + path[len(home) :]
    names = path.split(os.sep)
    path = os.sep.join(["…", *names[-2:]]) if len(names) > 3 else path
    return _printable(path)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in text)


def box(rows: list[Row], cells: int) -> list[Row]:
    line = "─" * (cells - 2)
    inside = cells - 2 * BOX_INSET
    return [
        (("frame", f"╭{line}╮"),),
        *((("frame", "│ "), *pad(row, inside), ("frame", " │")) for row in rows),
        (("frame", f"╰{line}╯"),),
    ]


def placeholder() -> Row:
    return (("muted", t("composer.placeholder")),)


def dotted(items: list[Row], dot: Span = DOT) -> Row:
    row: list[Span] = []
    for item in items:
        row += (dot, *item) if row else item
    return tuple(row)


def fitted(items: list[Row], cells: int) -> Row:
    """As many of `items` as fit, from the first on, set closer together if that fits more."""
    roomy = dotted(items)
    if row_width(roomy) <= cells:
        return roomy
    while len(items) > 1 and row_width(dotted(items, ("frame", " · "))) > cells:
        items = items[:-1]
    return dotted(items, ("frame", " · "))


def footer(facts: list[Row], hints: list[Row], cells: int) -> Row:
    """Facts at the left, the most important first, and hints in the room that they leave."""
    left = fitted(facts, cells)
    return spread(left, fitted(hints, cells - row_width(left) - 2), cells)


def hints(*pairs: tuple[str, str]) -> list[Row]:
    """Each key with what it does, for `fitted` or `footer`."""
    return [(("muted bold", key), ("muted", f" {meaning}")) for key, meaning in pairs]
