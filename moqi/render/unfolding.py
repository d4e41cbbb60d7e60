"""A long card as a sequence of rows that are laid out only when they are scrolled to."""

from collections.abc import Iterator, Sequence
from typing import overload

from moqi.render.lines import Line
from moqi.text.rows import Row

_AHEAD = 100  # rows; a card shorter than this knows its exact length at once


class Unfolding(Sequence[Row]):
    """Its length counts one row for each line not yet laid out, so it can grow as it is read."""

    def __init__(self, head: list[Row], lines: Iterator[Line], count: int) -> None:
        self._rows, self._lines, self._left = list(head), lines, count
        self._line: Line | None = None
        self._reach(_AHEAD)

    def __len__(self) -> int:
        return len(self._rows) + max(self._left, 0) + (self._line is not None)

    @overload
    def __getitem__(self, at: int) -> Row: ...

    @overload
    def __getitem__(self, at: slice) -> list[Row]: ...

    def __getitem__(self, at: int | slice) -> Row | list[Row]:
        self._reach((at.indices(len(self))[1] if isinstance(at, slice) else at) + _AHEAD)
        return self._rows[at]

    def _reach(self, count: int) -> None:
        while len(self._rows) < count:
            if self._line and (row := next(self._line, None)) is not None:
                self._rows.append(row)
                continue
            self._line, self._left = next(self._lines, None), self._left - 1
            if self._line is None:
                self._left = 0
                return
