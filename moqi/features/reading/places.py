"""Opens what the transcript names: `path:line` in the editor, and a link in the browser."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any

from moqi.app import slots
from moqi.app.clipboard import Copier
from moqi.app.external_editor import ExternalEditor
from moqi.app.flash import Flash
from moqi.app.panels.item import Item
from moqi.app.panels.picker import Picker
from moqi.app.registry import action, command
from moqi.app.services import shared
from moqi.app.tabs import Tab, Tabs
from moqi.app.tasks import Tasks
from moqi.app.viewport import Position, Viewport
from moqi.errors import MoqiError
from moqi.features.reading.selection import Selection
from moqi.host.decode import decode, plain_lines
from moqi.host.paged import of_kind
from moqi.host.project import repository
from moqi.host.regex import regex
from moqi.protocol.cards import DiffCard, ReadCard, SearchCard
from moqi.render.row_text import visible_index
from moqi.text.clean import clean, one_line, split_lines
from moqi.text.language import t
from moqi.text.places import FilePlace, Resolve, named_places
from moqi.text.redact import redact
from moqi.text.rows import Row, Span, width
from moqi.transcript.entries import CallEntry, Entry, PromptEntry, ReplyEntry, ThoughtEntry

_MOST_PLACES = 500  # in the list
_MOST_TEXT = 100_000  # characters of one entry, from its end
_MOST_BYTES = 500_000  # of a file
_MOST_CALLS = 1000
_NEAR = 1000  # characters at each side of a click
_HUNK = regex(r"@@ -\S+ \+([0-9]+).*\n((?: .*\n)*)")


def _resolver(cwd: str, entries: Sequence[Entry]) -> Resolve:
    """A name is looked for in the folder and in the repository's root, and then among the files
    that the session has lately worked on, since a model often leaves out the folders."""
    folders = dict.fromkeys(filter(None, (cwd, repository(cwd))))
    known: dict[str, set[str]] = {}
    calls = islice(of_kind(entries, CallEntry, backwards=True), _MOST_CALLS)
    for path in (path for call in calls for path in _worked_on(call)):
        known.setdefault(os.path.basename(path), set()).add(os.path.join(cwd, path))

    @cache
    def resolve(name: str) -> str | None:
        whole = os.path.expanduser(name) if name.startswith("~/") else name
        paths = [os.path.join(folder, whole) for folder in folders]
        ending = [p for p in known.get(os.path.basename(name), ()) if p.endswith(f"/{name}")]
        found = next(filter(os.path.isfile, paths + (ending if len(ending) == 1 else [])), None)
        return found and os.path.normpath(found)

    return resolve


def _worked_on(call: CallEntry) -> list[str]:
    card = call.result.card if call.result else None
    if isinstance(card, DiffCard):
        return [file.path for file in card.files]
    return [card.path] if isinstance(card, ReadCard) else []


@command("open", yields=True)
async def open_place(argument: str, tab: Tab, editor: ExternalEditor) -> None:
    if not argument:
        await choose_place(tab, editor)
        return
    name, resolve = argument.removeprefix("@"), _resolver(tab.cwd, tab.transcript.entries)
    if path := resolve(name):
        await editor.open_at(path)
    elif named := next(named_places(name, resolve), None):
        await editor.open_at(*named.place)
    else:
        raise MoqiError(t("places.no_file", name=one_line(name[:200])))


@action("open_place", "ctrl+]", group="read")
async def choose_place(tab: Tab, editor: ExternalEditor) -> None:
    if not (items := await asyncio.to_thread(_newest_places, tab.transcript.entries[:], tab.cwd)):
        raise MoqiError(t("places.none"))
    if place := await tab.modals.ask(Picker(t("places.title"), items)):
        await editor.open_at(*place)


def _newest_places(entries: Sequence[Entry], cwd: str) -> list[Item[FilePlace]]:
    """Those of the last turn that has any: from its replies, and then from its calls."""
    resolve, end = _resolver(cwd, entries), len(entries)
    items: dict[tuple[str, int], Item[FilePlace]] = {}
    lines = lru_cache(maxsize=8)(_lines)
    for start in reversed(range(end)):
        if start and not isinstance(entries[start], PromptEntry):
            continue
        turn = list(entries[start:end])[::-1]
        turn.sort(key=lambda each: not isinstance(each, ReplyEntry))
        found = (each for entry in turn for each in _places(entry, resolve))
        for place, group in islice(found, _MOST_PLACES):
            path = place.path.removeprefix(cwd.rstrip("/") + "/")
            label = f"{path}:{place.line}" if place.line else path
            line = "".join(lines(place.path)[max(place.line - 1, 0) : place.line])
            detail = redact(line[:_NEAR].strip())
            items.setdefault(place[:2], Item(place, label, detail, t(f"places.{group}")))
        if items:
            break
        end = start
    return list(items.values())


def _places(entry: Entry, resolve: Resolve) -> Iterator[tuple[FilePlace, str]]:
    """Each with its group in the list."""
    card = entry.card if isinstance(entry, CallEntry) else None
    if isinstance(card, DiffCard):
        for file in card.files:
            if path := resolve(file.path):
                for hunk in _HUNK.finditer(file.patch):
                    yield FilePlace(path, int(hunk[1]) + hunk[2].count("\n")), "edits"
    elif isinstance(card, SearchCard):
        for hit in card.hits:
            if hit.line and (path := resolve(hit.path)):
                yield FilePlace(path, hit.line), "output"
    elif not isinstance(card, ReadCard) and not isinstance(entry, PromptEntry | ThoughtEntry):
        text = clean(entry.source[-_MOST_TEXT:])
        group = "replies" if isinstance(entry, ReplyEntry) else "output"
        yield from ((named.place, group) for named in named_places(text, resolve))


def _lines(path: str) -> list[str]:
    """Of the file's start, to show beside its places."""
    try:
        with open(path, "rb") as file:
            decoded = decode(file.read(_MOST_BYTES))
    except OSError:
        return []
    return split_lines(plain_lines(decoded.text)) if decoded else []


