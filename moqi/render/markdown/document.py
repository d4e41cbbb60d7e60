"""A Markdown text that may still be growing, drawn a small piece at a time.

Appending only stores the text. Asking for pieces scans the new lines, and asking for a piece's
rows parses, colours and wraps that piece alone. The unfinished last line is scanned on trial
and taken back when more comes, so the rows depend on the text and never on how it arrived.
"""

import re
from collections.abc import Sequence

from moqi.render.code import Listing
from moqi.render.markdown.blocks import Mark, Scanner
from moqi.render.markdown.inline import References, inline_spans, read_references
from moqi.render.markdown.layout import Margin, code_rows, illustrations, prose_rows
from moqi.render.markdown.pieces import Piece
from moqi.render.markdown.tables import Cells, measure, read_cells, table_rows
from moqi.text.language import language
from moqi.text.rows import Row

MAX_LINE = 4000  # a longer line is cut into pieces
MAX_CACHED = 1500  # pieces; many screens' worth

# A line of nothing but marks could still become a list, a rule, a fence or a table.
_UNDECIDED = re.compile(
    r"[-\s>+*_#=|:`~]*+(?:\d+[.)]?\s*|\[[ xX]?\]?\s*|\[![A-Za-z]*|(?<=```)\S+)?"
)


class Document:
    """While `streaming`, a mark that is still open is drawn as it will be once it closes, so
    that text does not jump. `finish` ends that: a mark that never closed is then text."""

    def __init__(self, text: str = "", *, streaming: bool = False) -> None:
        self._chunks = [text]
        self._streaming = streaming
        self.release()

    def append(self, delta: str) -> None:
        self._chunks.append(delta)
        self._unread.append(delta)

    def finish(self) -> None:
        self._streaming = False
        self._unread.append("")

    @property
    def text(self) -> str:
        self._chunks = ["".join(self._chunks)]
        return self._chunks[0]

    @property
    def laid_out(self) -> bool:
        return bool(self._rows)

    def release(self) -> None:
        """Forget all but the text."""
        self._unread = [self.text]
        self._scanner = Scanner()
        self._mark: Mark | None = None  # the scanner before the unfinished line
        self._line = ""  # the unfinished line, or what is left of it
        self._cut = False  # its start is already scanned
        self._settled = 0  # the number of pieces without it
        self._arriving = -1  # the piece that it ends, while streaming
        self._defined: list[str] = []
        self._references: References = {}
        self._forget_rows()

    def _forget_rows(self) -> None:
        self._rows: dict[int, tuple[object, Sequence[Row]]] = {}
        self._listings: dict[int, Listing] = {}
        self._cells: dict[int, tuple[object, Cells, list[int]]] = {}
        self._columns: dict[int, list[int]] = {}

    @property
    def pieces(self) -> Sequence[Piece]:
        self._catch_up()
        return self._scanner.pieces

    @property
    def references(self) -> References:
        self._catch_up()
        return self._references

    @property
    def open_fence(self) -> str:
        """The marker that would close the fence in which the text ends, if it ends in one."""
        self._catch_up()
        return self._scanner.closer()

    def __len__(self) -> int:
        return len(self.pieces)

    def rows(self, index: int, width: int, cwd: str = "", large: bool = False) -> Sequence[Row]:
        """One piece: at least one row, and none wider than `width`. The result is the same
        object until the piece's look changes, which later text can cause, as in a table.
        With `cwd`, the image files that it names are shown under it."""
        piece = self.pieces[index]
        arriving = index == self._arriving
        code = self.code(index) if piece.kind == "code" else None
        columns = self._natural_widths(piece.first) if piece.kind in ("header", "row") else None
        key = (
            piece,
            width,
            arriving,
            code,
            columns,
            cwd,
            large,
            piece.kind == "alert" and language(),
        )
        if (cached := self._rows.get(index)) and cached[0] == key:
            return cached[1]
        margin = Margin(piece, width)
        if code is not None:
            rows = code_rows(code, margin.room)
        elif columns is not None:
            cells, header = self._table_line(index)[0], self._table_line(piece.first)[0]
            rows = table_rows(cells, header, piece, index - piece.first, columns, margin.room)
        else:
            rows = prose_rows(piece, margin.room, self._references, arriving)
            if cwd and piece.kind == "text" and "![" in piece.text:
                rows += illustrations(piece, self._references, cwd, margin.room, large)
        if len(self._rows) >= MAX_CACHED:
            self._forget_rows()
        self._rows[index] = (key, rows := margin.around(rows))
        return rows

    def _catch_up(self) -> None:
        if not self._unread:
            return
        scanner = self._scanner
        if self._mark:
            scanner.rewind(self._mark)
        *lines, last = "".join([self._line, *self._unread]).split("\n")
        self._unread = []
        for line in lines:
            self._feed(self._shorten(line) if len(line) > MAX_LINE else line)
            self._cut = False
        self._line = self._shorten(last)
        self._mark, self._settled = scanner.mark(), len(scanner.pieces)
        whole = len(scanner.definitions)  # half a destination is not worth a new layout
        self._try_last_line()
        self._columns.clear()
        if (defined := scanner.definitions[: whole if self._streaming else None]) != self._defined:
            self._defined, self._references = defined, read_references(defined)
            self._forget_rows()

    def _try_last_line(self) -> None:
        self._arriving = -1
        if self._line and not (self._streaming and self._undecided()):
            self._feed(self._line)
            if self._streaming:
                self._arriving = len(self._scanner.pieces) - 1
        if self._streaming:
            self._scanner.expect_table()

    def _undecided(self) -> bool:
        return not self._cut and _UNDECIDED.fullmatch(self._line) is not None

    def _shorten(self, line: str) -> str:
        """Scan the start of an over-long line, and give what is left."""
        start = 0
        while len(line) - start > MAX_LINE:
            limit = start + MAX_LINE
            end = line.rfind(" ", limit - MAX_LINE // 10, limit) + 1 or limit
            self._feed(line[start:end])
            start, self._cut = end, True
        return line[start:]

    def _feed(self, line: str) -> None:
        line = line.removesuffix("\r")
        if self._cut:
            self._scanner.feed_rest(line)
        else:
            self._scanner.feed(line.removeprefix("\ufeff"))

    def code(self, index: int) -> Row:
        """The coloured spans of a line of code."""
        pieces = self.pieces
        piece, first = pieces[index], pieces[index].first
        listing = self._listings.get(first)
        if listing is None or listing.language != piece.info:
            listing = self._listings[first] = Listing(piece.info)
        at = first + len(listing)
        while at < self._settled and pieces[at].kind == "code" and pieces[at].first == first:
            listing.add(pieces[at].text)
            at += 1
        if index >= self._settled:
            return listing.next_line(piece.text)
        fence = self._scanner.fence
        growing = self._streaming and fence is not None and fence.first == first
        return listing.line(index - first, growing=growing)

    def _natural_widths(self, first: int) -> list[int]:
        if first not in self._columns:
            pieces, end = self._scanner.pieces, first + 1
            while end < len(pieces) and pieces[end].kind == "row":
                end += 1
            measures = [self._table_line(index)[1] for index in range(first, end)]
            self._columns[first] = [max(column) for column in zip(*measures, strict=True)]
        return self._columns[first]

    def _table_line(self, index: int) -> tuple[Cells, list[int]]:
        key = piece, arriving = self._scanner.pieces[index], index == self._arriving
        cached = self._cells.get(index)
        if not cached or cached[0] != key:
            cells = read_cells(piece, self._references, arriving)
            cached = self._cells[index] = (key, cells, measure(cells))
        return cached[1], cached[2]


def markdown_rows(text: str, width: int) -> list[Row]:
    document = Document(text)
    return [row for index in range(len(document)) for row in document.rows(index, width)]


def warm() -> None:
    """Load what nearly every reply needs. It blocks, so call it in a thread."""
    inline_spans("*a*", {})
