"""A tab's unsent comments, each under the line that it is about."""

from moqi.app.diffs.document import DiffEntry
from moqi.app.flash import Flash
from moqi.launch.review.comments import Comment, CommentFile, landmarks, quoted
from moqi.launch.review.comparison import Comparison
from moqi.launch.review.files import ReviewFile
from moqi.launch.session import Session
from moqi.text.clean import clean, one_line
from moqi.text.language import t
from moqi.text.rows import Row, clip
from moqi.text.wrap import hang, wrap

_Line = tuple[bool, int]  # whether it is a removed one, and its index
_HEADING: _Line = (False, -1)
_INDENT, _WIDEST = 6, 100  # cells


class Comments:
    def __init__(self, session: Session, flash: Flash) -> None:
        self._file, self._flash = CommentFile(session.journal.id, session.cwd), flash
        self.all = self._file.load(not session.journal.saved, session.journal.header.lineage)
        self._is_saved = True
        self._placed: dict[ReviewFile, dict[_Line, list[Comment]]] = {}

    def add(self, comment: Comment) -> None:
        self.all.append(comment)
        self._placed.clear()
        self.save()

    def remove(self, *comments: Comment) -> None:
        self.all = [each for each in self.all if each not in comments]
        self._placed.clear()
        if comments:
            self.save()

    def save(self) -> None:
        try:
            self._file.save(self.all)
            self._is_saved = True
        except OSError as error:
            self._is_saved = False
            self._flash(t("review.not_saved", cause=error.strerror), "warning")

    def settle(self) -> None:
        """Drop those that have no text."""
        self.remove(*(each for each in self.all if not each.text.strip()))
        if not self._is_saved:  # the key that ended the comment has cleared the warning
            self.save()

    def close(self) -> None:
        self._file.close()

    def on_file(self, file: ReviewFile) -> list[Comment]:
        return [each for each in self.all if each.path == file.path]

    def placed(self, file: ReviewFile) -> dict[_Line, list[Comment]]:
        """One whose line is not in this diff goes under the heading."""
        if not self.all:
            return {}
        if file not in self._placed:
            lines: dict[_Line, list[Comment]] = {}
            for comment in self.on_file(file):
                lines.setdefault(_line_of(comment, file.comparison), []).append(comment)
            self._placed[file] = lines
        return self._placed[file]

    def at(self, file: ReviewFile, entry: DiffEntry) -> list[Comment]:
        if not (placed := self.placed(file)):
            return []
        lines = [(old, at) for old, at in ((True, entry.old), (False, entry.new)) if at >= 0]
        lines += [_HEADING] if entry.kind == "heading" else []
        return [comment for line in lines for comment in placed.get(line, ())]


def _line_of(comment: Comment, found: Comparison | None) -> _Line:
    if not (found and found.blocks):
        return _HEADING
    index = comment.find_in(found.old if comment.removed else found.new)
    if index is None:
        return _HEADING
    if comment.removed and not any(block.start <= index < block.end for block in found.blocks):
        return _HEADING
    return comment.removed, index


def new_comment(file: ReviewFile, found: Comparison, entries: list[DiffEntry]) -> Comment:
    """On those entries that are lines, or else on the whole file."""
    new = [entry.new for entry in entries if entry.new >= 0]
    if not (lines := new or [entry.old for entry in entries if entry.old >= 0]):
        return Comment(file.path)
    marks = landmarks(found.new if new else found.old, lines[-1])
    quote = quoted(_as_patch(found, entries))
    return Comment(file.path, "", lines[0] + 1, lines[-1] + 1, not new, quote, marks)


def _as_patch(found: Comparison, entries: list[DiffEntry]) -> list[str]:
    """Each line after its sign. A block's removed lines come first, also from two columns."""
    lines: list[str] = []
    added: list[str] = []
    for entry in entries:
        if entry.kind == "change":
            lines += [f"-{found.old[entry.old]}"] if entry.old >= 0 else []
            added += [f"+{found.new[entry.new]}"] if entry.new >= 0 else []
        elif entry.kind in ("same", "gap"):
            lines += [*added, f" {found.new[entry.new]}" if entry.kind == "same" else "…"]
            added = []
    return lines + added


def comment_rows(comment: Comment, adrift: bool, cells: int) -> list[Row]:
    """One that is `adrift` of its line shows what it was about."""
    indent = min(_INDENT, cells // 8)
    room, rows = min(cells - indent - 2, _WIDEST), []
    if adrift and comment.landmarks:
        was = t("review.adrift", line=comment.last, code=one_line(comment.landmarks[-1]))
        rows.append(clip((("muted", was),), room))
    elif (count := comment.last - comment.first + 1) > 1:
        rows.append(clip((("muted", t("review.on_lines", count=count)),), room))
    rows += wrap([("user", clean(comment.text))], room)
    bar: Row = (("", " " * indent), ("user", "┃ "))
    return hang(rows, bar, bar)
