"""What other sessions, in this process or another, did in the same workspace at the same time.

The witness tells writers apart by the bytes that they write, so it would take their deletions and
renames for this session's. Their own records say better.
"""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from moqi.host.named_paths import NamedPaths
from moqi.store import sweep
from moqi.store.change_records import ABSENT, Changed, Undoing
from moqi.store.checkpoints import decode_records
from moqi.store.recovery import BEAT
from moqi.store.tree import Difference

_CLOCK_TICK = 0.01
_TAIL = 2**20  # bytes of a log


class Neighbours:
    def __init__(self, own: Path) -> None:
        """`own` is this session's folder of checkpoints."""
        self._own = own
        self._stores: dict[str, bytes] = {}  # by session

    def may_have_made(
        self, found: list[Difference], since: float, commands: Sequence[NamedPaths]
    ) -> set[str]:
        """Of the changes `since` that time, in which this session ran these `commands`. Blocks."""
        declared: set[tuple[str, str]] = set()
        ran = False
        for folder in self._folders():
            if _is_touched(f"{folder}/{sweep.LOG}", since):
                declared.update(_declared(f"{folder}/{sweep.LOG}"))
            ran = ran or _is_touched(f"{folder}/{sweep.RUNNING}", since, slack=5 * BEAT)
        return {
            path
            for path, before, after in found
            if (path, after.version if after else ABSENT) in declared
            or (ran and not (before and after) and not any(c.mentions(path) for c in commands))
        }

    def _folders(self) -> list[str]:
        sessions, own = str(self._own.parent), self._own.name
        with contextlib.suppress(OSError):
            for name in set(os.listdir(sessions)) - self._stores.keys():
                with contextlib.suppress(OSError):  # it has yet to save anything
                    self._stores[name] = Path(sessions, name, sweep.POINTER).read_bytes()
        sharing = (name for name, store in self._stores.items() if store == self._stores.get(own))
        return [f"{sessions}/{name}" for name in sharing if name != own]


def _is_touched(path: str, since: float, slack: float = 0) -> bool:
    """The note of running work is touched only now and then, while it holds something."""
    try:
        status = os.stat(path)
    except OSError:
        return False
    return status.st_mtime >= since - _CLOCK_TICK - (slack if status.st_size else 0)


def _declared(log: str) -> Iterator[tuple[str, str]]:
    """The paths and new versions of the latest edits and undos, which are logged beforehand."""
    with contextlib.suppress(OSError), open(log, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL, 0))
        for record in decode_records(file):
            if isinstance(record, Undoing):
                yield from ((change.path, change.after) for change in record.changes)
            elif isinstance(record, Changed) and not record.by:
                yield record.path, record.after
