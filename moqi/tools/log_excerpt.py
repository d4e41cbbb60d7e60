"""Picks from a log of many megabytes the few thousand lines that are worth sorting."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

from moqi.text.clean import clean_output
from moqi.tools.log_lines import COMPLAINTS, GAP, HINTS, LineKind, kind_of

# After a smaller one, the next read gives up the interpreter too briefly for the loop to get it.
_BLOCK = 2**19
_LONGEST_LINE = 2000  # bytes
_AT_EACH_END = 500  # lines
_AROUND = 30  # lines on each side of a complaint
_IN_CONTEXT = 40  # complaints of each kind that are new, and come with those lines
_ALONE = 1000  # further new ones of each kind, and as many errors that differ only in numbers
_HINTS = [hint.encode() for hint in HINTS]


def excerpt(log: BinaryIO, start: int, end: int) -> bytes:
    """Both ends of that stretch and its complaints, with a `GAP` line for what lies between."""
    wanted, length = _wanted(_blocks(log, start, end))
    wanted.update(range(_AT_EACH_END), range(length - _AT_EACH_END, length))
    places = sorted((at for at in wanted if 0 <= at < length), reverse=True)
    picked, first, told = [], 0, 0
    for block in _blocks(log, start, end):
        after = first + block.count(b"\n") + 1
        lines = block.split(b"\n") if places and places[-1] < after else []
        while places and (at := places[-1]) < after:
            if at > told:
                picked.append(f"{GAP}{at - told}".encode())
            picked.append(lines[at - first].replace(GAP.encode(), b"")[-_LONGEST_LINE:])
            told = places.pop() + 1
        first = after
    return b"\n".join(picked)


def _blocks(log: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    """Each ends where a line does, unless that is very far."""
    log.seek(start)
    while block := log.read(max(min(_BLOCK, end - log.tell()), 0)):
        yield (block + log.readline(min(_BLOCK, end - log.tell()))).removesuffix(b"\n")


def _wanted(blocks: Iterator[bytes]) -> tuple[set[int], int]:
    """The numbers of the lines, and how many there are in all."""
    wanted: set[int] = set()
    kinds: dict[int, LineKind] = {}  # by the hash of a line without its numbers
    taken: Counter[LineKind | None] = Counter()
    first = 0
    for block in blocks:
        for at, line in _hinted(block):
            shape = hash(line.translate(None, b"0123456789") + (b"0" if b" 0" in line else b""))
            if is_new := shape not in kinds:
                kinds[shape] = kind_of(clean_output(line.decode(errors="replace")), common=True)
            kind = kinds[shape]
            if kind is LineKind.ERROR or (is_new and kind in COMPLAINTS):
                taken[quota := kind if is_new else None] += 1
                reach = _AROUND if taken[quota] <= _IN_CONTEXT else 0
                if taken[quota] <= _IN_CONTEXT + _ALONE:
                    wanted.update(range(first + at - reach, first + at + reach + 1))
        first += block.count(b"\n") + 1
    return wanted, first


def _hinted(block: bytes) -> Iterator[tuple[int, bytes]]:
    """The different lines that may be complaints, with their places."""
    lower = block.lower()
    if found := [re.escape(hint) for hint in _HINTS if hint in lower]:
        has_hint = re.compile(b"|".join(found)).search
        lines = block.split(b"\n")
        for line, at in dict(zip(lines, range(len(lines)), strict=True)).items():
            if has_hint(line.lower()):
                yield at, line[-_LONGEST_LINE:]
