"""Everything that moqi says comes from a catalog in `i18n/`, through `t`."""

from __future__ import annotations

import marshal
import os

from moqi.errors import UsageError
from moqi.host.folders import bundled
from moqi.host.parsed import read_parsed
from moqi.host.toml import parse_toml

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FALLBACK = "en"

_catalogs: dict[str, Catalog] = {}
_current = FALLBACK


class Catalog(dict[str, "dict[str, Any]"]):
    """Its sections by name, each unpacked when it is first asked for. An unknown one is empty."""

    def __init__(self, packed: dict[str, bytes]) -> None:
        self._packed = packed

    def __missing__(self, name: str) -> dict[str, Any]:
        return self.setdefault(
            name, marshal.loads(self._packed[name]) if name in self._packed else {}
        )


def catalog(code: str) -> Catalog:
    if code not in _catalogs:
        path = os.path.join(bundled("i18n"), f"{code}.toml")
        try:
            _catalogs[code] = Catalog(read_parsed(path, _pack, f"i18n-packed-{code}"))
        except (OSError, ValueError) as error:  # in no language, since this may be the only one
            raise UsageError(f"{path}: {error}") from None
    return _catalogs[code]


def _pack(source: bytes) -> dict[str, bytes]:
    return {name: marshal.dumps(section) for name, section in parse_toml(source).items()}


def own_name(code: str) -> str:
    """What a language calls itself."""
    return str(catalog(code)["language"].get("name") or code)


def languages() -> list[str]:
    """The code of each catalog."""
    return sorted(name[:-5] for name in os.listdir(bundled("i18n")) if name.endswith(".toml"))


def find_language(name: str) -> str | None:
    """The catalog that `name` means: a code, a locale such as `zh_CN.UTF-8`, or its own name."""
    wanted = name.strip().partition(".")[0].partition("@")[0].replace("_", "-").casefold()
    codes = languages()
    for code in codes:
        if code.casefold() == wanted:
            return code
    for code in codes:
        if code.partition("-")[0] == wanted.partition("-")[0]:
            return code
    if wanted in ("", "c", "posix"):
        return None
    for code in codes:
        aliases = catalog(code)["language"].get("aliases", ())
        if wanted in (alias.casefold() for alias in (own_name(code), *aliases)):
            return code
    return None


def choose_language(flag: str, setting: object) -> None:
    """Use the flag's language, else the setting's, else the locale's."""
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    named = (find_language(str(name)) for name in (flag, setting, locale) if name)
    set_language(next(filter(None, named), FALLBACK))


def language() -> str:
    return _current


def set_language(code: str) -> None:
    global _current
    catalog(code)  # a broken one is refused here, while errors can still be put into words
    _current = code


def t(key: str, /, **values: object) -> str:
    """The text for `section.name`, with its `{placeholders}` filled.

    An entry may be a table of `one` and `other`, chosen by the value `count`.
    """
    section, _, name = key.partition(".")
    entry = catalog(_current)[section].get(name)
    if entry is None:
        entry = catalog(FALLBACK)[section].get(name, key)
    if isinstance(entry, dict):
        entry = entry.get("one" if values.get("count") == 1 else "other", entry["other"])
    return str(entry).format_map(values)


def no_such_language(name: str) -> str:
    return t("cli.unknown_language", name=name, names=", ".join(languages()))
