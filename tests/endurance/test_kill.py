"""`kill -9` at random moments of a turn that reads, edits, runs commands and hires a subagent."""

import collections
import random
import re
import subprocess
import sys
import threading
import time

import pytest

from moqi.store.checkpoints import Checkpoints
from moqi.store.listing import newest
from moqi.store.undo import plan_undo, turns
from moqi.store.versions import version_of
from tests.endurance.sizes import SEED, patient, size
from tests.support.asking import APIS
from tests.support.driver import drivers, sent
from tests.support.model_server import Reply
from tests.support.terminal import MOQI, Terminal, run_patched

FILLER = "a line that is here to make the file slow to write\n" * 20_000
VERSIONS = {
    "big.txt": [f"{word}\n{FILLER}" for word in ("first", "second", "third")],
    "new.txt": [None, "new\n" * 500],
}
STEPS = [
    [("read", {"path": "big.txt", "limit": 3}), ("glob", {"pattern": "*"})],
    [("edit", {"path": "big.txt", "old_text": "first", "new_text": "second"})],
    [("bash", {"command": "echo ran-$((6 * 7))-end"})],
    [("subagent", {"name": "aide", "prompt": "the child's task"})],
    [
        ("write", {"path": "new.txt", "content": VERSIONS["new.txt"][1]}),
        ("edit", {"path": "big.txt", "old_text": "second", "new_text": "third"}),
    ],
]
_MARK = re.compile(r"(?:said|ran|asked)-\d+-end")


def next_step(request):
    text = sent(request)
    if "carry on" in text:
        return "Carried on."
    if "asked-" not in text:
        return Reply("The child's report.", rate=500)
    step = text.count("said-")
    if step == len(STEPS):
        return Reply("Nearly done", hold=threading.Event())
    return Reply(f"said-{step}-end", "Hm.", STEPS[step], rate=1000, delta=64)


def contents(work):
    return {path.name: path.read_text() for path in work.iterdir()}


def undo_plan(work):
    checkpoints = Checkpoints(newest(str(work)))
    return plan_undo(checkpoints, turns(checkpoints.history())[0].at)


def kill_mid_turn(server, work, api, on_a_terminal, chance):
    """Returns what the victim had told the server or its reader."""
    flags = ["--base-url", server.url, "--model", "test-model", "--api", api]
    argv = [*MOQI, *flags, "--permissions", "full", "asked-1-end"]
    server.requests.clear()
    server.bodies.clear()
    with open(work.with_suffix(".out"), "w+") as out:
        if on_a_terminal:
            screen = Terminal(argv, work)
            victim = screen.process
        else:
            victim = subprocess.Popen(
                [*argv, "-p", "--json"], cwd=work, stdin=subprocess.DEVNULL, stdout=out
            )
        try:
            count = chance.randint(1, len(STEPS) + 1)
            if on_a_terminal:
                screen.until(lambda: len(server.requests) >= count)
            server.wait_for(count)
            time.sleep(chance.uniform(0, chance.choice([0.01, 0.04, 0.15])))
            assert victim.poll() is None
        finally:
            (screen if on_a_terminal else victim).kill()
            victim.wait()
            if on_a_terminal:
                screen.close()
        out.seek(0)
        finished = [line for line in out if "delta" not in line[:40].lower()]
    return sent(server.requests) + "".join(finished)


@patient
@pytest.mark.parametrize("api", APIS)
def test_a_killed_session_goes_on_with_all_that_had_finished(server, tmp_path, api):
    chance, tally = random.Random(f"{SEED} {api}"), collections.Counter()
    server.otherwise = next_step
    for kill in range(size(3, 67)):
        work = tmp_path.resolve() / f"work{kill}"
        work.mkdir()
        (work / "big.txt").write_text(VERSIONS["big.txt"][0])
        told = kill_mid_turn(server, work, api, kill % 3 == 2, chance)

        left = contents(work)
        for name, versions in VERSIONS.items():
            assert left.get(name) in versions, f"{name} is half-written"
        for name in left.keys() - VERSIONS.keys():  # killed between naming it and moving it
            assert any(left[name] in versions for versions in VERSIONS.values())
            tally["whole scratch files"] += 1

        session_id, plan = newest(str(work)), undo_plan(work)
        changed = {name for name, versions in VERSIONS.items() if left.get(name) != versions[0]}
        assert {file.path for file in plan.files} == {str(work / name) for name in changed}

        with drivers(server, work) as drive:
            agent = drive(session_id, api=api, permissions="full")
            assert agent.id == session_id and not agent.session.journal.warnings
            assert agent.ask("carry on").outcome == "done"
        carried = next(text for text in map(sent, server.requests) if "carry on" in text)
        assert set(_MARK.findall(told)) <= set(_MARK.findall(carried))
        assert contents(work) == left, "a call ran again"
        tally[f"in step {carried.count('said-')}"] += 1
    print("kills", dict(sorted(tally.items())))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files with no name")
def test_a_kill_while_a_file_is_written_leaves_nothing_beside_it(work):
    (work / "a").write_text("old")
    code = (
        "import os, pathlib; from moqi.host.files import write_atomic\n"
        "os.fsync = lambda _: os.kill(os.getpid(), 9)\n"
        "write_atomic(pathlib.Path('a'), b'new', sync=True)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=work).returncode == -9
    assert contents(work) == {"a": "old"}


@pytest.mark.parametrize(("when", "text"), [("before", "old"), ("after", "new")])
def test_undo_knows_whether_an_edit_that_a_kill_cut_short_was_made(server, work, when, text):
    (work / "a").write_text("old")
    server.script(Reply(calls=[("edit", {"path": "a", "old_text": "old", "new_text": "new"})]))
    patch = (
        "import os; from moqi.tools import changes; put = changes.save\n"
        f"changes.save = lambda *a: ({when!r} == 'after' and put(*a), os.kill(os.getpid(), 9))\n"
        "import sys; sys.argv += ['--permissions', 'full', 'edit it']"
    )
    screen = run_patched(patch, server, work)
    assert screen.wait_exit() == -9
    screen.close()
    plan = undo_plan(work)
    assert contents(work) == {"a": text}
    assert [file.then.version for file in plan.files] == [version_of(b"old")] * (when == "after")
    assert not (plan.lost or plan.edited)
