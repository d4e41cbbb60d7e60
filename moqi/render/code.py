"""Colours source code with pygments, a few lines at a time.

A lexer can only start from the top, which is too slow for the end of a long listing. So a
listing is cut into sections, at blank lines before unindented code where it can be, and only the
sections that are looked at are lexed. A string or comment that is open at a cut is reopened.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from moqi.host.regex import regex
from moqi.text.clean import clean
from moqi.text.rows import Row, Span

if TYPE_CHECKING:
    from pygments.lexer import Lexer

MAX_SECTION_LINES = 100
MAX_SECTION_CHARACTERS = 4000
MAX_LINE = 500  # longer lines are data, and some lexers take seconds over them

_ALIASES = {
    "jsonc": "json5",
    "svelte": "html",
    "yml": "yaml",
    "env": "bash",
    "shell-script": "bash",
    "mjs": "javascript",
    "cjs": "javascript",
    "h": "c",
    "m": "objective-c",
    "mod": "text",
    "conf": "ini",
}
_PLAIN = frozenset({"", "text", "txt", "plain", "plaintext", "output", "log", "mermaid"})
_ROLES = {
    "Comment": "code.comment",
    "Comment.Preproc": "code.keyword",
    "Comment.PreprocFile": "code.string",
    "Keyword": "code.keyword",
    "Keyword.Type": "code.type",
    "Keyword.Constant": "code.number",
    "Literal.String": "code.string",
    "Literal.Number": "code.number",
    "Name.Attribute": "code.type",
    "Name.Builtin": "code.type",
    "Name.Class": "code.type",
    "Name.Constant": "code.number",
    "Name.Decorator": "code.function",
    "Name.Exception": "code.type",
    "Name.Function": "code.function",
    "Name.Tag": "code.function",
    "Operator": "code.operator",
    "Operator.Word": "code.keyword",
    "Generic.Deleted": "removed",
    "Generic.Inserted": "added",
    "Generic.Heading": "bold",
    "Generic.Subheading": "accent",
    "Generic.Prompt": "muted",
}
_CLOSERS = {'"""': '"""', "'''": "'''", "/*": "*/", "<!--": "-->", "`": "`"}
_ANY_DELIMITER = regex(r"\"\"\"|'''|/\*|\*/|<!--|-->|`")
_SKIPPED = r"""\\.|"(?>(?:\\.|[^"\\])*)"|'(?>(?:\\.|[^'\\])*)'|(?:^|\s)(?://|\#\s).*"""
_WIDE_GAP = regex(" {80}")


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    if language in _PLAIN:
        return None
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        name = _ALIASES.get(language, language)
        return get_lexer_by_name(name, stripnl=False, startinline=True)
    except ClassNotFound:
        return None


@lru_cache(maxsize=256)
def language_of(path: str) -> str:
    """The language that a file's name suggests, or ""."""
    name = path.rpartition("/")[2]
    suffix = name.rpartition(".")[2].lower()
    names = _file_names()
    if suffix in _ALIASES:
        return suffix
    return names.get(name) or (suffix if suffix in names else names.get(f"*.{suffix}", ""))


@cache
def _file_names() -> dict[str, str]:
    """Languages by alias and by file pattern. pygments' own look-up compiles every pattern."""
    from pygments.lexers import get_all_lexers

    names: dict[str, str] = {}
    for _, aliases, patterns, _ in get_all_lexers(plugins=False):
        for key in (*patterns, *aliases) if aliases else ():
            names.setdefault(key, aliases[0])
    return names


@cache
def _role(token: tuple[str, ...]) -> str:
    return _ROLES.get(".".join(token)) or (_role(token[:-1]) if token else "")


def _lex(lexer: Lexer, text: str) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    for token, value in lexer.get_tokens(text + "\n"):
        role = _role(token)
        for index, part in enumerate(value.split("\n")):
            if index:
                lines.append([])
            line = lines[-1]
            if line and (line[-1][0] == role or part.isspace()):
                line[-1] = (line[-1][0], line[-1][1] + part)
            elif part:
                line.append((role, part))
    return lines


