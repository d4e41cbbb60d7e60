"""Undo takes back what a command did, and leaves what the user saved while it ran."""

import asyncio
import os
import subprocess
import sys

import pytest

from tests.support.headless import bash
from tests.support.library import in_session
from tests.support.ordinary_user import as_ordinary_user
from tests.support.programs import need
from tests.support.saving import by_rename, in_place, with_vim
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify and /proc")

WAIT = "touch began; until [ -e saved ]; do sleep 0.02; done; sleep 0.1"
SCRIPT = """
import pathlib, tempfile, time

def test_it():
    pathlib.Path("began").touch()
    while not pathlib.Path("saved").exists():
        with tempfile.TemporaryFile() as scratch:
            scratch.write(b"busy" * 100)
        time.sleep(0.005)
    time.sleep(0.1)
    pathlib.Path("a.txt").write_text("by the command\\n")
    pathlib.Path("made.txt").write_text("new\\n")

if __name__ == "__main__":
    test_it()
"""
COMMANDS = {
    "sed": f"{WAIT}; sed -i s/old/new/ a.txt; echo new > made.txt",
    "make": "make fmt",
    "python": "python3 script.py",
    "pytest": f"{sys.executable} -m pytest -q script.py",
}


@pytest.fixture
def run(server, work):
    for name in ("a.txt", "b.txt"):
        (work / name).write_text("old\n")
    (work / "script.py").write_text(SCRIPT)
    (work / "Makefile").write_text(f"fmt:\n\t{COMMANDS['sed']}\n")

    def run(mode, steps):
        need("make")
        if mode == "auto":
            need("bwrap")
        return in_session(server, work, steps, permissions=mode)

    return run


async def save(work, how, name):
    await until((work / "began").exists)
    how(work / name)
    saved = (work / name).read_text()
    (work / "saved").touch()
    return saved


@pytest.mark.parametrize("mode", ["full", "auto"])
@pytest.mark.parametrize("how", [in_place, by_rename, with_vim])
@pytest.mark.parametrize("program", COMMANDS)
def test_undo_leaves_a_save(run, server, work, program, how, mode):
    server.script(bash(COMMANDS[program]), "Done.")

    async def steps(session):
        _, saved = await asyncio.gather(session.ask("go"), save(work, how, "b.txt"))
        assert (work / "a.txt").read_text() != "old\n"
        await session.undo()
        return saved

    saved = run(mode, steps)
    assert (work / "a.txt").read_text() == "old\n"
    assert (work / "b.txt").read_text() == saved
    assert not (work / "made.txt").exists()


def test_undo_leaves_a_file_that_both_changed(run, server, work):
    server.script(bash("make fmt"), "Done.")

    async def steps(session):
        await asyncio.gather(session.ask("go"), save(work, with_vim, "a.txt"))
        assert "a.txt" in await session.undo()

    run("full", steps)
    assert (work / "a.txt").read_text() == "new and more\n"
    assert not (work / "made.txt").exists()


@pytest.mark.parametrize("mode", ["full", "auto"])
def test_undo_tells_a_job_from_a_save_after_its_turn(run, server, work, mode):
    server.script(bash("make fmt", background=True), "Started.")

    async def steps(session):
        await session.ask("go")
        saved = await save(work, in_place, "b.txt")
        await until(lambda: (work / "made.txt").exists() and (work / "made.txt").read_text())
        await session.undo()
        return saved

    saved = run(mode, steps)
    assert (work / "a.txt").read_text() == "old\n"
    assert (work / "b.txt").read_text() == saved
    assert not (work / "made.txt").exists()


@pytest.mark.skipif(os.getuid() != 0, reason="the other tests already ran as an ordinary user")
def test_an_ordinary_user_gets_the_same(tmp_path):
    options = ["-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/inner"]
    argv = [sys.executable, "-B", "-m", "pytest", *options, __file__, "-k", "make or job"]
    ran = subprocess.run([*as_ordinary_user(tmp_path), *argv], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