@shared
class PendingClick:
    """A click waits to see that it is not half of a double click, which only selects."""

    def __init__(self, tabs: Tabs, tasks: Tasks) -> None:
        self._tabs, self._tasks = tabs, tasks
        self._timer: asyncio.TimerHandle | None = None

    def start(self, act: Callable[[], Coroutine[Any, Any, None]]) -> None:
        def go() -> None:
            if tab is self._tabs.current:
                self._tasks.start(act())

        tab = self._tabs.current
        self._timer = asyncio.get_running_loop().call_later(slots.DOUBLE_SECONDS, go)

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()


@slots.click
def open_clicked(
    mouse: slots.Mouse,
    tab: Tab,
    pending: PendingClick,
    editor: ExternalEditor,
    copier: Copier,
    flash: Flash,
) -> bool:
    if mouse.kind == "press":
        pending.cancel()
    viewport = tab.viewport
    if (mouse.kind, mouse.area) != ("click", "transcript"):
        return False
    rows = viewport.rows(viewport.options, viewport.height)
    if mouse.row >= len(rows) or not (span := _span_at(rows[mouse.row], mouse.x)):
        return False
    at, words = viewport.places()[mouse.row], span[0].split()
    if url := next((word[1:] for word in words if word[0] == "@"), ""):
        pending.start(partial(browse, url, tab.cwd, copier, flash))
        return True
    heading = isinstance(viewport.entries[at.entry], CallEntry) and at.row == 0
    if not heading and (place := _place_at(viewport, at, mouse.x, tab.cwd, "link" in words)):
        pending.start(partial(editor.open_at, *place))
        return True
    return False


def _span_at(row: Row, x: int) -> Span | None:
    """The one in a cell, unless it is only decoration."""
    for span in row if x >= 0 else ():
        if (x := x - width(span[1])) < 0:
            return None if "frame" in span[0].split() or span[1].isspace() else span
    return None


def _place_at(viewport: Viewport, at: Position, x: int, cwd: str, label: bool) -> FilePlace | None:
    """Read from the whole line, as a path may be wrapped. A link's `label` stands for the
    destination that follows it."""
    cell, line = Selection(viewport, at, x, 1), Selection(viewport, at, x, 3)
    text = line.text()
    offset = visible_index(text, max(cell.start.visible - line.start.visible, 0))
    first = max(offset - _NEAR, 0)
    text, offset = text[first : offset + _NEAR], offset - first
    destination = text.find(" (", offset) + 2 if label else -1
    for place, span in named_places(text, _resolver(cwd, viewport.entries)):
        if offset in span or destination == span.start:
            return place
    return None


async def browse(url: str, cwd: str, copier: Copier, flash: Flash) -> None:
    """Where the user's browser is out of reach, as over SSH, the address is copied."""
    from moqi.host.browser import open_in_browser
    from moqi.host.clipboard import at_desktop

    if at_desktop() and await asyncio.to_thread(open_in_browser, url, cwd):
        flash(t("places.opened", url=url))
    else:
        await copier.copy_text(url)
