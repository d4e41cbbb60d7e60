"""Reads the Markdown files that brief the model: instructions, skills and prompt templates.

Their text is sent without asking, so a project's file must really be the project's. It may be
a link only to Markdown in the same repository, and nothing that it mentions is included.
"""

import os
import re
import stat
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from moqi.errors import MoqiError
from moqi.host.decode import decode
from moqi.permissions.stand_ins import is_real
from moqi.text.language import t

LARGEST = 256 * 1024

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^[ \t]*---[ \t]*$", re.DOTALL | re.MULTILINE)

Report = Callable[[str], None]


class Source(NamedTuple):
    """A folder to look in."""

    folder: Path
    bound: Path | None = None  # no link may lead out of this; None for the user's own folders


def project_source(owner: Path, *names: str) -> Source:
    return Source(owner.joinpath(*names), repository(owner) or owner)


def repository(folder: Path) -> Path | None:
    """The root of the checkout that holds `folder`. A home folder kept in git is not one."""
    home = Path(os.path.realpath(Path.home()))
    inside = (each for each in (folder, *folder.parents) if not home.is_relative_to(each))
    return next((each for each in inside if is_real(each / ".git")), None)


def entries(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def read_document(path: Path, bound: Path | None) -> str:
    """The text, with plain newlines. Raises `MoqiError`."""
    real = Path(os.path.realpath(path))
    if bound and not (real.is_relative_to(bound) and real.suffix.lower() == ".md"):
        raise MoqiError(t("agent.file_links_out", file=path))
    try:
        if not stat.S_ISREG(real.stat().st_mode):
            raise MoqiError(t("agent.file_not_text", file=path))
        with real.open("rb") as file:
            data = file.read(LARGEST + 1)
    except OSError as error:
        raise MoqiError(t("agent.file_unreadable", file=path, cause=error.strerror)) from None
    if len(data) > LARGEST:
        raise MoqiError(t("agent.file_too_large", file=path, limit=LARGEST // 1024))
    if (decoded := decode(data)) is None:
        raise MoqiError(t("agent.file_not_text", file=path))
    return re.sub(r"\r\n?", "\n", decoded.text).strip()


def split_front_matter(text: str, path: Path) -> tuple[dict[str, str], str]:
    """The YAML header's plain values by lower-case key, and the rest. Raises `MoqiError`."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    header = _header(found[1].replace("\xa0", " "), path)
    return ({}, text) if header is None else (header, text[found.end() :].strip())


@lru_cache(maxsize=1024)  # files are read again for each turn, and the parser is slow
def _header(source: str, path: Path) -> dict[str, str] | None:
    """None for prose between two rules."""
    import yaml

    try:
        header = yaml.load(source, yaml.BaseLoader) or {}  # it builds only strings, lists and dicts
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 2 if mark else 2
        raise MoqiError(t("agent.file_bad_header", file=path, line=line)) from None
    if not isinstance(header, dict):
        return None
    return {key.lower(): value.strip() for key, value in header.items() if isinstance(value, str)}
