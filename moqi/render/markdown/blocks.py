"""Cuts Markdown into small pieces, a line at a time.

markdown-it can only parse a whole text, so a long list, fence or table would cost more with
each streamed word. CommonMark's block structure can be read line by line, and this scanner does
just that much. What is inside a piece is left to markdown-it, when the piece is drawn.

It departs from CommonMark where models do; docs/reading.md lists how.
"""

import re
from typing import Literal

from msgspec.structs import replace

from moqi.render.markdown.cells import alignments, split_cells
from moqi.render.markdown.fences import (
    OPENER,
    OPENER_AFTER_TEXT,
    Fence,
    dedent,
    indentation,
    language_in,
)
from moqi.render.markdown.pieces import QUOTE, Container, Kind, Piece

MAX_DEPTH = 24  # deeper markers are text
MAX_PARAGRAPH = 1500  # past this many characters, the next line starts a new piece
MAX_TABLE = 200  # past this many rows, the header is repeated and columns are measured afresh

_MARKS = frozenset(" \t>-+*_#`~=|:[0123456789")  # a line that starts otherwise is plain text
_ITEM = re.compile(r"([-+*]|[0-9]{1,9}[.)])(?:([ \t]+)|$)")
_TASK = re.compile(r"\[([ xX])\](?: +|$)")
_ALERT = re.compile(r" {0,3}\[!(note|tip|important|warning|caution)\](?![(\[]):?\s*", re.IGNORECASE)
_RULE = re.compile(r"([-*_])(?>(?:[ \t]*+\1){2,})[ \t]*$")
_HEADING = re.compile(r"(#{1,6})(?:[ \t]+|$)")
_UNDERLINE = re.compile(r"(?:=+|-+)[ \t]*$")
_DEFINITION = re.compile(r"""\[[^\[\]^][^\[\]]*\]:[ \t]*+\S++(?:[ \t]+["'(].*["')])?[ \t]*$""")


