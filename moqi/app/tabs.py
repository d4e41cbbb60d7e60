"""Open sessions. Each tab has its own transcript, draft, scroll position and panels."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from msgspec.structs import replace

from moqi.agent.extensions import Extensions
from moqi.app.composer import Composer
from moqi.app.display import switch
from moqi.app.panels.modals import Modals
from moqi.app.services import Parts
from moqi.app.terminal import Redraw
from moqi.app.viewport import Viewport
from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.errors import MoqiError
from moqi.fleet.presence import Presence, Status
from moqi.host.tasks import spawn
from moqi.launch.session import Session, open_session
from moqi.protocol.base import Event, Op
from moqi.protocol.events import QueueChanged
from moqi.protocol.tools import Job, KillJob
from moqi.store.journal import Journal
from moqi.store.tab_lists import StoredTab


class OwnJob(NamedTuple):
    """A `!command` in the background, of which no backend knows. Its id is negative."""

    job: Job
    stop: Callable[[], object]


class Tab:
    def __init__(self, session: Session, composer: Composer, modals: Modals) -> None:
        self.session = session
        self.composer = composer
        self.modals = modals
        self.transcript = session.transcript
        self.viewport = Viewport(self.transcript.entries)
        self.presence = session.presence = Presence(session.journal)
        self.own_jobs: list[OwnJob] = []
        self.own_work: set[object] = set()  # what features have under way, which ends with it
        own = (self, session, composer, modals, self.transcript, self.viewport)
        self.parts: Parts = {type(part): part for part in own}  # what handlers can ask for

    @property
    def id(self) -> str:
        return self.journal.id

    @property
    def journal(self) -> Journal:
        return self.session.journal

    @property
    def agent(self) -> str:
        """The name of the other agent that it talks to; empty for moqi's own."""
        return self.session.agent

    @property
    def cwd(self) -> str:
        return self.session.cwd

    @property
    def title(self) -> str:
        return self.transcript.title

    @property
    def worktree(self) -> str:
        """The branch of its worktree, if it is in one."""
        return self.journal.header.worktree if self.session.in_worktree else ""

    @property
    def is_fork(self) -> bool:
        return self.journal.header.is_fork

    @property
    def jobs(self) -> list[Job]:
        return [*self.transcript.jobs, *(each.job for each in self.own_jobs)]

    @property
    def running_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.ended is None]

    def stop_job(self, id: int) -> None:
        if id < 0:
            self.own_jobs[-id - 1].stop()
        else:
            self.submit(KillJob(id))

    @property
    def busy(self) -> bool:
        """Whether closing it would stop a turn, a job or other work, or drop a queued prompt."""
        queue = self.transcript.latest(QueueChanged)
        working = self.transcript.running or self.running_jobs or self.transcript.running_subagents
        return bool(working or self.own_work or (queue and queue.queued))

    @property
    def blank(self) -> bool:
        """Whether nothing at all would be lost with it."""
        unsent = self.composer.text or self.composer.enclosures or self.composer.leaving
        return not (self.journal.saved or self.title or unsent or self.busy)

    def accepts(self, op: type[Op]) -> bool:
        return self.session.accepts(op)

    def submit(self, op: Op) -> None:
        self.session.submit(op)

    async def close(self) -> None:
        self.modals.close_all()
        await self.session.close()


Slot = Tab | StoredTab  # a restored tab is not loaded until it is shown
Change = Literal["tab_opened", "tab_shown", "tab_closed"]


def status_of(slot: Slot) -> Status:
    return slot.presence.status if isinstance(slot, Tab) else "idle"


