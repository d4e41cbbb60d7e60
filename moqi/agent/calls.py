"""The one path that every tool call takes: prepare, authorize, checkpoint, run."""

import asyncio
import functools
import itertools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from moqi.agent.conversation import NOT_RUN
from moqi.agent.edit_checks import EditChecks
from moqi.agent.extensions import Extensions
from moqi.agent.recording import CallRecording
from moqi.errors import MoqiError, cause_of
from moqi.hooks.session import SessionHooks
from moqi.permissions.gate import Denied, Gate
from moqi.protocol.cards import TextCard
from moqi.protocol.events import ToolOutput, ToolStarted
from moqi.protocol.messages import AssistantMessage, ToolCall, ToolResult
from moqi.store.journal import Journal
from moqi.store.recorder import Recorder
from moqi.text.language import t
from moqi.text.redact import Redactor, search_ahead
from moqi.text.secret_shapes import has_key_line
from moqi.tools.base import Action, CallContext, Outcome, Stopped, Tool, ToolError, is_on_demand
from moqi.tools.bounds import head_and_tail
from moqi.tools.secrets_files import WorkspaceSecrets

if TYPE_CHECKING:
    from moqi.agent.edit_review import ReplyEdits
    from moqi.hooks.calls import CallHooks

AT_ONCE = 8
SLACK = 1000  # characters past its room in which a tool may say what it left out

CUT_OFF = (
    "Not run: your reply hit the output limit, so its calls may be incomplete. "
    "Make them again in smaller pieces, such as a short write followed by edits."
)
UNREADABLE = (
    "Not run: the arguments are not a complete JSON object ({cause}). "
    "If they were cut off, make the call again in smaller pieces."
)
HANDED_BACK = "Not run: the user took the turn back."


class Broken(ToolError):
    """The call did not arrive whole."""


class HandBack(Exception):
    """The user wants to speak next, so the turn ends with this call."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class StepResults(Struct):
    """What came of one reply's calls."""

    results: list[ToolResult] = []
    paths: list[str] = []  # the files and folders that were read or written
    broken: bool = False
    hand_back: bool = False


class Safeguards(NamedTuple):
    """What stands between a call and the machine. A session shares it with its subagents, but
    for the parts that a profile or a worktree changes."""

    gate: Gate
    recorder: Recorder
    extensions: Extensions
    secrets: WorkspaceSecrets
    only_reads: Callable[[str], bool]  # whether a command is known to; it blocks
    hooks: SessionHooks
    checks: EditChecks


