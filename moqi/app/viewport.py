"""The part of a transcript that is on screen.

The position is a place in the content, not a row number, so it holds still while a reply
streams below it, and nothing off screen is ever laid out to find it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from moqi.app.marks import Marks
from moqi.render.layouts import LAYOUTS, EntryLayout, LayoutOptions
from moqi.text.rows import BLANK, Row
from moqi.transcript.entries import Entry

_ENTRIES_KEPT = 8  # off screen, with their layouts


class Position(NamedTuple):
    entry: int
    piece: int = 0
    row: int = -1  # -1 is the blank row before an entry


class Run(NamedTuple):
    """Neighbouring rows of one piece."""

    place: Position
    rows: Sequence[Row]


class Viewport:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.top: Position | None = None  # None follows the newest output
        self.runs: list[Run] = []  # on screen in the last frame
        self.options = LayoutOptions(80)
        self.height = 1
        self.marks = Marks()
        self.printed = 0  # the entries that are in the terminal's own scrollback
        self._toggled: tuple[frozenset[Entry], frozenset[Entry]] | None = None  # calls, and runs
        self._recent: dict[Entry, EntryLayout[Entry]] = {}

    def rows(self, options: LayoutOptions, height: int) -> list[Row]:
        """At most `height` rows."""
        if options.details != self.options.details or options.brief != self.options.brief:
            self._toggled = None
        self.options, self.height = self._with_toggled(options), max(height, 1)
        if self.top is not None:
            self.runs = _take(self._down(self.top), height + 1)
            if _count(self.runs) <= height:
                self.top = None
        if self.top is None:
            first = 0 if self.marks else self.printed
            self.runs = self.above(Position(len(self.entries)), height, first)
        self.runs = _take(iter(self.runs), height)
        self._bound_layouts()
        return [row for run in self.runs for row in run.rows]

    def toggle(self, place: Position, is_run: bool) -> None:
        """Open or close the call or run whose heading is at `place`, which stays where it is."""
        entry = self.entries[place.entry]
        calls, runs = self._toggled or (frozenset(), frozenset())
        self._toggled = (calls, runs ^ {entry}) if is_run else (calls ^ {entry}, runs)
        self.top = min(self.runs[0].place, place) if self.runs else place
        self.rows(self.options, self.height)

    def _with_toggled(self, options: LayoutOptions) -> LayoutOptions:
        if self._toggled is None:
            return options
        return options._replace(toggled_calls=self._toggled[0], toggled_runs=self._toggled[1])

    def extent(self) -> tuple[float, float] | None:
        """The top and bottom of the screen as shares of the whole, or None if all is in view.
        Every entry counts the same, since those off screen are not laid out."""
        if not self.runs or (self.top is None and _count(self.runs) < self.height):
            return None
        last, rows = self.runs[-1]
        end = self._share(last._replace(row=last.row + len(rows))) if self.top else 1
        start = self._share(self.runs[0].place)
        return (start, end) if start or self.top else None

    def _share(self, place: Position) -> float:
        rows = len(self.piece_rows(place.entry, place.piece))
        pieces = place.piece + max(place.row, 0) / max(rows, 1)
        return (place.entry + pieces / max(self.pieces(place.entry), 1)) / len(self.entries)

    def jump(self, share: float) -> None:
        """To where `extent` would give this top. From 1 on, follow the newest output."""
        if share >= 1 or not self.entries:
            self.top = None
            return
        entry, within = divmod(max(share, 0) * len(self.entries), 1)
        piece, within = divmod(within * self.pieces(int(entry)), 1)
        row = within and within * len(self.piece_rows(int(entry), int(piece)))
        self.top = Position(int(entry), int(piece), int(row))

    def regrow(self) -> list[Row] | None:
        """The rows again, laying out only from the last piece on screen, which is all that most
        streamed words change. None if that is not enough."""
        if self.top is not None or self.marks or not self.runs:
            return None
        index, piece, _ = self.runs[-1].place
        if index != len(self.entries) - 1 or not self.layout(index).grows_from(piece, self.options):
            return None
        grown = [self._piece(index, each) for each in range(piece, self.pieces(index))]
        if (more := _count(grown) - len(self.runs[-1].rows)) < 0:
            return None
        self.runs[-1:] = grown
        if more:
            self.runs = _take_last(reversed(self.runs), self.height)
        return [row for run in self.runs for row in run.rows]

    def shows_newest(self) -> bool:
        """False when scrolled up, or when the newest entry is hidden, as reasoning may be."""
        return self.top is None and bool(self.entries and self.pieces(len(self.entries) - 1))

    def scroll(self, rows: int) -> None:
        """Down, or up for a negative number."""
        if rows < 0:
            start = self.top or Position(len(self.entries))
            runs = self.above(start, -rows + (0 if self.top else self.height))
            self.top = runs[0].place if runs else self.top
        elif self.top and (runs := _take(self._down(self.top), rows + 1)):
            place, last = runs[-1]
            self.top = place._replace(row=place.row + len(last) - 1)

    def reveal(self, place: Position, lead: int) -> None:
        """Bring a place on screen if it is not there, `lead` rows from the top."""
        self.rows(self.options, self.height)
        if place not in self.places():
            runs = self.above(place, lead)
            self.top = runs[0].place if runs else place

    def places(self) -> list[Position]:
        """Of each row on screen."""
        return [
            place._replace(row=place.row + at)
            for place, rows in self.runs
            for at in range(len(rows))
        ]

    def options_of(self, index: int) -> LayoutOptions:
        search = self.marks.search
        return self.options.opened() if search and search.opens(index) else self.options

    def layout(self, index: int) -> EntryLayout[Entry]:
        """Only the layouts of entries that were lately on screen are kept."""
        entry = self.entries[index]
        return self._recent.get(entry) or _layout_of(entry)

    def pieces(self, index: int) -> int:
        layout = self.layout(index)
        if count := layout.pieces(self.options_of(index)):
            self._keep(layout)
        return count

    def gap(self, index: int) -> bool:
        return self.layout(index).gap(self.options_of(index))

    def piece_rows(self, index: int, piece: int) -> Sequence[Row]:
        self._keep(layout := self.layout(index))
        return layout.rows(piece, self.options_of(index))

    def _keep(self, layout: EntryLayout[Entry]) -> None:
        self._recent.pop(layout.entry, None)
        self._recent[layout.entry] = layout

    def _piece(self, index: int, piece: int) -> Run:
        rows = self.piece_rows(index, piece)
        if piece == 0 and index and (self.options.details or self.gap(index)):
            return Run(Position(index), [BLANK, *rows])
        return Run(Position(index, piece, 0), rows)

    def _shown(self, index: int, stop: int, by: int) -> Iterator[tuple[int, int]]:
        """Each entry that has pieces, and how many. A closed run is passed in one step."""
        while index < stop if by > 0 else index > stop:
            if count := self.pieces(index):
                yield index, count
            elif not self.marks.search:
                call = self.layout(index).hidden_beyond(by, self.options)
                if call and call.index < len(self.entries) and self.entries[call.index] is call:
                    index = call.index - by
            index += by

    def _down(self, start: Position) -> Iterator[Run]:
        for index, count in self._shown(start.entry, len(self.entries), 1):
            for piece in range(start.piece if index == start.entry else 0, count):
                place, rows = self._piece(index, piece)
                skip = min(max(start.row - place.row, 0), len(rows) - 1) if place < start else 0
                if rows:
                    yield Run(place._replace(row=place.row + skip), rows[skip:])

    def _up(self, end: Position, first: int) -> Iterator[Run]:
        for index, count in self._shown(min(end.entry, len(self.entries) - 1), first - 1, -1):
            for piece in reversed(
                range(min(count, end.piece + 1) if index == end.entry else count)
            ):
                run = self._piece(index, piece)
                if (index, piece) == end[:2]:
                    run = Run(run.place, run.rows[: max(end.row - run.place.row, 0)])
                if run.rows:
                    yield run

    def above(self, end: Position, count: int, first: int = 0) -> list[Run]:
        """Up to `count` rows that end just before `end`, from the entry `first` on."""
        return _take_last(self._up(end, first), count)

    def _bound_layouts(self) -> None:
        if len(self._recent) > _ENTRIES_KEPT:
            shown = {self.entries[run.place.entry] for run in self.runs}
            for entry in [each for each in self._recent if each not in shown][:-_ENTRIES_KEPT]:
                del self._recent[entry]


def _layout_of(entry: Entry) -> EntryLayout[Entry]:
    if type(entry) not in LAYOUTS:
        import moqi.render.calls  # noqa: F401  (a conversation with no calls does without it)
    return LAYOUTS[type(entry)](entry)


def _take(runs: Iterator[Run], count: int) -> list[Run]:
    taken = []
    for run in runs if count > 0 else ():
        taken.append(run if len(run.rows) <= count else Run(run.place, run.rows[:count]))
        count -= len(run.rows)
        if count <= 0:
            break
    return taken


def _take_last(upwards: Iterator[Run], count: int) -> list[Run]:
    taken = []
    for run in upwards if count > 0 else ():
        count -= len(run.rows)
        if count < 0:
            run = Run(run.place._replace(row=run.place.row - count), run.rows[-count:])
        taken.append(run)
        if count <= 0:
            break
    return taken[::-1]


def _count(runs: list[Run]) -> int:
    return sum(len(run.rows) for run in runs)
