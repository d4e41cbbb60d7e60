"""Named variants: the user's folders, and the versions that each name has had.

Everything here blocks, and raises `MoqiError`.
"""

import contextlib
import os
import re
import shutil
import time
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from moqi.config.variant_files import DIGITS, INSTRUCTIONS, Files, is_program, paths_in, read_folder
from moqi.config.variants import Version, load, store, stored_at, storing
from moqi.errors import MoqiError, UsageError
from moqi.host.files import make_private_folder, place, write_atomic
from moqi.text.clean import one_line
from moqi.text.language import t

NONE = "none"
RESERVED = (NONE, "new", "versions", "diff")  # what `/variant` takes in place of a name
LONGEST_NAME = 40
SHORTEST_PREFIX = 4


class Recorded(NamedTuple):
    fingerprint: str
    at: float  # when it was first used


def folder_of(name: str = "") -> Path:
    return place("config", "variants", name)


def names() -> list[str]:
    """Those that have a folder."""
    return [name for name in _listing(folder_of()) if folder_of(name).is_dir()]


def past_names() -> list[str]:
    """Those that have versions, with or without a folder."""
    return _listing(_record_of(""))


def known_name(typed: str, *, past: bool = False) -> str:
    """As its folder spells it, whatever the case."""
    known = names()
    among = known + past_names() if past else known
    alike = (name for name in among if _folded(name) == _folded(typed.removesuffix("/")))
    if found := typed if typed in among else next(alike, ""):
        return found
    name = one_line(typed)[: LONGEST_NAME * 2]
    if known:
        raise UsageError(t("variants.unknown", name=name, names=", ".join(known)))
    raise UsageError(t("variants.unknown_none", name=name, folder=folder_of()))


def valid_name(typed: str) -> str:
    """For a variant that is to be made or adopted. One that exists keeps its spelling."""
    name = unicodedata.normalize("NFC", typed.strip())
    if not re.fullmatch(rf"\w[\w.-]{{0,{LONGEST_NAME - 1}}}", name) or name.lower() in RESERVED:
        raise UsageError(t("variants.bad_name", most=LONGEST_NAME, taken=", ".join(RESERVED)))
    return next((each for each in names() if _folded(each) == _folded(name)), name)


def create(typed: str) -> str:
    """Make its folder, with empty instructions. Gives its name."""
    if os.path.lexists(folder := folder_of(name := valid_name(typed))):
        raise UsageError(t("variants.exists", name=name))
    with storing():
        write_atomic(folder / INSTRUCTIONS[0], b"")
    return name


def resolve(choice: str) -> Version | None:
    """`NAME` is its folder as it is now. `NAME@FINGERPRINT`, with four digits or more, and
    `@FINGERPRINT` are stored versions. None for "" and `none`."""
    if (choice := choice.strip()).lower() in ("", NONE):
        return None
    typed, has_version, prefix = choice.partition("@")
    if not has_version:
        return snapshot(known_name(typed))
    name, prefix = typed and known_name(typed, past=True), prefix.lower()
    current = _current(name)  # it may never have been used here, or its copy may need mending
    among = [each.fingerprint for each in history(name)] if name else _listing(stored_at(""))
    found = [each for each in among if len(prefix) >= SHORTEST_PREFIX and each.startswith(prefix)]
    if len(found) != 1:
        newest = ", ".join(among[::-1][:5]) or "-"
        raise UsageError(t("variants.no_version", variant=one_line(choice)[:80], versions=newest))
    return current if current and current.fingerprint == found[0] else load(found[0], name)


def pinned(pin: str) -> Version:
    """The very version that a session's header names."""
    name, _, wanted = pin.rpartition("@")
    try:
        return load(wanted, name)
    except MoqiError:
        if (current := _current(name)) and current.fingerprint == wanted:
            return current
        raise


def snapshot(name: str) -> Version:
    """Its folder as it is now, which joins its history."""
    folder = folder_of(name)
    version = store(read_folder(folder), name, folder)
    _record(version)
    return version


def history(name: str) -> list[Recorded]:
    """The oldest first."""
    try:
        text = _record_of(name).read_text("ascii", "replace")
    except OSError:
        return []
    lines = re.findall(rf"(?m)^([0-9a-f]{{{DIGITS}}}) (\d{{1,11}})$", text)
    return [Recorded(fingerprint, float(at)) for fingerprint, at in lines]


def adopt(version: Version, typed: str) -> Version:
    """Make the named folder hold this version. What it held stays in its history, and what is no
    part of a variant, such as `.git`, is left alone."""
    name = valid_name(typed)
    was = snapshot(name).files if folder_of(name).is_dir() else {}
    adopted = store(version.files, name)
    _record(adopted)
    with storing():
        _rewrite(folder_of(name), was, version.files)
    return adopted


def remove(fingerprint: str) -> None:
    """Delete a stored version, unless some name has had it."""
    with storing():
        named = {each.fingerprint for name in past_names() for each in history(name)}
        if fingerprint in set(_listing(stored_at(""))) - named:
            shutil.rmtree(stored_at(fingerprint))


def _current(name: str) -> Version | None:
    with contextlib.suppress(MoqiError):
        return snapshot(name) if name in names() else None
    return None


def _record_of(name: str) -> Path:
    return place("data", "variant-store", "names", name)


def _record(version: Version) -> None:
    with storing():
        past = history(version.name)
        if all(each.fingerprint != version.fingerprint for each in past):
            past.append(Recorded(version.fingerprint, time.time()))
            lines = "".join(f"{each.fingerprint} {each.at:.0f}\n" for each in past)
            write_atomic(_record_of(version.name), lines.encode())


def _rewrite(folder: Path, was: Files, wanted: Files) -> None:
    """Never through a link, which may lead to the user's own skills. A copy takes its place."""
    make_private_folder(folder)
    paths = {name: Path(path) for name, path in paths_in(folder)}
    for name, path in paths.items():
        if wanted.get(name) != was.get(name) and os.path.lexists(path):
            next(_links_to(path, folder), path).unlink()
            for parent in (each for each in path.parents if folder in each.parents):
                with contextlib.suppress(OSError):  # it is not empty
                    parent.rmdir()
    tops = {
        name.partition("/")[0]: path.relative_to(folder).parts[0] for name, path in paths.items()
    }
    targets = {}
    for name in wanted:
        top, *below = name.split("/")
        targets[name] = path = folder.joinpath(tops.get(top, top), *below)
        if name not in was and (link := next(_links_to(path, folder), None)):
            link.unlink()
    for name, path in targets.items():
        if not path.is_file():
            write_atomic(path, wanted[name], 0o700 if is_program(wanted[name]) else 0o600)


def _links_to(path: Path, folder: Path) -> Iterator[Path]:
    """On the way from `folder` down to `path`."""
    way = (each for each in (*path.parents[::-1], path) if folder in each.parents)
    return (each for each in way if each.is_symlink())


def _listing(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name[0] != "." and "@" not in name)
    except OSError:
        return []


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
