"""Runs git for worktrees and merges. Everything here blocks."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from moqi.host.unattended import unattended_environment
from moqi.text.clean import one_line

# A submodule's copy has this remote, which is the same submodule in the user's own checkout.
SOURCE_REMOTE = "checkout"

ALONE = ("-c", "submodule.recurse=false")  # leaves submodules as they are

# A diff as git makes it, whatever the user's settings, and with no program of theirs run.
PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-relative")

# A hook may run what the agent wrote, and here it would do so outside the sandbox.
_NO_PROGRAMS = ("-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")

# Set while a git hook runs, these would turn every command on some other checkout.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class GitFailed(Exception):
    pass


class Tracked(NamedTuple):
    path: str
    object: str
    is_submodule: bool
    is_watched: bool  # false after skip-worktree or assume-unchanged


def git(
    folder: str | Path, *arguments: str, stdin: str = "", allowed: int = 0, index: str = ""
) -> str:
    """What it prints, less the last newline. `index` is a file to use in place of the index.
    Raises `GitFailed`."""
    variables = {"GIT_INDEX_FILE": index} if index else {}
    printed = git_bytes(folder, *arguments, stdin=stdin, allowed=allowed, variables=variables)
    if arguments[0] == "rev-parse" and b"\0" in printed:  # no path or name, so this is not git
        raise GitFailed(one_line(os.fsdecode(printed[:200])))
    return os.fsdecode(printed).removesuffix("\n")


def git_paths(folder: str | Path, *arguments: str, allowed: int = 0) -> list[str]:
    """The fields that a command with `-z` prints."""
    return git(folder, *arguments, allowed=allowed).split("\0")[:-1]


def git_bytes(
    folder: str | Path,
    *arguments: str,
    stdin: str = "",
    allowed: int = 0,
    variables: Mapping[str, str] | None = None,
) -> bytes:
    """`allowed` is an exit status that is no failure."""
    usual = {k: v for k, v in unattended_environment().items() if k not in _REDIRECTS}
    usual["GIT_OPTIONAL_LOCKS"] = "0"  # or a mere `status` would write the user's index
    try:
        done = subprocess.run(
            ["git", *_NO_PROGRAMS, "-C", folder, *arguments],
            input=os.fsencode(stdin),
            capture_output=True,
            env=usual | dict(variables or {}),
            start_new_session=True,
        )
    except (OSError, ValueError) as error:  # the second is a NUL in an argument
        raise GitFailed(error) from error
    if done.returncode not in (0, allowed):
        raise GitFailed(one_line(os.fsdecode(done.stderr)))
    return done.stdout


def with_hooks(folder: str) -> tuple[str, str]:
    """Arguments that give one command the user's hooks back."""
    own = git(folder, "rev-parse", "--git-common-dir")
    paths = git_paths(folder, "config", "-z", "--get-all", "core.hooksPath")[:-1]  # less our own
    return "-c", f"core.hooksPath={paths[-1] if paths else os.path.join(folder, own, 'hooks')}"


def tracked(tree: Path) -> list[Tracked]:
    found = []
    for entry in git_paths(tree, "ls-files", "--stage", "-v", "-z"):
        facts, _, path = entry.partition("\t")
        tag, mode, name, _ = facts.split()
        found.append(Tracked(path, name, mode == "160000", tag == "H"))
    return found
