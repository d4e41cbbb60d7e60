"""Fenced code in a prompt, as a review's comments quote it. The rest is not Markdown."""

from moqi.host.regex import regex
from moqi.render.code import Listing
from moqi.render.lines import between_words
from moqi.text.rows import Row
from moqi.text.wrap import wrap

_FENCED = regex(r"(?m)^(`{3,}+)([\w+#-]*)\n((?!\1).*+(?>(?:\n(?!\1).*+)*))\n\1$")
_BAR: Row = (("frame", "│ "),)
_WRAPPED: Row = (("frame muted", "↳ "),)


def without_fences(text: str) -> str:
    return _FENCED.sub(r"\3", text)


def prompt_rows(text: str, style: str, cells: int) -> list[Row]:
    rows: list[Row] = []
    at = 0
    for block in _FENCED.finditer(text):
        if at < block.start():
            rows += wrap([(style, text[at : block.start() - 1])], cells)
        listing = Listing(block[2].lower(), block[3].split("\n"))
        for index in range(len(listing)):
            rows += between_words(_BAR, listing.line(index), cells, _WRAPPED, hang=0)
        at = block.end() + 1
    return rows + (wrap([(style, text[at:])], cells) if at <= len(text) else [])
