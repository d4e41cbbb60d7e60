"""Files that are whole or absent, and private to their owner."""

import contextlib
import fcntl
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from moqi.host.folders import folder

PRIVATE = 0o600
_OPEN_FILES = "/proc/self/fd"


def place(kind: str, *names: str) -> Path:
    """A path in moqi's "config", "data", "state" or "cache" folder."""
    return Path(folder(kind), *names)


def make_private_folder(path: Path) -> None:
    """Create `path` and its missing parents, each readable by the owner only."""
    if not path.is_dir():
        make_private_folder(path.parent)
        path.mkdir(0o700, exist_ok=True)


def write_atomic(
    path: Path, data: bytes, mode: int = PRIVATE, *, sync: bool = False, record: bool = False
) -> None:
    """Replace one of moqi's own files in one step; `moqi.host.save` is for the user's. A link
    stays a link, and an existing file keeps its mode.

    `sync` also survives a power cut, at the cost of a wait for the disk. A `record` may be written
    as a command starts, and casts no doubt on who made that command's changes.
    """
    target = Path(os.path.realpath(path))
    make_private_folder(target.parent)
    scratch = target.with_name(f"{_scratch_prefix(target)}{os.urandom(6).hex()}.tmp")
    try:
        with _new_file(scratch, mode) as file:
            with contextlib.suppress(FileNotFoundError):
                os.fchmod(file.fileno(), target.stat().st_mode & 0o7777)
            if record:
                from moqi.host.bookkeeping import write_record

                data = data[write_record(file.fileno(), data) :]
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        os.replace(scratch, target)
    except BaseException:
        with contextlib.suppress(OSError):
            scratch.unlink()
        raise


def _scratch_prefix(target: Path) -> str:
    import zlib

    return f".moqi-{zlib.crc32(os.fsencode(target.name)):08x}-"


def _remove_scratch_files(path: Path) -> None:
    """A kill can leave a whole copy, which would keep a key after the user has removed it."""
    prefix = _scratch_prefix(target := Path(os.path.realpath(path)))
    with contextlib.suppress(OSError):
        for name in os.listdir(target.parent):
            if name.startswith(prefix):
                os.unlink(target.with_name(name))


@contextlib.contextmanager
def _new_file(path: Path, mode: int) -> Iterator[BinaryIO]:
    """Where the system allows, the file gets its name only once it is whole, so that a process
    that is killed meanwhile leaves nothing behind."""
    descriptor = unnamed_file(path.parent, mode)
    if descriptor is None:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as named:
            yield named
        return
    with open(descriptor, "wb") as file:
        yield file
        file.flush()
        name_file(descriptor, path)


def name_file(descriptor: int, path: Path) -> None:
    """Give an `unnamed_file` a name that nothing has yet."""
    # Any folder descriptor makes Python call `linkat`, which alone follows the link.
    os.link(f"{_OPEN_FILES}/{descriptor}", path, src_dir_fd=descriptor)


def unnamed_file(parent: Path, mode: int) -> int | None:
    if sys.platform == "linux" and os.path.isdir(_OPEN_FILES):
        with contextlib.suppress(OSError):  # network and FAT file systems have none
            return os.open(parent, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other moqi processes out while `path` is read, changed and written back."""
    make_private_folder(path.parent)
    descriptor = os.open(path.with_name(f".{path.name}.lock"), os.O_CREAT | os.O_RDWR, PRIVATE)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        _remove_scratch_files(path)
        yield
    finally:
        os.close(descriptor)


def private_opener(path: str, flags: int) -> int:
    return os.open(path, flags, PRIVATE)


def newest_first(paths: Iterable[Path]) -> list[Path]:
    """By the time of their last change. Those that have just gone are left out."""
    written = {}
    for path in paths:
        with contextlib.suppress(OSError):
            written[path] = path.stat().st_mtime
    return sorted(written, key=written.__getitem__, reverse=True)


def try_lock(descriptor: int) -> bool:
    """False if someone else holds it. A file system without locks refuses nobody."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def has_writer(path: Path) -> bool:
    """Whether someone holds the lock that `try_lock` takes."""
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