class Scanner:
    """Only the last piece ever changes, which makes a line cheap to take back."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.definitions: list[str] = []
        self.open: Literal["", "text", "table", "indented"] = ""  # what a line may continue
        self.fence: Fence | None = None
        self._containers: tuple[Container, ...] = ()
        self._continued = 0
        self._blanks = 0

    def mark(self) -> "Mark":
        return dict(vars(self)), len(self.pieces), self.pieces[-1:], len(self.definitions)

    def rewind(self, mark: "Mark") -> None:
        state, pieces, last, definitions = mark
        vars(self).update(state)
        self.pieces[pieces - len(last) :] = last
        del self.definitions[definitions:]

    def feed(self, line: str) -> None:
        if self.fence and self._fenced(self.fence, line):
            return
        line, depth = self._enter(line) if self._containers else (line, 0)
        if not line or line.isspace():
            self._leave(depth)
            self._blanks += 1
            self.open = "indented" if self.open == "indented" else ""
            return
        while line[0] in _MARKS and not (self.open == "text" and _in_formula(self.pieces[-1].text)):
            rest = self._marked(line, depth)
            if rest is None:
                return
            if rest is line:
                break
            line, depth = rest, len(self._containers)
            if not line.strip():
                if self._continued == depth:  # an alert's title has taken the line
                    return
                self._add("text", "")
                self.open = "text"
                return
        if "```" in line and (late := OPENER_AFTER_TEXT.fullmatch(line.rstrip())):
            self._plain(late[1], depth)
            self._leave(depth)
            self._open_fence(late[2], 0, late[3])
        else:
            self._plain(line, depth)

    def feed_rest(self, text: str) -> None:
        """Take more of a line that was too long to be one piece."""
        if self.fence and self.fence.language == "math":
            self._add("math", text)
        elif self.fence:
            self._add("code", text, self.fence.language, self.fence.first)
        elif self.open == "indented":
            self._add("code", text, "", self.pieces[-1].first)
        else:
            self._add("text", text)
            self.open = "text"
        self.pieces[-1] = replace(self.pieces[-1], gap=False, joined=True)

    def expect_table(self) -> None:
        """Take a last line that starts with a pipe for the header that it will likely be."""
        if self.open == "text":
            header = self.pieces[-1].text.rpartition("\n")[2]
            if header.startswith("|"):
                self._start_table("<" * len(split_cells(header)))

    def closer(self) -> str:
        """The marker of an open fence, unless the end of a container would close it anyway."""
        return self.fence.marker if self.fence and not self._containers else ""

    def _enter(self, line: str, most: int = MAX_DEPTH) -> tuple[str, int]:
        """The line without the marks of the containers that it continues, and their number."""
        containers = self._containers[:most]
        for depth, container in enumerate(containers):
            indent, body = indentation(line)
            if container.marker == QUOTE:
                if indent > 3 or not body.startswith(QUOTE):
                    return line, depth
                line = dedent(body[1:], 1)
            elif indent >= container.indent or not body:
                line = dedent(line, container.indent)
            elif indent >= container.inside:  # two spaces under "1. " are meant to nest
                held = self._containers
                self._containers = (
                    *held[:depth],
                    replace(container, indent=indent),
                    *held[depth + 1 :],
                )
                line = body
            else:
                return line, depth
        return line, len(containers)

    def _leave(self, depth: int) -> None:
        if depth < len(self._containers):
            self._containers = self._containers[:depth]
            self._continued = min(self._continued, depth)
            self.open = ""

    def _marked(self, line: str, depth: int) -> str | None:
        """Act on the line's first mark. Gives what follows a new container's marker, None if the
        line is used up, or the line itself if it is plain after all."""
        indent, body = indentation(line)
        if indent > 3 and (self.open == "indented" or not body.startswith("```")):
            if self.open == "text":
                return line
            self._indented(dedent(line, 4), depth)
            return None
        in_text = self.open == "text" and depth == len(self._containers)
        if (in_text and self._ends_text(body)) or self._leaf(body, indent, depth):
            return None
        if depth >= MAX_DEPTH:
            return line
        if body[0] == QUOTE and not body.startswith((">=", ">>> ")):
            self._leave(depth)
            return self._quote(dedent(body[1:], 1))
        item = _ITEM.match(body)
        if not item or (in_text and not body[item.end() :]):
            return line
        return self._item(item, indent, depth)

    def _quote(self, rest: str) -> str:
        alert = _ALERT.match(rest)
        self._push(Container(QUOTE, alert=alert[1].lower() if alert else ""))
        if not alert:
            return rest
        self._add("alert", alert[1].lower())
        return rest[alert.end() :]

    def _ends_text(self, body: str) -> bool:
        """Whether the line makes a heading or a table of the paragraph above."""
        last = self.pieces[-1]
        if _is_title(last.text.rstrip()) and _UNDERLINE.match(body):
            self.pieces[-1] = replace(last, kind="heading", info="#" if body[0] == "=" else "##")
            self.open = ""
            return True
        aligned = alignments(body)
        header = last.text.rpartition("\n")[2]
        if aligned and header.startswith("|") and "`" not in header:  # the rule may miscount
            aligned = aligned.ljust(columns := len(split_cells(header)), "<")[:columns]
        if aligned and "|" in header and len(split_cells(header, len(aligned))) >= len(aligned):
            self._start_table(aligned)
            return True
        return False

    def _leaf(self, body: str, indent: int, depth: int) -> bool:
        """Take a line that is a heading, rule or definition, or that opens a fence."""
        if body[0] == "#" and (found := _HEADING.match(body)):
            self._leave(depth)
            self._add("heading", _without_closing_hashes(body[found.end() :]), found[1])
        elif body[0] in "`~" and (found := OPENER.match(body)):
            self._leave(depth)
            self._open_fence(found[1], indent, found[2].strip())
        elif _RULE.match(body):
            self._leave(depth)
            self._add("rule", "")
        elif body[0] == "[" and self.open != "text" and _DEFINITION.match(body):
            self._leave(depth)
            self._add("definition", body)
            self.definitions.append(body)
        else:
            return False
        self.open = ""
        return True

    def _item(self, item: re.Match[str], indent: int, depth: int) -> str:
        marker, rest = item[1], item.string[item.end() :]
        spaces = len(item[2] or "")
        if not rest or spaces > 4:
            rest, spaces = item.string[len(marker) + 1 :], 1
        number = int(marker[:-1]) if len(marker) > 1 else None
        if number is not None and depth < len(self._containers):
            before = self._containers[depth]
            if before.marker == marker and before.number is not None:  # 1. 1. 1.
                number = before.number + 1
        done = None
        if task := _TASK.match(rest):
            rest, done = rest[task.end() :], task[1] != " "
        self._leave(depth)
        self._push(Container(marker, indent + len(marker) + spaces, indent + 2, number, done))
        return rest

    def _push(self, container: Container) -> None:
        self._containers += (container,)
        self.open = ""

    def _plain(self, line: str, depth: int) -> None:
        indent, text = indentation(line)
        if text.startswith(("|", "**")):  # a table or a label, and no part of the item above
            self._leave(depth)
        if self.open == "text" and len((last := self.pieces[-1]).text) < MAX_PARAGRAPH:
            lead = " " * indent if indent > 1 and depth == len(self._containers) else ""
            self.pieces[-1] = replace(
                last, text=f"{last.text}\n{lead}{text}" if last.text else text
            )
            return
        if self.open != "text":
            self._leave(depth)
        if self.open == "table" and "|" in text and self._is_row(text):
            self._table_row(text)
        else:
            self._add("text", text)
            self.open = "text"

    def _start_table(self, aligned: str) -> None:
        last = self.pieces[-1]
        above, _, header = last.text.rpartition("\n")
        if above:
            self.pieces[-1] = replace(last, text=above)
            self._add("header", header, aligned, len(self.pieces))
        else:
            first, gap = (
                len(self.pieces) - 1,
                last.gap or (len(self.pieces) > 1 and not last.containers),
            )
            self.pieces[-1] = replace(last, kind="header", info=aligned, first=first, gap=gap)
        self.open = "table"

    def _is_row(self, text: str) -> bool:
        bordered = self.pieces[self.pieces[-1].first].text.startswith("|")
        return not bordered or text[0] == "|" or text.rstrip()[-1] == "|"

    def _table_row(self, text: str) -> None:
        header = self.pieces[self.pieces[-1].first]
        if len(self.pieces) - header.first > MAX_TABLE:
            self._add("header", header.text, header.info, len(self.pieces))
        self._add("row", text, header.info, self.pieces[-1].first)

    def _open_fence(self, marker: str, indent: int, info: str) -> None:
        if language_in(info) == "math":
            self._add("math", "")
        elif info or self._continued < len(self._containers):
            self._add("label", info)
        else:
            self._blanks = 1
        column = indent + sum(each.indent for each in self._containers[self._quoted() :])
        self.fence = Fence(marker, language_in(info), len(self.pieces), column, column)
        self.open = ""

    def _quoted(self) -> int:
        """The number of containers up to and including the innermost quote."""
        return max((n for n, c in enumerate(self._containers, 1) if c.marker == QUOTE), default=0)

    def _fenced(self, fence: Fence, line: str) -> bool:
        """Take a line of code, unless it has left the quote or is the list's next item."""
        if self._containers:
            quoted = self._quoted()
            line, depth = self._enter(line, quoted)
            if depth < quoted or any(_is_next_item(line, c) for c in self._containers[quoted:][:1]):
                self.fence = None
                return False
        self.fence = fence.after(line)
        if self.fence and fence.language == "math":
            self._math(line)
        elif self.fence:
            self._add("code", dedent(line, self.fence.indent), fence.language, fence.first)
        return True

    def _math(self, line: str) -> None:
        last = self.pieces[-1]
        if len(last.text) < MAX_PARAGRAPH:
            self.pieces[-1] = replace(last, text=f"{last.text}\n{line}" if last.text else line)
        else:
            self._add("math", line)

    def _indented(self, text: str, depth: int) -> None:
        self._leave(depth)
        first = len(self.pieces)
        if self.open == "indented":
            first, blanks, self._blanks = self.pieces[-1].first, self._blanks, 0
            for _ in range(blanks):
                self._add("code", "", "", first)
        self._add("code", text, "", first)
        self.open = "indented"

    def _add(self, kind: Kind, text: str, info: str = "", first: int = 0) -> None:
        containers = self._containers
        gap = bool(self.pieces) and (self._blanks > 0 or self._stands_apart(kind, first))
        self.pieces.append(Piece(kind, text, containers, self._continued, gap, info, first))
        self._continued, self._blanks = len(containers), 0

    def _stands_apart(self, kind: Kind, first: int) -> bool:
        """Whether a piece needs a blank row above it although the source has none."""
        last = self.pieces[-1]
        if kind == "row" or (kind == "code" and (first < len(self.pieces) or last.kind == "label")):
            return False
        if self._continued or (self._containers and last.containers):
            return False
        return kind not in ("text", "definition") or last.kind not in ("text", "definition")


Mark = tuple[dict[str, object], int, list[Piece], int]


def _is_title(text: str) -> bool:
    """Under a sentence or several lines, `---` is meant as a rule."""
    return 0 < len(text) <= 100 and "\n" not in text and text[-1] not in ".。!！:："


def _in_formula(text: str) -> bool:
    """Whether a paragraph ends inside a formula, where a line may start with `-` or `=`."""
    if "$$" not in text and "\\" not in text:
        return False
    starts = [line.strip() for line in text.split("\n")]
    if text.count("$$") % 2:
        return any(each == "$$" or (each[:2] == "$$" and "\\" in each) for each in starts)
    opened = sum(each == "\\[" or each.startswith(("\\[ ", "\\begin{")) for each in starts)
    return opened > text.count("\\]") + text.count("\\end{")


def _is_next_item(line: str, container: Container) -> bool:
    indent, body = indentation(line)
    item = _ITEM.match(body)
    return item is not None and indent < container.inside and item[1][-1] == container.marker[-1]


def _without_closing_hashes(title: str) -> str:
    bare = title.rstrip().rstrip("#")
    return bare.rstrip() if not bare or bare[-1] in " \t" else title.rstrip()
