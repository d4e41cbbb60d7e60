"""How to start each program against the race's model, with no telemetry and no update checks."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from scripts.benchmarks.race.model import CONTEXT
from tests.support.model_server import MODEL
from tests.support.real_agents import save


@dataclass
class Launch:
    """All but `env` are arguments, which go after `always`."""

    always: list[str]
    resume: list[str]  # reopens the newest session
    env: dict[str, str] = field(default_factory=dict)
    unasked: list[str] = field(default_factory=list)  # runs any command, with no sandbox
    sandboxed: list[str] | None = None  # runs commands unasked in its sandbox, if it has one


def moqi(url: str, home: Path, work: Path) -> Launch:
    return Launch(
        ["--base-url", url, "--model", MODEL, "--context-limit", str(CONTEXT), "--no-restore"],
        resume=["--continue"],
        env={"MOQI_HOME": str(home / "moqi")},
        unasked=["--permissions", "full"],
        sandboxed=["--permissions", "auto"],
    )


def codex(url: str, home: Path, work: Path) -> Launch:
    save(
        home / ".codex/config.toml",
        f'model = "{MODEL}"\nmodel_provider = "race"\nmodel_context_window = {CONTEXT}\n'
        "check_for_update_on_startup = false\n"
        "[analytics]\nenabled = false\n[features]\nplugins = false\napps = false\n"
        f'[model_providers.race]\nname = "race"\nbase_url = "{url}"\nwire_api = "responses"\n'
        f'[projects."{work}"]\ntrust_level = "trusted"\n',
    )
    return Launch(
        ["--no-daemon"],
        resume=["resume", "--last"],
        unasked=["-a", "never", "-s", "danger-full-access"],
        sandboxed=["-a", "never", "-s", "workspace-write"],
    )


def pi(url: str, home: Path, work: Path) -> Launch:
    models = [{"id": MODEL, "contextWindow": CONTEXT}]
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "none", "models": models}
    save(home / ".pi/agent/models.json", json.dumps({"providers": {"race": provider}}))
    env = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
    return Launch(["--provider", "race", "--model", MODEL], resume=["--continue"], env=env)


def opencode(url: str, home: Path, work: Path) -> Launch:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": url},
        "models": {MODEL: {"limit": {"context": CONTEXT, "output": 100_000}}},
    }
    config = {"model": f"race/{MODEL}", "provider": {"race": provider}, "share": "disabled"}
    save(home / ".config/opencode/opencode.json", json.dumps(config))
    off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in off}
    return Launch(["--pure"], resume=["--continue"], env=env)


ENTRANTS: dict[str, Callable[[str, Path, Path], Launch]] = {
    each.__name__: each for each in (moqi, codex, pi, opencode)
}
