"""The screen itself: a title, the file list, the diff, and a row of keys.

It takes every key, and in order. One that needs a file which has not been compared yet, or that
comes during other work, waits with those after it.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from moqi.app.clipboard import Copier
from moqi.app.diffs.document import DiffDocument, DiffEntry, NotCompared, SearchWaits
from moqi.app.diffs.file_list import FileList, file_picker
from moqi.app.diffs.frame import DiffColumns, diff_title_row, help_rows
from moqi.app.diffs.loading import SCREENFUL, DiffLoader
from moqi.app.diffs.reading import DiffReader, table
from moqi.app.diffs.view import NOWHERE, Bookmark, DiffView, note_lines
from moqi.app.panels.modals import Modal, Pane
from moqi.app.panels.pager import Pager
from moqi.app.panels.parts import input_row, keys_row
from moqi.editor.editor import Editor
from moqi.errors import MoqiError
from moqi.host.tasks import spawn
from moqi.launch.review.files import ChangeSet, ReviewFile
from moqi.text.clean import clean, one_line
from moqi.text.language import t
from moqi.text.rows import BLANK, Row, clip, width
from moqi.text.wrap import wrap

T = TypeVar("T")

_PREFIXES = ("g", "z", "[", "]")
_LARGEST_COUNT = 10**7


class DiffScreen(Modal[bool]):
    full_screen = True
    help: Sequence[tuple[str, str]] = (  # keys, and the name of what they do
        *(("j k  ↓ ↑", "line"), ("ctrl+d ctrl+u", "half_page"), ("ctrl+f ctrl+b", "page")),
        *(("gg G", "ends"), ("12G", "number"), ("]c [c  J K", "hunk"), ("]f [f  → ←", "file")),
        *(("f", "files"), ("/  n N", "search"), ("+ -", "context"), ("w", "whole")),
        *(("v", "select"), ("y", "copy")),
        *(("enter", "open"), ("za", "fold"), ("s", "columns"), ("F", "list"), ("r", "refresh")),
    )

    def __init__(
        self,
        title: str,
        load: Callable[[], Awaitable[ChangeSet]],
        copier: Copier,
        notes: Sequence[str] = (),
    ) -> None:
        """`notes` are shown above the diff. Keys given by `bind` come before its own."""
        super().__init__()
        self.title, self._load, self._notes = title, load, notes
        self._copier = copier
        self.view = DiffView(DiffDocument(self.pinned), self.under)
        self.reader, self._columns = DiffReader(self.view), DiffColumns(self.view)
        self.start = NOWHERE  # where the cursor goes when there first are files
        self.takes: Callable[[str], None] | None = None  # every key, while something is typed
        self.file_keys = self.reader.keys | table(
            ("/", lambda _: self._begin_search()),
            ("enter", lambda _: self.reader.open()),
            ("v V", lambda _: self._select()),
            ("y", lambda _: self._yank()),
            ("f", lambda _: self._choose_file()),
            ("F", lambda _: self._columns.toggle_list()),
            ("s", lambda _: self._columns.toggle_split()),
        )
        self.keys = table(  # these work with no file too
            ("q", lambda _: self.close()),
            ("esc ctrl+c", lambda _: self._back()),
            ("? f1", lambda _: self._show_help()),
            ("r", lambda _: self.work(self.reload())),
        )
        self._loader = DiffLoader(self.view, self._go_on)
        self._message: Row = ()  # in place of the keys, until the next is pressed
        self._query: Editor | None = None
        self._trouble = ""  # why there are no changes to show
        self._count, self._prefix = 0, ""
        self._over: tuple[Modal[Any], Callable[[Any], object]] | None = None
        self._over_from = 0  # its first row
        self._pressed = (0, 0)  # where the mouse last went down
        self._drags_lines = False  # it has left that row since
        self._held: deque[Callable[[], object]] = deque()
        self._working: asyncio.Task[None] | None = None
        loading = spawn(self._loader.run())
        self.answer.add_done_callback(lambda _: loading.cancel())
        self.work(self.reload())

    @property
    def changes(self) -> ChangeSet | None:
        return self._loader.changes

    @property
    def files(self) -> list[ReviewFile]:
        return self.view.document.files

    @property
    def is_idle(self) -> bool:
        """Whether the diff may change without upsetting what the user is doing."""
        return not (self.takes or self._over or self.view.anchor)

    def bookmark(self) -> Bookmark:
        return self.view.bookmark() if self.files else self.start

    # For a screen that adds to this one.

    def pinned(self, file: ReviewFile) -> Iterable[int]:
        """New lines that show however far they are from a change."""
        return ()

    def under(self, file: ReviewFile, entry: DiffEntry, cells: int) -> list[Row]:
        return []

    def badge(self, file: ReviewFile) -> Row:
        return ()

    def corner(self, cells: int) -> Row:
        """The right end of the title."""
        return ()

    def key_hints(self) -> list[tuple[str, str]]:
        own = (("]c", "hunk"), ("→", "file"), ("f", "files"), ("/", "search"), ("+", "context"))
        return [(key, t(f"review.hint_{name}")) for key, name in own] if self.files else []

    def bottom(self, cells: int, height: int) -> Pane:
        if self._query:
            row, column = input_row(self._query, cells)
            return Pane([(("accent", "/ "), *row[1:])], (column, 0))
        if isinstance(waits := self._loader.wanted, SearchWaits):
            where = f"{waits.index + 1}/{len(self.files)}"
            return Pane([keys_row([("esc", t("review.hint_stop_search"))], cells, where)])
        if self._message:
            return Pane(wrap(self._message, cells)[:3])
        where = f"{self.view.cursor.file + 1}/{len(self.files)}" if self.files else ""
        last = [("?", t("review.hint_keys")), ("q", t("picker.back"))]
        hints, room = [*self.hints, *self.key_hints()], cells - len(where) - 2
        while hints and sum(width(key + words) + 4 for key, words in hints + last) > room:
            hints.pop()
        typed = f"{self._count or ''}{self._prefix}".rjust(len(where))
        return Pane([keys_row(hints + last, cells, typed if typed.strip() else where)])

    # Work, and the keys that wait for it.

    def soon(self, act: Callable[[], object]) -> None:
        """Do it after the keys that wait. It is tried again if it raises `NotCompared`."""
        self._held.append(act)
        self._go_on()

    def work(self, job: Coroutine[Any, Any, None]) -> None:
        """Keys wait until it is done. A `MoqiError` from it is shown."""

        async def run() -> None:
            try:
                await self._reported(job)
            finally:
                self._working = None
            self._go_on()

        self._working = spawn(run())

    async def _reported(self, job: Coroutine[Any, Any, None]) -> None:
        try:
            await job
        except MoqiError as error:
            self.say(str(error), "warning")

    def say(self, text: str, style: str = "") -> None:
        self._message = ((style, one_line(text)),)

    def ask(self, modal: Modal[T], then: Callable[[T], object]) -> None:
        """Show a picker or pager over the diff. `then` gets the answer, if there is one."""
        modal.redraw, self._over = self.redraw, (modal, then)

    async def reload(self) -> None:
        """The cursor stays at its line, if that is still there."""
        view = self.view
        mark = self.bookmark()
        try:
            changes = await self._load()
        except MoqiError as error:
            self._loader.changes, view.document.files, self._trouble = None, [], str(error)
            view.anchor = None
            return
        paths = [file.path for file in changes.files]
        if paths[mark.file : mark.file + 1] != [mark.path]:
            same_scope = self.changes and self.changes.scope == changes.scope
            index = max(min(mark.file, len(paths) - 1), 0) if same_scope else 0
            mark = mark._replace(file=paths.index(mark.path) if mark.path in paths else index)
        await asyncio.to_thread(changes.compare_from, mark.file, SCREENFUL)
        self._loader.changes, view.document.files, self._trouble = changes, changes.files, ""
        self._columns.file_list = FileList(changes.files)
        view.notes = [*self._notes, *changes.notes]
        view.syntax.clear()
        view.anchor = None
        if paths:
            view.return_to(mark)
            if paths[mark.file] != mark.path or mark == self.start:
                view.above = view.height // (4 if mark.file or mark.path else 2)

    def _go_on(self) -> None:
        self._loader.wanted = None
        while self._held and not self._working and not self.answer.done():
            act = self._held.popleft()
            try:
                act()
            except NotCompared as wanted:
                self._held.appendleft(act)
                self._loader.wanted = wanted
                self._loader.wake()
                break
            except MoqiError as error:
                self.say(str(error), "warning")
        self.redraw()

    # Input.

    def key(self, key: str) -> bool:
        alone = key in ("q", "esc") and len(self._held) == 1  # or it may end a comment typed ahead
        if isinstance(self._loader.wanted, SearchWaits) and (alone or key == "ctrl+c"):
            self._held.clear()
            self._count, self._prefix = 0, ""
        leaves = key == "ctrl+c" or (key in ("q", "esc") and not self._held)
        if leaves and (self._working or self._held) and not self.takes:
            self.close()
        else:
            self.soon(partial(self._press, key))
        return True

    def paste(self, text: str) -> bool:
        self.soon(partial(self.pasted, text))
        return True

    def pasted(self, text: str) -> None:
        if self._over:
            self._over[0].paste(text)
        elif self._query:
            self._query.insert_line(text)
            self.reader.search_for(self._query.text)

    def click(self, kind: str, button: int, x: int, y: int) -> bool:
        if self._over:
            self._over[0].click(kind, button, x, y - self._over_from)
            self._take_answer()
            self._go_on()
            return True
        if kind == "press":
            self._pressed, self._drags_lines = (x, y), False
        if self.takes or self._working:
            return False
        if (
            kind == "drag"
            and y != self._pressed[1]
            and self._pressed[0] >= self._columns.list_cells
        ):
            self._drags_lines = bool(self.files)
        if kind == "press" or (kind == "drag" and self._drags_lines):
            self.soon(partial(self.clicked, kind == "drag", x, y))
        elif kind == "release" and self._drags_lines:
            self.soon(self._copy_dragged)
        return self._drags_lines  # within a row, the words are selected as in any panel

    def _copy_dragged(self) -> None:
        """The lines stay selected. From the left of two columns, they are the old ones."""
        view = self.view
        if self.files and view.anchor:
            middle = self._columns.list_cells + 2 + view.width // 2
            self._copy(old=view.layout.split and self._pressed[0] < middle)

    def _yank(self) -> None:
        self._copy()
        self.view.anchor = None

    def _copy(self, old: bool = False) -> None:
        """No key waits for the clipboard."""
        copying = spawn(self._reported(self._copier.copy_text(self.view.selected_text(old))))
        copying.add_done_callback(lambda _: self.redraw())

    def _select(self) -> None:
        self.view.anchor = None if self.view.anchor else self.view.cursor

    def clicked(self, drags: bool, x: int, y: int) -> None:
        view, row = self.view, y - 1
        if not self.files or row < 0:
            return
        self._message = ()
        if x < self._columns.list_cells:
            file = self._columns.file_list.file_at(row)
            if not drags and row < view.height and file is not None:
                self.reader.go_to_file(file)
        elif row < len(shown := view.on_screen):
            spot, was = shown[row], view.cursor
            if drags and (spot.file != was.file or spot == was):
                return
            view.anchor = (view.anchor or was) if drags else None
            view.jump(spot, shown.index(spot) if spot != was else view.above)
            view.on_screen = shown
            if not drags and (view.entry.kind == "gap" or spot == was):
                self.reader.open()

    def _press(self, key: str) -> None:
        self._message = ()
        if self._over:
            self._over[0].key(key)
            self._take_answer()
        elif self.takes:
            self.takes(key)
        elif self._prefix or not self._run_bound(key):
            self._command("space" if key == " " else key)

    def _take_answer(self) -> None:
        if self._over and self._over[0].answer.done():
            (modal, then), self._over = self._over, None
            if (answer := modal.answer.result()) is not None:
                self._held.appendleft(partial(then, answer))

    def _command(self, key: str) -> None:
        count, prefix = self._count, self._prefix
        if not prefix and key.isascii() and key.isdigit():
            self._count = min(10 * count + int(key), _LARGEST_COUNT)
        elif not prefix and key in _PREFIXES:
            self._prefix = key
        else:
            self._count, self._prefix = 0, ""
            keys = self.keys | self.file_keys if self.files else self.keys
            try:
                if (act := keys.get(prefix + key)) and not (count and key == "esc"):
                    act(count)
            except NotCompared:
                self._count, self._prefix = count, prefix
                raise

    def _back(self) -> None:
        if self.view.anchor:
            self.view.anchor = None
        elif self.view.pattern:
            self.view.pattern = None
        else:
            self.close()

    def _begin_search(self) -> None:
        def take(key: str) -> None:
            if key in ("enter", "esc", "ctrl+c") or (key == "backspace" and not query.text):
                self.takes = self._query = None
                if key != "enter" or not query.text:
                    self.view.pattern = before
                if key == "enter" and self.view.pattern:
                    self._held.appendleft(partial(self.reader.find, 1))
            else:
                query.key(key)
                self.reader.search_for(query.text)

        before, query = self.view.pattern, Editor()
        self.takes, self._query = take, query

    def _choose_file(self) -> None:
        self.ask(file_picker(self.files, self.view.cursor.file), self.reader.go_to_file)

    def _show_help(self) -> None:
        self.ask(Pager(t("review.help"), partial(help_rows, self.help)), lambda _: None)

    # Drawing.

    def pane(self, width: int, height: int) -> Pane:
        bottom = self.bottom(width, height)
        room = height - len(bottom.rows)
        title = (self.changes and self.changes.title) or self.title
        top = diff_title_row(title, self.files, self.corner, width)
        rows = [top, *self._body(width, room - 1)] if room > 1 else []
        if self._over:  # it covers the diff, which does not move for it
            bottom = self._over[0].pane(width, height)
            room = self._over_from = height - len(bottom.rows)
        rows = (rows + [BLANK] * room)[: max(room, 0)] + bottom.rows
        cursor = bottom.cursor and (bottom.cursor[0], max(room, 0) + bottom.cursor[1])
        self._loader.wake()
        return Pane([clip(row, width) for row in rows[:height]], cursor)

    def _body(self, cells: int, height: int) -> list[Row]:
        view = self.view
        if not self.files:
            said = self._trouble or t("diff.empty" if self.changes else "picker.loading")
            rows = [BLANK, *wrap([("" if self._trouble else "muted", clean(said))], cells), BLANK]
            return (rows + note_lines(view.notes if self.changes else [], cells))[:height]
        return self._columns.rows(cells, height, self.badge)
