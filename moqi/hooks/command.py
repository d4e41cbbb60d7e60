"""A hook from the settings: where its command may run, and what it is given.

In `auto` the agent edits unasked, and a hook often runs what it edited: a test, a script, a
formatter's plugin. So there a hook gets the same sandbox as the agent's own commands.
"""

import asyncio
import contextlib
import os
import shlex
import tempfile

import msgspec

from moqi.config.hook_scripts import scripts_of
from moqi.config.hooks import HookConfig, WrittenHook
from moqi.config.trust import is_trusted
from moqi.errors import MoqiError
from moqi.hooks.claude import fields_of
from moqi.hooks.event import Answer, Hook, HookEvent
from moqi.hooks.process import run_process
from moqi.hooks.verdict import answer_of
from moqi.host.files import place
from moqi.host.paged import of_kind
from moqi.host.unattended import unattended_environment
from moqi.permissions.clearance import Clearance
from moqi.permissions.gate import Denied, Gate
from moqi.protocol.asks import ApprovalRequested, ask_id
from moqi.protocol.base import to_json
from moqi.protocol.cards import CommandCard
from moqi.protocol.events import ModeChanged
from moqi.store.journal import Journal
from moqi.text.language import t


class NotRun(Exception):
    """The text tells the user why."""


class Commands:
    """One session's."""

    def __init__(self, journal: Journal, gate: Gate, cwd: str) -> None:
        self._journal, self._gate, self._cwd = journal, gate, os.path.realpath(cwd)
        self._allowed: set[HookConfig] = set()  # to run in `auto` with no sandbox
        self._asking = asyncio.Lock()

    async def run(self, hook: Hook, event: HookEvent) -> Answer:
        written = hook.does
        assert isinstance(written, WrittenHook)
        folder, env = written.project or self._cwd, self._environment(written, event)
        # Nothing waits for a notifier, so a sound that it starts in the background can play out.
        start = "trap wait EXIT; " if hook.on == "needs_you" else ""
        try:
            data = await asyncio.to_thread(self._input, written, event)
            with contextlib.ExitStack() as stack:
                confined = self._is_exposed(written.config)
                if confined and await asyncio.to_thread(self._can_stand_apart, written):
                    from moqi.hooks.paths import without_paths_in

                    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="moqi-hook-"))
                    confined, env = False, without_paths_in(env, self._cwd)
                clearance = await self._clearance(written, confined, event)
                script = f"{start}cd {shlex.quote(folder)} || exit 1; {written.config.run}"
                seconds = written.config.seconds
                ended = await run_process(script, data, clearance, self._cwd, env, seconds)
        except (NotRun, Denied, OSError, ValueError) as error:
            return Answer(hook, fault=getattr(error, "strerror", None) or str(error))
        refused = clearance.link.take_notes() if clearance.link else []
        return await asyncio.to_thread(
            answer_of, hook, written.config, folder, ended, clearance, refused
        )

    async def would_ask(self, written: WrittenHook) -> bool:
        return self._is_exposed(written.config) and not await self._gate.has_sandbox()

    def _is_exposed(self, config: HookConfig) -> bool:
        """What the agent wrote in `auto` is still there once the user has left that mode."""
        if config.sandbox is not None:
            return config.sandbox
        modes = (each.mode for each in of_kind(self._journal.events, ModeChanged))
        return self._gate.mode == "auto" or (self._gate.mode != "full" and "auto" in modes)

    def _can_stand_apart(self, written: WrittenHook) -> bool:
        """A notifier needs the desktop or the network, and seldom the project. Blocks."""
        config = written.config
        if config.on != "needs_you" or config.sandbox is not None:
            return False
        from moqi.hooks.paths import project_paths

        return not project_paths(config.run, written.project or self._cwd)

    async def _clearance(self, written: WrittenHook, confined: bool, event: HookEvent) -> Clearance:
        config = written.config
        if confined and not await self._gate.has_sandbox():
            if config.sandbox or config.on == "needs_you" or not await self._ask(config, event):
                raise NotRun(t("hooks.no_sandbox"))
            confined = False
        readable = [str(written.file.parent if written.project else place("config", "hooks"))]
        readable += [written.variant] if written.variant else []
        logs = await asyncio.to_thread(self._logs, written) if confined else []
        return await self._gate.for_hook(config.run, confined, readable, logs, event.subagent)

    def _logs(self, written: WrittenHook) -> list[str]:
        """Blocks."""
        command = written.config.run
        if ">>" not in command and "tee" not in command:
            return []
        from moqi.hooks.paths import open_logs

        return open_logs(command, written.project or self._cwd, self._cwd)

    async def _ask(self, config: HookConfig, event: HookEvent) -> bool:
        async with self._asking:
            if config in self._allowed:
                return True
            request = ApprovalRequested(ask_id(), "hook", config.run, CommandCard(config.run))
            request.reason, request.grant = t("hooks.why_asked"), t("hooks.this_hook")
            request.choices, request.asker = ["once", "session", "deny"], event.subagent
            answer = await self._gate.asker.approval(request)
            if answer and answer.choice == "session":
                self._allowed.add(config)
            return answer is not None and answer.choice != "deny"

    def _input(self, written: WrittenHook, event: HookEvent) -> bytes:
        """Blocks, and raises `NotRun`."""
        if changed := untrusted_scripts(written):
            raise NotRun(t("hooks.script_changed", file=changed[0]))
        if written.variant:
            _verify(written.variant)
        event = self._journal.redact(event)
        return to_json(msgspec.to_builtins(event) | fields_of(event)) + b"\n"

    def _environment(self, written: WrittenHook, event: HookEvent) -> dict[str, str]:
        """Names go in variables, never into the command, so that the shell cannot obey one."""
        told = {
            "MOQI_EVENT": event.on,
            "MOQI_SESSION": event.session,
            "MOQI_PROJECT": written.project or self._cwd,
            "CLAUDE_PROJECT_DIR": written.project or self._cwd,
            "MOQI_VARIANT": written.variant,
            "MOQI_TOOL": event.tool,
            "MOQI_FILE": event.file,
            "MOQI_MESSAGE": event.message,
        }
        return unattended_environment() | told


def _verify(version: str) -> None:
    """Its scripts must be those that were trusted. Blocks, and raises `NotRun`."""
    from moqi.config.variants import load

    try:
        load(os.path.basename(version))
    except MoqiError as error:
        raise NotRun(str(error)) from error


def untrusted_scripts(written: WrittenHook) -> list[str]:
    """Blocks."""
    scripts = scripts_of(written.config.run, written.file) if written.project else {}
    return [str(path) for path, content in scripts.items() if not is_trusted(path, content)]
