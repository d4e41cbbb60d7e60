"""Damaged event streams and logs give a reply or a plain error, and the session goes on."""

import argparse
import itertools
import random

import pytest

from moqi.cli import sessions
from moqi.errors import MoqiError
from moqi.providers import model
from moqi.store.paths import log_path
from moqi.store.reading import read_log
from moqi.ui.keys import PASTE_END, PASTE_START, PasteCutter
from tests.endurance import hostile
from tests.endurance.mangle import mangle
from tests.endurance.sizes import SEED, patient, size
from tests.support import wire_replies
from tests.support.asking import APIS
from tests.support.driver import drivers
from tests.support.model_server import Reply

pytestmark = patient
CALLS = [("read", {"path": "a.txt"}), ("glob", {"pattern": "*"})]


@pytest.mark.parametrize("api", APIS)
def test_a_damaged_stream_never_spoils_the_session(server, work, api, monkeypatch):
    monkeypatch.setattr(model, "FIRST_DELAY", 0)
    chance = random.Random(f"{SEED} {api}")
    (work / "a.txt").write_text("text\n")
    before, after = wire_replies.events(api, Reply("Some text.", "A thought.", CALLS, delta=8))
    server.otherwise = "Fine."
    for _ in range(size(2, 30)):
        with drivers(server, work) as drive:
            agent = drive(api=api)
            for _ in range(10):
                server.script(Reply(raw=(raw := mangle(chance, before + after))))
                assert "bug in moqi" not in agent.ask("go").error, raw
                assert agent.ask("and again").outcome == "done", raw
                assert not read_log(agent.id).damaged, raw
            server.rejections.clear()  # of damaged items, which are then left out
            hostile.assert_drawable(agent.events)


def a_stored_session(server, work, api):
    (work / "a.txt").write_text("text\n")
    edit = ("edit", {"path": "a.txt", "old_text": "text", "new_text": "more"})
    todo = ("todo", {"todos": [{"text": "one", "status": "active"}]})
    others = [("bash", {"command": "echo hi"}), ("grep", {"pattern": "more"}), todo]
    hire = ("subagent", {"name": "aide", "prompt": "Look."})
    server.script(Reply("Reading.", "Hm.", CALLS), Reply(calls=[edit, *others, hire]))
    server.otherwise = "**Done.**"
    with drivers(server, work) as drive:
        agent = drive(api=api, permissions="full")
        agent.ask("first")
        agent.ask("second")
    return agent.id


def run_sessions(*words):
    sessions.add_arguments(parser := argparse.ArgumentParser())
    return sessions.run(parser.parse_args(words))


@pytest.mark.parametrize("api", APIS)
def test_a_damaged_log_is_listed_shown_and_continued(server, work, api, capfdbinary, monkeypatch):
    monkeypatch.chdir(work)
    chance, id = random.Random(f"{SEED} {api}"), a_stored_session(server, work, api)
    lines, rounds = log_path(id).read_bytes().splitlines(keepends=True), size(15, 300)
    continued = 0
    for _ in range(rounds):
        log_path(id).write_bytes(mangle(chance, lines))
        try:
            hostile.assert_drawable(read_log(id).events)
            for words in (["list"], ["show", id], ["search", "done"], ["export", id]):
                run_sessions(*words)
            with drivers(server, work) as drive:
                agent = drive(id, api=api)
                assert agent.ask("go on").outcome == "done"
                server.rejections.clear()
            continued += 1
        except MoqiError:  # the header now names a newer format, another agent or another folder
            pass
        assert not hostile.LEAK.search(b"".join(capfdbinary.readouterr()))
    assert continued > rounds * 0.8


def test_pastes_come_out_whole_wherever_the_reads_fall():
    chance = random.Random(SEED)
    bits = [b"\x1b", b"[", b"20", b"0~", b"1", b"~", b"a", b"\r", b"\xe4\xb8\xad", b"\x1b[A"]

    def soup():
        while True:
            data = b"".join(chance.choices(bits, k=chance.randrange(12)))
            if PASTE_START not in data and PASTE_END not in data:
                return data

    for _ in range(size(2000, 100_000)):
        pastes = [soup() for _ in range(chance.randint(1, 3))]
        data = b"".join(b"key" + PASTE_START + paste + PASTE_END for paste in pastes)
        cuts = sorted(chance.sample(range(1, len(data)), chance.randrange(10)))
        cutter = PasteCutter()
        for start, end in itertools.pairwise([0, *cuts, len(data)]):
            cutter.feed(data[start:end])
        assert (list(cutter.pastes), cutter.pasting) == (pastes, False), (data, cuts)
