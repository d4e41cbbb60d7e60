"""One refinement, from its task to its candidate. Whatever it refuses raises `MoqiError`.

Call `prepare`, show what it will cost, and then call `run`. Either may be cancelled. However it
ends, call `close`.
"""

import asyncio
import contextlib
import os
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, Literal, TypeVar, TypeVarTuple

from msgspec.structs import replace

from moqi.agent.backend import AgentBackend
from moqi.config import variant_names
from moqi.config.variant_files import Files
from moqi.config.variants import Version
from moqi.errors import MoqiError
from moqi.launch.refine.budget import GUESS, Budget, Share
from moqi.launch.refine.copies import Copies, find_source
from moqi.launch.refine.improver import Improver
from moqi.launch.refine.leftovers import Leftovers
from moqi.launch.refine.proposals import Proposal
from moqi.launch.refine.restraints import TrialJournal, TrialSettings, trial_extensions, trial_mode
from moqi.launch.refine.task import Evidence, Task, last_task
from moqi.launch.refine.trial import Ask, Trial
from moqi.launch.session import Session, open_session
from moqi.protocol.asks import Mode
from moqi.protocol.base import Event, latest
from moqi.protocol.events import ModeChanged, Spent
from moqi.protocol.messages import AssistantMessage, Usage, UserMessage
from moqi.protocol.ops import SetMode
from moqi.store.git import GitFailed
from moqi.text.language import t

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

USUAL_BREADTH, WIDEST = 2, 5

Stage = Literal["preparing", "proposing", "deciding", "trying", "composing", "ready", "closing"]


