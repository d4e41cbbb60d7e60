"""Makes text from models, tools and files safe to draw: it stays text."""

import re
from collections.abc import Iterator

from moqi.host.regex import regex

TAB = 4
PLACEHOLDER = "\U0010eeee"  # kitty draws a part of an image in its place

_ESCAPE = regex(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # CSI
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # OSC and the other strings
    r"|\x1b[ -/]*[0-~]"
)
_BIDI = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_CONTROL = regex(f"[\x00-\x08\x0b-\x1f\x7f-\x9f{_BIDI}\ufeff{PLACEHOLDER}]")
_SEPARATOR = regex("[\u2028\u2029]")
_SURROGATE = regex("[\ud800-\udfff]")
# These count as printable, but look like a space or like nothing. Before a `#`, any of them would
# pass the rest of a command off as a comment. One selector after a symbol only makes it an emoji.
_UNSEEN = (
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0d\uffa0\ufffc"
    "\U0001d159\U000e0100-\U000e01ef]|(?<![\u203c-\u2bff\U0001f000-\U0001faff])[\ufe0e\ufe0f]"
)
_AFTER_PUNCTUATION = r"(?<![^\x00-@\[-`{-~])[^\x00-\x7f]"  # an accent here is on no letter


def scrub(text: str) -> str:
    """Replace half surrogate pairs, which can be neither saved nor sent."""
    try:
        if not text.isascii():
            text.encode("utf-16-le")  # many times faster than searching for one
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def disarm(text: str) -> str:
    """Drop escape sequences, control and bidi characters. Newlines and tabs stay."""
    return _CONTROL.sub("", _ESCAPE.sub("", _SEPARATOR.sub("\n", scrub(text))))


def clean(text: str) -> str:
    """Text to draw: disarmed, with tabs expanded. Newlines stay."""
    return text if text.isprintable() else disarm(text).expandtabs(TAB)


def one_line(text: str) -> str:
    """Clean text with each run of white space, newlines too, as one space."""
    return " ".join(clean(text).split())


def clean_output(text: str) -> str:
    """A command's output as a terminal would leave it: a carriage return starts its line over."""
    if "\r" in text:
        text = "\n".join(map(_last_written, text.split("\n")))
    return clean(text)


def _last_written(line: str) -> str:
    return next(filter(None, map(disarm, reversed(line.split("\r")))), "")


def reveal(text: str) -> str:
    """Spell out every invisible character but the newline and tab, for text that is approved."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() or c in "\n\t" else _spelled(c) for c in text)
    if not text.isascii():
        text = re.sub(_UNSEEN, lambda found: _spelled(found[0]), text)
        text = re.sub(_AFTER_PUNCTUATION, _spelled_if_a_mark, text)
    return text.expandtabs(TAB)


def _spelled(text: str) -> str:
    return "".join(f"<U+{ord(c):04X}>" for c in text)


def _spelled_if_a_mark(found: re.Match[str]) -> str:
    from unicodedata import category

    return _spelled(found[0]) if category(found[0]) in ("Mn", "Me") else found[0]


def split_lines(text: str) -> list[str]:
    """The lines, without their `\\n`. A form feed or U+2028 ends none, as for grep and git."""
    return text.removesuffix("\n").split("\n") if text else []


def in_parts(text: str) -> Iterator[str]:
    """Some whole lines at a time, since one call on megabytes holds up every other thread."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + 100_000) + 1 or len(text)
        yield text[start:end]
        start = end


def backticks(text: str, least: int) -> str:
    """A run of backticks that nothing in `text` can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
