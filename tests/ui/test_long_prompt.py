"""A long prompt is searched for secrets in a thread, and anything may happen meanwhile."""

import pytest

from moqi.text.redact import SEARCHED_ON_LOOP
from tests.support.driver import last
from tests.support.terminal import run_patched

PASTE = "a line of a log\n" * (SEARCHED_ON_LOOP // 15)
# The search of the prompt, but not that of its paste, lasts until there is a file `go`.
SLOW_SEARCH = """
import os, sys, threading, time
import moqi.text.redact
redact = sys.modules["moqi.text.redact"]
search = redact._search
def slowly(text):
    if text.startswith("explain a line") and threading.current_thread() != threading.main_thread():
        open("searching", "w").close()
        while not os.path.exists("go"):
            time.sleep(0.01)
    return search(text)
redact._search = slowly
"""


@pytest.fixture
def searching(app, server, work):
    screen = run_patched(SLOW_SEARCH, server, work)
    try:
        screen.answers = {}  # or one could land in the middle of the paste
        screen.ready().send("explain ")
        screen.paste(PASTE)
        screen.until(lambda: "#1" in screen.draft)
        screen.press("enter")
        screen.until((work / "searching").exists)
        yield screen
    finally:
        screen.close()


@pytest.mark.parametrize("end", ["kill", "quit"])
def test_it_comes_back_as_a_draft_with_the_prompt_behind_it(searching, app, server, end):
    searching.send("briefly\r")
    searching.say("/help")
    searching.wait_for("/about")
    getattr(searching, end)()
    screen = app()
    screen.wait_for("explain [", "briefly")
    server.script("Read.")
    screen.press("enter")
    screen.wait_for("Read.")
    sent = last(server.requests[0])
    assert sent.replace(PASTE, "PASTE") == "explain PASTE\nbriefly"


def test_it_goes_once_and_before_a_later_prompt(searching, server, work, home):
    server.script("First.", "Second.")
    searching.send("\rbriefly\rtyping")
    searching.until(lambda: searching.draft == "typing")
    (work / "go").touch()
    searching.until(lambda: any("briefly" in last(each) for each in server.requests))
    sent = server.bodies[-1]
    assert sent.count(b"explain a line") == 1 and sent.find(b"explain a") < sent.rfind(b"briefly")
    assert not any(b"explain" in each.read_bytes() for each in home.rglob("drafts/*.jsonl"))


def test_a_closed_tab_does_not_go_on_to_send_it(searching, server, work):
    searching.send("/close")
    searching.until(lambda: searching.draft == "/close")
    searching.press("enter")
    searching.until(lambda: searching.draft != "/close")
    (work / "go").touch()
    searching.until(lambda: server.requests or "was not sent" in searching.text)
    assert not server.requests
    searching.press("up", "up")
    searching.wait_for("explain [")
