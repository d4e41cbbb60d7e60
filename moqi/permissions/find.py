"""What a `find` command does, and which files it may pick, told without running it."""

import fnmatch
import os
import stat
from collections import deque
from typing import NamedTuple

from moqi.permissions.words import UNKNOWN, Unclear

MOST_WALKED = 200_000

_ALONE = frozenset(
    "-print -print0 -prune -empty -ls -depth -xdev -executable -readable -quit".split()
)
_VALUED = frozenset(
    """-name -iname -path -ipath -wholename -regex -iregex -type -maxdepth -mindepth -size -mtime
    -mmin -newer -newermt -perm -user -group -printf""".split()
)
_OPERATORS = frozenset("( ) ! -a -and -o -or -not".split())
_ALWAYS = ("-print", "-print0", "-depth", "-xdev", "-maxdepth", "-mindepth")


class Find(NamedTuple):
    roots: list[str]
    terms: list[tuple[str, str]]  # its operators and tests, each with any value
    actions: list[list[str]]  # the commands that it runs on `{}`; `-delete` is an `rm`

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.terms)

    def picked(self, cwd: str) -> list[str]:
        """Every path that it may print or act on, as it would spell them. Raises `Unclear`."""
        numbers = ((n, v) for n, v in self.terms if v.isdecimal() and len(v) < 10)
        depths = {n: int(v) for n, v in numbers if n.endswith("depth")}
        waiting = deque((root, 0) for root in self.roots or ["."])
        paths: list[str] = []
        for _ in range(MOST_WALKED):
            if not waiting:
                return paths
            path, depth = waiting.popleft()
            try:
                entry = _Entry(self, path, os.lstat(os.path.join(cwd, path)))
                if depth >= depths.get("-mindepth", 0) and entry.is_picked():
                    paths.append(path)
                if entry.is_entered() and depth < depths.get("-maxdepth", depth + 1):
                    names = os.listdir(os.path.join(cwd, path))
                    waiting += ((os.path.join(path, name), depth + 1) for name in names)
            except OSError:
                continue
        raise Unclear


def read_find(arguments: list[str]) -> Find | None:
    """None if it has a test or an action that is not known here."""
    found = Find([], [], [])
    rest = iter(arguments)
    for argument in rest:
        if UNKNOWN in argument:
            return None
        if argument in _VALUED:
            found.terms.append((argument, next(rest, "")))
        elif argument in _ALONE or argument in _OPERATORS:
            found.terms.append((argument, ""))
        elif argument == "-delete":
            found.terms.append(("-exec", ""))
            found.actions.append(["rm", "{}"])
        elif argument == "-exec":
            found.terms.append((argument, ""))
            action: list[str] = []
            found.actions.append(action)
            for word in rest:
                if word == ";" or (word == "+" and action[-1:] == ["{}"]):
                    break
                action.append(word)
        elif argument.startswith("-"):
            return None
        else:
            found.roots.append(argument)
    return found if sum(name in _OPERATORS for name, _ in found.terms) < 200 else None


class _Entry:
    """Evaluates the expression for one file. A test that is not modelled gives None, for "maybe",
    and `reached` says in the same way whether `find` gets as far as a term."""

    def __init__(self, find: Find, path: str, status: os.stat_result) -> None:
        self._find, self._path, self._status = find, path, status
        self._terms = deque(find.terms)
        self._acted = self._pruned = False

    def is_picked(self) -> bool:
        result = self._either(True)
        acts = self._find.has("-exec", "-print", "-print0")
        return bool(self._terms) or (self._acted if acts else result is not False)

    def is_entered(self) -> bool:
        pruned = self._pruned and not self._find.has("-depth")
        return stat.S_ISDIR(self._status.st_mode) and not pruned

    def _either(self, reached: bool | None) -> bool | None:
        result = self._all(reached)
        while self._next() in ("-o", "-or"):
            self._terms.popleft()
            result = _not(_and(_not(result), _not(self._all(_and(reached, _not(result))))))
        return result

    def _all(self, reached: bool | None) -> bool | None:
        result: bool | None = True
        while self._next() not in ("", ")", "-o", "-or"):
            result = _and(result, self._term(_and(reached, result)))
        return result

    def _term(self, reached: bool | None) -> bool | None:
        name, value = self._terms.popleft() if self._terms else ("", "")
        if name in ("!", "-not"):
            return _not(self._term(reached))
        if name == "(":
            result = self._either(reached)
            if self._terms:
                self._terms.popleft()
            return result
        if name in ("-exec", "-print", "-print0"):
            self._acted |= reached is not False
        if name == "-prune":
            self._pruned |= reached is True
        return True if name in ("-a", "-and", "-prune", *_ALWAYS) else self._test(name, value)

    def _test(self, name: str, value: str) -> bool | None:
        mode = self._status.st_mode
        if name == "-type":
            return {"f": stat.S_ISREG(mode), "d": stat.S_ISDIR(mode)}.get(value)
        if name == "-empty":
            return False if stat.S_ISREG(mode) and self._status.st_size else None
        if name not in ("-name", "-iname", "-path", "-ipath") or set(value) & set("\\[\0"):
            return None
        text = self._path if "path" in name else os.path.basename(self._path.rstrip("/"))
        if name.startswith("-i"):
            text, value = text.lower(), value.lower()
        return fnmatch.fnmatchcase(text, value)

    def _next(self) -> str:
        return self._terms[0][0] if self._terms else ""


def _not(value: bool | None) -> bool | None:
    return None if value is None else not value


def _and(one: bool | None, other: bool | None) -> bool | None:
    return False if one is False or other is False else one and other
