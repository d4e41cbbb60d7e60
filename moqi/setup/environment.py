"""Adds an extra to the Python environment that moqi runs in. Nothing else in moqi does.

The packages are asked for by their own names, as wheels, so moqi itself is never fetched and
nothing is compiled. pipx and `uv tool` make ordinary virtual environments, and need no more.
"""

import asyncio
import contextlib
import importlib
import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from moqi.errors import MoqiError
from moqi.host import processes
from moqi.host.files import place, try_lock, write_atomic
from moqi.host.programs import find_outside, last_line, own_python
from moqi.host.regex import regex
from moqi.setup.extras import Extra, is_met, setup_command
from moqi.setup.origin import find_origin, without_logins
from moqi.setup.progress import Progress, Report, size
from moqi.text.clean import clean_output, one_line
from moqi.text.language import t

Command = list[str]

_WHEELS_ONLY = "--only-binary=:all:"
_PIP_INSTALL = ("install", _WHEELS_ONLY)
_PLAIN_OUTPUT = {"PYTHONUNBUFFERED": "1", "NO_COLOR": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
# A package's name, but not a file's, in what pip or uv says that it is fetching.
_FETCHING = regex(r"(?m)^\s*(?:Collecting|Downloading) ([A-Za-z_-]+)(?=[ <>=!~\[]|$)")
# From these words of pip's and uv's on, the environment is being written to.
_WRITING = regex(r"(?m)^(?:Installing collected packages|Prepared \d)")
_ERROR = regex(rb"(?im)^\s*(?:fatal|error):.*")
_POLL = 0.2


class ExtraInstall(NamedTuple):
    extra: Extra
    requirements: list[str]
    commands: list[Command]

    @property
    def title(self) -> str:
        return t("extra.add", name=self.extra.name, size=size(self.extra.size))

    @property
    def command(self) -> str:
        return " && ".join(map(shlex.join, self.commands))


def plan_install(extra: Extra, requirements: list[str]) -> ExtraInstall:
    """Changes nothing. Raises MoqiError where moqi must not install. Blocks."""
    folder = sysconfig.get_path("purelib")
    if sys.prefix == sys.base_prefix and not Path(sys.prefix, "conda-meta").is_dir():
        raise MoqiError(t("extra.system", python=sys.executable, command=_own_copy(extra)))
    if not os.access(folder, os.W_OK):
        raise MoqiError(t("extra.read_only", path=folder, command=_own_copy(extra)))
    *before, install = _installer()
    return ExtraInstall(extra, requirements, [*before, [*install, *requirements]])


def _installer() -> list[Command]:
    """Whichever made the environment comes first, since it knows the user's index."""
    workspace = os.path.realpath(os.getcwd())
    uv, has_pip = find_outside("uv", workspace), find_spec("pip")
    if uv and (not has_pip or find_origin().installer == "uv"):
        return [[uv, "pip", "install", "--python", sys.executable, _WHEELS_ONLY]]
    pip = own_python("-m", "pip", *_PIP_INSTALL)
    if has_pip:
        return [pip]
    if find_spec("ensurepip"):
        return [own_python("-m", "ensurepip"), pip]
    if other := find_outside("pip3", workspace) or find_outside("pip", workspace):
        return [[other, "--python", sys.executable, *_PIP_INSTALL]]
    raise MoqiError(t("extra.no_installer"))


def _own_copy(extra: Extra) -> str:
    """A command that installs moqi again from where it came, in an environment of its own."""
    origin = find_origin()
    if origin.path and origin.path.exists():
        source = f"{origin.path}[{extra.name}]"
    elif origin.url and not origin.path:
        source = f"moqi[{extra.name}] @ {without_logins(origin.url)}"
    else:
        source = f"PATH-TO-A-CLONE[{extra.name}]"
    if shutil.which("pipx"):
        return shlex.join(["pipx", "install", "--force", source])
    if shutil.which("uv"):
        return shlex.join(["uv", "tool", "install", "--force", source])
    venv = f"{shlex.quote(sys.executable)} -m venv ~/.venvs/moqi"
    return f"{venv} && ~/.venvs/moqi/bin/pip install {shlex.quote(source)}"


async def install_extra(install: ExtraInstall, report: Report) -> None:
    """Afterwards its packages can be imported, with no restart. Raises MoqiError."""
    log, step = place("state", "setup.log"), t("extra.adding", name=install.extra.name)
    report(Progress(step))
    try:
        with Path(sys.prefix, ".moqi-setup.lock").open("w") as lock:
            if not try_lock(lock.fileno()):
                raise MoqiError(t("extra.busy"))
            write_atomic(log, b"")
            for argv in install.commands:
                await _run(argv, log, lambda detail: report(Progress(step, detail=detail)))
        importlib.invalidate_caches()
        for requirement in install.requirements:
            if not is_met(requirement):  # as when the installer's settings name another target
                raise OSError(t("extra.still_missing", package=requirement))
    except OSError as error:
        cause = one_line(clean_output(without_logins(str(error))))
        again = setup_command(install.extra.name)
        raise MoqiError(t("extra.failed", cause=cause, log=log, command=again)) from None


async def _run(argv: Command, log: Path, say: Callable[[str], None]) -> None:
    """It writes to a file rather than to a pipe, which would break it midway if moqi died."""
    env = processes.environment() | _PLAIN_OUTPUT
    with log.open("ab") as output:
        # Installers read settings from the current folder, which may be a stranger's.
        child = await processes.start(argv, cwd="/", env=env, stdout=output, outlives=True)
    try:
        while child.returncode is None:
            printed = log.read_text(errors="replace")
            fetching = _FETCHING.findall(printed)
            say(t("extra.unpacking") if _WRITING.search(printed) else "".join(fetching[-1:]))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(child.wait(), _POLL)
    finally:
        # Stopping a download is safe. Half a package might pass for a whole one.
        if _WRITING.search(log.read_text(errors="replace")) or "ensurepip" in argv:
            await child.wait()
        await child.stop()
    if child.returncode:
        raise OSError(installer_complaint(log.read_bytes()))


def installer_complaint(log: bytes) -> str:
    """An installer ends with notes and hints; the cause is the first error."""
    found = _ERROR.search(log)
    return last_line(found[0] if found else log)[:300]
