"""The one gate between a prepared tool call and its run.

It gathers the facts (`needs`, `command`), has `policy` judge them and `approvals` ask if it must,
and gives back the terms on which the call may run (`clearance`). A session's subagents share it.
"""

import asyncio
import copy
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from moqi.config.settings import Settings
from moqi.permissions import explain
from moqi.permissions.approvals import Approvals, Review, raise_if_denied
from moqi.permissions.approvals import Denied as Denied
from moqi.permissions.clearance import Clearance as Clearance
from moqi.permissions.clearance import Clearances
from moqi.permissions.clearance import Shell as Shell
from moqi.permissions.needs import Need, access_need, unconfined_need
from moqi.permissions.places import Places
from moqi.permissions.policy import Verdict, decide
from moqi.permissions.rules import read_rules
from moqi.permissions.scratch import Scratch
from moqi.permissions.typed import typed_needs
from moqi.protocol.asks import Access, ApprovalRequested, Asker, Mode, ask_id
from moqi.protocol.base import Emit, Event, Op, latest
from moqi.protocol.cards import Card
from moqi.protocol.events import ModeChanged
from moqi.protocol.grants import Revoke
from moqi.text.language import t

if TYPE_CHECKING:
    from moqi.permissions.hosts import Hosts


class Gate:
    def __init__(
        self,
        cwd: str,
        settings: Settings,
        asker: Asker,
        mode: Mode | None,
        events: Sequence[Event],
        emit: Emit,
        *,
        interactive: bool = False,
        session: str = "",
        own_tools: bool = True,
    ) -> None:
        """Without `mode`, a resumed session keeps its own, unless that was `full`. Only an
        `interactive` session, a person's with moqi's own agent, is offered auto for the project,
        and starts in it afterwards. Another agent does not use moqi's `own_tools`, so its `/tmp`
        is the host's. `events` is the session's own list, which grows."""
        self._events = events
        last = latest(events, ModeChanged)
        kept = last.mode if last and last.mode != "full" else None
        rules = read_rules(settings)  # whatever the mode, so that a mistake in them is found
        self._approvals = Approvals(cwd, settings, asker, events, emit)
        self.asker = asker
        self._interactive = interactive
        self.mode: Mode = mode or kept or rules.mode
        if interactive and self.mode == "ask" and not (mode or kept):
            self.mode = "auto" if self._approvals.project.is_auto() else "ask"
        self.plan = bool(last and last.plan)
        self._cwd, self._settings, self._emit = cwd, settings, emit
        self._lent: list[str] = []
        self._known: tuple[object, Places] | None = None
        self._clearances = Clearances(settings, self._approvals, emit)
        self._asking = asyncio.Lock()
        self.scratch = Scratch(session, self.is_sandboxed) if own_tools else Scratch(session)

    def is_sandboxed(self) -> bool:
        """Whether commands now go to the sandbox. Blocks on the first call in `auto`."""
        return self.mode == "auto" and self._has_sandbox()

    def allow_reading(self, folder: str | os.PathLike[str]) -> None:
        """Let a folder outside the workspace be read without asking. Its secrets still ask."""
        if os.fspath(folder) not in self._lent:
            self._lent.append(os.fspath(folder))

    def hosts(self) -> "Hosts":
        """For a proxy of the caller's own."""
        from moqi.permissions.hosts import Hosts

        return Hosts(self._settings, self._approvals)

    def accepts(self, op: type[Op]) -> bool:
        return op is Revoke

    def submit(self, op: Op) -> None:
        assert isinstance(op, Revoke)
        self._approvals.revoke(op.grant)

    async def can_offer_auto(self) -> bool:
        """Whether to offer "let it work on its own here": there is a sandbox to switch to, or
        would be once bubblewrap is installed."""
        if not self._interactive or self.mode not in ("ask", "auto"):
            return False
        from moqi.permissions.availability import sandbox_state

        state = await asyncio.to_thread(sandbox_state, self._places())
        return state == "missing" or (state == "ready" and self.mode == "ask")

    def work_on_its_own(self) -> None:
        """Switch to auto, and start there in this project from now on."""
        if self.mode == "ask":  # the user may have chosen another while the offer stood
            self.mode = "auto"
            self._emit(ModeChanged(self.mode, self.plan))
        if self.mode == "auto":
            self._approvals.remember_auto()

    async def close(self) -> None:
        await self._clearances.close()
        self.scratch.close()

    async def authorize(
        self,
        tool: str,
        title: str,
        accesses: list[Access],
        preview: Card | None,
        asker: str = "",
        *,
        sandbox: bool = True,
        review: Review | None = None,
    ) -> Clearance:
        """Raises `Denied`. Without `sandbox`, someone else runs the command, unconfined."""
        approved: list[Need] = []
        if review and (earlier := review.earlier_answer()):
            raise_if_denied(earlier)
            if self._is_plain_edit(accesses):
                approved = [access_need(access, self._places()) for access in accesses]
        needs, verdict = await self._judge(accesses, approved, sandbox)
        if verdict.action == "ask":
            # One question at a time: its answer may settle those that wait.
            async with self._asking:
                while True:
                    # A link, or the mode, may change while the user reads.
                    needs, verdict = await self._judge(accesses, approved, sandbox)
                    if verdict.action != "ask":
                        break
                    request = ApprovalRequested(ask_id(), tool, title, preview, asker=asker)
                    if await self._ask(request, accesses, verdict, review):
                        approved += verdict.unmet
        commands = [access.target for access in accesses if access.kind == "run" and not access.job]
        if verdict.sandboxed and commands:
            return await self._clearances.confined(
                self._places(), needs, "\n".join(commands), asker
            )
        return self._clearances.unconfined(self._places(), needs, reads_all=self.mode == "full")

    async def judge(
        self, accesses: list[Access], *, sandbox: bool = True
    ) -> tuple[list[Need], Verdict]:
        """What the call would meet. It asks nobody and starts nothing. Raises `Denied` only if
        the call cannot be judged."""
        if broken := self._settings.broken():
            raise Denied(explain.BROKEN_SETTINGS, str(broken))
        always_asks = any(access.kind in ("local", "submit") for access in accesses)
        if self.mode == "full" and not self.plan and not always_asks:
            held = await self._held(accesses)
            return held, Verdict("ask" if held else "allow", held)
        if any("\0" in access.target for access in accesses):
            raise Denied("A path or command cannot hold a NUL character.")
        needs = await self._needs(accesses, self.mode)
        confinable = sandbox and self.mode == "auto" and any(a.kind == "run" for a in accesses)
        has_sandbox = confinable and await asyncio.to_thread(self._has_sandbox)
        verdict = decide(needs, self.mode, self.plan, (), has_sandbox)
        if verdict.action == "ask":  # only then is the project's file read
            verdict = decide(needs, self.mode, self.plan, self._approvals.grants(), has_sandbox)
        return needs, verdict

    async def has_sandbox(self) -> bool:
        """Whether there is one here, whatever the mode."""
        return await asyncio.to_thread(self._has_sandbox)

    async def for_hook(
        self, command: str, confined: bool, readable: list[str], logs: list[str], asker: str = ""
    ) -> Clearance:
        """The user wrote this command, so it is not judged. In the sandbox it also sees the
        `readable` folders, where its scripts are, and can write its `logs`. Raises `Denied`."""
        if not confined:
            return self._clearances.unconfined(self._places(), [], reads_all=True)
        places = self._places()
        if lent := [each for each in readable if os.path.isdir(each) and not places.is_open(each)]:
            secrets = read_rules(self._settings).secrets
            places = Places(self._cwd, secrets, [*self._lent, *lent], self.scratch)
        return await self._clearances.confined(places, [Need("run", command)], command, asker, logs)

    def why_asked(self, verdict: Verdict) -> list[str]:
        """For the user: what the preview of the call does not make plain."""
        lines = explain.reasons(verdict.unmet, self._places().root)
        is_command = any(need.command for need in verdict.unmet)
        if self.mode == "auto" and is_command and not verdict.sandboxed:
            lines.insert(0, t("why.unsandboxed") if self._has_sandbox() else t("why.no_sandbox"))
        return lines

    async def _judge(
        self, accesses: list[Access], approved: list[Need], sandbox: bool
    ) -> tuple[list[Need], Verdict]:
        needs, verdict = await self.judge(accesses, sandbox=sandbox)
        if verdict.action == "deny":
            if self.plan:
                raise Denied(explain.PLANNING, t("denied.plan"))
            raise Denied(explain.READ_ONLY, t("denied.read_only"))
        if {_identity(need) for need in verdict.unmet} <= set(map(_identity, approved)):
            verdict.action = "allow"
        return needs, verdict

    async def _needs(self, accesses: list[Access], mode: Mode) -> list[Need]:
        """In `mode`, which need not be the present one."""
        places = self._places()
        needs = [access_need(access, places) for access in accesses if access.kind != "run"]
        if mode != self.mode:  # a file's path is settled by now, but a command's /tmp is not
            scratch = copy.copy(self.scratch)
            scratch.in_use = lambda: mode == "auto"
            places = Places(self._cwd, read_rules(self._settings).secrets, self._lent, scratch)
        for access in (access for access in accesses if access.kind == "run"):
            found = await asyncio.to_thread(self._inspect, access.target, places, mode)
            needs += typed_needs(access, found) if access.job else found
        if mode == "auto" and not self.plan:  # no other mode has a sandbox to leave
            needs += [unconfined_need(access.target) for access in accesses if access.unsandboxed]
        if self.plan or mode == "read-only":
            return needs
        return needs + await self._held(accesses)

    async def _held(self, accesses: list[Access]) -> list[Need]:
        """What asks in every mode: a change to the memory after untrusted text."""
        if not any(access.kind in ("write", "run") for access in accesses):
            return []
        from moqi.permissions.note_guard import guard_needs

        events, attended = self._events[:], self._approvals.attended
        return await asyncio.to_thread(guard_needs, accesses, self._places(), events, attended)

    def _inspect(self, command: str, places: Places, mode: Mode) -> list[Need]:
        """Blocks."""
        from moqi.permissions.command import command_needs

        needs = command_needs(command, places, look_inside=True)
        if mode == "auto" and not self.plan:
            from moqi.permissions.hazards import hazards

            needs += hazards(command, places, read_rules(self._settings).writable)
        return needs

    async def _ask(
        self,
        request: ApprovalRequested,
        accesses: list[Access],
        verdict: Verdict,
        review: Review | None,
    ) -> bool:
        """False if the user chose auto instead, so that the call is to be judged again."""
        request.reason = "\n".join(self.why_asked(verdict))
        request.offers_auto = await self._auto_would_allow(accesses)
        if review and self._approvals.attended:
            request.later_edits = await review.later_edits(self._is_plain_edit)
        answer = await self._approvals.ask(request, verdict.unmet, self._places().root)
        if review:
            review.answered(answer)
        raise_if_denied(answer)
        if answer.auto and request.offers_auto:
            self.work_on_its_own()
            return False
        return True

    async def _auto_would_allow(self, accesses: list[Access]) -> bool:
        if self.plan or not await self.can_offer_auto():
            return False
        needs = await self._needs(accesses, "auto")
        return decide(needs, "auto", False, self._approvals.grants(), True).action == "allow"

    def _is_plain_edit(self, accesses: list[Access]) -> bool:
        places = self._places()
        return bool(accesses) and all(
            access.kind == "write"
            and not explain.reasons([access_need(access, places)], places.root)
            for access in accesses
        )

    def _places(self) -> Places:
        """Made again when the settings change, as they do when the project is trusted."""
        secrets = read_rules(self._settings).secrets
        if self._known is None or self._known[0] != (secrets, self._lent):
            places = Places(self._cwd, secrets, self._lent, self.scratch)
            self._known = (secrets, list(self._lent)), places
        return self._known[1]

    def _has_sandbox(self) -> bool:
        from moqi.permissions.sandbox import is_available

        return is_available(self._places())


def _identity(need: Need) -> tuple[str, str]:
    return need.kind, need.target
