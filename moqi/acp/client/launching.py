"""The command line and environment that an agent is started with.

It inherits the providers' keys, as it would from a shell: moqi cannot know which it needs.
"""

import json
import os
from pathlib import Path
from typing import Any

from moqi.acp import agents, denials
from moqi.acp.agents import ExternalAgent
from moqi.acp.client import codex_rules
from moqi.acp.client.modes import ModeNotHeld
from moqi.acp.client.process import Launch
from moqi.acp.dsh import launch as dsh
from moqi.config.settings import Settings
from moqi.errors import MoqiError
from moqi.text.language import t
from moqi.text.lenient_json import decode_json


def launch_of(agent: ExternalAgent, cwd: str, settings: Settings, *, asking: bool) -> Launch:
    """With `asking`, it has to ask before each change. Raises `MoqiError`."""
    if not (program := agent.program):
        raise MoqiError(agent.fix)
    argv, env = (program, *agent.config.argv()[1:]), agent.config.env
    if asking and not keeps_own_rules(agent):
        here = Path(agents.__file__).parent
        argv += tuple(word.format(here=here) for word in agent.quirks.asking_args)
        given = {**os.environ, **env}
        try:
            for name, rules in agent.quirks.asking_json.items():
                own = _json_in(name, given.get(name, ""))
                kept = denials.merged(rules, denials.opencode_config(cwd, given, own))
                env = env | {name: json.dumps(denials.merged(own, kept))}
            if agent.quirks.gemini:
                argv += denials.gemini_arguments(given)
            if agent.quirks.codex:
                env = env | codex_rules.asking_environment(given)
        except (OSError, ValueError) as error:
            raise ModeNotHeld.because(agent.name, error) from error
    if agent.config.dsh:
        argv, cwd, env = dsh.arguments(argv), dsh.FOLDER, dsh.environment(env, settings)
    return Launch(agent.name, argv, cwd, tuple(sorted(env.items())), agent.quirks.offer_files)


def keeps_own_rules(agent: ExternalAgent) -> bool:
    """Whether moqi's settings say that opencode's own rules are to be left as they are."""
    return agent.name == "opencode" and "OPENCODE_PERMISSION" in agent.config.env


def _json_in(name: str, text: str) -> Any:
    try:
        return decode_json(text.strip() or "{}")
    except ValueError as error:
        raise MoqiError(t("acp.variable_not_json", name=name, cause=error)) from error
