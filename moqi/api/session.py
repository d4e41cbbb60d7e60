"""What a program can do with an open session."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from moqi.agent.extensions import AfterHook, Dispose, Extensions, Hook
from moqi.agent.function_tool import function_tool
from moqi.agent.json_schema import Schema, checked_schema, read_schema
from moqi.api.turns import Answerer, Approver, TurnRunner, finished
from moqi.config.hooks import RETRIES
from moqi.errors import MoqiError
from moqi.hooks.event import HookFunction
from moqi.hooks.functions import function_hook
from moqi.launch import forking, merging, undoing
from moqi.launch import session as launch
from moqi.launch.trust import TrustFile
from moqi.protocol.agent import CallTool, NextStep, StepsOffered
from moqi.protocol.base import Event, Op, latest, to_json
from moqi.protocol.cards import FileDiff
from moqi.protocol.messages import AssistantMessage, ToolResult, UserMessage
from moqi.protocol.ops import Prompt
from moqi.protocol.scripts import JsonAnswer, PromptForJson
from moqi.providers import http
from moqi.store.timeline import title_of
from moqi.text.redact import search_ahead

if TYPE_CHECKING:
    from moqi.launch.merge_preview import MergePreview
    from moqi.launch.undo_preview import UndoPreview

GivenSchema = Schema | str | os.PathLike[str]  # the schema, or its file

_open: set["Session"] = set()


class Session:
    """Get one from `open_session`. It runs one turn at a time: a new one stops the one before."""

    def __init__(
        self,
        inner: launch.Session,
        extensions: Extensions,
        approve: Approver | None,
        answer: Answerer | None,
        schema: Schema | None = None,
    ) -> None:
        self._schema = schema
        self._inner = inner
        self._extensions = extensions
        self._turns = TurnRunner(inner, approve, answer)

    @property
    def id(self) -> str:
        """What `resume=` and `moqi --resume` take."""
        return self._inner.journal.id

    @property
    def events(self) -> Sequence[Event]:
        """The whole session so far, as it is stored."""
        return tuple(self._inner.journal.events)

    async def send(
        self, prompt: str | UserMessage, *, schema: GivenSchema | None = None
    ) -> AsyncIterator[Event]:
        """Run a turn, and yield its Events up to `TurnEnded`. Leaving early interrupts it."""
        message = UserMessage(prompt) if isinstance(prompt, str) else prompt
        wanted = self._schema if schema is None else await self._usable(schema)
        message = await self._inner.with_mcp(message, message.text)
        await search_ahead(message)
        op = Prompt(message) if wanted is None else PromptForJson(message, schema=wanted)
        async with contextlib.aclosing(self._turns.run(op)) as turn:
            async for event in turn:
                yield event

    async def ask(self, prompt: str | UserMessage, *, schema: GivenSchema | None = None) -> str:
        """Run a turn, and return its last reply; with a schema, only the JSON that fits it.
        Raises `MoqiError` if it does not finish."""
        events = await finished(self.send(prompt, schema=schema))
        if answer := latest(events, JsonAnswer):
            return to_json(answer.value).decode()
        reply = latest(events, AssistantMessage)
        return reply.text if reply else ""

    @property
    def next_steps(self) -> list[NextStep]:
        """Those that a template last offered. `ask("/next 2")` takes the second."""
        offer = latest(self._inner.journal.events, StepsOffered)
        return list(offer.steps) if offer else []

    async def run_tool(self, name: str, /, **arguments: Any) -> ToolResult:
        """Run a tool with no model, through the same hooks, permissions and checkpoints."""
        events = await finished(self._turns.run(CallTool(name, arguments)))
        return cast(ToolResult, latest(events, ToolResult))

    def submit(self, op: Op) -> None:
        """Steer, interrupt, or switch the model or mode, with an Op of `moqi.protocol.ops`."""
        self._inner.submit(op)

    def add_tool(
        self, function: Callable[..., object], *, guarded: bool = False, on_demand: bool = False
    ) -> Dispose:
        """Offer a function to the model. It runs without asking, unless it is `guarded`. One that
        is `on_demand` is only named in the prompt, until the model asks for it."""
        return self._extensions.add_tool(
            function_tool(function, guarded=guarded, on_demand=on_demand)
        )

    def add_instructions(self, text: str) -> Dispose:
        return self._extensions.add_section(text)

    def on(
        self, moment: str, hook: HookFunction, *, match: str = "", retries: int = RETRIES
    ) -> Dispose:
        """`hook(event)` may return text for the model, or raise `ToolError` to object."""
        return self._extensions.add_hook(function_hook(moment, hook, match, retries=retries))

    def before_call(self, hook: Hook) -> Dispose:
        """`hook(name, arguments)` may change the arguments, or raise `ToolError` to refuse."""
        return self._extensions.before_call(hook)

    def after_call(self, hook: AfterHook) -> Dispose:
        """`hook(name, arguments, result)` may return the text that the model is to get."""
        return self._extensions.after_call(hook)

    @property
    def title(self) -> str:
        return title_of(self._inner.journal.events)

    def rename(self, title: str) -> None:
        self._inner.rename(title)

    async def preview_undo(self, turns: int = 1, *, uncertain: bool = False) -> list[FileDiff]:
        """What `undo` would change. It changes nothing."""
        preview = await undoing.preview_undo(self._inner, turns)
        return preview.diffs(uncertain)

    async def undo(self, turns: int = 1, *, uncertain: bool = False) -> str:
        """Take back what the last turns did to files, and return the report. A file that has
        changed since is left alone, and so are the `uncertain` changes, which may be the user's.
        Raises `MoqiError` if a file cannot be written."""
        return await self._restore(await undoing.preview_undo(self._inner, turns), uncertain)

    async def preview_redo(self, undos: int = 1) -> list[FileDiff]:
        """What `redo` would change. It changes nothing."""
        return (await undoing.preview_redo(self._inner, undos)).diffs()

    async def redo(self, undos: int = 1) -> str:
        """Reverse the last undos, by the rules of `undo`."""
        return await self._restore(await undoing.preview_redo(self._inner, undos))

    @contextlib.asynccontextmanager
    async def fork(self) -> AsyncIterator["Session"]:
        """A copy of the finished turns, as a session of its own."""
        async with self._beside(await forking.fork(self._inner)) as forked:
            yield forked

    @contextlib.asynccontextmanager
    async def rewind(
        self, turns: int = 1, *, restore_files: bool = False
    ) -> AsyncIterator["Session"]:
        """A fork without the last turns."""
        prompt = forking.rewind_point(self._inner, turns)
        preview = await undoing.preview_rewind(self._inner, prompt)
        files = preview.plan.files if restore_files else []
        async with self._beside(
            await forking.rewind(self._inner, prompt, preview, files)
        ) as forked:
            yield forked

    @property
    def cwd(self) -> str:
        """The folder that it works in."""
        return self._inner.cwd

    @contextlib.asynccontextmanager
    async def worktree(self, name: str = "") -> AsyncIterator["Session"]:
        """An empty session in a new git worktree. On leaving, the worktree is removed if nothing
        exists only there."""
        from moqi.store.worktree import remove_worktree

        inner = await self._inner.worktree(name)
        async with self._beside(inner) as session:
            yield session
        await asyncio.to_thread(remove_worktree, inner.journal.header)

    async def preview_merge(self, into: str = "") -> "MergePreview":
        """What `merge` would bring back from this session's worktree. It changes nothing."""
        return await merging.preview_merge(self._inner, into)

    async def merge(self, into: str = "", *, message: str = "", resolve: bool = False) -> str:
        """Bring the worktree's work back, and return the report. `message` is for the commit of
        uncommitted work. With `resolve`, the agent gets one turn to resolve any conflicts. Raises
        `MoqiError`, leaving the user's checkout as it was, if it cannot be merged."""
        preview = await self.preview_merge(into)
        preview.message = message or preview.message
        if preview.needs_resolving and (resolve or not preview.conflicts):
            if (prompt := await merging.start_resolving(self._inner, preview)) and resolve:
                await finished(self._turns.run(Prompt(prompt)))
            preview = await self.preview_merge(into)
        return (await merging.merge(self._inner, preview)).text

    async def reload(self) -> list[str]:
        """Read the settings, hooks, instructions, skills and templates again, and return a line
        for each kind that has changed. Raises `MoqiError` if the settings are broken."""
        from moqi.launch.reloading import reload_session, settings_changes

        self._inner.settings.require_afresh()
        return settings_changes(self._inner.settings)[0] + await reload_session(self._inner)

    def project_files(self) -> list[TrustFile]:
        """The project's settings, MCP servers and templates that chain, each with its `path`,
        `text` and `trusted`."""
        return [*self._inner.project_files(), *self._inner.chaining_files()]

    def trust(self, file: TrustFile, trusted: bool = True) -> None:
        """Give or withdraw trust in the content that `file` holds, for every later run too."""
        self._inner.trust(file, trusted)

    async def _restore(self, preview: "UndoPreview", uncertain: bool = False) -> str:
        files = (uncertain and preview.plan.with_uncertain) or preview.plan.files
        report = await undoing.restore(self._inner, preview, files)
        if report.level == "error":
            raise MoqiError(report.text)
        return report.text

    def _beside(self, inner: launch.Session) -> contextlib.AbstractAsyncContextManager["Session"]:
        other = Session(
            inner, self._extensions, self._turns.approve, self._turns.answer, self._schema
        )
        return running(other, inner)

    async def _usable(self, schema: GivenSchema) -> Schema:
        self._inner.require_own_agent("schema")
        return await loaded_schema(schema)


@contextlib.asynccontextmanager
async def running(
    session: Session, inner: launch.Session, needs: Sequence[str] = ()
) -> AsyncIterator[Session]:
    """`needs` are the keywords given that another agent could not honour."""
    _open.add(session)
    try:
        inner.require_own_agent(*needs)
        inner.start()
        await inner.require_price()
        yield session
    finally:
        _open.discard(session)
        await inner.close()
        if not _open:
            await http.close()


async def loaded_schema(schema: GivenSchema) -> Schema:
    if isinstance(schema, str | os.PathLike):
        return await asyncio.to_thread(read_schema, schema)
    return await asyncio.to_thread(checked_schema, schema)
