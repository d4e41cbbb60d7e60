"""What is drawn around a diff: the title, the file list where there is room, and the help."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from moqi.app.diffs.file_list import FileList
from moqi.app.diffs.rows import counts
from moqi.app.diffs.view import DiffView
from moqi.launch.review.files import ReviewFile
from moqi.text.clean import one_line
from moqi.text.language import t
from moqi.text.rows import BLANK, Row, pad, row_width, shorten
from moqi.text.wrap import hang, wrap

_LIST_FROM, _SPLIT_FROM, _BOTH_FROM = 98, 148, 178  # cells
_BESIDE_NAME = 16  # cells in the file list
_HELP_KEYS, _HELP_COLUMN = 15, 56  # cells


class DiffColumns:
    """Shares the width between the file list and the diff, which has one column or two."""

    def __init__(self, view: DiffView) -> None:
        self._view = view
        self.file_list = FileList([])
        self.list_cells = 0  # as last drawn
        self._wants_list: bool | None = None  # None leaves these to the width
        self._wants_split: bool | None = None

    def toggle_list(self) -> None:
        self._wants_list = not self.list_cells

    def toggle_split(self) -> None:
        self._wants_split = not self._view.document.split

    def rows(self, cells: int, height: int, badge: Callable[[ReviewFile], Row]) -> list[Row]:
        view = self._view
        split = cells >= _SPLIT_FROM if self._wants_split is None else self._wants_split
        listed = len(view.document.files) > 1 and cells >= (_BOTH_FROM if split else _LIST_FROM)
        listed = listed if self._wants_list is None else self._wants_list and cells >= 40
        self.list_cells = (
            min(self.file_list.widest + _BESIDE_NAME, max(cells // 5, 24)) if listed else 0
        )
        view.width, view.height = cells - self.list_cells - (2 if listed else 0), height
        if (split := split and view.width >= 40) != view.document.split:
            mark, view.document.split = view.bookmark(), split
            view.return_to(mark)
        rows = view.window()
        if not listed:
            return rows
        names = self.file_list.rows(view.cursor.file, self.list_cells, height, badge)
        return [(*name, ("frame", " │"), *row) for name, row in zip(names, rows, strict=True)]


def diff_title_row(
    title: str, files: Sequence[ReviewFile], corner: Callable[[int], Row], cells: int
) -> Row:
    """`corner` gives the right end, for the cells that are left."""
    facts: Row = ()
    if files:
        facts = (("muted", f" · {t('diff.files', count=len({f.path for f in files}))}"),)
        if len(found := [f.comparison for f in files if f.comparison]) == len(files):
            facts += counts(sum(f.added for f in found), sum(f.removed for f in found))
    title = shorten(one_line(title), max(cells - row_width(facts) - 4, 8))
    left: Row = (("frame", "── "), ("accent bold", title), *facts, ("", " "))
    right = corner(cells - row_width(left) - 2)
    return (*left, ("frame", "─" * (cells - row_width(left) - row_width(right))), *right)


def help_rows(keys_and_names: Sequence[tuple[str, str]], cells: int) -> list[Row]:
    columns = min(max(cells // _HELP_COLUMN, 1), 2)
    own, rows = min(cells // columns, _HELP_COLUMN + 8), []
    for keys, name in (*keys_and_names, ("q  esc", "leave")):
        words = wrap([("", t(f"review.key_{name}"))], max(own - _HELP_KEYS, 8))
        rows += hang(words, pad((("accent", keys),), _HELP_KEYS), pad(BLANK, _HELP_KEYS))
    if columns == 1:
        return rows
    half = (len(rows) + 1) // 2
    pairs = zip_longest(rows[:half], rows[half:], fillvalue=BLANK)
    return [(*pad(left, own), *right) for left, right in pairs]