class Step:
    """Runs the calls of one reply. Each gets a `ToolStarted`, and then a `ToolResult`."""

    def __init__(
        self,
        tools: Mapping[str, Tool],
        guards: Safeguards,
        journal: Journal,
        room: int,
        asker: str = "",
    ) -> None:
        self._tools = tools
        self._guards = guards
        self._emit = journal.emit
        self._session_id = journal.id
        self._room = room
        self._asker = asker
        self._redact = journal.redact
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._ran = StepResults()
        self._edits: ReplyEdits | None = None
        self._hooks: CallHooks | None = None

    async def run(self, reply: AssistantMessage) -> StepResults:
        """In order, but for neighbours that may run side by side."""
        from moqi.tools.call_reader import tool_meant

        await asyncio.to_thread(self._guards.secrets.refresh)
        cut_off = reply.stop == "length"
        named = [replace(call, name=tool_meant(call.name, self._tools)) for call in reply.calls]
        if len(named) > 1 and not cut_off:
            from moqi.agent.edit_review import ReplyEdits

            self._edits = ReplyEdits(named, self._tools, self._guards.secrets.is_secrets_file)
        if runner := self._guards.hooks.runner:
            from moqi.hooks.calls import CallHooks

            self._hooks = CallHooks(runner, named, self._asker, self._room)
        for parallel, calls in itertools.groupby(named, self._parallel):
            if parallel:
                async with asyncio.TaskGroup() as group:
                    for call in calls:
                        group.create_task(self._answer(call, cut_off))
            else:
                for call in calls:
                    await self._answer(call, cut_off)
        return self._ran

    def _parallel(self, call: ToolCall) -> bool:
        return call.name in self._tools and self._tools[call.name].parallel

    async def _answer(self, call: ToolCall, cut_off: bool) -> None:
        stopped, guards = Stopped(), self._guards
        is_added = guards.extensions.was_added(self._tools.get(call.name))
        recording = CallRecording(guards.recorder, call, is_added, guards.gate.scratch.holds)
        try:
            async with self._slots:
                action = await self._begin(call, cut_off, recording)
                outcome = await self._perform(call, action, stopped, recording)
        except asyncio.CancelledError:
            if stopped.outcome:
                self._finish(call, stopped.outcome, recording)
            else:
                guards.recorder.show(call.id, call.name, recording.records)
            raise
        except HandBack as back:
            outcome, self._ran.hand_back = back.outcome, True
        except Denied as denied:
            outcome = Outcome(str(denied), failed=True, card=TextCard(denied.shown))
        except (ToolError, MoqiError) as error:
            self._ran.broken |= isinstance(error, Broken)
            outcome = Outcome(str(error), failed=True)
        except Exception as error:  # a fault in one tool, perhaps a plugin's, must not end the turn
            outcome = Outcome(f"The tool failed: {cause_of(error)}", failed=True)
        if self._hooks:
            outcome = await self._hooks.finish(call, outcome)
        try:
            await search_ahead([outcome.text, outcome.card])
        finally:
            self._finish(call, outcome, recording)

    async def _begin(self, call: ToolCall, cut_off: bool, recording: CallRecording) -> Action:
        """Prepare the call, and announce it under the best title that is known by then."""
        title = ""
        try:
            if cut_off:
                raise Broken(CUT_OFF)
            arguments = _parse(call.arguments)
            first = next((v for v in arguments.values() if isinstance(v, str)), "")
            title = self._redact(first[:2000])[:200]
            action = await self._prepare(call, arguments, recording)
            title = action.title
            return action
        finally:
            self._emit(ToolStarted(call.id, call.name, title))

    async def _prepare(
        self, call: ToolCall, arguments: dict[str, Any], recording: CallRecording
    ) -> Action:
        name = call.name
        if self._ran.hand_back:
            raise ToolError(HANDED_BACK)
        if name not in self._tools:
            usual = [each for each, tool in self._tools.items() if not is_on_demand(tool)]
            listed = ", ".join(usual if "tools" in usual else self._tools)
            raise ToolError(f"There is no tool `{name}`. Use: {listed}.")
        from moqi.tools.call_reader import read_arguments
        from moqi.tools.marks import prepare_with_marks

        tool, guards = self._tools[name], self._guards
        prepare = functools.partial(recording.prepare, tool)
        if self._hooks:
            prepare = functools.partial(self._hooks.prepare, call, recording.records, prepare)
        arguments = read_arguments(arguments, tool.spec)
        return await prepare_with_marks(name, arguments, prepare, guards.secrets.is_secrets_file)

    async def _perform(
        self, call: ToolCall, action: Action, stopped: Stopped, recording: CallRecording
    ) -> Outcome:
        from moqi.tools.output import saving_for

        accesses, secrets = action.accesses, self._guards.secrets
        stopped.outcome = Outcome(NOT_RUN, failed=True, card=TextCard(t("agent.call_not_run")))
        commands = [access.target for access in accesses if access.kind == "run"]
        only_reads = bool(commands) and await asyncio.to_thread(self._study, commands)
        gate = self._guards.gate
        if recording.foresee(accesses, only_reads) and gate.mode != "read-only" and not gate.plan:
            self._guards.recorder.prepare()  # while the user reads the approval
        review = self._edits.review(call, action) if self._edits else None
        clearance = await gate.authorize(
            call.name, action.title, accesses, action.preview, self._asker, review=review
        )
        approved = await asyncio.to_thread(secrets.approved, accesses) if accesses else set()
        redactor = Redactor(approved | self._redact.approved)

        def progress(tail: str) -> None:
            self._emit(ToolOutput(call.id, tail))

        context = CallContext(self._room, progress, clearance.shell, clearance.may_read, stopped)
        context.remarks, context.link = clearance.remarks, clearance.link
        context.authorize = functools.partial(gate.authorize, call.name, asker=self._asker)
        with redactor.in_force(), saving_for(self._session_id):
            outcome = await self._guards.checks.run(action, context, self._asker)
        self._ran.paths += [each.target for each in accesses if each.kind in ("read", "write")]
        if has_key_line(outcome.text):
            await asyncio.to_thread(secrets.learn_private_keys, _paths_read(action))
        if approved:  # what the model has been shown, it may see and write from now on
            self._redact.approve(redactor(outcome.text))
        return outcome

    def _study(self, commands: list[str]) -> bool:
        """Learn the secrets that they could print, and tell whether they only read. Blocks."""
        for command in commands:
            self._guards.secrets.learn_for(command)
        return all(map(self._guards.only_reads, commands))

    def _finish(self, call: ToolCall, outcome: Outcome, recording: CallRecording) -> None:
        whole = self._redact(outcome.text)
        text = head_and_tail(whole, self._room + SLACK)
        seen = [each for each in outcome.seen if each.saved or text == whole]
        result = ToolResult(call.id, text, outcome.failed, outcome.images, outcome.card, seen=seen)
        result.problems = outcome.problems
        result.changed, result.more_changed = self._guards.recorder.summary(recording.records)
        self._ran.results.append(result)
        self._emit(result)


def _paths_read(action: Action) -> list[str]:
    """A command may have read anything in the workspace."""
    reads = (access for access in action.accesses if access.kind in ("read", "run"))
    return [access.target if access.kind == "read" else "." for access in reads]


def _parse(arguments: str) -> dict[str, Any]:
    from moqi.tools.call_reader import decode_arguments

    try:
        return decode_arguments(arguments)
    except ValueError as error:
        raise Broken(UNREADABLE.format(cause=error)) from None
