"""What one run was asked for, by flags or through the API. Unset options fall to the settings."""

import os
from typing import Literal

from msgspec import Struct, field

from moqi.protocol.asks import Mode

Api = Literal["chat", "responses", "messages"]


class Options(Struct, kw_only=True):
    cwd: str = field(default_factory=os.getcwd)
    prompt: str = ""

    model: str = ""
    account: str = ""
    base_url: str = ""
    api: Api | None = None  # chat, unless a resumed session used another
    effort: str = ""
    context_limit: int = 0
    permissions: Mode | None = None
    agent: str = ""
    variant: str = ""  # NAME, NAME@FINGERPRINT, @FINGERPRINT or "none"
    # A program answers, so the mode chosen for the project does not apply: a key that was pressed
    # in the app must never loosen a script.
    scripted: bool = False

    max_turns: int = 0
    max_cost: float = 0
    schema: str = ""  # a file
    screenless: bool = False  # the front end follows only the turns that it starts

    resume: str = ""
    continue_last: bool = False
    restore: bool = True
    worktree: bool = False

    thinking: bool | None = None
    vim: bool | None = None
    mouse: bool | None = None
    inline: bool | None = None
    bell: bool | None = None
    lang: str = ""
    theme: str = ""
    peers: list[str] = []
    web: int | None = None  # the page's port; 0 for the usual one

    voice_bin: str = ""
    voice_model: str = ""
    voice_lang: str = ""
