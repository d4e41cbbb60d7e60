"""Two moqi in one workspace and one home, which edit, run commands, undo and redo at once."""

import collections
import contextlib
import itertools
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.endurance.leftovers import assert_all_end
from tests.endurance.remote_session import RemoteSession
from tests.endurance.sizes import SEED, patient, size
from tests.support.model_server import ModelServer, Reply
from tests.support.trees import differing


def bash(command):
    return "bash", {"command": command}


class Worker:
    """It changes its own files, and adds its own lines to one that both change."""

    def __init__(self, name, seed, server, work):
        self.name, self.server, self.work = name, server, work
        self.chance, self.numbers = random.Random(f"{SEED} {seed} {name}"), itertools.count()
        self.session, self.tally = RemoteSession(server.url, work), collections.Counter()
        (work / name).mkdir()
        (work / name / "first").write_text("first\n")
        self.state = self.look()

    def look(self):
        own = {path.name: path.read_text() for path in (self.work / self.name).iterdir()}
        lines = (self.work / "shared").read_text().splitlines()
        return own | {line: "shared" for line in lines if line.startswith(f"{self.name} wrote")}

    def reply(self, _):
        """A call. `state` becomes what it should leave, whatever the other does meanwhile."""
        state, number, mark = self.state, str(next(self.numbers)), f"{self.name} is next"
        name = self.chance.choice(sorted(key for key in state if " " not in key))
        old, new, line = (
            f"{self.name}/{name}",
            f"{self.name}/{number}",
            f"{self.name} wrote {number}",
        )
        edit = {"path": "shared", "old_text": mark, "new_text": f"{line}\n{mark}"}
        call, changes = self.chance.choice(
            [
                (("write", {"path": new, "content": line}), {number: line}),
                (("edit", edit), {line: "shared"}),
                (bash(f"echo {line} >> {old}"), {name: f"{state[name]}{line}\n"}),
                (bash(f"mv {old} {new}"), {name: None, number: state[name]}),
                (bash(f"cp {old} {new}"), {number: state[name]}),
            ]
        )
        self.state = {key: text for key, text in (state | changes).items() if text is not None}
        return Reply(calls=[call])

    def restore(self, method, wanted):
        """What stays as it is must be named."""
        report = self.session.call(method)
        reasons = re.sub(r"(?m)^(Removed|Restored) .*", "", report)
        self.state = now = self.look()
        for key in differing(now, wanted):
            assert ("shared" if " " in key else f"{self.name}/{key}") in reasons, (key, report)
        self.tally[method, "exact" if now == wanted else "in part"] += 1

    def step(self):
        before = self.state
        self.server.script(*[self.reply] * self.chance.randint(1, 3), "Done.")
        assert self.session.call("ask", "go") == "Done."
        after = self.state
        assert self.look() == after
        self.tally["turns"] += 1
        if self.chance.random() < 0.6:
            self.restore("undo", before)
            if self.state != after and self.chance.random() < 0.5:
                self.restore("redo", after)

    def run(self, steps):
        with contextlib.closing(self.session):
            for _ in range(steps):
                self.step()


@patient
@pytest.mark.parametrize("seed", range(size(1, 6)))
def test_neither_loses_nor_undoes_the_work_of_the_other(server, work, seed):
    (work / "shared").write_text("one is next\n" + "between\n" * 20 + "two is next\n")
    with ModelServer() as second, ThreadPoolExecutor() as pool:
        both = [Worker("one", seed, server, work), Worker("two", seed, second, work)]
        for done in [pool.submit(each.run, size(4, 40)) for each in both]:
            done.result()
    assert all(each.look() == each.state for each in both)
    assert_all_end()
    print(dict(both[0].tally + both[1].tally))
