"""One conversation with a model. It supplies the loop with replies and with tool results."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from moqi.agent import briefing, compaction
from moqi.agent.briefer import Briefer
from moqi.agent.budget import output_room
from moqi.agent.calls import Safeguards, Step, StepResults
from moqi.agent.choice import ModelChoice
from moqi.agent.conversation import FETCH_TOOL, Conversation
from moqi.agent.dropping import Dropper, fetch_tool
from moqi.agent.equipment import Equipment
from moqi.agent.loop import run_loop
from moqi.agent.role import Role
from moqi.errors import MoqiError
from moqi.protocol.agent import CallTool, ContextMeasured, Note
from moqi.protocol.asks import AskSettled, ask_id
from moqi.protocol.base import latest
from moqi.protocol.events import ContextChanged, Ending, Notice, TurnEnded
from moqi.protocol.messages import AssistantMessage, ToolCall, UserMessage
from moqi.protocol.model import ContextOverflow, Request, Retrying
from moqi.protocol.turns import Turns
from moqi.store.journal import Journal
from moqi.text.language import t
from moqi.text.redact import redact, search_ahead

if TYPE_CHECKING:
    from moqi.agent.folder_instructions import FolderInstructions
    from moqi.hooks.turns import TurnHooks

_NO_SUMMARY = (compaction.BadSummary, ContextOverflow)


class Agent:
    def __init__(
        self, journal: Journal, choice: ModelChoice, guards: Safeguards, role: Role
    ) -> None:
        self.conversation = Conversation(journal.events)
        self._journal = journal
        self._emit = journal.emit
        self._choice = choice
        self._guards = guards
        self._role = role
        self._equipment = Equipment(journal, self.conversation, role.spare)
        self._dropper = Dropper(self.conversation, journal.emit)
        self._briefer = Briefer(
            journal, self.conversation, self._equipment, choice, guards.gate, role
        )
        self._model_name = ""
        self._uncompacted: MoqiError | None = None  # why a compaction in this turn failed
        self._steps = 0
        self.is_answer: Callable[[str], bool] | None = None  # set for a turn that must end in JSON
        journal.listen(self.conversation.apply)
        if limits := guards.extensions.limits:
            journal.listen(limits.count)

    def recover(self) -> None:
        """Close a turn that the last process left open. Nothing in it runs again."""
        if self.conversation.in_turn:
            self.settle("interrupted")
            self._emit(TurnEnded("interrupted"))
        for id in sorted(self.conversation.asks):  # a job's question, asked between turns
            self._emit(AskSettled(id))

    def settle(self, ending: Ending) -> None:
        """Keep the text that had arrived, and answer each call that has no result."""
        for event in self.conversation.loose_ends(ending == "failed", self._model_name):
            self._emit(event)

    @contextlib.contextmanager
    def guarded_by(self, guards: Safeguards) -> Iterator[None]:
        """For a turn that is held to less."""
        usual, self._guards = self._guards, guards
        try:
            yield
        finally:
            self._guards = usual

    async def answer(self, turns: Turns) -> None:
        try:
            await self._briefer.equip()
            self._uncompacted = None
            await self._enter_folders(self._mentioned(), output_room(0, 0, 1))
            for attempt in itertools.count(1):
                hooks = self._turn_hooks if await self._work(turns) else None
                if not (hooks and (objections := await hooks.objections(attempt))):
                    return
                self._tell(objections)
        finally:
            if self._role.outstanding:
                await self._role.outstanding.end_turn()

    async def _work(self, turns: Turns) -> bool:
        """Until the model has answered, or else, with False, the user has taken the turn back."""
        while True:
            await run_loop(
                self._next_reply,
                self._run_calls,
                turns.take_steering,
                self._tell,
                self._equipment.tools,
                self.is_answer,
            )
            if not isinstance(self.conversation.messages[-1], AssistantMessage):
                return False
            if not (self._role.outstanding and await self._role.outstanding.wait()):
                return True

    @property
    def _turn_hooks(self) -> "TurnHooks | None":
        """A subagent's task is no prompt of the user's, and its end is not that of the turn."""
        return None if self._role.name else self._guards.hooks.turns

    async def compact(self, focus: str = "") -> None:
        if not self._briefer.is_equipped:
            await self._briefer.equip()
        await compaction.compact(self.conversation, self._choice, self._emit, redact(focus))
        await self._briefer.start_anew()

    async def measure(self) -> ContextMeasured:
        return await self._briefer.measure()

    async def call_tool(self, op: CallTool) -> None:
        """The model hears nothing of the call or its result."""
        tools = {
            tool.spec.name: tool for tool in [*self._role.spare(), *await self._role.tools("")]
        }
        call = ToolCall(ask_id(), op.name, json.dumps(op.arguments))
        step = Step(tools, self._guards, self._journal, output_room(0, 0, 1))
        await step.run(AssistantMessage([call]))

    def _tell(self, text: str) -> None:
        self._emit(Note(text))

    async def _next_reply(self) -> AssistantMessage:
        if limits := self._guards.extensions.limits:
            await limits.before_step(self._journal, self._choice.current())
        self._briefer.brief()
        if (hooks := self._turn_hooks) and (told := await hooks.before_request()):
            self._tell(told)
        for news in [*self._role.news(), *self._guards.checks.notes(self._role.name)]:
            self._tell(news)
        for tool in self._role.late():
            self._equipment.add(tool)
        if outstanding := self._role.outstanding:
            for tool in outstanding.tools():
                self._equipment.add(tool)
            for news in outstanding.news():
                self._tell(news)
        self._count_step()
        model = self._choice.current()
        size, may_drop = model.info.context, FETCH_TOOL not in self._role.off()
        if may_drop and self._dropper.drop_if_due(size, model.cache_terms):
            self._equipment.add(fetch_tool(self.conversation))
            self._briefer.estimate()
        if not self._uncompacted and compaction.is_due(self.conversation, size):
            await self._try_to_compact()
        try:
            return await self._request()
        except ContextOverflow as overflow:
            if not compaction.has_older(self.conversation):
                raise MoqiError(t("agent.overflow", cause=overflow)) from overflow
            if self.conversation.partial():  # some services answer first, from a cut history
                self._emit(Retrying(str(overflow), 1, 1, 0))
        await self._force_room()
        try:
            return await self._request()
        except ContextOverflow as overflow:
            raise MoqiError(t("agent.overflow", cause=overflow)) from overflow

    def _count_step(self) -> None:
        self._steps, most = self._steps + 1, self._role.most_steps
        if 0 < most < self._steps:
            raise MoqiError(t("profiles.out_of_steps", count=most))
        if 1 < most == self._steps:
            self._tell(briefing.LAST_STEP)

    async def _try_to_compact(self) -> None:
        try:
            await self.compact()
        except MoqiError as error:
            self._uncompacted = error
            self._emit(Notice(str(error), "warning"))

    async def _force_room(self) -> None:
        """A small model may never write a summary, and that must not end the session."""
        if not isinstance(self._uncompacted, _NO_SUMMARY):
            with contextlib.suppress(*_NO_SUMMARY):
                await self.compact()
                return
        compaction.abridge(self.conversation, self._choice.current().info.context, self._emit)
        self._briefer.estimate()

    async def _request(self) -> AssistantMessage:
        context, model = self._briefer.brief(), self._choice.current()
        self._model_name = model.info.name
        messages = list(self.conversation.messages)
        request = Request(
            context.system, messages, context.tools, self._choice.effort, self._journal.id
        )
        request.late = dict(self.conversation.late)
        reply = await model.complete(await self._choice.amend(request), self._emit)
        try:
            await search_ahead(reply)
        finally:
            self._emit(reply)  # the journal keeps a redacted copy, while the calls run as written
        if not (reply.usage and reply.usage.input):
            self._emit(ContextChanged(self.conversation.used, model.info.context))
        return reply

    async def _run_calls(self, reply: AssistantMessage) -> StepResults:
        size = self._choice.current().info.context
        if not reply.calls:
            return StepResults()
        self._equipment.load_called(reply.calls)
        room = output_room(size, self.conversation.used, len(reply.calls))
        step = Step(self._equipment.tools, self._guards, self._journal, room, self._role.name)
        ran = await step.run(reply)
        await self._enter_folders(ran.paths, output_room(size, self.conversation.used, 1))
        return ran

    def _mentioned(self) -> list[str]:
        """The files that came with the prompt."""
        prompt = latest(self.conversation.messages, UserMessage)
        return [a.name for a in prompt.attachments if a.name and not a.is_output] if prompt else []

    async def _enter_folders(self, paths: list[str], room: int) -> None:
        if paths:
            for event in await asyncio.to_thread(lambda: self._folders.news(paths, room)):
                self._emit(event)

    @cached_property
    def _folders(self) -> "FolderInstructions":
        from moqi.agent.folder_instructions import FolderInstructions

        is_secret, hide = self._guards.secrets.is_secrets_file, self._journal.redact
        return FolderInstructions(self._role.cwd, self.conversation, is_secret, hide)
