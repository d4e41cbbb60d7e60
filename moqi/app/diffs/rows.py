"""How each entry of a review is drawn, in one column or in two."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from moqi.app.diffs.document import DiffEntry, FileLayout
from moqi.host.regex import regex
from moqi.launch.review.comparison import Comparison
from moqi.render.code import Listing, language_of
from moqi.render.diff import numbered_line, tinted, without_band
from moqi.render.word_marks import changed_words, marked
from moqi.text.clean import one_line, reveal
from moqi.text.language import t
from moqi.text.prefix import shared_start
from moqi.text.rows import BLANK, Row, clip, pad, plain, row_width, shorten_start
from moqi.text.wrap import hang, wrap

LONGEST_LINE = 2000  # characters that are shown of one
_LOOKED_BACK = 400  # lines, for the function that a hunk is in
_DEFINITION = regex(
    r"\s*(?:\w+\s+){0,3}(?:def|class|fn|func|function|impl|struct|enum|interface|trait|module)\b"
    r"|\s*(?:public|private|protected|static)\b.*\(|[A-Za-z_].*\{\s*$"
)


class Syntax:
    """The colours of both sides of a file. Making one blocks, since a lexer is slow to load."""

    def __init__(self, path: str, found: Comparison) -> None:
        language = language_of(path)
        self.old, self.new = (
            Listing(language, [_shown(line) if len(line) <= LONGEST_LINE else "" for line in lines])
            for lines in (found.old if found.removed else [], found.new)
        )
        for block in found.blocks[:2]:
            for side, line in ((self.old, block.start), (self.new, block.new_start)):
                if line < len(side):
                    side.line(line)


def _shown(line: str) -> str:
    return reveal(line.removesuffix("\n").removesuffix("\r"))


def counts(added: int, removed: int) -> Row:
    both = (("added", "+", added), ("removed", "-", removed))
    return tuple((role, f" {sign}{count}") for role, sign, count in both if count)


def heading_row(layout: FileLayout, cells: int, pattern: re.Pattern[str] | None = None) -> Row:
    numbers = counts(layout.found.added, layout.found.removed)
    name = shorten_start(layout.file.heading, max(cells - row_width(numbers) - 4, 8))
    mark = ("accent", "▸ " if layout.folded else "▾ ")
    gap: Row = (("", " "),) if numbers else ()
    row = clip((mark, *_searched((("bold", name),), pattern), *gap, *numbers), cells)
    rest = cells - row_width(row)
    return (*row, ("frame", " " + "─" * (rest - 1))) if rest > 1 else row


def entry_rows(
    layout: FileLayout,
    entry: DiffEntry,
    cells: int,
    syntax: Syntax | None,
    pattern: re.Pattern[str] | None,
) -> list[Row]:
    if entry.kind == "heading":
        return [heading_row(layout, cells, pattern)]
    if entry.kind == "note":
        indent: Row = (("", "  "),)
        return hang(wrap([("muted", one_line(entry.note))], cells - 2), indent, indent)
    if entry.kind == "gap":
        return [_gap_row(layout, entry.hidden, cells)]
    if not layout.split:
        return _side_rows(layout, entry, entry.new >= 0, cells, syntax, pattern)
    half = (cells - 2) // 2
    left = _side_rows(layout, entry, False, half, syntax, pattern)
    right = _side_rows(layout, entry, True, cells - half - 2, syntax, pattern)
    rows = zip_longest(left, right, fillvalue=BLANK)
    return [(*pad(old, half), ("frame", " │"), *new) for old, new in rows]


def _gap_row(layout: FileLayout, hidden: range, cells: int) -> Row:
    words = t("review.gap", count=len(hidden))
    inside = _definition(layout.found.new, hidden.stop)
    mark = ("frame muted", "⋮".rjust(layout.digits) + " ")
    return clip((mark, ("muted", f"  {words}"), ("muted italic", inside and f"  {inside}")), cells)


def _definition(lines: Sequence[str], below: int) -> str:
    """The function or class that the line `below` is in."""
    depth = next((_indent(line) for line in lines[below : below + 5] if line.strip()), 0)
    for line in reversed(lines[max(below - _LOOKED_BACK, 0) : below]) if depth else ():
        if line.strip() and _indent(line) < depth and line.strip()[0] not in ")]":
            if _DEFINITION.match(line[:200]):
                return one_line(line[:200])
            depth = _indent(line)
    return ""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _side_rows(
    layout: FileLayout,
    entry: DiffEntry,
    new: bool,
    cells: int,
    syntax: Syntax | None,
    pattern: re.Pattern[str] | None,
) -> list[Row]:
    found, index = layout.found, entry.new if new else entry.old
    if index < 0:
        return []
    line = (found.new if new else found.old)[index]
    pair = (found.old[entry.paired[0]], found.new[entry.paired[1]]) if entry.paired else None
    start = _start(line, pair, pattern)
    spans: Row = (("", _shown(line[start : start + LONGEST_LINE])),)
    if syntax and len(line) <= LONGEST_LINE:
        is_new = new or entry.kind == "same"
        spans = syntax.new.line(entry.new) if is_new else syntax.old.line(entry.old)
    before: Row = (("muted italic", t("review.cut", count=start) + " "),) if start else ()
    after = _remarks(line, len(line) - start - LONGEST_LINE, entry.kind == "change")
    sign = " "
    if entry.kind == "change":
        sign = "+" if new else "-"
        texts = [_shown(each[start : start + LONGEST_LINE]) for each in pair or ()]
        spans = tinted(sign, spans, changed_words(*texts)[1 if new else 0] if texts else [])
        before, after = tinted(sign, before, []), tinted(sign, after, [])
    spans = (*before, *_searched(spans, pattern), *after)
    rows = numbered_line(sign, f"{index + 1:>{layout.digits}} ", spans, cells, words=True)
    return list(rows if found.old else map(without_band, rows))


def _start(line: str, pair: tuple[str, str] | None, pattern: re.Pattern[str] | None) -> int:
    """A huge line is shown from just before what is searched for, or what changed in it."""
    if len(line) <= LONGEST_LINE:
        return 0
    hit = pattern.search(line) if pattern else None
    at = hit.start() if hit else shared_start(*pair) if pair else 0
    return at - 100 if at > LONGEST_LINE // 2 else 0


def _remarks(line: str, left_out: int, changed: bool) -> Row:
    words = t("review.cut", count=left_out) if left_out > 1 else ""
    if changed and not words:
        words = "^M" if line.endswith(("\r\n", "\r")) else ""
        words = words if line.endswith("\n") else f"{words} {t('cards.no_newline')}".strip()
    return (("muted italic", f" {words}"),) if words else ()


def _searched(spans: Row, pattern: re.Pattern[str] | None) -> Row:
    hits = [hit.span() for hit in pattern.finditer(plain(spans))] if pattern else []
    return marked(spans, hits, "match")
