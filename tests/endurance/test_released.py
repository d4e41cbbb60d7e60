"""Everything that version 0.1.0 stored opens whole, and can be gone on with."""

import asyncio
import base64
import subprocess

import pytest

from moqi import api
from moqi.store.listing import newest
from moqi.store.paths import log_path, stored_ids
from moqi.store.reading import read_log
from moqi.store.summaries import summaries
from tests.endurance import released
from tests.support.driver import last, sent
from tests.support.model_server import Reply
from tests.support.terminal import MOQI


@pytest.fixture
def work(server, monkeypatch):
    with released.restored("0.1.0", server.url) as root:
        monkeypatch.setenv("MOQI_HOME", str(root / "home"))
        server.key = released.KEY
        yield root / "work"
    assert not server.rejections


def id_of(word):
    return next(each.header.id for each in summaries() if each.title == f"the {word} session")


def test_every_record_is_read(work):
    assert len(stored_ids()) == 4
    for id in stored_ids():
        log = read_log(id)
        assert not log.damaged and len(log.events) == log_path(id).read_bytes().count(b"\n") - 1
    assert newest(str(work)) == id_of("compacted")


def test_sessions_are_searched_and_exported(work):
    def sessions(*words):
        done = subprocess.run([*MOQI, "sessions", *words], cwd=work, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    found = sessions("search", "看看")
    assert id_of("editing") in found and id_of("forked") in found
    assert id_of("compacted") not in found
    page = sessions("export", "--html", id_of("forked"))
    assert base64.b64encode((work / "dot.png").read_bytes()).decode() in page
    assert all(text in page for text in ("看看", "touch by-command", "third", "Forked reply."))


def test_the_app_comes_back_as_it_was_left(app, server, work):
    screen = app(model=False, size=(140, 50))
    screen.wait_for("the editing session", "the forked session", "other-model", "Went on.")
    screen.wait_for("unsent [Pasted #1, 40 lines] draft")
    server.script("Got the draft.")
    screen.press("enter")
    screen.wait_for("Got the draft.", "/ commands")
    assert last(server.requests[-1]).startswith(f"unsent {released.PASTE} draft")
    told = sent(server.requests[-1])
    assert "The gist of it all." in told and "hire an aide" not in told
    assert server.requests[-1]["model"] == "other-model"

    screen.say("/subagents")
    screen.wait_for("aide", "enter")
    screen.press("enter")
    screen.wait_for("the aide's task", "The aide's report.")
    screen.send("q")
    screen.wait_gone("The aide's report.")
    screen.press("ctrl+c")
    screen.wait_for("/ commands")
    screen.press("alt+r")
    screen.wait_for("only in the fork", "touch a file")
    screen.press("ctrl+c")
    screen.wait_gone("only in the fork")

    # The project's grant allows the first, its trusted file the second, the session's the third.
    screen.press("alt+1")
    screen.wait_for("Edited twice.", "A thought.")
    calls = [("bash", {"command": command}) for command in ("touch granted", "mkdir trusted")]
    server.script(Reply(calls=[*calls, ("write", {"path": "unasked", "content": "x"})]), "Unasked.")
    screen.say("/greet Ada")
    screen.wait_for("Greet Ada warmly.", "Unasked.", "/ commands")
    assert all((work / name).exists() for name in ("granted", "trusted", "unasked"))
    assert "image/png" in sent(server.requests[-1])
    screen.press("ctrl+k")
    screen.until(lambda: "plan" in screen.lines[-1].lower(), "plan mode, by the user's own key")
    assert screen.quit() == 0


@pytest.mark.parametrize(("session", "turns"), [("editing", 2), ("forked", 3)])
def test_its_edits_are_undone_and_redone_among_new_ones(server, work, session, turns):
    def texts():
        return {p.name: p.read_bytes().decode() for p in work.rglob("*.txt")}

    async def run():
        edit = ("edit", {"path": "a.txt", "old_text": "third", "new_text": "fourth"})
        server.script(Reply(calls=[edit]), "Edited.")
        async with api.open_session(work, resume=id_of(session)) as resumed:
            await resumed.ask("once more")
            edited = texts()
            assert edited["a.txt"] == "fourth\n"
            await resumed.undo(turns)
            assert texts() == released.FILES | {"a.txt": "second\n"}
            assert not (work / "sub").exists()
            await resumed.undo(2)
            assert texts() == released.FILES
            await resumed.redo(2)
            assert texts() == edited

    asyncio.run(run())
