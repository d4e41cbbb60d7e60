"""Which removed line became which added one, and the words that changed between the two.

A pair that shares little is a rewritten line and gets no marks, since they would only be noise.
"""

from collections.abc import Sequence
from math import ceil, sqrt

from moqi.host.regex import regex
from moqi.text.prefix import shared_start
from moqi.text.rows import Row, Span, graphemes, is_narrow

Stretch = tuple[int, int]  # of characters, from and up to

_MOST_PAIRS = 900  # of lines that are weighed against each other at once
_MOST_WORDS = 120  # on each side, between what two lines share at their ends
_MOST_MARKS = 8
_SAMPLE = 300  # characters at each end of a line that stand for it when lines are paired
_ALIKE = 0.4
# Chinese and Japanese have no spaces, so each character is a word.
_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = regex(rf"[^\W{_UNSPACED}]+|\s+|.")
_PART = regex(rf"[A-Z]?[^\W\dA-Z_{_UNSPACED}]+|[A-Z]+(?![a-z])|\d+|\s+|.")  # of `a_bC`


def portions(removed: int, added: int) -> list[tuple[range, range]]:
    """Cuts a block of so many lines into parts that are each quick to pair."""
    count = max(ceil(sqrt(removed * added / _MOST_PAIRS)), 1)
    return [
        (
            range(removed * part // count, removed * (part + 1) // count),
            range(added * part // count, added * (part + 1) // count),
        )
        for part in range(count)
    ]


def pair_lines(removed: Sequence[str], added: Sequence[str]) -> list[tuple[int, int]]:
    """The pairs, in order on both sides, that are most alike in all. Give it one portion."""
    if not (removed and added):
        return []
    if len(removed) == len(added) == 1:
        return [(0, 0)]
    new_words = [_vocabulary(line) for line in added]
    best = [[0.0] * (len(added) + 1)]
    for old in map(_vocabulary, removed):
        above, row = best[-1], [0.0]
        for at, new in enumerate(new_words):
            alike = 2 * len(old & new) / (len(old) + len(new) or 1)
            row.append(max(row[at], above[at + 1], above[at] + alike if alike >= _ALIKE else 0))
        best.append(row)
    pairs, i, j = [], len(removed), len(added)
    while i and j:
        if best[i][j] == best[i - 1][j]:
            i -= 1
        elif best[i][j] == best[i][j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
            pairs.append((i, j))
    return pairs[::-1]


def _vocabulary(line: str) -> set[str]:
    if len(line) > 2 * _SAMPLE:
        line = line[:_SAMPLE] + line[-_SAMPLE:]
    return {word for word in _PART.findall(line) if not word.isspace()}


def changed_words(old: str, new: str) -> tuple[list[Stretch], list[Stretch]]:
    """What to mark in each line. The cost of a huge line is that of comparing it once."""
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    # Words are found from a little outside the difference, so that each is whole.
    start, end = max(start - 40, 0), max(end - 40, 0)
    before, after = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(before), len(after)) > 20 * _MOST_WORDS:
        return [], []
    gone, come = [], []
    for i, j, k, m in _differences(_words(before), _words(after)):
        i, j, k, m = _within_a_name(before, after, i, j, k, m)
        gone += [(start + i, start + j)] if i < j else []
        come += [(start + k, start + m)] if k < m else []
    changed = [sum(_ink(line[a:b]) for a, b in marks) for line, marks in ((old, gone), (new, come))]
    kept = _ink(old) - changed[0]
    if max(len(gone), len(come)) > _MOST_MARKS or kept < min(changed) or 5 * kept < max(changed):
        return [], []
    return gone, come


def _within_a_name(old: str, new: str, i: int, j: int, k: int, m: int) -> tuple[int, ...]:
    """Where one name took the place of another, only the parts in which they differ."""
    if not all(name.isascii() and name.isidentifier() for name in (old[i:j], new[k:m])):
        return i, j, k, m
    before, after = _PART.findall(old[i:j]), _PART.findall(new[k:m])
    count = shared_start(before, after)
    rest = before[count:][::-1]
    head = len("".join(before[:count]))
    tail = len("".join(rest[: shared_start(rest, after[count:][::-1])]))
    return i + head, j - tail, k + head, m - tail


def _ink(text: str) -> int:
    return len(text) - text.count(" ")


def _words(text: str) -> list[str]:
    """None of them ends inside what a reader takes for one character."""
    words: list[str] = _WORD.findall(text)
    if is_narrow(text):
        return words
    ends, at = set(), 0
    for grapheme in graphemes(text):
        ends.add(at := at + len(grapheme))
    whole: list[str] = []
    at = 0
    for word in words:
        if at and at not in ends:
            word, at = whole[-1] + word, at - len(whole.pop())
        whole.append(word)
        at += len(word)
    return whole


def _differences(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """In characters. Two that only a space or a sign keeps apart are one."""
    from difflib import SequenceMatcher
    from itertools import accumulate

    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    steps = [("replace", 0, len(before), 0, len(after))]
    if max(len(before), len(after)) <= _MOST_WORDS:
        steps = [*SequenceMatcher(None, before, after, autojunk=False).get_opcodes()]
    old_at, new_at = ([*accumulate(map(len, side), initial=0)][head:] for side in (old, new))
    found: list[tuple[int, int, int, int]] = []
    joins = False
    for tag, i, j, k, m in steps:
        if tag == "equal":
            between = "".join(before[i:j]).strip()
            joins = bool(found) and len(between) <= 1 and not between.isalnum()
        elif joins:
            found[-1] = found[-1][0], old_at[j], found[-1][2], new_at[m]
        else:
            found.append((old_at[i], old_at[j], new_at[k], new_at[m]))
    return found


def marked(spans: Row, stretches: list[Stretch], style: str) -> Row:
    """The spans with `style` laid over the stretches, which are in order and apart."""
    if not stretches:
        return spans
    row: list[Span] = []
    at, left = 0, stretches[::-1]
    for own, text in spans:
        done = 0
        while left and left[-1][0] < at + len(text):
            start, end = max(left[-1][0] - at, 0), min(left[-1][1] - at, len(text))
            row += (own, text[done:start]), (f"{own} {style}", text[start:end])
            done = end
            if left[-1][1] > at + len(text):
                break
            left.pop()
        row.append((own, text[done:]))
        at += len(text)
    return tuple([span for span in row if span[1]])
