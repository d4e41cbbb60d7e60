"""The contents of a workspace's files, each kept once and compressed, for all its sessions.

They are in SQLite, which lets several processes write, and survives a kill. A content is named by
its SHA-256. Everything here blocks, and raises OSError.
"""

import contextlib
import errno
import hashlib
import os
import sqlite3
import threading
import weakref
import zlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from moqi.host.files import PRIVATE, locked, make_private_folder
from moqi.store.chunks import chunks_of

_DIGEST = 32
_MB = 2**20
_BUSY_SECONDS = 60
_SLACK_MB = 32
_SAMPLE = 4096

# A content of one chunk has that chunk's digest, and needs no list.
_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS chunks (digest BLOB PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS lists (digest BLOB PRIMARY KEY, chunks BLOB NOT NULL);
"""
_SETTINGS = "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"


class Contents:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "contents.db"
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None

    def put(self, contents: Sequence[bytes]) -> list[str]:
        """Their names. All are kept, or none."""
        digests = [hashlib.sha256(content).digest() for content in contents]
        with self._open() as db:
            chunks: dict[bytes, bytes] = {}
            lists: dict[bytes, bytes] = {}
            for digest, content in zip(digests, contents, strict=True):
                if not _has(db, "lists", digest):
                    pieces = list(chunks_of(content))
                    names = [digest]
                    if len(pieces) > 1:
                        names = [hashlib.sha256(piece).digest() for piece in pieces]
                        lists[digest] = b"".join(names)
                    for name, piece in zip(names, pieces, strict=True):
                        if name not in chunks and not _has(db, "chunks", name):
                            chunks[name] = _compressed(piece)
            with db:
                db.executemany("INSERT OR IGNORE INTO chunks VALUES (?, ?)", chunks.items())
                db.executemany("INSERT OR IGNORE INTO lists VALUES (?, ?)", lists.items())
            if sum(map(len, chunks.values())) > _MB:  # or the journal would stay as a second copy
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return [digest.hex() for digest in digests]

    def get(self, name: str) -> bytes:
        digest, pieces = bytes.fromhex(name), []
        with self._open() as db:
            listed = db.execute("SELECT chunks FROM lists WHERE digest = ?", [digest]).fetchone()
            for each in _split(listed[0]) if listed else [digest]:
                if row := db.execute("SELECT data FROM chunks WHERE digest = ?", [each]).fetchone():
                    pieces.append(zlib.decompress(row[0]))
        content = b"".join(pieces)
        if hashlib.sha256(content).digest() != digest:
            raise FileNotFoundError(errno.ENOENT, "no copy was kept")
        return content

    def sync(self) -> None:
        """Make what it holds outlast a power cut."""
        with self._open() as db:
            db.execute("PRAGMA wal_checkpoint(FULL)")

    def has_grown(self) -> bool:
        """Whether it has doubled since the last `keep_only`."""
        with self._open() as db:
            swept: int = db.execute("PRAGMA user_version").fetchone()[0]
        return self._path.stat().st_size // _MB > 2 * swept + _SLACK_MB

    def keep_only(self, names: Collection[str]) -> None:
        """Erase every other content, and give the room back."""
        wanted = set(map(bytes.fromhex, names))
        with self._open() as db:
            for digest, chunks in db.execute("SELECT digest, chunks FROM lists").fetchall():
                wanted.update(_split(chunks) if digest in wanted else ())
            with db:
                for table in ("lists", "chunks"):
                    rows = db.execute(f"SELECT digest FROM {table}").fetchall()
                    unwanted = (row for row in rows if row[0] not in wanted)
                    db.executemany(f"DELETE FROM {table} WHERE digest = ?", unwanted)
            db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
            db.execute(f"PRAGMA user_version = {self._path.stat().st_size // _MB}")

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._db = self._db or self._connect()
                yield self._db
            except (sqlite3.Error, zlib.error) as error:
                raise OSError(errno.EIO, f"{error} ({self._path})") from error

    def _connect(self) -> sqlite3.Connection:
        make_private_folder(self._path.parent)
        with locked(self._path):  # SQLite does not wait for its turn to change the journal's mode
            with contextlib.suppress(FileExistsError):
                os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, PRIVATE))
            db = sqlite3.connect(self._path, timeout=_BUSY_SECONDS, check_same_thread=False)
            weakref.finalize(self, db.close)
            db.executescript(_SETTINGS + _SCHEMA)
        return db


def _has(db: sqlite3.Connection, table: str, digest: bytes) -> bool:
    return bool(db.execute(f"SELECT 1 FROM {table} WHERE digest = ?", [digest]).fetchone())


def _split(digests: bytes) -> list[bytes]:
    return [digests[at : at + _DIGEST] for at in range(0, len(digests), _DIGEST)]


def _compressed(chunk: bytes) -> bytes:
    """Trying to shrink a picture or an archive would take most of a snapshot's time."""
    sample = chunk[-_SAMPLE:]
    hopeless = len(chunk) > 4 * _SAMPLE and len(zlib.compress(sample, 1)) > _SAMPLE
    return zlib.compress(chunk, 0 if hopeless else 2)
