"""With settings that cannot be read, the app sends nothing and helps to mend them."""

import pytest

from tests.support.model_server import Reply

TITLE = "A mistake in the settings"


@pytest.fixture
def config(home):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text('permissions = "read-only"\n\nretries = oops\n')
    return home / "config.toml"


def test_the_line_is_named_and_opened_and_the_draft_is_kept(app, server, work, config, tmp_path):
    editor = tmp_path / "vim"
    editor.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/line; perl -pi -e s/oops/2/ "$2"\n')
    editor.chmod(0o755)
    screen = app(env={"EDITOR": str(editor)})
    screen.wait_for(TITLE, "line 3")
    screen.send("write it\r")
    screen.wait_for(TITLE, "› 1 Open the file at line 3")
    assert screen.draft == "write it" and not server.requests
    screen.press("enter")
    screen.wait_for("sound again")
    assert (tmp_path / "line").read_text() == "+3\n" and screen.draft == "write it"
    server.script(Reply(calls=[("write", {"path": "a", "content": ""})]), "Refused.")
    screen.press("enter")
    screen.wait_for("Refused.", "read-only")
    assert not (work / "a").exists()


def test_a_file_mended_elsewhere_governs_the_first_prompt(app, server, work, config):
    screen = app()
    screen.wait_for(TITLE)
    config.write_text('permissions = "read-only"\n')
    server.script(Reply(calls=[("write", {"path": "a", "content": ""})]), "Refused.")
    screen.send("write it\r")
    screen.wait_for("Refused.", "read-only")
    assert TITLE not in screen.text and not (work / "a").exists()


def test_a_file_that_breaks_later_stops_the_next_prompt(app, server, config):
    broken = config.read_text()
    config.write_text("")
    screen = app()
    config.write_text(broken)
    screen.say("hello")
    screen.wait_for(TITLE)
    assert screen.draft == "hello" and not server.requests
