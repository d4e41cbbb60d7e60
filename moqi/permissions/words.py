"""What bash makes of one word: quotes removed, then braces, `~` and globs expanded.

A variable or a `$(…)` leaves a slot in the word, to be filled once its value is known. A word that
depends on anything else is `Unclear`.
"""

import fnmatch
import glob
import itertools
import os
import re
from typing import NamedTuple

from moqi.host.regex import regex

MOST_MATCHES = 2000
MOST_LEVELS = 3
LONGEST_VALUE = 2**16

# No command that is judged holds these characters itself.
UNKNOWN = "\0"  # any text at all
SLOT = "\x01"  # outside quotes, where bash splits the value and expands its wildcards
QUOTED_SLOT = "\x02"

_PIECE = regex(
    r"""(?P<bare>[^ \t\n'"\\$`()<>|&;]+)
      | \\(?P<escaped>[^\n])
      | '(?P<single>[^']*)'
      | "(?P<double>(?>(?:[^"\\$`]|\\[^\n]|\$(?=[" |)?]))*))"
      | (?P<status>\$\?)""",
    re.VERBOSE,
)
_BRACES = regex(r"([^{}]*)\{([^{},]+(?:,[^{},]+){1,31})\}([^{}]*)")
_RANGE = regex(r"\{([1-9]\d{0,2}|0)\.\.([1-9]\d{0,2})\}")
_SLOTS = regex(f"[{SLOT}{QUOTED_SLOT}]")
_WILD = regex(r"[*?\[\\]")


class Unclear(Exception):
    """What the command will do cannot be told from its text."""


class VariableUse(NamedTuple):
    name: str
    trim: str = ""  # `#`, `##`, `%` or `%%`
    pattern: str = ""

    def trimmed(self, value: str) -> str:
        if not self.trim or UNKNOWN in value:
            return value
        if len(value) > 1000:
            return UNKNOWN
        sizes = range(len(value) + 1)
        for size in reversed(sizes) if len(self.trim) == 2 else sizes:
            at = size if "#" in self.trim else len(value) - size
            cut, kept = (value[:at], value[at:]) if "#" in self.trim else (value[at:], value[:at])
            if fnmatch.fnmatchcase(cut, self.pattern):
                return kept
        return value


class Substitution(NamedTuple):
    command: str


Slot = VariableUse | Substitution


class Word(NamedTuple):
    text: str
    pattern: str = ""  # for `glob`, if the word has wildcards outside quotes
    slots: tuple[Slot, ...] = ()


def read_word(source: str, slots: tuple[Slot, ...] = ()) -> list[Word]:
    """`source` has a `SLOT` for each of `slots`."""
    if slots:
        return [_unquote(source)._replace(slots=slots)]
    if (span := _RANGE.fullmatch(source)) and int(span[1]) <= int(span[2]):
        return [Word(str(number)) for number in range(int(span[1]), int(span[2]) + 1)]
    if not re.search(r"""['"\\$]""", source) and (braces := _BRACES.fullmatch(source)):
        head, choices, tail = braces.groups()
        return [_unquote(head + choice + tail) for choice in choices.split(",")]
    return [_unquote(source)]


def fill(word: Word, values: list[str]) -> list[Word]:
    """The words that it becomes with these values in its slots."""
    if not word.slots:
        return [word]
    if sum(map(len, values)) > LONGEST_VALUE:
        raise Unclear
    if word.text == SLOT:
        return [Word(piece) for piece in split(values[0])]
    for mark, value in zip(_SLOTS.findall(word.text), values, strict=True):
        if mark == SLOT and split(value) != [value]:
            raise Unclear
    if word.pattern and any(UNKNOWN in value for value in values):
        raise Unclear
    texts, patterns = iter(values), map(glob.escape, values)
    text = _SLOTS.sub(lambda _: next(texts), word.text)
    return [Word(text, _SLOTS.sub(lambda _: next(patterns), word.pattern))]


def split(value: str) -> list[str]:
    """The arguments that a value becomes outside quotes."""
    if _WILD.search(value):
        raise Unclear
    return re.findall(r"[^ \t\n]+", value)


def expand(word: Word, cwd: str) -> list[str]:
    """The arguments that a word becomes in `cwd`."""
    if not word.pattern:
        return [word.text]
    names = word.pattern.split("/")
    if sum("*" in name or "?" in name for name in names) > MOST_LEVELS:
        raise Unclear
    for name in names:
        if name.startswith(".") and name != ".." and fnmatch.fnmatchcase("..", name):
            raise Unclear  # older bash lets `.*` match the parent folder
    matches = list(itertools.islice(glob.iglob(word.pattern, root_dir=cwd), MOST_MATCHES + 1))
    if len(matches) > MOST_MATCHES:
        raise Unclear
    return sorted(matches) or [word.text]


def _unquote(source: str) -> Word:
    text = pattern = bare = ""  # `bare` has a space for each quoted piece
    at = 0
    while at < len(source):
        piece = _PIECE.match(source, at)
        if piece is None or piece.lastgroup is None:
            raise Unclear
        at, kind = piece.end(), piece.lastgroup
        value = piece[kind]
        if kind == "double":
            value = re.sub(r"""\\([$`"\\])|\$\?""", lambda found: found[1] or "0", value)
            if f"\\{SLOT}" in piece[kind]:
                raise Unclear
            value = value.replace(SLOT, QUOTED_SLOT)
        elif kind != "bare" and SLOT in value:  # the parser saw an expansion, where bash sees text
            raise Unclear
        elif kind == "status":
            value = "0"  # some number
        text += value
        pattern += value.replace("[", "[[]") if kind == "bare" else glob.escape(value)
        bare += value if kind == "bare" else " "
    if _expands_otherwise(bare):
        raise Unclear
    if bare.startswith("~"):
        home = os.path.expanduser("~")
        text, pattern = home + text[1:], glob.escape(home) + pattern[1:]
    return Word(text, pattern if "*" in bare or "?" in bare else "")


def _expands_otherwise(bare: str) -> bool:
    """Nested braces, ranges, character classes and the rarer uses of `~`; or a comment."""
    return (
        ("{" in bare and ("," in bare or ".." in bare))
        or ("[" in bare and "]" in bare)
        or bool(re.search(r"^~[^/]|[=:]~|^#", bare))
    )
