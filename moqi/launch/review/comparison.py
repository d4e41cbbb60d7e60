"""Two versions of a file's text, line by line, and the way back to bytes without some changes."""

from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from moqi.host.decode import Decoded, decode, ends_in_cr
from moqi.text.language import t
from moqi.text.redact import redact
from moqi.text.secret_shapes import private_key_spans
from moqi.tools.diff import CONTEXT, ChangedBlock, changed_blocks, with_endings

_ENDINGS = {"\n": "LF", "\r\n": "CRLF", "\r": "CR"}
_SLIDE = 50  # lines


class Comparison(NamedTuple):
    """Each line ends in `\\n` if it ends at all, and has a CR only where endings are mixed."""

    # Both have their secrets hidden. The garbage collector passes over a tuple of strings, where it
    # would hold up the loop to visit each line of a list.
    old: tuple[str, ...]
    new: tuple[str, ...]
    blocks: list[ChangedBlock]
    hunks: list[range]  # of the blocks
    notes: list[str]
    added: int = 0
    removed: int = 0


def only_notes(*notes: str) -> Comparison:
    return Comparison((), (), [], [], list(notes))


class _Side(NamedTuple):
    decoded: Decoded
    text: str
    ending: str  # that `\n` stands for in the text; empty if it has no line ending

    def encode(self, text: str) -> bytes:
        return self.decoded.encode(text.replace("\n", self.ending or "\n"))


def _sides(old: bytes, new: bytes) -> tuple[_Side, _Side] | None:
    after = decode(new)
    # A guess that differed between the two would show as a change in each line.
    before = after and decode(old, after.encoding if after.guessed else "")
    if before is None or after is None:
        return None
    texts = [side.escaped or side.text for side in (before, after)]
    endings = [_ending(text) for text in texts]
    first, second = (
        _Side(side, text, "\n")
        if ending is None or None in endings
        else _Side(side, text.replace(ending or "\n", "\n"), ending)
        for side, text, ending in zip((before, after), texts, endings, strict=True)
    )
    return first, second


def _ending(text: str) -> str | None:
    """None if they are mixed."""
    if "\r\n" in text:
        return "\r\n" if text.count("\r\n") == text.count("\n") else None
    return "\r" if ends_in_cr(text) else "\n" if "\n" in text else ""


def compare(old: bytes, new: bytes) -> Comparison:
    """What changed throughout, such as the line endings, is said once in a note. Blocks."""
    if (sides := _sides(old, new)) is None:
        return only_notes(t("diff.binary"))
    before, after = sides
    lines = [with_endings(side.text) for side in sides]
    blocks = _slid(lines[0], lines[1], list(changed_blocks(*lines)))
    if blocks:
        lines[1] = _hidden(lines[1])
        in_a_key = any(private_key_spans(before.text))  # whose lines tell nothing by themselves
        lines[0] = _hidden(lines[0]) if in_a_key else _old_from(lines[1], lines[0], blocks)
    hunks: list[range] = []
    for index, block in enumerate(blocks):
        joins = index and block.start - blocks[index - 1].end <= 2 * CONTEXT
        hunks.append(range(hunks.pop().start if joins else index, index + 1))
    notes = []
    if before.ending and after.ending and before.ending != after.ending:
        notes.append(t("review.endings", old=_ENDINGS[before.ending], new=_ENDINGS[after.ending]))
    if old and new and _converted(before, after):
        notes.append(t("review.encodings", old=_encoding(before), new=_encoding(after)))
    elif guessed := [side for side in sides if side.decoded.guessed]:
        notes.append(t("review.guessed", encoding=_encoding(guessed[-1])))
    added = sum(block.new_end - block.new_start for block in blocks)
    removed = sum(block.end - block.start for block in blocks)
    return Comparison(tuple(lines[0]), tuple(lines[1]), blocks, hunks, notes, added, removed)


def _hidden(lines: list[str]) -> list[str]:
    text = "".join(lines)
    return lines if (hidden := redact(text)) == text else with_endings(hidden)


def _old_from(new: list[str], old: list[str], blocks: list[ChangedBlock]) -> list[str]:
    """Only the removed lines need be searched for secrets, since `new` has the others."""
    removed = iter(_hidden([line for block in blocks for line in old[block.start : block.end]]))
    lines, at = [], 0
    for block in blocks:
        lines += [*new[at : block.new_start], *islice(removed, block.end - block.start)]
        at = block.new_end
    return lines + new[at:]


def _encoding(side: _Side) -> str:
    return side.decoded.encoding.replace("_", "-").upper() + (" BOM" if side.decoded.bom else "")


def _fits_any(side: _Side) -> bool:
    """Whether its bytes would be the same in each of the usual encodings."""
    return _encoding(side) == "UTF-8" and side.text.isascii()


def _converted(before: _Side, after: _Side) -> bool:
    for one, other in ((before, after), (after, before)):
        if _fits_any(one) and not other.decoded.encoding.startswith("utf_"):
            return False
    return _encoding(before) != _encoding(after)


def _slid(old: list[str], new: list[str], blocks: list[ChangedBlock]) -> list[ChangedBlock]:
    """Where lines repeat, an insertion or a removal can be cut out in several places. The one that
    reads best starts with the least indented line, as a whole function does."""
    slid: list[ChangedBlock] = []
    for index, block in enumerate(blocks):
        start, end, new_start, new_end = block
        if start == end or new_start == new_end:
            lines, first, last = (new, new_start, new_end) if start == end else (old, start, end)
            above = start - (slid[-1].end + 1 if slid else 0)
            below = (blocks[index + 1].start - 1 if index + 1 < len(blocks) else len(old)) - end
            up = down = 0
            while up < min(above, _SLIDE) and lines[first - up - 1] == lines[last - up - 1]:
                up += 1
            while down < min(below, _SLIDE) and lines[first + down] == lines[last + down]:
                down += 1
            by = min((_depth(lines[first + by]), by) for by in range(-up, down + 1))[1]
            block = ChangedBlock(*(at + by for at in block))
        slid.append(block)
    return slid


def _depth(line: str) -> int:
    text = line.lstrip()
    return len(line) - len(text) if text and text[0] not in ")]}" else 1000


def without(old: bytes, new: bytes, blocks: Collection[ChangedBlock]) -> bytes | None:
    """`new`, with these blocks as they were. None if its other bytes could not stay the same."""
    if (sides := _sides(old, new)) is None:
        return None
    before, after = sides
    was, lines = with_endings(before.text), with_endings(after.text)
    for block in sorted(blocks, reverse=True):
        lines[block.new_start : block.new_end] = was[block.start : block.end]
    form = after._replace(ending=after.ending or before.ending)
    if not new or (_fits_any(after) and not _converted(before, after)):
        form = form._replace(decoded=before.decoded)
    try:
        exact = before.encode(before.text) == old and after.encode(after.text) == new
        return form.encode("".join(lines)) if exact else None
    except UnicodeEncodeError:
        return None
