"""A session, and opening one. Every front end starts here.

What is seldom done to a session is beside it: `undoing`, `forking`, `merging` and `reloading`.
"""

import asyncio
import contextlib
import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from moqi.agent.backend import AgentBackend
from moqi.agent.extensions import Extensions
from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.errors import MoqiError, UsageError
from moqi.launch import trust
from moqi.launch.agents import chosen_agent, options_for
from moqi.protocol.agent import CallTool, SuggestTitle
from moqi.protocol.backend import Backend
from moqi.protocol.base import Op, latest
from moqi.protocol.events import Level, LiveNotice, ModeChanged, ModelChanged, TitleChanged
from moqi.protocol.messages import UserMessage
from moqi.protocol.ops import Prompt, SetAccount, SetEffort, SetModel
from moqi.protocol.tools import ReconnectMcp
from moqi.providers.catalog import Catalog
from moqi.store.checkpoints import Checkpoints
from moqi.store.journal import Journal
from moqi.store.timeline import excerpt
from moqi.text.language import t
from moqi.text.rows import width
from moqi.tools.keys import guard_keys
from moqi.transcript.fold import Transcript

if TYPE_CHECKING:
    from moqi.fleet.presence import Presence
    from moqi.permissions.places import Places
    from moqi.plugins.variant import VariantPlugins

FORK_MARK, WORKTREE_MARK = "↳ ", "⌥ "
SHORT_TITLE = 40  # cells


