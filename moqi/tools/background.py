"""A session's background commands. They outlive the turn that began them, but not the session."""

import asyncio
import contextlib
import socket
import time
from typing import TYPE_CHECKING
from weakref import WeakSet

from msgspec.structs import replace

from moqi.errors import MoqiError
from moqi.host.tasks import spawn
from moqi.permissions.remarks import Remarks, no_remarks
from moqi.protocol.base import Emit
from moqi.protocol.events import LiveNotice
from moqi.protocol.tools import Job, JobsChanged, Port
from moqi.text.clean import one_line
from moqi.text.language import t
from moqi.text.rows import shorten

if TYPE_CHECKING:
    from moqi.permissions.network import Link
    from moqi.tools.command import RunningCommand
    from moqi.tools.forwarding import Forward

MOST_RUNNING = 32
ENDED_KEPT = 50
_ENDING = 2  # seconds from a program's exit to the end of its job


def brief(command: str) -> str:
    return shorten(one_line(command[:400]), 60)


class Running:
    """One job: what front ends are told of it, and the command behind it."""

    def __init__(
        self, job: Job, command: "RunningCommand", link: "Link | None", remarks: Remarks
    ) -> None:
        self.remarks = remarks
        self.job = job
        self.command = command
        self.link = link  # None outside the sandbox
        self.forwards: dict[int, tuple[int, Forward]] = {}  # by its port: the user's, and the way
        self.ended = asyncio.Event()
        self.told = False  # whether the model knows that it has ended

    def summary(self) -> str:
        job = self.job
        if job.ended is None:
            state = f"has run for {time.time() - job.started:.0f} s"
            if job.ports:
                state += f", and listens on {', '.join(str(port.number) for port in job.ports)}"
        elif job.killed:
            state = "was stopped"
        else:
            state = "has ended" if job.status is None else f"exited with status {job.status}"
        self.told = job.ended is not None
        return f"Job {job.id} ({brief(job.command)}) {state}."

    async def wait(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.ended.wait(), seconds)

    async def answer(self, seconds: float, keys: str = "") -> None:
        """Type at its terminal, and wait for a prompt or the end. Raises `ToolError`."""
        terminal = self.command.terminal
        assert terminal
        if keys:
            await terminal.type(keys, seconds, self.ended.is_set)
        await terminal.answer(seconds, self.ended.is_set)
        if self.command.child.returncode is not None:
            await self.wait(_ENDING)

    def take_network_notes(self) -> list[str]:
        return [text for text, _ in self.link.take_notes()] if self.link else []

    async def dial(self, host: str, port: int) -> socket.socket:
        """A connection to the loopback that this job sees. Raises OSError."""
        from moqi.host.ports import connect_to_first
        from moqi.permissions.addresses import own_addresses

        if self.link:
            return await self.link.network.dial(host, port)
        return await connect_to_first(own_addresses(host), port)

    def set_ports(self, numbers: list[int]) -> None:
        self.job.ports = [Port(number, self._url(number)) for number in numbers]

    def _url(self, port: int) -> str:
        if port in self.forwards:
            return f"http://localhost:{self.forwards[port][0]}"
        return "" if self.link and self.link.is_private else f"http://localhost:{port}"


