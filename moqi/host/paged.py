"""A list that grows for as long as a session lasts, and keeps only its end in memory.

Older items are pickled, a page at a time, into a file that has no name, so nobody else can open it
and it goes with the process. The session's log would not do: it lacks what was only shown, and
other programs may replace it. While the disk refuses a page, its items stay in memory.
"""

import contextlib
import itertools
import os
import threading
import weakref
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar, overload

from moqi.host.bookkeeping import write_record
from moqi.host.files import place

T = TypeVar("T")
Kind = type | tuple[type, ...]

KEPT = 256  # items at the end
PAGE_ITEMS = 128
PAGE_BYTES = 250_000  # so that no page takes long to write or read
_PAGES_CACHED = 6
_SKIPPED = 32  # chances to write a page, after one that came to nothing


class Paging(Generic[T]):
    """How items of one sort go into pages. They must not change once they are there."""

    def can_leave(self, item: T) -> bool:
        return True

    def can_start_page(self, item: T) -> bool:
        """If not, it joins the page before, unless that is far too large already."""
        return True

    def left(self, page: list[T]) -> None:
        """These have just been written."""

    def returned(self, page: list[T]) -> None:
        """These have just been read."""


class Paged(Sequence[T]):
    """Only its owner changes it, through `recent`. To read it in a thread, pass `paged[:]`, which
    costs no reading. An item that takes weak references keeps its identity while it is held."""

    def __init__(self, recent: list[T], paging: Paging[T] | None = None) -> None:
        self.recent = recent
        self._pages = _Pages(paging or Paging())
        self._page_count = self._away = 0
        self._to_skip = 0

    def page_out(self, final: int) -> int:
        """Write one page, if it is due, of the first `final` of `recent`. Returns its length."""
        final = min(final, len(self.recent) - KEPT)
        if final < PAGE_ITEMS:
            return 0
        if self._to_skip:
            self._to_skip -= 1
            return 0
        count = 0
        with contextlib.suppress(OSError):
            count = self._pages.write(self.recent, final)
        if not count:
            self._to_skip = _SKIPPED
            return 0
        del self.recent[:count]
        self._page_count += 1
        self._away += count
        self._to_skip = count // 8  # or a long backlog would all go in one burst of new items
        return count

    def __len__(self) -> int:
        return self._away + len(self.recent)

    @overload
    def __getitem__(self, at: int) -> T: ...

    @overload
    def __getitem__(self, at: slice) -> Sequence[T]: ...

    def __getitem__(self, at: int | slice) -> T | Sequence[T]:
        if not (away := self._away):
            return self.recent[at]
        places = range(len(self))[at]
        if isinstance(places, int):
            return self.recent[places - away] if places >= away else self._pages.item(places)
        if places.start or places.step != 1 or places.stop < away:
            return [self[each] for each in places]
        start = Paged(self.recent[: places.stop - away])
        start._pages, start._page_count, start._away = self._pages, self._page_count, away
        return start

    def __iter__(self) -> Iterator[T]:
        pages = map(self._pages.read, range(self._page_count))
        return itertools.chain(itertools.chain.from_iterable(pages), self.recent.copy())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Paged) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def places_of(self, kind: Kind, backwards: bool) -> Iterator[tuple[int, T]]:
        recent = _of_kind(self.recent, kind, backwards, self._away)
        older = self._pages.of_kind(kind, backwards, self._page_count)
        return itertools.chain(recent, older) if backwards else itertools.chain(older, recent)


def of_kind(items: Sequence[Any], *kinds: type[T], backwards: bool = False) -> Iterator[T]:
    return (item for _, item in places_of(items, kinds, backwards))


def places_of(
    items: Sequence[Any], kind: Kind, backwards: bool = False
) -> Iterator[tuple[int, Any]]:
    """Those of a class, each with its index. No other item is read from a page. Use it up before
    the sequence changes."""
    if isinstance(items, Paged):
        return items.places_of(kind, backwards)
    return _of_kind(items, kind, backwards, 0)


def _of_kind(
    items: Sequence[Any], kind: Kind, backwards: bool, first: int
) -> Iterator[tuple[int, Any]]:
    places = range(first, first + len(items))
    if backwards:
        places = places[::-1]
    wanted = map(isinstance, reversed(items) if backwards else items, itertools.repeat(kind))
    return ((at, items[at - first]) for at in itertools.compress(places, wanted))