class Session:
    """Listen to its journal, and then `start` it. Whatever it refuses raises `MoqiError`."""

    def __init__(
        self,
        journal: Journal,
        options: Options,
        settings: Settings,
        extensions: Extensions,
        attended: bool,
        model_of: "Session | None" = None,
    ) -> None:
        self.journal = journal
        self.cwd = options.cwd
        self.settings = settings  # those of `cwd`
        self.presence: Presence | None = None  # its line in the fleet, if the front end gives one
        self.suspended = False  # it waits, with its backend not started, for sound settings
        self.options, self.extensions, self.attended = options, extensions, attended
        self._early: list[LiveNotice] | None = []  # notices from before the start
        self.changing_files = False  # an undo or a merge is, so no turn may start
        self._closed = False
        self._first_model = latest(model_of.journal.events, ModelChanged) if model_of else None
        if self._first_model and not journal.saved:  # it tells the backend where that is served
            journal.emit(self._first_model)
        self.plugins: VariantPlugins | None = None  # its variant's
        if settings.variant and settings.variant.plugins and not self.agent:
            from moqi.plugins import variant

            front = variant.SessionFront(self.cwd, self.notify, self.submit)
            self.plugins = variant.VariantPlugins(extensions, front)
        self.backend = self._make_backend()
        self._let_go: Callable[[], None] = lambda: None
        if journal.header.origin:
            from moqi.store.worktree import hold_worktree

            self._let_go = hold_worktree(journal.header.cwd)

    @property
    def agent(self) -> str:
        """The name of the other agent that it talks to; empty for moqi's own."""
        return "" if (name := self.journal.header.agent) == "moqi" else name

    @property
    def in_worktree(self) -> bool:
        """False once the worktree is gone."""
        return bool(self.journal.header.origin) and self.cwd == self.journal.header.cwd

    @property
    def variant_choice(self) -> str:
        """As `--variant`, for a session that starts from this one."""
        if not (variant := self.settings.variant):
            return ""
        from moqi.launch.variants import choice_now

        return choice_now(self.options.variant, variant)

    @cached_property
    def transcript(self) -> Transcript:
        """Folded when first asked for, and kept up to date from then on."""
        transcript = Transcript(self.journal.events)
        self.journal.listen(transcript.apply)
        return transcript

    def start(self) -> None:
        early, self._early = self._early or [], None
        for notice in early:
            self.journal.emit(notice)
        self.suspended = self.settings.broken() is not None
        if not self.suspended:
            self._start_backend()

    def require_settings(self) -> None:
        """Raises `BrokenSettings`. Once they are mended, a suspended session starts by them."""
        self.settings.require()
        if self.suspended:
            if not self.journal.saved:
                self.journal.header.agent = chosen_agent(self.options, self.settings)
            self.backend = self._make_backend()
            self.settings.require()  # the backend has read tables that nothing had judged yet
            self.suspended = False
            self._start_backend()

    def require_own_agent(self, *flags: str) -> None:
        """Raises `UsageError` if there are `flags`, and another agent, which would ignore them."""
        if flags and self.agent:
            raise UsageError(t("limits.other_agent", flag=flags[0], agent=self.agent))

    async def require_price(self) -> None:
        """Raises `UsageError` if its cost is limited, and its model has no known price."""
        if isinstance(self.backend, AgentBackend):
            await self.backend.require_price()

    def accepts(self, op: type[Op]) -> bool:
        return self.backend.accepts(op)

    def submit(self, op: Op) -> None:
        if self.suspended:
            self.require_settings()
        if not self.accepts(type(op)):
            raise MoqiError(t("app.unsupported"))
        if self.changing_files and isinstance(op, Prompt | CallTool):
            raise MoqiError(t("undo.restoring"))
        if self._closed and isinstance(op, Prompt | CallTool):  # nobody would see or log its turn
            raise MoqiError(t("app.closed"))
        self.backend.submit(op)

    def names_mcp(self, message: UserMessage, typed: str) -> bool:
        """Whether `with_mcp` has anything to fetch."""
        own = self.backend
        return isinstance(own, AgentBackend) and own.mcp.needed(message, typed) is not None

    async def with_mcp(self, message: UserMessage, typed: str) -> UserMessage:
        """With the MCP prompt that it starts with, and the resources that are mentioned in the
        part of it that was `typed`. An `Interrupt` makes it fail."""
        own = self.backend
        return await own.mcp.fill(message, typed) if isinstance(own, AgentBackend) else message

    def has_template(self, name: str) -> bool:
        """As of now, whereas the list of commands is read in the background."""
        from moqi.agent.templates import find_template

        variant = self.settings.variant
        return not self.agent and find_template(self.cwd, name, lambda _: None, variant) is not None

    def notify(self, text: str, level: Level = "info") -> None:
        """Tell the user something, in every front end. The model and the log do not get it."""
        if self._early is None:
            self.journal.emit(LiveNotice(text, level))
        else:
            self._early.append(LiveNotice(text, level))

    def rename(self, title: str) -> str:
        """Gives the title as it is kept."""
        if not (title := excerpt(self.journal.redact(title))):
            raise MoqiError(t("sessions.empty_title"))
        self.journal.emit(TitleChanged(title))
        return title

    def suggest_title(self) -> None:
        """Call it as a turn ends. After the first that went well, the model is asked to name a
        session whose prompt is too long to be its title."""
        if self.accepts(SuggestTitle) and width(self.transcript.title) > SHORT_TITLE:
            self.submit(SuggestTitle())

    def afresh(self, agent: str | None = None, variant: str | None = None) -> "Session":
        """An empty session in the same folder and mode, which has yet to start. It has the same
        model too, unless it is for another `agent`, and the same `variant` unless one is chosen."""
        name = self.agent if agent is None else agent
        if self.in_worktree:
            return self._sibling(Journal.beside(self.journal.header, name), variant)
        return self._sibling(Journal.create(self.cwd, name), variant)

    async def worktree(self, name: str = "") -> "Session":
        """An empty session in a new worktree of this folder's commit, which has yet to start."""
        from moqi.store.worktree import worktree_journal

        origin = self.journal.header.origin if self.in_worktree else ""
        journal = await asyncio.to_thread(
            worktree_journal, self.cwd, self.agent, name=name, origin=origin
        )
        return self._sibling(journal)

    def places(self) -> "Places":
        from moqi.permissions.places import Places
        from moqi.permissions.rules import read_rules

        return Places(self.cwd, read_rules(self.settings).secrets)

    async def checkpoints(self) -> Checkpoints:
        await self.backend.catch_up()
        return Checkpoints(self.journal.id, root=os.path.realpath(self.cwd))

    def project_files(self) -> list[trust.TrustFile]:
        """Those that are trusted, and those that trust would make a difference to."""
        self.settings.broken()  # takes in any change to the files
        return trust.trust_files(self.settings)

    def chaining_files(self, start: str = "") -> list[trust.TrustFile]:
        """Nobody is asked about these until a chain reaches one. Blocks."""
        return [] if self.agent else trust.chaining_files(self.settings, start)

    def trust(self, file: trust.TrustFile, trusted: bool) -> None:
        """Keep the verdict on the content that `file` holds, and make it apply here."""
        trust.keep_verdict(file, trusted)
        self.reload_settings()

    def reload_settings(self) -> None:
        self.settings.reload()
        if self.plugins and not self.settings.broken():
            self.plugins.update(self.settings)
        with contextlib.suppress(MoqiError):  # the next prompt says what is still wrong
            if self.suspended:
                self.require_settings()
            elif self.accepts(ReconnectMcp):
                self.submit(ReconnectMcp())

    async def close(self) -> None:
        self._closed = True
        if self.presence:
            self.presence.close()
        try:
            await self.backend.close()
            self._let_go()
            if self.journal.header.origin and not self.journal.saved:
                from moqi.store.worktree import release_worktree

                if await asyncio.to_thread(release_worktree, self.journal.header):
                    self.journal.save()  # or nothing would lead back to the work
            checkpoints = Checkpoints(self.journal.id)
            if not self.journal.saved and checkpoints.folder.exists():  # it can never be resumed
                await asyncio.to_thread(checkpoints.delete)
        finally:
            if self.plugins:
                self.plugins.stop()
            self._let_go()
            self.journal.close()

    def _make_backend(self) -> Backend:
        journal, options, settings = self.journal, self.options, self.settings
        if not (journal.saved and (options.resume or options.continue_last)):
            options = options_for(journal.header.agent, options, settings)
        if self._first_model:  # it names the account, which may no longer be the flag's
            options = replace(options, account="")
        if self.agent:
            from moqi.acp.client.backend import AcpBackend

            return AcpBackend(journal, options, settings, attended=self.attended)
        extensions = self.plugins.extensions if self.plugins else self.extensions
        return AgentBackend(journal, options, settings, extensions, attended=self.attended)

    def _start_backend(self) -> None:
        if self.plugins:
            self.plugins.update(self.settings)
        self.backend.start()
        self._use_model(self._first_model)

    def _use_model(self, wanted: ModelChanged | None) -> None:
        now = latest(self.journal.events, ModelChanged)
        with contextlib.suppress(MoqiError):  # its key may be gone; the footer shows what is used
            if wanted and now and now.account != wanted.account:
                self.submit(SetAccount(wanted.model.provider, wanted.account))
            if wanted and (not now or now.model.name != wanted.model.name):
                self.submit(SetModel(wanted.model.name))
            if wanted and (not now or now.effort != wanted.effort):
                self.submit(SetEffort(wanted.effort))

    def _sibling(self, journal: Journal, variant: str | None = None) -> "Session":
        choice = self.variant_choice if variant is None else variant
        agent, options = journal.header.agent, replace(self.options, variant=choice)
        is_same = agent == self.agent
        if is_same and (mode := latest(self.journal.events, ModeChanged)):
            options = replace(options, permissions=mode.mode)
        return open_session(
            options_for(agent, options, self.settings),
            self.settings,
            journal=journal,
            attended=self.attended,
            mends_settings=True,
            extensions=self.extensions,
            model_of=self if is_same else None,
        )


