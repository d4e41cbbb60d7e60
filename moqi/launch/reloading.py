"""Reloading a session, and what that has changed, as lines for the user."""

import asyncio
from collections.abc import Mapping

from moqi.agent.backend import AgentBackend
from moqi.config.settings import Settings
from moqi.launch.session import Session
from moqi.text.clean import one_line
from moqi.text.language import t

_NAMED = 8


async def reload_session(session: Session) -> list[str]:
    """Take in the settings, and read instructions, skills and templates again. Gives a line for
    each kind of those that has changed. A running turn goes on."""
    session.reload_settings()
    if variant := session.settings.variant:
        from moqi.launch.variants import newer_notice

        for notice in await asyncio.to_thread(newer_notice, variant):
            session.notify(notice)
    if not isinstance(session.backend, AgentBackend):
        return []
    old, new = await session.backend.resources.reread()
    return [
        *([t("reload.instructions")] if old.instructions != new.instructions else []),
        *differences("skills", old.skills, new.skills),
        *differences("templates", old.templates, new.templates),
    ]


def differences(kind: str, old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    """One line, or none if they are the same. It gives names only, since a value may be a key."""
    groups = {
        "added": [name for name in new if name not in old],
        "changed": [name for name in new if name in old and old[name] != new[name]],
        "removed": [name for name in old if name not in new],
    }
    parts = [t(f"reload.{how}", names=_listed(names)) for how, names in groups.items() if names]
    return [t("reload.line", kind=t(f"reload.{kind}"), parts=" · ".join(parts))] if parts else []


def settings_changes(settings: Settings) -> tuple[list[str], set[str]]:
    """Since the start or the last reload: the lines, and the keys."""
    from moqi.hooks.runner import command_hook

    old, new = settings.take_baseline()
    values = [{k: v for k, v in each.values.items() if k != "hooks"} for each in (old, new)]
    hooks: list[dict[str, list[object]]] = [{}, {}]
    for named, each in zip(hooks, (old, new), strict=True):
        for hook in each.hooks:
            named.setdefault(f"{hook.config.on} `{command_hook(hook).name}`", []).append(
                hook.config
            )
    keys = {key for key in values[0] | values[1] if values[0].get(key) != values[1].get(key)}
    return differences("settings", *values) + differences("hooks", *hooks), keys


def _listed(names: list[str]) -> str:
    shown = [one_line(name) for name in names[:_NAMED]]
    more = [t("changed.more", count=len(names) - _NAMED)] if names[_NAMED:] else []
    return t("grant.and").join(shown + more)
