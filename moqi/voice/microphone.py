"""Raw audio from whichever recording program works here.

It comes down a pipe, so there is no file header for a killed recorder to leave wrong, and a
recorder that outlives moqi ends at its next write.
"""

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from moqi.errors import MoqiError
from moqi.host import processes
from moqi.host.programs import find_program, last_line
from moqi.host.tasks import spawn
from moqi.text.clean import one_line
from moqi.text.language import t

OPEN_SECONDS = 5  # a Bluetooth headset takes a few to change its profile

Command = Sequence[str]

_FFMPEG = "ffmpeg -nostdin -loglevel error {} -ac 1 -ar 16000 -f s16le -flush_packets 1 -"
_SOX = "sox -q -V1 --buffer 1024 -d -t raw -r 16000 -c 1 -b 16 -e signed -L -"
# Small buffers keep the meter live, and the last word out of the recorder's hands.
_LINUX = (
    "pw-record --raw --format s16 --rate 16000 --channels 1 --latency 30ms -",
    "pw-record --format s16 --rate 16000 --channels 1 --latency 30ms -",  # before it had --raw
    "parecord --raw --format=s16le --rate=16000 --channels=1 --latency-msec=30",
    "arecord -q -t raw -f S16_LE -r 16000 -c 1 --period-time=30000",
    _SOX,
    _FFMPEG.format("-f pulse -fragment_size 4096 -i default"),
    _FFMPEG.format("-f alsa -i default"),
)
_MACOS = (_SOX, _FFMPEG.format("-f avfoundation -i :default"))

_last_worked: list[Command] = []


def recorders() -> list[Command]:
    """The commands whose programs are installed, best first."""
    commands = (line.split() for line in (_MACOS if sys.platform == "darwin" else _LINUX))
    return [(path, *rest) for name, *rest in commands if (path := find_program(name))]


class Microphone:
    """One running recorder. Whoever opens it must `close` it."""

    def __init__(self, child: processes.Child, name: str) -> None:
        self.name = name
        self._child = child
        self._first = b""
        assert child.stderr
        self._complaints = spawn(processes.last_bytes(child.stderr))

    async def read(self) -> bytes:
        """The next audio; empty once the recorder has ended."""
        assert self._child.stdout
        first, self._first = self._first, b""
        return first or await self._child.stdout.read(2**15)

    def interrupt(self) -> None:
        """Ask the recorder to hand over what it still holds, and end."""
        self._child.signal_all(signal.SIGINT)

    async def close(self) -> None:
        await self._child.stop()

    async def why_it_ended(self) -> str:
        await self.close()
        said = one_line(last_line(await self._complaints))
        return said or t("voice.no_sound_from", program=self.name)

    async def hears(self) -> bool:
        with contextlib.suppress(TimeoutError):
            self._first = await asyncio.wait_for(self.read(), OPEN_SECONDS)
        return bool(self._first)


async def open_microphone(commands: Sequence[Command]) -> Microphone:
    """The first recorder that delivers audio. None of that audio is lost."""
    causes: dict[str, str] = {}
    for command in sorted(commands, key=lambda command: command not in _last_worked):
        name = Path(command[0]).name
        try:
            microphone = Microphone(await processes.start(command, stderr=processes.PIPE), name)
        except OSError as error:
            causes[name] = str(error)
            continue
        try:
            if await microphone.hears():
                _last_worked[:] = [command]
                return microphone
            causes[name] = await microphone.why_it_ended()
        except BaseException:
            await microphone.close()
            raise
    if os.environ.get("SSH_CONNECTION"):
        raise MoqiError(t("voice.no_microphone_ssh"))
    raise MoqiError(t("voice.no_microphone", cause=next(iter(causes.values()))))
