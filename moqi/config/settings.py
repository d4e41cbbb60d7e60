"""`config.toml`: the user's, with the project's laid over it, table by table.

Each feature declares the type of its own part and reads it with `get`. A bad file or value
becomes a problem to show, and costs only itself: the rest still applies.
"""

import os
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from moqi.config.state import in_force, remembered, update_state
from moqi.config.tables import Layer, Table, as_table, folded, holds, located, merged
from moqi.config.trust import is_trusted, read_project_file
from moqi.host.files import place
from moqi.host.parsed import read_parsed
from moqi.host.toml import parse_toml
from moqi.text.language import t

T = TypeVar("T")

# A project may set these before it is trusted: none runs code, moves a key or widens access.
_HARMLESS: dict[str, Any] = {
    **dict.fromkeys(("theme", "language", "vim_escape", "effort"), str),
    **dict.fromkeys(("vim", "thinking", "mouse", "inline", "bell", "print_on_exit"), bool),
}
# Every top-level setting. The feature that owns a table or a number knows a stricter type.
SHAPES: dict[str, Any] = {
    **_HARMLESS,
    **dict.fromkeys(("model", "agent"), str),
    **dict.fromkeys(("providers", "local", "permissions", "agents", "keys", "mcp"), Table),
    **dict.fromkeys(("voice", "web", "tools", "plugins"), Table),
    "idle_timeout": float,
    "retries": int,
    "peers": list[str],
}
HARMLESS, KNOWN = frozenset(_HARMLESS), frozenset(SHAPES)


class Settings:
    def __init__(self, cwd: str) -> None:
        self.cwd = cwd
        self.problems: list[str] = []
        self.user_file = place("config", "config.toml")
        self.project_file = Path(cwd, ".moqi", "config.toml")
        self.reload()

    def reload(self) -> None:
        self.withheld: list[str] = []  # what the project sets, and may not until it is trusted
        self._layers = [self._read(self.user_file, "settings"), self._project()]
        self._values = merged(*(layer.values for layer in self._layers))
        self._chosen = remembered().get("chosen")
        self._checked: dict[tuple[str, Any], object] = {}

    def get(self, key: str, kind: type[T], default: T) -> T:
        """A top-level value or table, as `kind`. A choice made in the app wins until the
        setting that it overrode is changed in the file."""
        written = self._written(key)
        value = in_force(self._chosen, key, written)
        if value is None:
            return default
        if value is not written or not isinstance(value, dict | list):
            try:
                return msgspec.convert(value, kind)
            except msgspec.ValidationError:
                pass
        if (key, kind) not in self._checked:
            self._checked[key, kind] = self._check(key, kind)
        value = self._checked[key, kind]
        return default if value is None else msgspec.convert(value, kind)

    def remember(self, key: str, value: object) -> None:
        """Keep a choice made in the app for later runs. Raises OSError."""
        choice = {key: {"value": value, "over": self._written(key)}}
        self._chosen = as_table(self._chosen) | choice
        update_state(lambda state: state.update(chosen=as_table(state.get("chosen")) | choice))

    def write(self, key: str, value: object) -> None:
        """Set a key, such as `vim` or `permissions.mode`, in the user's file. It then wins over
        an earlier choice made in the app. Raises `MoqiError`, and leaves a broken file alone."""
        from moqi.config.editing import write_setting

        write_setting(self.user_file, key.split("."), value)
        self.reload()

    def where(self, *path: str) -> str:
        """The file and line that set a value, such as `where("mcp", "docs")`, for a message."""
        layer = next((each for each in self._layers[::-1] if holds(each.values, path)), None)
        return located(layer or self._layers[0], path)

    def _written(self, key: str) -> object:
        value = self._values.get(key)
        return value if isinstance(value, str | int | None) else msgspec.to_builtins(value)

    def _check(self, key: str, kind: Any) -> object:
        """Each file first, so that the user's value stands in for a bad one of the project's."""
        from moqi.config.conform import conform

        tables = []
        for layer in self._layers:
            if key in layer.values:
                value, faults = conform(layer.values[key], kind, (key,), whole=False)
                tables.append({} if value is None else {key: value})
                for fault in faults:
                    self.report(fault.message(located(layer, fault.path)))
        if (value := merged(*tables).get(key)) is None:
            return None
        value, faults = conform(value, kind, (key,), whole=True)
        for fault in faults:
            self.report(fault.message(self.where(*fault.path)))
        return value

    def _project(self) -> Layer:
        file = self.project_file
        if not os.path.lexists(file) or os.path.realpath(file) == os.path.realpath(self.user_file):
            return Layer(file, b"", {})
        layer = self._read(file, "project-settings")
        narrows = {"permissions": {"mode": "read-only"}}
        safe = {k: v for k, v in layer.values.items() if k in HARMLESS or narrows.get(k) == v}
        risky = [key for key in layer.values if key not in safe]
        if not risky or is_trusted(file, layer.source):
            return layer
        self.withheld = [key for key in risky if key in KNOWN]
        return Layer(file, layer.source, safe)

    def _read(self, file: Path, cache_as: str) -> Layer:
        try:
            if file is self.project_file:
                read_project_file(file)  # refuses a device or a pipe, which would never end
            parsed = read_parsed(file, _parse, cache_as)
        except (FileNotFoundError, NotADirectoryError):
            return Layer(file, b"", {})
        except (OSError, ValueError, RecursionError) as error:
            self.report(t("config.bad_file", file=file, cause=error))
            return Layer(file, b"", {})
        layer = Layer(file, parsed["source"], parsed["values"])
        if unknown := [key for key in layer.values if key not in KNOWN]:
            from moqi.config.conform import unknown_key

            for key in unknown[:10]:
                self.report(unknown_key((key,), KNOWN).message(located(layer, (key,))))
        return layer

    def report(self, problem: str) -> None:
        """Add to `problems`, unless it is there already."""
        if problem not in self.problems:
            self.problems.append(problem)


def _parse(source: bytes) -> Table:
    values = merged(*({folded(key): value} for key, value in parse_toml(source).items()))
    if isinstance(mode := values.get("permissions"), str):  # as the flag is written
        values["permissions"] = {"mode": mode}
    return {"source": source, "values": values}