class Tabs:
    def __init__(
        self,
        options: Options,
        settings: Settings,
        extensions: Extensions,
        redraw: Redraw,
        on_event: Callable[[Tab, Event], None],
        on_change: Callable[[Change, Tab], None],
    ) -> None:
        self._options, self._settings, self._extensions = options, settings, extensions
        self._redraw, self._on_event, self._on_change = redraw, on_event, on_change
        self.slots: list[Slot] = []
        self._current: Tab | None = None
        self._stop_listening: dict[Tab, Callable[[], None]] = {}
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def current(self) -> Tab:
        assert self._current
        return self._current

    @property
    def index(self) -> int:
        return self.slots.index(self.current)

    @property
    def all(self) -> list[Tab]:
        """The tabs that are loaded."""
        return [slot for slot in self.slots if isinstance(slot, Tab)]

    @property
    def busy(self) -> list[Tab]:
        return [tab for tab in self.all if tab.busy]

    def find(self, session_id: str) -> Slot | None:
        return next((slot for slot in self.slots if slot.id == session_id), None)

    def open(
        self,
        journal: Journal | None = None,
        options: Options | None = None,
        *,
        instead_of: Slot | None = None,
        model_of: Session | None = None,
    ) -> Tab:
        """Show a tab for `journal`, or for a new session. Raises `MoqiError`."""
        if self._current and not options and not (journal and journal.events):
            options = replace(self._options, variant=self._current.session.variant_choice)
        session = open_session(
            options or self._options,
            self._settings,
            journal=journal,
            mends_settings=True,
            extensions=self._extensions,
            model_of=model_of,
        )
        return self.add(session, instead_of=instead_of)

    def add(self, session: Session, *, instead_of: Slot | None = None) -> Tab:
        """Show a tab for a session that has yet to start."""
        composer = Composer(switch(self._settings, "vim", self._options.vim))
        tab = Tab(session, composer, Modals(self._redraw))
        if instead_of in self.slots:
            assert instead_of
            self.slots[self.slots.index(instead_of)] = tab
            self._retire(instead_of)
        else:
            self.slots.append(tab)
        self._current = tab
        self._stop_listening[tab] = session.journal.listen(partial(self._on_event, tab))
        self._on_change("tab_opened", tab)
        session.start()
        return self.show(tab)

    async def show_stored(self, session_id: str) -> Tab:
        """Go to the session's tab, or open one: in place of this tab if that is blank."""
        await self.closed()  # a tab that is still closing holds its log
        if slot := self.find(session_id):
            return self.show(slot)
        journal = await asyncio.to_thread(Journal.open, session_id)
        return self.open(journal, instead_of=self.current if self.current.blank else None)

    def show(self, slot: Slot) -> Tab:
        """Raises `MoqiError`, and drops the tab, if it was restored and cannot be loaded."""
        if isinstance(slot, Tab):
            self._current = slot
            self._on_change("tab_shown", slot)
            return slot
        try:
            return self.open(Journal.open(slot.id), instead_of=slot)
        except MoqiError:
            self.slots.remove(slot)
            raise

    def show_near(self, index: int) -> None:
        """Show the tab at `index`, or the nearest before it that loads, or else a new one."""
        while self.slots:
            try:
                self.show(self.slots[min(index, len(self.slots) - 1)])
            except MoqiError:
                continue
            return
        self.open()

    def close(self, slot: Slot) -> None:
        """The tab goes at once, and its session winds down until `closed` returns."""
        if self.slots == [slot]:
            self.open(instead_of=slot)
        elif slot in self.slots:
            del self.slots[index := self.slots.index(slot)]
            self._retire(slot)
            self.show_near(index if slot is self._current else self.index)

    async def closed(self) -> None:
        if self._closing:
            await asyncio.wait(self._closing)

    async def close_all(self) -> None:
        for tab in self.all:
            self._stop_listening.pop(tab)()
            self._closing.add(spawn(tab.close()))
        await self.closed()

    def to_store(self) -> list[StoredTab]:
        stored = (s for s in self.slots if isinstance(s, StoredTab) or s.journal.saved)
        return [StoredTab(s.id, s.title, s is self._current, s.worktree, s.is_fork) for s in stored]

    def _retire(self, slot: Slot) -> None:
        if isinstance(slot, Tab):
            self._stop_listening.pop(slot)()
            self._on_change("tab_closed", slot)
            self._closing.add(closing := spawn(slot.close()))
            closing.add_done_callback(self._closing.discard)
