"""Settings and a project's files, as a person meets them on a pty."""

import hashlib
import json

from tests.support.driver import last, sent
from tests.support.files import put
from tests.support.model_server import MODEL, Reply

WIDE = (200, 30)


def test_a_broken_file_is_opened_at_its_line_and_the_draft_then_goes_by_it(
    app, server, home, work, monkeypatch
):
    good = f'model = "own/{MODEL}"\nproviders.own.base_url = "{server.url}"\n'
    good += 'permissions = "read-only"\n'
    put(home / "config.toml", good.replace("base_url", "base_ulr"))
    put(work / "good", good)
    editor = put(work / "bin/vi", '#!/bin/sh\necho "$1" > opened\ncp good "$2"\n')
    editor.chmod(0o755)
    monkeypatch.setenv("EDITOR", str(editor))
    server.script(Reply(calls=[("write", {"path": "a", "content": "x"})]), "Refused.")
    screen = app("write it", model=False, ready=False, size=WIDE)
    screen.wait_for("config.toml:2", "Open the file at line 2")
    assert not server.visits
    screen.pause(1)
    screen.press("down", "up", "enter")
    screen.wait_for("The settings are sound again.")
    assert (work / "opened").read_text() == "+2\n"
    assert "write it" in screen.draft and not server.requests
    screen.press("enter")
    screen.wait_for("Refused.")
    assert "write it" in sent(server.requests[0]) and not (work / "a").exists()


def test_the_draft_stays_when_the_file_breaks_in_mid_session(app, server, home):
    server.otherwise = "Fine."
    screen = app(size=WIDE)
    file = put(home / "config.toml", "vim = true\n[permisions]\nmode = 'ask'")
    screen.say("my long draft")
    screen.wait_for("config.toml:2", "Did you mean `permissions`?")
    screen.press("esc")
    screen.wait_gone("Open the file")
    assert "my long draft" in screen.text and not server.requests
    file.unlink()
    screen.press("enter")
    screen.wait_for("Fine.")
    assert last(server.requests[0]) == "my long draft"


def test_the_roots_files_are_asked_about_in_a_subfolder_unless_trusted_before(app, home, work):
    (work / ".git").mkdir()
    (work / "src").mkdir()
    old = put(work / ".moqi/config.toml", 'permissions = "auto"')
    digest = hashlib.sha256(old.read_bytes()).hexdigest()
    put(home / "state.json", json.dumps({"trust": {str(old): {"trusted": digest}}}))
    servers = {"mcpServers": {"own": {"command": "touch", "args": ["started"]}}}
    put(work / ".mcp.json", json.dumps(servers).encode("utf-16"))
    screen = app(cwd=work / "src", size=WIDE)
    screen.wait_for(".mcp.json?", '"touch"', "esc decide later", "enter select")
    screen.press("2")
    screen.until((work / "started").exists)
    screen.wait_for("auto")
    assert "config.toml?" not in screen.text
