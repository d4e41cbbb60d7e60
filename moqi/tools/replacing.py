"""Finds the text that an edit quotes, and replaces as little of it as will do."""

from collections.abc import Iterator
from itertools import accumulate, islice

from moqi.host.names import composed, spelled_like, spellings
from moqi.text.clean import split_lines
from moqi.tools.base import NotQuoted, ToolError
from moqi.tools.diff import changed_blocks, with_endings
from moqi.tools.lines import Replacement
from moqi.tools.matching import find_lines, nearest, reindent
from moqi.tools.textfile import TextFile

MOST_PLACES = 100_000


def edited(file: TextFile, old: str, new: str, everywhere: bool) -> tuple[bytes, str]:
    """The file's next bytes, and the report. Raises `ToolError`."""
    text, remark = file.lines.text, ""
    forms = [form for form in spellings(old) if form in text]
    if not forms:
        old, new, start = _match_loosely(file, old, new)
        places, remark = [(start, old)], ", keeping the file's own indentation"
    elif everywhere:
        if sum(map(text.count, forms)) > MOST_PLACES:
            raise ToolError(f"old_text is there over {MOST_PLACES:,} times. Use sed for that.")
        places = sorted((at, f) for f in forms for at in _occurrences(text, f, step=len(f)))
    else:
        starts = list(islice(_occurrences(text, forms[0], step=1), 6))
        if len(starts) > 1:
            raise _ambiguous(file, [text.count("\n", 0, start) for start in starts])
        places = [(starts[0], forms[0])]
    spans = {
        form: list(_differences(form, new if form == old else spelled_like(form, new)))
        for form in forms or [old]
    }
    changed = file.lines.replace(
        (at + i, at + j, put) for at, form in places for i, j, put in spans[form]
    )
    where = f"in {len(places)} places" if len(places) > 1 else file.place(places[0][0])
    report = f"Edited {file.name} {where}{remark}. {file.decoded.caveat}".rstrip()
    return file.encode(changed), report


def _differences(old: str, new: str) -> Iterator[Replacement]:
    """The parts of `old` to replace. Lines quoted only as context keep their own endings."""
    old_lines, new_lines = with_endings(old), with_endings(new)
    offsets = [0, *accumulate(map(len, old_lines))]
    for start, end, new_start, new_end in changed_blocks(old_lines, new_lines):
        yield offsets[start], offsets[end], "".join(new_lines[new_start:new_end])


def _occurrences(text: str, wanted: str, step: int) -> Iterator[int]:
    at = 0
    while (found := text.find(wanted, at)) >= 0:
        yield found
        at = found + step


def _match_loosely(file: TextFile, old: str, new: str) -> tuple[str, str, int]:
    """Match whole lines without the white space at their ends.

    Gives the real text, the new text indented to suit it, and where the real text starts.
    """
    lines, quoted, wanted = split_lines(file.lines.text), split_lines(old), split_lines(new)
    places = find_lines(*([composed(line.strip()) for line in each] for each in (lines, quoted)))
    found = list(islice(places, 2)) if old.strip() else []
    real = lines[found[0] : found[0] + len(quoted)] if len(found) == 1 else None
    if real is None or (indented := reindent(wanted, quoted, real)) is None:
        raise NotQuoted(f"old_text is not in {file.name}. {nearest(lines, quoted)}")
    result = list(real)
    for block in reversed(list(changed_blocks(quoted, wanted))):
        result[block.start : block.end] = indented[block.new_start : block.new_end]
    start = sum(len(line) + 1 for line in lines[: found[0]])
    old_real, new_real = "\n".join(real), "\n".join(result)
    if old.endswith("\n") and file.lines.text.startswith("\n", start + len(old_real)):
        old_real += "\n"
    if new.endswith("\n") and old_real.endswith("\n") == old.endswith("\n"):
        new_real += "\n"
    return old_real, new_real, start


def _ambiguous(file: TextFile, indexes: list[int]) -> ToolError:
    numbers = ", ".join(str(index + 1) for index in indexes[:5]) + (
        ", …" if len(indexes) > 5 else ""
    )
    return ToolError(
        f"old_text is in {file.name} more than once (lines {numbers}). "
        "Quote more of what is around it, or set replace_all."
    )
