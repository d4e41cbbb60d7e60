"""Finds the failures that a pipe hides: `pytest | tail` exits with the status of `tail`.

The command runs as it was written, with no `pipefail`, and the model is sent the same bytes.
`pipelines.sh` has the shell report what it saw.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from moqi.host.programs import PIPE_WATCHER
from moqi.host.regex import regex
from moqi.protocol.cards import PipeFailure
from moqi.tools.plain_pipes import last_of_plain

_START, _END = b"\x1b_moqi-step ", b"\x1b\\"
_LONGEST_NOTE, _MOST_NOTES = 1000, 1000  # bytes; more than the script prints
_SHELL_SETTINGS = {"BASH_ENV", "BASHOPTS", "SHELLOPTS", "POSIXLY_CORRECT"}
_PROGRAM = regex(r"(?:\w+=\S* )*(?:\S*/)?(?:python[\d.]* -m |uv run |npx )?(\S+)")
_ARGUMENTS = r"(?>(?:'[^']*'|\"[^\"]*\"|\\.|[<>]&|&>|[^;&|\n'\"\\])*)"
# For these, status 1 is an answer: nothing matched, or the files differ.
_ANSWERS = regex(
    r"(?:\w+=\S* )*(?:\S*/)?(?:[efz]?grep|rg|ag|pgrep|diff|cmp|which|type|command -v|test|lsof"
    r"|git(?: -\S+)* (?:grep|diff)|xargs .*\b(?:grep|rg))\b"
)
_HEAD = regex(r"head\b(?: -([nc]?) ?(\d{1,9}))?")
_SIGPIPE, _XARGS = 141, 123
_AFTER_EPIPE = (1, 101, 120)  # Node, Python and Rust ignore SIGPIPE, and fail on the next write


def watching_pipes(command: str, environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that turn the report on, for a command that needs it and can take it."""
    expands = {"$", "`", "\\"} & set(PIPE_WATCHER)
    if expands or _SHELL_SETTINGS & environment.keys() or not (last := last_of_plain(command)):
        return {}
    # With an EXIT trap bash would outlive that program, and `pkill -f` would find it.
    return {"BASH_ENV": PIPE_WATCHER, "_moqi_at_exit": "" if last == "program" else "1"}


class PipeReport:
    """Takes the shell's notes out of a command's output."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._held = b""
        self._steps: list[tuple[str, str]] = []  # the statuses so far, and the next command

    def sift(self, data: bytes) -> bytes:
        """The output in `data`. What may be the start of a note waits for the next call."""
        data, self._held = self._held + data, b""
        first, *parts = data.split(_START)
        kept = [first]
        for part in parts:
            note, ended, after = part.partition(_END)
            if ended and len(note) < _LONGEST_NOTE and len(self._steps) < _MOST_NOTES:
                statuses, _, command = note.decode(errors="replace").partition(":")
                self._steps.append((statuses, command))
                kept.append(after)
            else:
                kept.append(_START + part)
        last = kept.pop()
        is_open = last.startswith(_START) and len(last) < _LONGEST_NOTE and _END not in last
        at = 0 if is_open else last.rfind(_START[:1], -len(_START))
        if is_open or (at >= 0 and _START.startswith(last[at:])):
            last, self._held = last[:at], last[at:]
        return b"".join([*kept, last])

    def rest(self) -> bytes:
        """What was held back, once the output has ended."""
        return self._held

    def failures(self, output: str) -> list[PipeFailure] | None:
        """None if that cannot be told, as of a pipeline that ran in a subshell."""
        found, seen, doubt = [], False, ("", "") in self._steps  # the script has given up
        for parts in self._pipelines():
            seen, cut_off = True, any(_had_enough(command, output) for command, _ in parts)
            for command, status in parts[:-1]:
                if status in (0, _SIGPIPE) or (status in (1, _XARGS) and _ANSWERS.match(command)):
                    continue
                if cut_off and status in _AFTER_EPIPE:
                    doubt = True
                else:
                    found.append(PipeFailure(self._name(command), status))
        return [each for each, _ in groupby(found)] if found or (seen and not doubt) else None

    def _pipelines(self) -> Iterator[list[tuple[str, int]]]:
        """The parts of each, with their statuses. Statuses stay until the next pipeline has ended,
        so only a change in them, or the shell's end, shows that one has."""
        steps = self._steps
        for at, (statuses, _) in enumerate(steps):
            numbers = [int(each) for each in statuses.split() if each.isdecimal()]
            if at and len(numbers) > 1 and (statuses != steps[at - 1][0] or at == len(steps) - 1):
                named = [command for _, command in steps[max(at - len(numbers), 0) : at]]
                yield list(zip([""] * (len(numbers) - len(named)) + named, numbers, strict=True))

    def _name(self, command: str) -> str:
        """Empty for a group or a loop: bash does not note those, so `command` is an earlier one."""
        name = found[1] if (found := _PROGRAM.match(command)) else ""
        piped = name and re.search(
            rf"{re.escape(name)}{_ARGUMENTS}\|(?!\|)", self._command[:20_000]
        )
        return name if piped else ""


def _had_enough(command: str, output: str) -> bool:
    """Whether this is a `head` that may have closed its pipe before the end."""
    head = _HEAD.match(command)
    return bool(head and (head[1] == "c" or output.count("\n") + 1 >= int(head[2] or 10)))
