"""What a program has drawn in its terminal, as plain lines.

It follows the codes with which prompts and menus redraw themselves, and drops the rest. Lines are
not wrapped, so that a secret stays in one piece for the redactor.
"""

from moqi.host.regex import regex

ROWS, COLUMNS = 50, 200
_LONGEST_LINE = 100_000
_LONGEST_CODE = 4096
_CODE = regex(
    r"\x1b\[([0-?]*)[ -/]*([@-~])|\x1b[\]P_^X][^\a\x1b]*(?:\a|\x1b\\)|\x1b[ -/]*[0-~]"
    r"|[\0-\b\n-\x1f\x7f]"
)
_UNFINISHED = regex(r"\x1b(?:\[[0-?]*[ -/]*|[\]P_^X][^\a\x1b]*\x1b?|[ -/]*)\Z")


class TerminalText:
    def __init__(self) -> None:
        self._lines = [""]
        self._given: list[str] = []  # the same rows, as `take` last saw them
        self._row = self._column = 0
        self._saved = (0, 0)
        self._held = ""
        self._gone: list[str] = []
        self._is_news = False  # a row that has gone was new, and so is all below it
        self._answers = ""
        self.hides_cursor = False

    @property
    def cursor_line(self) -> str:
        return self._lines[self._row]

    def feed(self, text: str) -> tuple[str, str]:
        """The new lines that have left the screen, and the terminal's answers to the program."""
        text, self._held, at = self._held + text, "", 0
        if unfinished := _UNFINISHED.search(text, max(len(text) - _LONGEST_CODE, 0)):
            text, self._held = text[: unfinished.start()], unfinished[0]
        for code in _CODE.finditer(text):
            self._put(text[at : code.start()])
            at = code.end()
            if code[2]:
                self._sequence(code[1], code[2])
            else:
                self._control(code[0])
        self._put(text[at:])
        result = "".join(f"{line}\n" for line in self._gone), self._answers
        self._gone, self._answers = [], ""
        return result

    def take(self) -> str:
        """The screen, from the first row that has changed since this was last called."""
        lines, given = self._lines, self._given
        changed = (n for n, line in enumerate(lines) if given[n : n + 1] != [line])
        first = 0 if self._is_news else next(changed, len(lines))
        self._given, self._is_news = list(lines), False
        return "\n".join(line.rstrip() for line in lines[first:])

    def _put(self, text: str) -> None:
        if not text:
            return
        if self._column > _LONGEST_LINE:
            self._move(self._row + 1, 0)
        line, column = self.cursor_line.ljust(self._column), self._column
        self._column += len(text)
        self._lines[self._row] = line[:column] + text + line[self._column :]

    def _move(self, row: int, column: int) -> None:
        self._row, self._column = max(row, 0), max(column, 0)
        self._lines += [""] * (self._row + 1 - len(self._lines))
        while len(self._lines) > ROWS:
            line, given = self._lines.pop(0), self._given.pop(0) if self._given else None
            self._row -= 1
            if self._is_news or line != given:
                self._is_news = True
                self._gone.append(line.rstrip())

    def _control(self, code: str) -> None:
        match code:
            case "\r":
                self._column = 0
            case "\n":
                self._move(self._row + 1, self._column)
            case "\b":
                self._move(self._row, self._column - 1)
            case "\x1bM":
                self._move(self._row - 1, self._column)
            case "\x1b7":
                self._saved = self._row, self._column
            case "\x1b8":
                self._move(*self._saved)

    def _sequence(self, parameters: str, final: str) -> None:
        if parameters == "?25":
            self.hides_cursor = final == "l"
        words = [*parameters.split(";"), ""]
        if not all(word.isdecimal() or not word for word in words):
            return
        first, second = (min(int(word[:6] or 0), COLUMNS) for word in words[:2])
        count, row, column, line = first or 1, self._row, self._column, self.cursor_line
        places = {
            "A": (row - count, column),
            "B": (row + count, column),
            "C": (row, min(column + count, max(len(line), COLUMNS - 1))),
            "D": (row, column - count),
            "E": (row + count, 0),
            "F": (row - count, 0),
            "G": (row, count - 1),
            "H": (count - 1, second - 1),
            "f": (count - 1, second - 1),
            "d": (count - 1, column),
            "u": self._saved,
        }
        if place := places.get(final):
            self._move(min(place[0], ROWS - 1), place[1])
        elif final in "JK":
            self._erase(first, whole_screen=final == "J")
        elif final in "@PX":
            blanks = "" if final == "P" else " " * count
            rest = line[column:] if final == "@" else line[column + count :]
            self._lines[row] = line[:column] + blanks + rest
        elif final == "s":
            self._saved = row, column
        elif final == "n" and first == 6:
            self._answers += f"\x1b[{row + 1};{min(column + 1, COLUMNS)}R"

    def _erase(self, part: int, whole_screen: bool) -> None:
        """0 is from the cursor on, 1 is up to it, and 2 is both."""
        row, column, line = self._row, self._column, self.cursor_line
        if part <= 2:
            self._lines[row] = (line[:column], " " * (column + 1) + line[column + 1 :], "")[part]
        if whole_screen and part in (0, 2):
            del self._lines[row + 1 :]
        if whole_screen and part in (1, 2):
            self._lines[:row] = [""] * row
