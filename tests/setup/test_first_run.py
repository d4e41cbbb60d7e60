import asyncio
import shlex
import socket
import subprocess
import time

import httpx
import pytest

from moqi.config.settings import Settings
from moqi.providers import local_server
from tests.support import ollama
from tests.support.desktop import tmux_server
from tests.support.editing import configure
from tests.support.programs import need
from tests.support.terminal import MOQI, PATIENCE

LIST = "Choose how to get a model"


def test_a_key_in_the_environment_needs_no_list(app, server, home):
    configure(home, f'[providers.deepseek]\nbase_url = "{server.url}"')
    server.script("Straight in.")
    screen = app(model=False, env={"DEEPSEEK_API_KEY": "dummy"})
    screen.say("hello")
    screen.wait_for("Straight in.")
    assert LIST.encode() not in screen.output


def test_with_no_model_the_draft_is_kept_and_sending_reopens_the_list(app):
    screen = app(model=False)
    screen.wait_for(LIST)
    screen.send("just fix it")
    screen.until(lambda: screen.draft == "just fix it" and LIST not in screen.text)
    screen.press("enter")
    screen.wait_for(LIST)
    screen.press("esc")
    screen.wait_gone(LIST)
    assert screen.draft == "just fix it"


def test_a_pasted_key_never_reaches_the_draft_and_the_prompt_waits(app, server, home):
    configure(home, f'[providers.deepseek]\nbase_url = "{server.url}"')
    server.key = key = "sk-0123456789abcdef0123456789"
    screen = app("first words", model=False)
    screen.wait_for(LIST)
    screen.paste(key)
    screen.wait_for("Whose key?")
    screen.say("deepseek")
    screen.wait_for("Paste your DeepSeek key")
    screen.say(key)
    screen.wait_for("Now using deepseek/")
    assert screen.draft == "first words" and not server.requests
    server.script("Connected.")
    screen.press("enter")
    screen.wait_for("Connected.")
    assert key.encode() not in screen.output


def choose_running_ollama(screen):
    screen.wait_for(LIST)
    screen.press("down", "enter")
    screen.wait_for("Which server?", "llama.cpp", "LM Studio")
    screen.press("enter")


def test_a_server_that_is_down_leads_back_to_the_list(app):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        screen = app(model=False, env={"OLLAMA_HOST": f"127.0.0.1:{closed.getsockname()[1]}"})
        choose_running_ollama(screen)
        screen.wait_for("› Use a running server", "✗")


def test_a_running_server_offers_its_models(app, server):
    server.script("From next door.")
    screen = app(model=False, env={"OLLAMA_HOST": server.url.removesuffix("/v1")})
    choose_running_ollama(screen)
    screen.wait_for("test-model")
    screen.press("enter")
    screen.wait_for("Now using ollama/test-model")
    screen.say("hello")
    screen.wait_for("From next door.")


def choose_model_here(screen, name):
    screen.wait_for(LIST)
    screen.press("up", "enter")
    screen.wait_for("SmolLM2-360M-Instruct", "qwen3.5")
    screen.press("up", "enter")
    screen.wait_for("Which model?")
    screen.say(name)


def test_installing_is_asked_first_and_its_failure_stays_readable(app, programs, tmp_path):
    programs("micromamba", "touch $BIN/../ran; echo disk is full >&2; exit 1")
    screen = app(model=False)
    choose_model_here(screen, "lab/m")
    screen.wait_for("This needs Ollama", "micromamba create")
    assert not (tmp_path / "ran").exists()
    screen.press("enter")
    screen.wait_for("disk is full")
    screen.send("typing on")
    screen.wait_for("typing on", "disk is full")


def test_the_app_stays_usable_during_a_download_which_can_be_stopped(app, hub, home):
    need("ollama")
    hub.files["lab/m/model.safetensors"] = bytes(4_000_000)
    hub.faults = [("hold", 2_000_000)]
    screen = app(model=False)
    choose_model_here(screen, "lab/m")
    screen.wait_for("✓ Starting Ollama", "Downloading lab/m", "50%", "2 MB / 4 MB")
    screen.say("meanwhile")
    screen.wait_for("still on its way")
    assert screen.draft == "meanwhile"
    screen.press("ctrl+c", "ctrl+c")
    screen.wait_for("Stopped.")
    screen.wait_gone("Downloading")
    assert (home / "cache/weights/lab/m/model.safetensors.part").stat().st_size == 2_000_000


class Tmux:
    """The app in a window of a real tmux."""

    def __init__(self, argv, work):
        self._argv = argv
        self.run("new-window", "-c", str(work), shlex.join(MOQI))

    def run(self, *arguments):
        return subprocess.run([*self._argv, *arguments], capture_output=True, text=True).stdout

    def press(self, *keys):
        self.run("send-keys", *(key.title() for key in keys))

    def say(self, text):
        self.run("send-keys", "-l", text)
        self.wait_for(text)
        self.press("enter")

    def wait_for(self, *texts):
        deadline = time.monotonic() + 3 * PATIENCE
        while not all(text in (shown := self.run("capture-pane", "-p")) for text in texts):
            assert time.monotonic() < deadline, shown
            time.sleep(0.2)


def make_steady(model, work):
    """One sentence, the same each time. The system prompt holds a path and a date, and so small
    a model's answer sways with them, so the template leaves it out."""
    template = (
        '{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}\n'
        "{{ .Content }}<|im_end|>\n{{ end }}{{ end }}<|im_start|>assistant\n"
    )
    steady = {"template": template, "parameters": ollama.STEADY | {"stop": ["."]}}
    root = asyncio.run(local_server.ensure(Settings(str(work))))
    request = {"model": model, "from": model, "stream": False, **steady}
    httpx.post(f"{root}/api/create", json=request, trust_env=False, timeout=120).raise_for_status()


@pytest.fixture
def real_weights():
    """Asked for before `hub`, which would hide the real one."""
    with ollama.serving():
        return {f"{ollama.SMALL.source}/{path.name}": path for path in ollama.WEIGHTS.iterdir()}


@pytest.mark.timeout(900)
def test_from_nothing_to_a_real_model_in_tmux_and_again_after_a_reboot(
    real_weights, hub, home, work, moqi
):
    hub.files = real_weights
    with tmux_server() as (argv, _):
        tmux = Tmux(argv, work)
        choose_model_here(tmux, ollama.SMALL.source)
        tmux.wait_for(f"Now using local/{ollama.SMALL.name}")
        make_steady(ollama.SMALL.name, work)
        tmux.say("What is the capital of France?")
        tmux.wait_for("does not support tools", "Paris", "ctx ")
    stored = sum(path.stat().st_size for path in home.rglob("*") if path.is_file())
    assert stored < (ollama.WEIGHTS / "model.safetensors").stat().st_size  # one 8-bit copy

    assert "has stopped" in moqi("setup", "local", "--stop")[1]
    status, printed = moqi("-p", "What is the capital of Italy?")
    assert status == 0 and "Rome" in printed, printed

    hub.downloads.clear()
    status, printed = moqi("setup", "local", ollama.SMALL.source)
    assert status == 0 and "is ready" in printed and not hub.downloads