class Background:
    def __init__(self, emit: Emit) -> None:
        self.jobs: dict[int, Running] = {}
        self._emit = emit
        self._watchers: dict[int, asyncio.Task[None]] = {}
        self._takeovers: WeakSet[asyncio.Event] = WeakSet()

    @property
    def full(self) -> bool:
        return len(self._watchers) >= MOST_RUNNING

    @property
    def running(self) -> list[Running]:
        return [self.jobs[id] for id in self._watchers]

    def add(
        self,
        text: str,
        command: "RunningCommand",
        timeout: float = 0,
        left_behind: bool = False,
        link: "Link | None" = None,
        remarks: Remarks = no_remarks,
    ) -> Running:
        """Look after a command, or only after what its shell has `left_behind`."""
        command.log.flush()
        job = Job(max(self.jobs, default=0) + 1, text, command.started, log=command.log.path)
        running = self.jobs[job.id] = Running(job, command, link, remarks)
        self._watchers[job.id] = spawn(self._watch(running, timeout, left_behind))
        self._forget_old()
        self._announce()
        return running

    def takeover(self) -> asyncio.Event:
        """For one command. It is set when the user asks for that to become a job."""
        self._takeovers.add(event := asyncio.Event())
        return event

    def take_over(self) -> None:
        """Raises `MoqiError`."""
        if self.full:
            raise MoqiError(t("jobs.too_many", count=MOST_RUNNING))
        for takeover in self._takeovers:
            takeover.set()

    async def kill(self, id: int) -> None:
        if (running := self.jobs.get(id)) is None:
            return
        if running.job.ended is None and not running.job.killed:
            running.job.killed = True
            await running.command.stop()
        await running.ended.wait()

    async def find_ports(self, announce: bool = False) -> None:
        """Only on demand, so that a job costs nothing while nobody looks."""
        from moqi.host.ports import listening_ports

        if jobs := {running.command.child.pid: running for running in self.running}:
            for pid, ports in (await asyncio.to_thread(listening_ports, list(jobs))).items():
                if jobs[pid].job.ended is None:
                    jobs[pid].set_ports(ports)
        if announce:
            self._announce()

    def open_port(self, id: int, number: int) -> None:
        """Raises `MoqiError`."""
        from moqi.tools.forwarding import Forward, listen_on_localhost

        running = self.jobs[id]
        ports = {port.number: port for port in running.job.ports}
        if number not in ports:
            raise MoqiError(t("jobs.no_such_port", id=id, port=number))
        if ports[number].url:
            return
        if running.link and not running.link.shared:
            raise MoqiError(t("network.missing", cause=running.link.network.missing))
        try:
            listeners = listen_on_localhost(number)
        except OSError as error:
            raise MoqiError(t("jobs.not_opened", port=number, cause=error)) from error
        forward = Forward(listeners, lambda: running.dial("localhost", number))
        running.forwards[number] = listeners[0].getsockname()[1], forward
        running.set_ports(list(ports))
        self._announce()

    def notes(self) -> list[str]:
        """What the model has yet to hear: the jobs that have ended, and the hosts refused them."""
        jobs = self.jobs.values()
        refused = [f"Job {r.job.id}: {note}." for r in jobs for note in r.take_network_notes()]
        return refused + [r.summary() for r in jobs if r.ended.is_set() and not r.told]

    async def close(self) -> None:
        await asyncio.gather(*map(self.kill, list(self._watchers)))

    async def _watch(self, running: Running, timeout: float, left_behind: bool) -> None:
        job, command = running.job, running.command
        limit = running.link.timeout if running.link else asyncio.timeout
        try:
            async with limit(timeout or None):
                status = await command.wait()
                await command.wait_for_descendants()
            job.status = None if left_behind or job.killed else status
        except TimeoutError:
            job.killed = True
        finally:
            if job.killed and running.link:
                running.link.withdraw()
            await command.stop()
            while running.forwards:
                await running.forwards.popitem()[1][1].close()
            job.ended, job.ports = time.time(), []
            del self._watchers[job.id]
            running.ended.set()
        self._announce()
        if job.status:
            text = t("jobs.failed_notice", id=job.id, command=brief(job.command), status=job.status)
            self._emit(LiveNotice(text, "warning"))

    def _forget_old(self) -> None:
        """Each holds its output in memory. None goes before the model has heard of its end."""
        for id in [id for id, running in self.jobs.items() if running.told][:-ENDED_KEPT]:
            del self.jobs[id]

    def _announce(self) -> None:
        self._emit(JobsChanged([replace(running.job) for running in self.jobs.values()]))
