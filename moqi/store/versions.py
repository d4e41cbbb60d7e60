"""What is at a path now, as a version: the hash of a file's content, or a mark of another kind."""

import os
import stat
from pathlib import Path

from moqi.host.traits import Traits, traits_of
from moqi.store.change_records import ABSENT, FOLDER, LINK, UNKNOWN

LARGEST = 64 * 1024 * 1024


def look(path: str) -> tuple[str, Traits]:
    """What is at `path` now. A link is not followed, and nothing is saved."""
    try:
        status = os.lstat(path)
        version = version_unread(path, status) or version_of(snapshot(path))
        if stat.S_ISLNK(status.st_mode):
            return version, Traits(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)
        return version, traits_of(path)
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT, Traits(0)
    except OSError:
        return UNKNOWN, Traits(0)


def version_unread(path: str, status: os.stat_result) -> str | None:
    """None for a regular file, whose content tells. Raises OSError."""
    if stat.S_ISLNK(status.st_mode):
        return LINK + os.readlink(path)
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    return None if stat.S_ISREG(status.st_mode) else UNKNOWN


def version_of(content: bytes | None) -> str:
    import hashlib

    return ABSENT if content is None else hashlib.sha256(content).hexdigest()


def snapshot(path: str) -> bytes | None:
    """A file's content; None if it is absent. Raises OSError for what cannot be kept."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST:
        raise OSError(f"cannot keep {path}")
    return Path(path).read_bytes()