class _Pages(Generic[T]):
    """The file, which only grows, and so can be shared by a list and its copies in any thread.
    A page is two numbers for each item, its class and its size, and then the items."""

    def __init__(self, paging: Paging[T]) -> None:
        self._paging = paging
        self._descriptor = -1
        self._starts = array("q", [0])  # of each page and the next, among the items
        self._offsets = array("q", [0])  # and in the file
        self._holding: dict[type, array[int]] = {}  # the pages that have one of a class
        self._stayed: dict[int, T] = {}
        self._held: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._cached: dict[int, list[T]] = {}  # the last to be used is last
        self._lock = threading.Lock()

    def write(self, items: list[T], most: int) -> int:
        """The first few. None, if the page would have to end where it should not."""
        import pickle

        if not (records := self._records(itertools.islice(items, most + 1), pickle.dumps)):
            return 0
        page, first = items[: len(records)], self._starts[-1]
        with self._lock:
            for kind in (kinds := set(map(type, page))):
                self._holding.setdefault(kind, array("i"))
            numbers = {kind: number for number, kind in enumerate(self._holding)}
            pairs = zip((numbers[type(each)] for each in page), map(len, records), strict=True)
            index = array("q", itertools.chain.from_iterable(pairs))
            self._append(data := bytearray().join([index, *records]))
            for kind in kinds:
                self._holding[kind].append(len(self._starts) - 1)
            for at, (item, pickled) in enumerate(zip(page, records, strict=True), first):
                if not pickled:
                    self._stayed[at] = item
                elif type(item).__weakrefoffset__:
                    self._held[at] = item
            self._starts.append(first + len(page))
            self._offsets.append(self._offsets[-1] + len(data))
        self._paging.left(page)
        return len(page)

    def item(self, at: int) -> T:
        page = bisect_right(self._starts, at) - 1
        return self.read(page)[at - self._starts[page]]

    def read(self, page: int) -> list[T]:
        with self._lock:
            if (items := self._cached.pop(page, None)) is None:
                items = [item for _, item in self._load(page, object)]
                self._paging.returned(items)
            self._cached[page] = items
            if len(self._cached) > _PAGES_CACHED:
                del self._cached[next(iter(self._cached))]
            return items

    def of_kind(self, kind: Kind, backwards: bool, count: int) -> Iterator[tuple[int, T]]:
        """In the first `count` pages."""
        with self._lock:
            lists = [pages for each, pages in self._holding.items() if issubclass(each, kind)]
            pages = sorted({page for pages in lists for page in pages if page < count})
        for page in reversed(pages) if backwards else pages:
            with self._lock:
                found = self._load(page, kind)
            yield from reversed(found) if backwards else found

    def _records(self, items: Iterator[T], dumps: Callable[[T], bytes]) -> list[bytes]:
        """One that stays in memory has no bytes."""
        records: list[bytes] = []
        size = 0
        for item in items:
            fullness = max(len(records) / PAGE_ITEMS, size / PAGE_BYTES)
            if fullness >= (1 if self._paging.can_start_page(item) else 8):
                return records
            pickled = b""
            if self._paging.can_leave(item):
                with contextlib.suppress(Exception):  # a plugin's Event may hold anything
                    pickled = dumps(item)
            records.append(pickled)
            size += len(pickled)
        return []

    def _append(self, data: bytearray) -> None:
        if self._descriptor < 0:
            import tempfile

            with tempfile.TemporaryFile(dir=place("data")) as file:
                self._descriptor = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._descriptor).atexit = False
        os.lseek(self._descriptor, self._offsets[-1], os.SEEK_SET)
        try:
            written = write_record(self._descriptor, data)
            while written < len(data):
                written += write_record(self._descriptor, data[written:])
        except OSError:
            os.ftruncate(self._descriptor, self._offsets[-1])  # the log has more need of the room
            raise

    def _load(self, page: int, kind: Kind) -> list[tuple[int, T]]:
        import pickle

        places, offset = range(*self._starts[page : page + 2]), self._offsets[page]
        index = array("q", os.pread(self._descriptor, 16 * len(places), offset))
        offset += 16 * len(places)
        wanted = [issubclass(each, kind) for each in self._holding]
        found = []
        for at, number, size in zip(places, index[::2], index[1::2], strict=True):
            if wanted[number]:
                item = self._held.get(at) if size else self._stayed[at]
                if item is None:
                    item = pickle.loads(os.pread(self._descriptor, size, offset))
                    if type(item).__weakrefoffset__:
                        self._held[at] = item
                found.append((at, item))
            offset += size
        return found
