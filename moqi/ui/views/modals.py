"""The picker, the pager and the input line."""

from typing import Any

from moqi.chat.line_input import LineInput
from moqi.chat.pager import Pager
from moqi.chat.picker import Item, Picker
from moqi.render.motion import spinner
from moqi.text.clean import one_line
from moqi.text.fuzzy import marked
from moqi.text.language import t
from moqi.text.rows import BLANK, Row, clip, pad, row_width, spread
from moqi.ui.panel import input_row, keys_row, note_rows, title_row
from moqi.ui.slots import Pane, modal_view

_LIST_ROWS = 14
_PREVIEW_ROWS = 6
_WIDEST_COLUMN = 32


def item_rows(items: list[Item[Any]], index: int, query: str, cells: int, height: int) -> list[Row]:
    """The stretch of a list around the item at `index`, under the names of its groups."""
    start = max(min(index - height // 2, len(items) - height), 0)
    nearby = items[start : start + height]
    labels = [_label(item, query) for item in nearby]
    widths = [row_width(label) for label, item in zip(labels, nearby, strict=True) if item.detail]
    column = min(max(widths, default=0), _WIDEST_COLUMN)
    rows: list[Row] = []
    group, chosen = "", 0
    for at, (item, label) in enumerate(zip(nearby, labels, strict=True), start):
        if item.group != group and height > 2:
            group = item.group
            rows.append(clip((("muted bold", one_line(group)),), cells))
        chosen = len(rows) if at == index else chosen
        rows.append(_item_row(item, pad(label, max(column, row_width(label))), at == index, cells))
    first = min(max(chosen - height // 2, 0), max(len(rows) - height, 0))
    return rows[first : first + height]


def _label(item: Item[Any], query: str) -> Row:
    text = one_line(item.label[:500])
    return (("frame", item.lead), *(marked(query, text) if query else [("", text)]))


def _item_row(item: Item[Any], label: Row, chosen: bool, cells: int) -> Row:
    aside = one_line(f"{item.aside} {'✓' if item.current else ''}")
    right: Row = (("muted", f"{aside} "),) if aside and cells > 30 else ()
    left: Row = (
        ("", "› " if chosen else "  "),
        *label,
        ("muted", f"  {one_line(item.detail[:500])}"),
    )
    row = spread(clip(left, cells - row_width(right) - 2 * bool(right)), right, cells)
    if not chosen:
        return row
    lit = [("selection bold" if "accent" in style else "selection", text) for style, text in row]
    return pad(tuple(lit), cells, "selection")


@modal_view(Picker)
def picker_pane(modal: Picker[Any], width: int, height: int) -> Pane:
    rows = [title_row(modal.title, width), *note_rows(modal.note, width, height - 5)]
    cursor = None
    if modal.filter:
        line, column = input_row(modal.filter, width)
        cursor = column, len(rows)
        rows.append(line if modal.query else clip((*line, ("muted", t("picker.filter"))), width))
    gap = [BLANK] if height - len(rows) > 8 else []
    room = height - len(rows) - 2 * len(gap) - 1
    preview: list[Row] = []
    if modal.preview and modal.selected and room > 2 * _PREVIEW_ROWS:
        lines = modal.preview(modal.selected.value, width - 2)[:_PREVIEW_ROWS]
        preview = [BLANK, *((("frame", "│ "), *line) for line in lines)]
        preview += [BLANK] * (_PREVIEW_ROWS - len(lines))  # so that the list holds still
    room = min(room - len(preview), _LIST_ROWS)
    listed = item_rows(modal.shown, modal.index, modal.query, width, room)
    if not listed:
        empty = t("picker.loading") if modal.loading else t("picker.empty")
        listed = [clip((("muted", f"  {empty}"),), width)]
    keys = [("↑↓", t("picker.move")), ("enter", t("picker.select")), *modal.hints]
    count = f"{modal.index + 1}/{len(modal.shown)}" if modal.filter and modal.shown else ""
    count = f"{spinner()} {count}".strip() if modal.loading else count
    footer = keys_row([*keys, ("esc", t("picker.back"))], width, count)
    return Pane([*rows, *gap, *listed, *preview, *gap, footer], cursor)


@modal_view(Pager)
def pager_pane(modal: Pager, width: int, height: int) -> Pane:
    scroller = modal.scroller
    gap = [BLANK] if height > 10 else []
    body = [clip(row, width) for row in scroller.window(width, height - 2 - 2 * len(gap))]
    keys, count = [*modal.hints, ("esc", t("picker.back"))], ""
    if scroller.total > len(body):
        keys.insert(0, ("↑↓", t("picker.scroll")))
        count = f"{scroller.top + len(body)}/{scroller.total}"
    return Pane([title_row(modal.title, width), *gap, *body, *gap, keys_row(keys, width, count)])


@modal_view(LineInput)
def line_input_pane(modal: LineInput, width: int, height: int) -> Pane:
    rows = [title_row(modal.title, width), *note_rows(modal.note, width, height - 3)]
    line, column = input_row(modal.editor, width)
    if modal.secret:
        dots = min(len(modal.editor.text), width - 3)
        line, column = (line[0], ("", "•" * dots)), 2 + min(modal.editor.cursor, dots)
    keys = keys_row([("enter", t("picker.confirm")), ("esc", t("picker.back"))], width)
    return Pane([*rows, line, keys], (column, len(rows)))
