"""The hooks around the calls of one reply of moqi's own agent."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Sequence
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from moqi.errors import MoqiError
from moqi.hooks.edits import AfterEdit, Saved, with_answers
from moqi.hooks.event import HookEvent
from moqi.hooks.functions import call_outcome
from moqi.hooks.guards import ask_commands, raise_if_blocked
from moqi.hooks.runner import HookRunner
from moqi.protocol.messages import Seen, ToolCall
from moqi.store.checkpoints import Intentions
from moqi.store.recorder import Records
from moqi.tools.base import Action, CallContext, Outcome, ToolError
from moqi.tools.call_reader import decode_arguments
from moqi.tools.marks import FILE_WRITERS

# A function after a call may be a filter, so the result does not go out without it.
WITHHELD = "The call ran, but its result is withheld: {cause}"

Prepare = Callable[[dict[str, Any]], Awaitable[Action]]


class CallHooks:
    def __init__(
        self, runner: HookRunner, calls: Sequence[ToolCall], subagent: str, room: int
    ) -> None:
        self._runner, self._calls, self._subagent, self._room = runner, calls, subagent, room
        # Edited files whose hooks wait, since the next calls were written for the text as it is.
        self._waiting: dict[str, Seen] = {}

    async def prepare(
        self, call: ToolCall, records: Records, prepare: Prepare, arguments: dict[str, Any]
    ) -> Action:
        """Functions come first, since they may change the arguments that the commands judge."""
        runner, event = self._runner, self._event("before_call", call)
        event.arguments = arguments
        for hook in (each for each in runner.matching(event) if not each.is_command):
            raise_if_blocked(await runner.run(hook, event, records=records, call_id=call.id))
        action = await prepare(event.arguments)
        await ask_commands(runner, event, action.accesses, call.id)
        if not (runner.hooks("after_call") or runner.hooks("after_edit")):
            return action

        async def run(context: CallContext) -> Outcome:
            return await self._run(call, action, event.arguments, records, context)

        return replace(action, run=run)

    async def finish(self, call: ToolCall, outcome: Outcome) -> Outcome:
        """For files that waited for a call that then never ran."""
        if not self._waiting:
            return outcome
        edits = AfterEdit(
            self._runner, self._event("after_edit", call), call.id, self._room, _never, _unseen
        )
        return await edits.run(outcome, self._due(call), {})

    async def _run(
        self,
        call: ToolCall,
        action: Action,
        arguments: dict[str, Any],
        records: Records,
        context: CallContext,
    ) -> Outcome:
        runner, stopped, not_run = self._runner, context.stopped, context.stopped.outcome
        event = replace(self._event("after_call", call), arguments=arguments)
        event.file = next((a.target for a in action.accesses if a.kind in ("read", "write")), "")
        hooks = runner.matching(event)
        filters = [hook for hook in hooks if not hook.is_command]
        try:
            try:
                outcome = await action.run(context)
            except (ToolError, MoqiError) as error:
                outcome = stopped.outcome = Outcome(str(error), failed=True)
            if call.name in FILE_WRITERS or any(seen.saved for seen in outcome.seen):
                self._waiting |= {s.path: s for s in outcome.seen if s.saved}
                saved: Saved = action.contents.saved if type(action.contents) is Intentions else {}
                edited = replace(event, on="after_edit")
                edits = AfterEdit(
                    runner, edited, call.id, context.room, context.may_read, context.progress
                )
                outcome = stopped.outcome = await edits.run(outcome, self._due(call), saved)
                outcome = stopped.outcome = await context.check_edit(outcome)
            for hook in hooks:
                event.result, event.failed = outcome.text, outcome.failed
                call_outcome.set(outcome)
                answer = await runner.run(
                    hook,
                    event,
                    records=None if hook.is_command else records,
                    call_id=call.id,
                    progress=context.progress,
                )
                if hook.is_command:
                    outcome = with_answers(runner, outcome, [answer])
                elif answer.objects:
                    outcome = Outcome(answer.text, failed=True)
                elif answer.fault:
                    outcome = _withheld(outcome, f"{answer.fault}.")
                else:
                    outcome = with_answers(runner, _filtered(outcome, str(event.result)), [answer])
        except asyncio.CancelledError:
            if filters and stopped.outcome and stopped.outcome is not not_run:
                stopped.outcome = _withheld(stopped.outcome, "it was interrupted.")
            raise
        stopped.outcome = _withheld(outcome, "it was interrupted.") if filters else stopped.outcome
        return outcome

    def _due(self, call: ToolCall) -> dict[str, Seen]:
        """Those that the edits straight after this call do not name. A reply's edits were all
        written for the same text, so a formatter must wait for the last of them."""
        following = self._calls[self._calls.index(call) + 1 :]
        edits = list(takewhile(lambda each: each.name in FILE_WRITERS, following))
        due = {
            path: seen
            for path, seen in self._waiting.items()
            if not any(_names(each, path, self._runner.root) for each in edits)
        }
        self._waiting = {p: seen for p, seen in self._waiting.items() if p not in due}
        return due

    def _event(self, on: str, call: ToolCall) -> HookEvent:
        return replace(self._runner.event(on), tool=call.name, subagent=self._subagent)


def _names(call: ToolCall, path: str, root: str) -> bool:
    """Whether a call that has yet to be read is for this file, under whatever argument's name."""
    try:
        texts = [
            each for each in decode_arguments(call.arguments).values() if isinstance(each, str)
        ]
    except ValueError:
        return False
    if call.name == "apply_patch":
        texts = [name for text in texts for name in re.findall(r"(?m)File: *(.*\S)", text)]
    likely = (text for text in texts if text.endswith(os.path.basename(path)) and "\0" not in text)
    return any(os.path.realpath(os.path.join(root, text)) == path for text in likely)


def _filtered(was: Outcome, text: str) -> Outcome:
    """A file whose text was filtered has not been seen, and so is not to be overwritten."""
    return replace(was, text=text, seen=[e for e in was.seen if e.saved or was.text in text])


def _withheld(outcome: Outcome, cause: str) -> Outcome:
    return Outcome(WITHHELD.format(cause=cause), failed=True, card=outcome.card)


def _never(path: str) -> bool:
    return False


def _unseen(tail: str) -> None:
    pass
