"""Drive moqi's agent from Python. See docs/api.md.

async with moqi.api.open_session(permissions="read-only") as session:
    print(await session.ask("What does this project do?"))
"""

import asyncio
import contextlib
import math
import os
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import msgspec

from moqi.agent.extensions import Extensions
from moqi.agent.limits import Limits
from moqi.api.session import GivenSchema, Session, loaded_schema, running
from moqi.api.turns import Answerer, Approver, LimitError
from moqi.config.options import Api, Options
from moqi.config.settings import Settings
from moqi.errors import MoqiError, UsageError
from moqi.hooks.event import HookEvent
from moqi.launch import session as launch
from moqi.protocol.asks import Mode
from moqi.text.language import t
from moqi.tools.base import ToolError

if TYPE_CHECKING:
    from moqi.launch.importing.finding import Importable

__all__ = [
    "HookEvent",
    "LimitError",
    "MoqiError",
    "Session",
    "ToolError",
    "import_session",
    "importable_sessions",
    "open_session",
]


@contextlib.asynccontextmanager
async def open_session(
    cwd: str | os.PathLike[str] = ".",
    *,
    model: str = "",
    account: str = "",
    base_url: str = "",
    api: Api | None = None,
    effort: str = "",
    context_limit: int = 0,
    permissions: Mode | None = None,
    variant: str = "",
    resume: str = "",
    max_turns: int | None = None,
    max_cost: float | None = None,
    schema: GivenSchema | None = None,
    approve: Approver | None = None,
    answer: Answerer | None = None,
) -> AsyncIterator[Session]:
    """The keywords are the command line's flags, and two callbacks for what needs the user.
    Without them, whatever would need asking is denied. Raises `MoqiError`."""
    flags = {"model": model, "account": account, "base_url": base_url, "api": api, "effort": effort}
    options = _options(
        cwd, **flags, context_limit=context_limit, permissions=permissions, variant=variant
    )
    settings, extensions = Settings(options.cwd), Extensions()
    limits = _limits_given(max_turns=max_turns, max_cost=max_cost)
    extensions.limits = Limits(max_turns or 0, max_cost or 0) if limits else None
    wanted = None if schema is None else await loaded_schema(schema)
    inner = launch.open_session(
        options,
        settings,
        session_id=resume,
        attended=bool(approve or answer),
        extensions=extensions,
    )
    for problem in inner.settings.problems:
        inner.notify(problem, "warning")
    needs = [*limits, *(["schema"] if wanted is not None else [])]
    async with running(
        Session(inner, extensions, approve, answer, wanted), inner, needs
    ) as session:
        yield session


async def import_session(
    log: str | os.PathLike[str], cwd: str | os.PathLike[str] = ".", *, here: bool = False
) -> str:
    """Store a log of moqi, pi, Codex or Claude Code, or the conversation with that id, as a
    session. Gives the id for `resume`. Raises `MoqiError`."""
    from moqi.launch.importing.saving import import_log

    named = os.path.abspath(log) if os.path.exists(log) else os.fspath(log)
    return (await asyncio.to_thread(import_log, named, _options(cwd).cwd, here=here)).id


async def importable_sessions(cwd: str | os.PathLike[str] = ".") -> "list[Importable]":
    """The conversations that those programs have had in this folder, newest first."""
    from moqi.launch.importing.finding import importable

    return await asyncio.to_thread(list, importable(_options(cwd).cwd))


def _options(cwd: str | os.PathLike[str], **flags: object) -> Options:
    if not os.path.isdir(cwd):
        raise UsageError(t("api.no_folder", folder=cwd))
    try:
        return msgspec.convert({"cwd": os.path.realpath(cwd), "scripted": True, **flags}, Options)
    except msgspec.ValidationError as error:
        raise UsageError(str(error)) from None


def _limits_given(**limits: float | None) -> list[str]:
    """Their names. Zero is refused, so that a budget that has run out is never taken for none."""
    given = {name: value for name, value in limits.items() if value is not None}
    for name, value in given.items():
        kinds = (int,) if name == "max_turns" else (int, float)
        if type(value) not in kinds or not 0 < value < math.inf:
            raise UsageError(t("limits.not_positive", name=name, value=repr(value)))
    return list(given)
