"""What a variant may hold, how its folder is read, and its fingerprint."""

import hashlib
import os
import stat
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from moqi.errors import MoqiError
from moqi.text.clean import one_line
from moqi.text.language import t

Files = Mapping[str, bytes]  # by path from the variant's folder, with `/` between names

INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
HOOKS_FILE = "config.toml"
FOLDERS = ("memory", "skills", "prompts", "agents", "hooks", "plugins")
MOST_FILES, MOST_BYTES, DEEPEST = 1000, 10_000_000, 12
DIGITS = 12  # of a fingerprint

_PARTS = {name.lower(): name for name in (*INSTRUCTIONS, HOOKS_FILE, *FOLDERS)}
_FOR_PEOPLE = ("readme", "license", "licence", "changelog")


def digest(files: Files) -> str:
    """Of the names and contents alone, so it is the same on every machine."""
    whole = hashlib.sha256()
    for name in sorted(files):
        whole.update(os.fsencode(name) + b"\0" + hashlib.sha256(files[name]).digest())
    return whole.hexdigest()


def fingerprint(files: Files) -> str:
    return digest(files)[:DIGITS]


def read_folder(folder: Path) -> dict[str, bytes]:
    """Through links, so that a version holds what they led to. Raises `MoqiError`."""
    files, room = {}, MOST_BYTES
    try:
        for name, path in paths_in(folder):
            if not stat.S_ISREG((status := os.stat(path)).st_mode):
                raise MoqiError(t("variants.unreadable", file=path, cause=t("variants.not_file")))
            if (room := room - status.st_size) < 0:
                raise _too_large(folder)
            with open(path, "rb", buffering=0) as file:
                files[name] = file.readall()
    except OSError as error:
        where = error.filename or folder
        raise MoqiError(t("variants.unreadable", file=where, cause=error.strerror)) from None
    return files


def paths_in(folder: Path) -> Iterator[tuple[str, str]]:
    """Each file that counts, with its name in a version. Raises OSError and `MoqiError`."""
    tops = ((_PARTS.get(each.name.lower()), each) for each in _listing(folder))
    waiting, files, folders = [(part, each) for part, each in tops if part], 0, 0
    while waiting:
        name, entry = waiting.pop()
        if entry.is_dir():
            inside = (each for each in _listing(entry.path) if not _is_litter(each.name))
            waiting += [(f"{name}/{unicodedata.normalize('NFC', e.name)}", e) for e in inside]
            folders += 1
        else:
            files += 1
            yield name, entry.path
        if max(files, folders) > MOST_FILES or name.count("/") >= DEEPEST:
            raise _too_large(folder)


def strays(folder: Path) -> list[str]:
    """What is in it and is no part of a variant, perhaps by a slip in its name."""
    try:
        names = [name for name in sorted(os.listdir(folder)) if not _is_litter(name)]
    except OSError:
        return []
    return [n for n in names if n.lower() not in _PARTS and not n.lower().startswith(_FOR_PEOPLE)]


def check(files: Files, folder: Path | str) -> None:
    """Raises `MoqiError` unless they can be a version. `folder` names them in the message."""
    if len(files) > MOST_FILES or sum(map(len, files.values())) > MOST_BYTES:
        raise _too_large(folder)
    for name in files:
        top, *below = parts = name.split("/")
        fits = top in (FOLDERS if below else (*INSTRUCTIONS, HOOKS_FILE)) and len(parts) <= DEEPEST
        in_a_file = any("/".join(parts[:end]) in files for end in range(1, len(parts)))
        is_plain = "\0" not in name and unicodedata.is_normalized("NFC", name)
        if not (fits and is_plain) or in_a_file or any(map(_is_litter, parts)):
            raise MoqiError(t("variants.no_part", file=one_line(name), parts=parts_named()))


def parts_named() -> str:
    return ", ".join([INSTRUCTIONS[0], HOOKS_FILE, *(f"{name}/" for name in FOLDERS)])


def is_program(content: bytes) -> bool:
    """Modes are no part of a version, since archives and other systems lose them."""
    return content.startswith((b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe"))


def _listing(folder: Path | str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted(entries, key=lambda each: each.name)


def _is_litter(name: str) -> bool:
    is_hidden = name[:1] in ("", ".", "#") or name.endswith("~")
    return is_hidden or name in ("__pycache__", "node_modules", "Thumbs.db")


def _too_large(folder: Path | str) -> MoqiError:
    limits = {"files": MOST_FILES, "size": MOST_BYTES // 1_000_000, "depth": DEEPEST}
    return MoqiError(t("variants.too_large", folder=folder, **limits))
