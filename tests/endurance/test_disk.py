"""With a full or read-only home the chat goes on, and the user hears what is not being saved."""

import random
import subprocess
import sys

import pytest

from tests.endurance import filling
from tests.endurance.disks import with_disk
from tests.endurance.sizes import SEED, patient, size
from tests.support.driver import sent
from tests.support.headless import ROOT, bash
from tests.support.logs import stored
from tests.support.model_server import Reply
from tests.support.repositories import make_project
from tests.support.terminal import MOQI, Terminal, assert_restored

CAUSES = {"full": "No space left on device", "read-only": "Read-only file system"}
every_disk = pytest.mark.parametrize("disk", CAUSES)


@pytest.fixture
def argv(server, home):
    flags = ["--base-url", server.url, "--model", "test-model", "--permissions", "full"]
    return lambda disk, *more: with_disk(disk, home, [*MOQI, *flags, *more])


@pytest.fixture
def start(argv, work):
    screens = []

    def start(*arguments):
        screens.append(Terminal(argv(*arguments), work, size=(200, 40)))
        return screens[-1].ready()

    yield start
    for screen in screens:
        screen.close()


@every_disk
def test_the_chat_goes_on_and_each_loss_is_named(start, server, work, disk):
    (work / "a.txt").write_text("old\n")
    edit = ("edit", {"path": "a.txt", "old_text": "old", "new_text": "new"})
    server.script(Reply(calls=[edit, ("bash", {"command": "seq 50000"})]), "Edited.", "Still here.")
    screen = start(disk)
    screen.send("h")
    screen.wait_for("The draft cannot be saved", CAUSES[disk])
    screen.say("ello")
    screen.wait_for("Edited.", "This session is not being saved", CAUSES[disk], "cannot be undone")
    assert (work / "a.txt").read_text() == "new\n"
    screen.say("/theme nord")
    screen.wait_for("could not be saved")
    screen.say("again")
    screen.wait_for("Still here.")
    assert "Edited." in sent(server.requests[-1]) and "50000" in sent(server.requests[-1])
    assert screen.quit() == 0
    assert_restored(screen)
    assert "--resume" not in screen.text
    assert "was not saved" in screen.text


def test_once_there_is_room_nothing_is_missing(start, server, home):
    server.script("First answer.", "Second answer.")
    screen = start("full")
    screen.say("first")
    screen.wait_for("First answer.", "not being saved")
    screen.say(f"!rm {home}/filler")
    screen.wait_for("not sent to the model")
    screen.say("second")
    screen.wait_for("Second answer.", "being saved again", "/ commands")
    screen.say(f"!echo lines=$(grep -c ' answer[.]' {home}/sessions/*.jsonl)")
    screen.wait_for("lines=2")


@every_disk
def test_a_script_gets_its_answer_and_a_warning(argv, server, work, disk):
    earlier = stored(("what came before", "x" * 5000), cwd=work)
    server.script("The answer. " * 500)
    command = argv(disk, "--resume", earlier, "-p", "hello")
    done = subprocess.run(command, cwd=work, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("The answer.")) == (0, 500)
    assert "not being saved" in done.stderr and "Traceback" not in done.stderr
    assert "what came before" in sent(server.requests[0])


def test_an_edit_on_a_full_disk_leaves_the_file_as_it_was(start, server, home):
    home.mkdir()
    (home / "a.txt").write_text("old text\n")
    write = ("edit", {"path": f"{home}/a.txt", "old_text": "old", "new_text": "new"})
    look = ("bash", {"command": f"cat {home}/a.txt; ls -A {home}"})
    server.script(Reply(calls=[write, look]), "It is full.")
    screen = start("full")
    screen.say("go")
    screen.wait_for("It is full.")
    refusal, seen = (message["content"] for message in server.requests[1]["messages"][-2:])
    assert "Nothing was changed" in refusal and CAUSES["full"] in refusal
    assert seen.startswith("old text\n") and ".tmp" not in seen


def run_on(disk, home, *arguments):
    argv = with_disk(disk, home, [sys.executable, "-m", filling.__name__, *arguments])
    assert subprocess.run(argv, cwd=ROOT).returncode == 0


@every_disk
def test_each_writer_names_the_cause_and_spoils_nothing(work, home, disk):
    filling.write_each(work, "old")
    run_on(disk, home, "writers", work, CAUSES[disk])


def test_a_review_comment_that_cannot_be_saved_is_still_sent(start, server, work):
    make_project(work)
    (work / "a.txt").write_text("changed\n")
    server.script("Will do.")
    screen = start("full")
    screen.say("/diff git")
    screen.wait_for("Uncommitted", "changed")
    screen.send("cnot like this\r")
    screen.wait_for(CAUSES["full"])
    screen.send("S")
    screen.until(lambda: server.requests)
    assert "not like this" in sent(server.requests[0])


@patient
@pytest.mark.parametrize("round", range(size(1, 30)))
def test_with_little_room_undo_and_redo_lose_no_content(server, work, home, round):
    chance = random.Random(f"{SEED} {round}")
    for name in "abc":
        (work / name).write_bytes(chance.randbytes(20_000))
    server.script(bash("cat a >> b; mv c d; rm a; echo new > e"), "Done.")
    run_on("full", home, "undo", work, server.url, f"{SEED} {round}")
