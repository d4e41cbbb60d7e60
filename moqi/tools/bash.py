"""The `bash` tool: run a command, in the foreground or as a job."""

import asyncio
import copy
import re
import shutil
import signal
import sys
from typing import TYPE_CHECKING, Any

from moqi.host.processes import shell_status
from moqi.host.regex import regex
from moqi.permissions.remarks import no_remarks
from moqi.protocol.asks import Access
from moqi.protocol.cards import CommandCard
from moqi.protocol.messages import ToolSpec
from moqi.text.amounts import duration
from moqi.text.language import t
from moqi.tools.arguments import Arguments, describe, parse
from moqi.tools.background import Background
from moqi.tools.base import Action, CallContext, Outcome, ToolError
from moqi.tools.bounds import room_for_content

if TYPE_CHECKING:
    from moqi.tools.command import RunningCommand

TIMEOUT = 120
LONGEST = 3600
_FIRST_LOOK = 0.3  # a job that fails at once is reported as a failure, not as started
_WANTS_TERMINAL = regex(r"/dev/tty|not a (tty|terminal)|terminal (is required|prompts)", re.I)


class BashArguments(Arguments):
    command: str
    timeout: float = 0
    background: bool = False
    tty: bool = False


class SandboxedBashArguments(BashArguments):
    unsandboxed: bool = False  # explained with the sandbox's rules, and so only in `auto`


def _spec(kind: type[BashArguments]) -> ToolSpec:
    return describe(
        "bash",
        "Run a command in the workspace, in a new shell. "
        "Logs are cut to their errors and totals: no need for tail. "
        "Prefer the file tools to cat, grep, find and sed.",
        kind,
        timeout=f"Seconds; default {TIMEOUT}",
        background="Keep it running as a job, such as a server; use this, not &",
        tty="Give it a terminal to type in: a REPL, debugger or prompts",
    )


_PLAIN, _SANDBOXED = _spec(BashArguments), _spec(SandboxedBashArguments)


class Report:
    """One command's outcome, told to the model in English and to the person in their language."""

    def __init__(self, text: str, command: "RunningCommand", room: int) -> None:
        self._command, self._room = command, room
        self._output = output = command.take_output()
        self._card = CommandCard(text, output.text(room))
        self._card.colours = output.colours(self._card.output)
        if command.pipes:
            self._card.pipe_failures = command.pipes.failures(self._card.output)
        self._lines = [self._card.output or "(no output)"]
        if output.size > room and command.log.path:
            self.note(command.whereabouts(), t("tools.output_saved", path=command.log.path))

    @property
    def is_quick(self) -> bool:
        """To distil, for a user who has asked it to stop."""
        return self._output.whole() is not None

    async def distil(self) -> "Report":
        """Only for the model. The card keeps what was printed."""
        command = self._command
        if short := await command.distilled(self._card.command, self._output, self._room):
            self._lines[0] = short
            if self._output.size <= self._room and command.log.path:
                self._lines.insert(1, f"[{command.whereabouts()}]")
        return self

    def note(self, for_model: str, for_person: str = "") -> "Report":
        self._lines.append(f"[{for_model}]")
        self._card.note = " · ".join(filter(None, (for_person, self._card.note)))
        return self

    async def complete(self, context: CallContext) -> "Report":
        """Distils it, and notes what the sandbox refused, whatever the exit status."""
        await self.distil()
        remarks = []
        if context.remarks is not no_remarks:
            remarks = await asyncio.to_thread(context.remarks, self._card.output)
        for note in (*(context.link.take_notes() if context.link else ()), *remarks):
            self.note(*note)
            self._card.refused = note.for_person or self._card.refused
        return self

    def exited(self, status: int) -> Outcome:
        """It may be asked again, when there is more to say."""
        report = copy.copy(self)
        report._card, report._lines = copy.copy(self._card), list(self._lines)
        report._card.status = shell_status(status)
        if status < 0:
            report.note(f"Ended by a signal: {signal.strsignal(-status)}")
        elif status:
            report.note(f"Exit status {status}")
        if (
            status
            and not self._command.terminal
            and _WANTS_TERMINAL.search(self._card.output[-2000:])
        ):
            report.note(
                "It had no terminal. Use a non-interactive form or tty; a password is for the user",
                t("tools.no_terminal"),
            )
        return report.outcome(failed=status != 0)

    def outcome(self, failed: bool) -> Outcome:
        return Outcome("\n".join(self._lines), failed, card=self._card)


