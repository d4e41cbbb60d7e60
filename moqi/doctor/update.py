"""The commands that bring this copy up to date, from where it came from.

None of them asks an index for `moqi`: that name on the public index is another project's.
"""

import os
import re
import shlex
import shutil
import site
import sys
from importlib.util import find_spec
from pathlib import Path

from moqi.errors import MoqiError
from moqi.host import processes
from moqi.host.files import place, write_atomic
from moqi.host.programs import own_python
from moqi.setup.environment import installer_complaint
from moqi.setup.origin import PACKAGE, Origin, without_logins
from moqi.text.language import t

Commands = list[list[str]]


async def plan_update(origin: Origin) -> Commands:
    """Changes nothing, and uses no network. Raises MoqiError if there is nothing to update from."""
    if origin.kind == "unknown":
        raise MoqiError(t("update.unknown"))
    if origin.path and not origin.path.exists():
        raise MoqiError(t("update.gone", path=origin.path))
    if re.fullmatch(r"[0-9a-f]{7,}", origin.revision) and origin.commit.startswith(origin.revision):
        unpinned = origin._replace(url=origin.url.replace(f"@{origin.revision}", ""))
        commands = shown(_install(unpinned))
        raise MoqiError(t("update.pinned", commit=origin.commit[:7], commands=commands))
    pull = await _pull(origin.path) if origin.path else []
    if origin.kind == "checkout" and not pull:
        raise MoqiError(t("update.no_upstream", path=origin.path))
    return pull if origin.kind == "checkout" else pull + _install(origin)


def shown(commands: Commands) -> str:
    return " &&\n".join(map(shlex.join, commands))


def obstacle(commands: Commands) -> str:
    """Why moqi cannot run these itself, if it cannot."""
    for argv in commands:
        if not shutil.which(argv[0]):
            return t("update.no_program", program=argv[0])
        if argv[0] == sys.executable and not find_spec("pip"):
            return t("update.no_program", program="pip")
    return "" if os.access(PACKAGE, os.W_OK) else t("update.read_only", path=PACKAGE)


async def run_update(commands: Commands) -> None:
    """Raises MoqiError. An installer that is cut short leaves no moqi at all, so it is never
    stopped, and writes to a file rather than to a pipe that would break if the app closed."""
    log = place("state", "update.log")
    try:
        write_atomic(log, b"")
        with log.open("ab") as output:
            for argv in commands:
                # Installers read settings from the current folder, which may be a stranger's.
                child = await processes.start(argv, cwd="/", stdout=output, outlives=True)
                if await child.wait():
                    raise OSError(installer_complaint(log.read_bytes()))
    except OSError as error:
        cause = without_logins(str(error))
        raise MoqiError(
            t("update.failed", cause=cause, log=log, commands=shown(commands))
        ) from None


async def _pull(folder: Path) -> Commands:
    if not (folder / ".git").exists():
        return []
    git = ["git", "-C", str(folder)]
    try:
        upstream = await processes.run([*git, "rev-parse", "@{upstream}"], timeout=10)
    except OSError:
        return []
    return [] if upstream.status else [[*git, "pull", "--ff-only"]]


def _install(origin: Origin) -> Commands:
    """Into the environment as it stands, so that plugins installed beside moqi stay."""
    extras = f"[{','.join(origin.extras)}]" if origin.extras else ""
    editable = origin.kind == "editable"
    url = origin.url.replace("+file:///", "+file://localhost/")  # older pips insist on a host
    source = ["-e", f"{origin.path}{extras}"] if editable else [f"moqi{extras} @ {url}"]
    if origin.installer == "uv":  # `uv tool` too
        uv = ["uv", "pip", "install", "--python", sys.executable]
        return [[*uv, "--reinstall-package", "moqi", *source]]
    pip = [*_pip(), "install", "--disable-pip-version-check"]
    if PACKAGE.is_relative_to(Path(site.getusersitepackages()).resolve()):
        pip.append("--user")
    if editable or origin.kind == "folder":  # pip always installs a folder again
        return [[*pip, *source]]
    # The first brings new dependencies, but leaves moqi alone if its version number is the same.
    return [[*pip, *source], [*pip, "--force-reinstall", "--no-deps", *source]]


def _pip() -> list[str]:
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return ["pipx", "runpip", Path(sys.prefix).name]
    return own_python("-m", "pip")
