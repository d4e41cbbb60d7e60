"""Breaks styled text into rows."""

from collections.abc import Iterable, Iterator

from moqi.text.rows import Row, Span, is_narrow, plain, width

_NEVER_FIRST = frozenset("，。、；：！？）》」』】”’…,.;:!?)")
_NEVER_LAST = frozenset("（《「『【“‘(")
_LONGEST_GRAPHEME = 32  # code points; more is a pile of accents, which may be cut anywhere


def _grapheme_start(line: str, start: int, at: int) -> int:
    """The start of the grapheme that holds `line[at]`, but not before `start`."""
    if is_narrow(line[at - 1 : at + 1]) or "\u4e00" <= line[at] <= "\u9fff":
        return at
    from wcwidth import grapheme_boundary_before

    window = max(start, at - _LONGEST_GRAPHEME)
    return window + grapheme_boundary_before(line[window : at + 1], at + 1 - window)


def _row_end(line: str, start: int, cells: int) -> int:
    """The end of the most graphemes from `start` that fit, and of one if none does."""
    if is_narrow(line[start : start + cells + 1]):
        return min(start + cells, len(line))
    import wcwidth

    low, high = start, min(start + 16 * cells + _LONGEST_GRAPHEME, len(line))
    guess = min(high, start + cells + 1)
    while low < high:
        if width(line[start:guess]) <= cells:
            low = guess
        else:
            high = guess - 1
        guess = (low + high + 1) // 2
    end = low if low in (start, len(line)) else _grapheme_start(line, start, low)
    if end == start:
        return start + len(next(wcwidth.iter_graphemes(line[start : start + _LONGEST_GRAPHEME])))
    return end


def _breaks_between(before: str, after: str) -> bool:
    if before == " ":
        return True
    wide = width(before) == 2 or width(after) == 2
    return wide and after not in _NEVER_FIRST and before not in _NEVER_LAST


def _word_end(line: str, start: int, end: int) -> int:
    """The last place up to `end` where a row may break; `end` inside an over-long word."""
    if line[end] == " ":
        return end
    space = line.rfind(" ", start + 1, end) + 1
    if is_narrow(line[space or start : end + 1]):
        return space or end
    at, after = end, line[end]
    while (before := _grapheme_start(line, start, at - 1)) > start:
        if _breaks_between(line[before:at], after):
            return at
        at, after = before, line[before:at]
    return end


def line_ranges(line: str, cells: int, *, words: bool = True) -> Iterator[tuple[int, int]]:
    """The start and end of each row of one line. Spaces where words break belong to no row."""
    start, cells = 0, max(cells, 1)
    while (end := _row_end(line, start, cells)) < len(line):
        if not words:
            yield start, end
            start = end
            continue
        end = _word_end(line, start, end)
        yield start, start + len(line[start:end].rstrip(" "))
        start = end
        while line.startswith(" ", start):
            start += 1
        if start == len(line):
            return
    yield start, end


def _with_whole_graphemes(spans: Row, whole: str) -> Row:
    """A lexer may end a span inside a flag or a syllable, whose halves would measure more."""
    mended: list[Span] = []
    start = end = 0
    for style, text in spans:
        end += len(text)
        is_plain = end == len(whole) or whole[end] < "\u0300"
        cut = end if is_plain else _grapheme_start(whole, start, end)
        if cut > start and end - cut < _LONGEST_GRAPHEME // 2:  # or its true start is out of sight
            mended.append((style, whole[start:cut]))
            start = cut
    return tuple(mended)


def iter_rows(spans: Iterable[Span], cells: int, *, words: bool = True) -> Iterator[Row]:
    """As `wrap`, but a row is laid out only when it is taken."""
    spans = tuple([span for span in spans if span[1]])
    whole = plain(spans)
    if len(whole) <= cells and is_narrow(whole) and "\n" not in whole:
        yield spans
        return
    if len(spans) > 1 and not is_narrow(whole):
        spans = _with_whole_graphemes(spans, whole)
    index = span_start = line_start = 0
    for line in whole.split("\n"):
        for start, end in line_ranges(line, cells, words=words):
            start, end = start + line_start, end + line_start
            row: list[Span] = []
            while start < end:
                style, text = spans[index]
                if start >= span_start + len(text):
                    index, span_start = index + 1, span_start + len(text)
                    continue
                row.append((style, text[start - span_start : end - span_start]))
                start = span_start + len(text)
            yield tuple(row)
        line_start += len(line) + 1


def wrap(spans: Iterable[Span], cells: int, *, words: bool = True) -> list[Row]:
    """Rows of at most `cells`; a newline starts a new one. Without `words`, as for code,
    rows break at the edge and every space is kept."""
    return list(iter_rows(spans, cells, words=words))


def hang(rows: Iterable[Row], first: Row, rest: Row) -> list[Row]:
    """Put `first` before the first row and `rest` before the others."""
    return [(rest if index else first) + row for index, row in enumerate(rows)]