def marked_title(title: str, worktree: str, is_fork: bool) -> str:
    """For a list. The marks come first, where no shortening reaches them."""
    title = title or worktree.removeprefix("moqi/") or t("sessions.untitled")
    if is_fork:
        title = FORK_MARK + title.removeprefix(FORK_MARK)
    return WORKTREE_MARK + title if worktree else title


def requested_session(options: Options) -> str:
    """The id that `--resume` or `--continue` names, or "" for a new session. Raises `MoqiError`."""
    if options.resume:
        from moqi.store.paths import resolve

        return resolve(options.resume)
    if options.continue_last:
        from moqi.store.listing import newest

        return newest(options.cwd) or ""
    return ""


def open_session(
    options: Options,
    settings: Settings,
    *,
    session_id: str = "",
    journal: Journal | None = None,
    attended: bool = True,
    mends_settings: bool = False,
    extensions: Extensions | None = None,
    model_of: Session | None = None,
) -> Session:
    """Go on with `journal`, or with the stored `session_id`, or else start afresh, with the model
    of the session `model_of` if that is given.

    A session works in its own folder, wherever it is resumed from. Unless it is `attended`,
    whatever would need asking is denied. A front end that `mends_settings` itself asks about
    project files and broken settings. Any other is warned of the first, and refused for the second.
    """
    if not mends_settings:
        settings.require()
    # Before the backend starts: git, a `!` command, the editor and a draft may all come first.
    guard_keys(Catalog(options, settings), settings)
    journal = journal or (
        Journal.open(session_id) if session_id else _new_journal(options, settings)
    )
    try:
        own_folder = os.path.isdir(journal.header.cwd)
        folders = (journal.header.cwd, journal.header.origin)
        options = replace(options, cwd=next(filter(os.path.isdir, folders), options.cwd))
        if options.cwd != settings.cwd:
            settings = Settings(options.cwd)
        warnings: list[str] = []
        if options.variant or journal.header.variant or settings.variant:
            from moqi.launch.variants import pin

            options, settings, warnings = pin(journal, options, settings)
        session = Session(
            journal, options, settings, extensions or Extensions(), attended, model_of
        )
        if not mends_settings:
            settings.require()  # the backend has now read its own tables
    except MoqiError:
        journal.close()
        if journal.header.origin and not journal.saved:  # it may have been made for this session
            from moqi.store.worktree import release_worktree

            release_worktree(journal.header)
        raise
    if not own_folder:
        session.notify(t("agent.folder_gone", old=journal.header.cwd, new=options.cwd), "warning")
    for notice in warnings + ([] if mends_settings else trust.untrusted_notices(settings)):
        session.notify(notice, "warning")
    return session


def _new_journal(options: Options, settings: Settings) -> Journal:
    agent = chosen_agent(options, settings)
    if not options.worktree:
        return Journal.create(options.cwd, agent)
    from moqi.store.worktree import worktree_journal

    return worktree_journal(options.cwd, agent, prompt=options.prompt)