@lru_cache(maxsize=64)
def _openers(lexer: Lexer) -> re.Pattern[str]:
    """Finds what opens a string or comment of several lines. The lexer knows which marks do."""

    def spans_lines(opener: str) -> bool:
        middle = _lex(lexer, f"{opener}\nx = 1\n{_CLOSERS[opener]}")[1:2]
        return middle in ([[("code.string", "x = 1")]], [[("code.comment", "x = 1")]])

    found = "|".join(re.escape(opener) for opener in _CLOSERS if spans_lines(opener))
    return re.compile(f"({found or '(?!)'})|{_SKIPPED}")


def _left_open(lexer: Lexer, line: str, opener: str) -> str:
    """The string or comment that is open after `line`, given the one open before it."""
    at = 0
    while True:
        if opener:
            end = line.find(_CLOSERS[opener], at)
            if end < 0:
                return opener
            at = end + len(_CLOSERS[opener])
        found = _openers(lexer).search(line, at)
        if not found:
            return ""
        at, opener = found.end(), found[1] or ""


class Listing:
    """Lines of code in one language. It may grow, and is coloured only where it is read."""

    def __init__(self, language: str, lines: list[str] | None = None) -> None:
        self.language = language
        self._lexer = _lexer(language)
        self._lines: list[str] = []
        self._open = [""]  # the string or comment open before each line, and after the last
        self._starts = [0]  # of the sections
        self._size = 0  # of the last section
        self._sections: dict[int, list[Row]] = {}
        self._alone: dict[int, Row] = {}
        for line in lines or ():
            self.add(line)

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, line: str) -> None:
        lines, opener = self._lines, self._open[-1]
        at_top = lines and not lines[-1] and not opener and line[:1].strip()
        full = len(lines) - self._starts[-1] >= MAX_SECTION_LINES
        if at_top or full or self._size > MAX_SECTION_CHARACTERS:
            self._starts.append(len(lines))
            self._size = 0
            self._alone.clear()
        lines.append(line)
        self._size += len(line)
        if self._lexer and _ANY_DELIMITER.search(line) and len(line) <= MAX_LINE:
            opener = _left_open(self._lexer, line, opener)
        self._open.append(opener)

    def line(self, index: int, *, growing: bool = False) -> Row:
        """One line's spans. In a `growing` listing the lines of the last section are lexed one
        by one, so that a new line costs no more than itself."""
        section = bisect_right(self._starts, index)
        start, last = self._starts[section - 1], section == len(self._starts)
        if growing and last:
            if index not in self._alone:
                self._alone[index] = self._colour(
                    [self._lines[index]], *self._open[index : index + 2]
                )[0]
            return self._alone[index]
        end = len(self._lines) if last else self._starts[section]
        if len(self._sections.get(start, ())) != end - start:
            lines = self._lines[start:end]
            self._sections[start] = self._colour(lines, self._open[start], self._open[end])
        return self._sections[start][index - start]

    def next_line(self, line: str) -> Row:
        """The spans of a line that is not yet whole."""
        before = self._open[-1]
        after = _left_open(self._lexer, line[:MAX_LINE], before) if self._lexer else ""
        return self._colour([line], before, after)[0]

    def _colour(self, lines: list[str], before: str, after: str) -> list[Row]:
        texts = [clean(line).replace("\n", " ") for line in lines]
        if self._lexer is None:
            return [(("", text),) for text in texts]
        safe = [text if _worth_lexing(text) else "" for text in texts]
        source = "\n".join(([before] if before else []) + safe + [_CLOSERS.get(after, "")])
        lexed = _lex(self._lexer, source)[bool(before) :] + [[]] * len(texts)
        # A lexer's output is used only where it spells the line exactly.
        return [
            tuple(spans) if "".join([part for _, part in spans]) == text else (("", text),)
            for text, spans in zip(texts, lexed, strict=False)
        ]


def _worth_lexing(line: str) -> bool:
    return len(line) <= MAX_LINE and not line.isspace() and not _WIDE_GAP.search(line)