class Refinement:
    def __init__(self, session: Session, breadth: int, typed: UserMessage | None = None) -> None:
        """Without a `typed` task, it is the session's last."""
        if not isinstance(session.backend, AgentBackend):
            raise MoqiError(t("refine.other_agent", agent=session.agent))
        if session.transcript.running or session.transcript.running_subagents:
            raise MoqiError(t("refine.busy"))
        if (mode := latest(session.journal.events, ModeChanged)) and mode.plan:
            raise MoqiError(t("refine.planning"))
        session.require_settings()
        self.session, self.breadth, self._typed = session, breadth, typed
        self.stage: Stage = "preparing"
        self.check = ""  # a command of the user's. Its results go to nobody else
        self.proposals: list[Proposal] = []
        self.trials: list[Trial] = []
        self.candidate: Trial | None = None
        self.trouble = ""  # why it ended with less than was planned
        self.base: Version | None = session.settings.variant
        self._choice = session.backend.choice
        self.model = self._choice.current().info
        self.budget = Budget(self.model)
        self._improver = Improver(self._choice, self.base_files, self._require_room, self._spend)
        self._leftovers: Leftovers | None = None
        self._copies: Copies | None = None
        self._unstoppable: set[asyncio.Task[Any]] = set()
        self._stop_listening = session.journal.listen(self._follow_mode)
        self._events = session.journal.events[:]

    @property
    def base_files(self) -> Files:
        return self.base.files if self.base else {}

    @property
    def mode(self) -> Mode:
        now = latest(self.session.journal.events, ModeChanged)
        return "read-only" if not now or now.plan else trial_mode(now.mode)

    @property
    def runs(self) -> int:
        """At most: the base's, one for each proposal, and the candidate's."""
        return len(self.proposals or range(self.breadth)) + 2

    @property
    def is_guess(self) -> bool:
        return self.task.usage is None

    @property
    def estimate(self) -> float:
        """Of what is still to be spent."""
        return self.budget.estimate(self._one_run, self.runs)

    @property
    def copies(self) -> Copies:
        assert self._copies
        return self._copies

    async def prepare(self) -> None:
        """Copies the files. For a task that has been done, it also asks for the proposals, which is
        all that it spends."""
        source = await self._in_thread(find_source, self.session.cwd)
        typed = Task(self._typed) if self._typed else None
        self.task = typed or await self._in_thread(last_task, self._events)
        leftovers = await self._in_thread(self._begin)
        self._copies = Copies(source, leftovers, self.session.places())
        await self._in_thread(self.copies.take, await self.session.checkpoints(), self.task.since)
        model = self._choice.current()
        with contextlib.suppress(MoqiError):  # the first request says what is wrong
            await model.has_price()
        self.model, self.budget = model.info, Budget(model.info)
        if self.task.evidence:
            await self._propose(self.task.evidence)
        self.budget.suggest_cap(self._one_run, self.runs)
        self.stage = "deciding"

    async def run(self, ask: Ask) -> None:
        """`ask` puts a trial's question to the user. Once a trial has run, a failure leaves what
        there is to see, with `trouble`."""
        # One share is the improver's.
        share = (self.budget.cap - self.budget.spent) / (self.runs + 1)
        attempt = partial(self._attempt, share, ask)
        base = Trial("base", t("refine.base"))
        try:
            if not self.proposals:
                await attempt([base])
                await self._propose(self._evidence_of(base))
            tried = [
                Trial(str(number), t("refine.variant", number=number), proposal)
                for number, proposal in enumerate(self.proposals, 1)
            ]
            await attempt([*([] if self.trials else [base]), *tried])
            self.stage = "composing"
            records = [(e.proposal, e.evidence) for e in tried if e.proposal and e.evidence]
            if not (composed := await self._improver.compose(self._evidence_of(base), records)):
                raise MoqiError(t("refine.nothing_helped"))
            same = (e for e in tried if e.proposal and e.proposal.changes == composed.changes)
            self.candidate = next(same, None) or Trial("candidate", t("refine.candidate"), composed)
            await attempt([] if self.candidate in tried else [self.candidate])
        except MoqiError as error:
            self.trouble = str(error)
        self.stage = "ready"

    async def adopt(self, proposal: Proposal, name: str) -> Version:
        """Only ever at the user's word."""
        version = Version({**self.base_files, **proposal.changes})
        return await self._in_thread(variant_names.adopt, version, name)

    async def close(self) -> None:
        self.stage = "closing"
        self._stop_listening()
        if self._copies:
            self._copies.stopping.set()
        if self._unstoppable:
            await asyncio.wait(self._unstoppable)
        if leftovers := self._leftovers:
            self._leftovers = None
            await self._in_thread(leftovers.remove)

    @property
    def _one_run(self) -> Usage:
        return self.task.usage or GUESS

    def _begin(self) -> Leftovers:
        self._leftovers = Leftovers.begin()  # here, since the caller may be cancelled meanwhile
        return self._leftovers

    async def _propose(self, evidence: Evidence) -> None:
        self.stage = "proposing"
        self.proposals = await self._improver.propose(evidence, self.breadth)
        if not self.proposals:
            raise MoqiError(t("refine.nothing_to_change"))

    @staticmethod
    def _evidence_of(base: Trial) -> Evidence:
        if not (base.evidence and base.steps):
            raise MoqiError(t("refine.base_failed", cause=base.error))
        return base.evidence

    async def _attempt(self, share: float, ask: Ask, trials: list[Trial]) -> None:
        self.stage = "trying"
        self.trials += trials
        async with asyncio.TaskGroup() as group:
            for trial in trials:
                group.create_task(self._try(trial, Share(self.budget, share), ask))

    async def _try(self, trial: Trial, share: Share, ask: Ask) -> None:
        session = None
        try:
            journal, pin = await self._in_thread(self._set_up, trial)
            session = self._open(journal, pin, share)
            # A task that names the user's files by their whole paths means the trial's.
            top, root = self.copies.source.top, self.copies.root(trial.name)
            prompt = self.task.prompt
            prompt = replace(prompt, text=prompt.text.replace(f"{top}/", f"{root}/"))
            ended = await trial.work(session, prompt, ask)
            trial.changes = await self._in_thread(self.copies.changes, trial.name)
            if self.check:
                await trial.run_check(session, self.check)
            is_done = ended.outcome == "done"
            trial.state = "done" if is_done else "capped" if share.is_spent else "failed"
        except MoqiError as error:
            trial.state, trial.error = "failed", str(error)
        finally:
            trial.session = None
            if session:
                await self._to_the_end(session.close())

    def _set_up(self, trial: Trial) -> tuple[TrialJournal, str]:
        """Blocks."""
        assert self._leftovers
        pin = self.base.pin if self.base else variant_names.NONE
        if trial.proposal:
            pin = self._leftovers.version({**self.base_files, **trial.proposal.changes}).pin
        # As a subagent's, it is never the folder's latest session.
        journal = TrialJournal.create(os.path.realpath(self.copies.make(trial.name)), subagent=True)
        self._leftovers.note_session(journal.header)
        return journal, pin

    def _open(self, journal: TrialJournal, pin: str, share: Share) -> Session:
        own, cwd = self.session, journal.header.cwd
        options = replace(own.options, permissions=self.mode, variant=pin, agent="moqi")
        options = replace(options, cwd=cwd, scripted=True, screenless=True)
        extensions = trial_extensions(own.extensions)
        extensions.limits = share
        session = open_session(
            options, TrialSettings(cwd), journal=journal, extensions=extensions, model_of=own
        )
        assert isinstance(session.backend, AgentBackend)
        session.backend.allow_reading(self.copies.source.objects)
        if session.plugins:  # the variant's are held to the same as the user's
            session.plugins.extensions.tools = ()
        journal.listen(self._pass_on_usage)
        return session

    def _pass_on_usage(self, event: Event) -> None:
        if isinstance(event, AssistantMessage | Spent) and event.usage:
            self.session.journal.emit(Spent("refinement", event.usage, event.model))

    def _require_room(self) -> None:
        self.budget.require_room()

    def _spend(self, usage: Usage, reply: AssistantMessage) -> None:
        self.budget.spent += self.budget.amount(usage)
        self._pass_on_usage(reply)

    def _follow_mode(self, event: Event) -> None:
        for trial in self.trials if isinstance(event, ModeChanged) else ():
            if trial.session and trial.state == "running":
                trial.session.submit(SetMode(self.mode))

    async def _in_thread(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        try:
            return await self._to_the_end(asyncio.to_thread(work, *arguments))
        except (GitFailed, OSError) as error:
            raise MoqiError(t("refine.files_failed", cause=str(error)[:300])) from error

    async def _to_the_end(self, work: Coroutine[Any, Any, T]) -> T:
        """A cancel does not stop it, and `close` waits for it."""
        self._unstoppable.add(task := asyncio.create_task(work))
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([task])
        return task.result()
