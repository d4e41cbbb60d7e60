"""Synthetic speech, real speech weights, and a virtual microphone to say things into."""

import array
import os
import random
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from moqi.errors import MoqiError
from moqi.host.files import locked
from moqi.voice.sound import RATE
from tests.support.programs import CACHE, need, unavailable

_RAW = ["-t", "raw", "-r", str(RATE), "-c", "1", "-b", "16", "-e", "signed", "-L"]


def weights():
    path = CACHE / "whisper" / "ggml-tiny.bin"
    with locked(path):
        if not path.exists():
            from scripts.whisper_weights import build

            try:
                build("openai/whisper-tiny", path)
            except MoqiError as error:
                unavailable(str(error))
    return path


@cache
def say(text, voice="en-us", speed=150):
    """Raw audio, as a recorder gives it."""
    speak = [need("espeak-ng"), "-v", voice, "-s", str(speed), "--stdout", text]
    return from_wav(subprocess.run(speak, capture_output=True, check=True).stdout)


def from_wav(wav):
    convert = [need("sox"), "-R", "-t", "wav", "-", *_RAW, "-", "gain", "-3"]
    return subprocess.run(convert, input=wav, capture_output=True, check=True).stdout


def trimmed(audio):
    """Without the pause that espeak-ng ends on."""
    samples = array.array("h", audio)
    while abs(samples[-1]) <= 2:
        samples.pop()
    return samples.tobytes()


def silence(seconds):
    return bytes(2 * int(seconds * RATE))


def noise(seconds, colour="pink", volume=0.05):
    make = [need("sox"), "-R", "-n", *_RAW, "-", "synth", str(seconds), f"{colour}noise"]
    return subprocess.run([*make, "vol", str(volume)], capture_output=True, check=True).stdout


def in_a_room(audio, hiss=60):
    """The audio with the hiss that every real microphone adds."""
    gauss = random.Random(0).gauss
    samples = (int(sample + gauss(0, hiss)) for sample in array.array("h", audio))
    return array.array("h", (max(-32768, min(32767, sample)) for sample in samples)).tobytes()


class VirtualMicrophone:
    def __init__(self, folder):
        (folder / "alsa.conf").write_text("pcm.!default { type pulse }\n")
        # What a program needs to hear this microphone, and no real one.
        self.env = {
            "PULSE_SERVER": f"unix:{folder}/socket",
            "PIPEWIRE_REMOTE": str(folder / "none"),
            "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
            "AUDIODRIVER": "pulseaudio",
            "XDG_RUNTIME_DIR": str(folder),
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "DBUS_SYSTEM_BUS_ADDRESS": "disabled:",
        }
        self.own_env = {"PATH": os.environ["PATH"], "HOME": str(folder), **self.env}

    def run(self, program, *arguments, **options):
        return subprocess.run(
            [need(program), *arguments], env=self.own_env, capture_output=True, **options
        )

    def play(self, audio):
        """Returns when it has all been heard."""
        form = ("--raw", "--format=s16le", f"--rate={RATE}", "--channels=1")
        self.run("paplay", *form, input=audio, check=True)


@contextmanager
def virtual_microphone():
    """A private PulseAudio whose default source is whatever is played."""
    with tempfile.TemporaryDirectory() as folder:  # short enough for a socket's path
        microphone = VirtualMicrophone(Path(folder))
        daemon = subprocess.Popen(
            [
                need("pulseaudio"),
                *("-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"),
                *("--realtime=no", "--high-priority=no", "--disable-shm=yes"),
                *("-L", f"module-native-protocol-unix socket={folder}/socket auth-anonymous=1"),
                *("-L", f"module-null-sink sink_name=mic rate={RATE} channels=1 norewinds=1"),
            ],
            env=microphone.own_env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            while b"mic.monitor" not in microphone.run("pactl", "list", "short", "sources").stdout:
                assert daemon.poll() is None, "pulseaudio did not start"
                time.sleep(0.05)
            yield microphone
        finally:
            daemon.terminate()
            daemon.wait()