class Bash:
    parallel = False

    def __init__(self, cwd: str, background: Background) -> None:
        # By the machine and not by the mode, since a change of spec costs the provider's cache.
        self.spec = _SANDBOXED if sys.platform == "darwin" or shutil.which("bwrap") else _PLAIN
        self._cwd = cwd
        self._background = background

    async def prepare(self, arguments: dict[str, Any]) -> Action:
        given = parse(arguments, SandboxedBashArguments)
        text = given.command
        if not text.strip() or "\0" in text:
            raise ToolError("command is empty, or holds a NUL character.")
        if not given.timeout >= 0:
            raise ToolError("timeout must be a positive number of seconds.")
        if (given.background or given.tty) and self._background.full:
            raise ToolError("Too many jobs are running. Stop one with the jobs tool.")

        takeover = self._background.takeover()  # the user may ask for it before the command starts

        async def run(context: CallContext) -> Outcome:
            room = room_for_content(context.room)
            try:
                command = await _start(given, text, self._cwd, room, context)
            except (OSError, ValueError) as error:
                raise ToolError(f"Cannot start the command: {error}") from None
            if given.background:
                return await self._as_job(text, command, given.timeout, context)
            if given.tty:  # its timeout is how long to wait for a prompt
                return await self._as_job(text, command, 0, context, wait=given.timeout)
            timeout = given.timeout or TIMEOUT
            return await self._to_its_end(text, command, timeout, takeover, context)

        note = t("tools.in_background") if given.background else ""
        note = t("tools.in_terminal") if given.tty else note
        access = Access("run", text, unsandboxed=given.unsandboxed)
        return Action(text, run, [access], CommandCard(text, note=note))

    async def _to_its_end(
        self,
        text: str,
        command: "RunningCommand",
        timeout: float,
        takeover: asyncio.Event,
        context: CallContext,
    ) -> Outcome:
        room, timeout = room_for_content(context.room), min(timeout, LONGEST)
        link, ending = context.link, command.wait_unless(takeover, context.progress)
        try:
            status = await (link.wait if link else asyncio.wait_for)(ending, timeout)
            if link and not command.child.alive():
                await link.answered()  # its client may have given up while the user decides
        except TimeoutError:
            await command.stop()
            report = await Report(text, command, room).complete(context)
            return report.note(
                f"Stopped after {timeout:g} s. Raise timeout, or use background",
                t("tools.timed_out", time=duration(timeout)),
            ).outcome(failed=True)
        except asyncio.CancelledError:
            try:
                await command.stop()
            finally:
                report = Report(text, command, room)
                report.note("Interrupted by the user", t("tools.interrupted"))
                context.stopped.outcome = report.outcome(failed=True)
            if report.is_quick:
                context.stopped.outcome = (await report.distil()).outcome(failed=True)
            raise
        if status is None:
            return await self._as_job(text, command, 0, context, moved=True)
        if not command.child.alive():
            await command.stop()
            report = Report(text, command, room)
            context.stopped.outcome = report.exited(status)
            return (await report.complete(context)).exited(status)
        report = Report(text, command, room)
        id = self._background.add(
            text, command, left_behind=True, link=link, remarks=context.remarks
        ).job.id
        told = f"What it left running is now job {id}{_how_to_stop(context)}"
        report.note(told, t("tools.now_job", id=id))
        return (await report.complete(context)).exited(status)

    async def _as_job(
        self,
        text: str,
        command: "RunningCommand",
        timeout: float,
        context: CallContext,
        moved: bool = False,
        wait: float = 0,
    ) -> Outcome:
        running = self._background.add(
            text, command, timeout, link=context.link, remarks=context.remarks
        )
        id = running.job.id
        context.stopped.outcome = Outcome(f"Running as job {id}.")
        if command.terminal:
            await running.answer(min(wait, LONGEST))
        else:
            await running.wait(0 if moved else _FIRST_LOOK)
        report = Report(text, command, room_for_content(context.room))
        await report.complete(context)
        if running.job.status is not None:
            running.told = True
            return report.exited(running.job.status)
        told = f"Running as job {id}{_how_to_stop(context)}"
        if command.terminal:
            told = f"Running as job {id}. Type at it with jobs(id, input), and kill it when done"
        if moved:
            told = f"The user sent it to the background, with no timeout; do not rerun it. {told}"
        return report.note(told, t("tools.now_job", id=id)).outcome(failed=False)


async def _start(
    given: BashArguments, text: str, cwd: str, room: int, context: CallContext
) -> "RunningCommand":
    from moqi.host.unattended import unattended_environment
    from moqi.tools.command import RunningCommand

    environment = unattended_environment()
    if not given.tty:
        script = "" if given.background else text
        return await RunningCommand.start(context.shell(text), cwd, environment, room, script)
    from moqi.tools.job_terminal import JobTerminal, in_foreground

    shell = context.shell(in_foreground(text) if context.link and context.link.is_private else text)
    return await RunningCommand.start(shell, cwd, environment, room, terminal=JobTerminal())


def _how_to_stop(context: CallContext) -> str:
    """Said before the model reaches for its habits, since each sandbox has its own processes."""
    if context.link and context.link.is_private:
        return ". Only the jobs tool can stop it: kill, pkill, ps and lsof do not see it"
    return ""
