"""Random file tools, commands and saves by the user; then undo and redo, with `kill -9` among
them. The tree comes back byte for byte, and no save is lost."""

import collections
import contextlib
import itertools
import os
import random
import re
import shlex
import threading

import pytest

from moqi.store.checkpoints import Checkpoints
from moqi.store.undo import turns
from tests.endurance.remote_session import Killed, RemoteSession
from tests.endurance.sizes import SEED, patient, size
from tests.support.model_server import Reply
from tests.support.trees import differing, tree

NAMES = ["a", "b.txt", "c d", "é.md", "-x", "src", "lib"]
COMMANDS = [
    "echo {text} > {new}",
    "echo {text} >> {file}",
    "printf '\\0\\377%s\\r\\n' {text} > {file}",
    "sed -i.bak 's/^/{text} /' {file}",
    ": > {new}",
    "cp -p {file} {new}",
    "mv {file} {new}",
    "mv {folder} {new}",
    "rm {file}",
    "rm -rf {folder}",
    "rm -f {link}",
    "mkdir -p {new}/empty",
    "chmod 755 {file}",
    "chmod 600 {file}",
    "chmod 750 {folder}",
    "ln -s {target} {new}",
    "ln -sfn {target} {link}",
    "rm {file} && ln -s {target} {file}",
    "rm {file} && mkdir {file} && echo {text} > {file}/inner",
    "rm -rf {folder} && echo {text} > {folder}",
    "rm -rf {folder} && ln -s {target} {folder}",
    "rm {link} && mkdir {link} && echo {text} > {link}/a",
]

Turn = collections.namedtuple("Turn", "before after killed overlapped")


def is_near(path, others):
    return any(f"{a}/".startswith(f"{b}/") for o in others for a, b in ((path, o), (o, path)))


class Trial:
    def __init__(self, seed, server, work, outside):
        self.chance, self.server, self.work = random.Random(f"{SEED} {seed}"), server, work
        self.outside, self.numbers = outside, itertools.count()
        self.session = RemoteSession(server.url, work)
        self.turns, self.tally = {}, collections.Counter()
        self.calls_left, self.may_save_meanwhile, self.saved_meanwhile = 0, False, []
        self.was_refused = False
        server.otherwise = self.reply

    def text(self, who):
        return f"{who}-wrote-this-line-{next(self.numbers)}"

    def pick(self, kind):
        paths = sorted(p for p, state in tree(self.work).items() if state[0] == kind)
        paths = [path for path in paths if not is_near(path, self.saved_meanwhile)]
        return self.chance.choice(paths) if paths else self.new_path()

    def new_path(self):
        found = tree(self.work)
        folders = [".", ".", *sorted(p for p, state in found.items() if state[0] == "folder")]
        path = f"{self.chance.choice(folders)}/{self.chance.choice(NAMES)}".removeprefix("./")
        return f"{path}{next(self.numbers)}" if path in found else path

    def command(self):
        paths = {kind: self.pick(kind) for kind in ("file", "folder", "link")}
        words = {k: shlex.quote(f"./{p}") for k, p in (paths | {"new": self.new_path()}).items()}
        target = self.chance.choice(["a", "missing", str(self.outside)])
        return self.chance.choice(COMMANDS).format(**words, target=target, text=self.text("agent"))

    def reply(self, request):
        """Each call is made up when its moment comes, so that it fits the tree."""
        if not self.calls_left:
            return "Done."
        self.calls_left -= 1
        path, text = self.pick("file"), self.text("agent")
        if not self.calls_left:  # so that every turn changes something
            return Reply(calls=[("write", {"path": f"{text}.txt", "content": text})])
        if self.chance.random() < 0.7:
            command = self.command()
            if self.may_save_meanwhile and self.chance.random() < 0.2:
                command = f"{self.save_meanwhile()}; {command}"
            return Reply(calls=[("bash", {"command": command})])
        read, patch = ("read", {"path": path}), f"*** Begin Patch\n*** Delete File: {path}\n"
        choices = [
            [("write", {"path": f"{self.new_path()}/deep/new", "content": text})],
            [read, ("write", {"path": path, "content": f"{text}\n"})],
            [read, ("edit", {"path": path, "old_text": "wrote", "new_text": text})],
            [read, ("apply_patch", {"patch": f"{patch}*** End Patch"})],
        ]
        return Reply(calls=self.chance.choice(choices))

    def save(self):
        path = self.pick("file") if self.chance.random() < 0.5 else self.new_path()
        (self.work / path).write_text(self.text("user") + "\n")
        return path

    def save_meanwhile(self):
        """A command that waits while the user saves a file."""
        path, text = f"mine-{next(self.numbers)}", self.text("user")
        os.mkfifo(pipe := self.outside.parent / path)
        self.saved_meanwhile.append(path)

        def save():
            with open(pipe, "w"):
                (self.work / path).write_text(text)

        threading.Thread(target=save, daemon=True).start()
        self.tally["saves during a command"] += 1
        return f"cat {shlex.quote(str(pipe))}"

    def open_turns(self):
        return [turn.at for turn in turns(Checkpoints(self.session.id).history())]

    def turn(self):
        before, killed = tree(self.work), False
        self.calls_left = self.chance.randint(2, 7)
        kill_at = self.chance.randint(10, 60) if self.turns and self.chance.random() < 0.25 else 0
        self.may_save_meanwhile = not kill_at
        try:
            assert self.session.call("ask", "go", kill_at=kill_at) == "Done."
        except Killed:
            killed = True
            self.tally["kills in a turn"] += 1
            self.session.call("preview_undo")
        for at in set(self.open_turns()) - self.turns.keys():
            after = {p: s for p, s in tree(self.work).items() if p not in self.saved_meanwhile}
            self.turns[at] = Turn(before, after, killed, bool(self.saved_meanwhile))
        self.saved_meanwhile = []

    def despite_kills(self, method, is_done, **keywords):
        for _ in range(2 if self.chance.random() < 0.35 else 0):
            try:
                return self.session.call(method, kill_at=self.chance.randint(1, 14), **keywords)
            except Killed:
                self.tally[f"kills in {method}"] += 1
                if is_done():
                    return ""
        return self.session.call(method, **keywords)

    def is_refused(self, report, found):
        """Only for a file that the user saved where a folder must go, and then no save is lost."""
        if "refused" not in report:
            return False
        saves = {p for p, state in found.items() if state[0] == "file" and b"user" in state[2]}
        failed, now = re.findall(r"Could not restore (.+?): ", report), tree(self.work)
        assert failed and all(is_near(path, saves) for path in failed), report
        assert all(now[path] == found[path] for path in saves if is_near(path, failed)), report
        self.was_refused = True
        self.tally["refused for a save in the way"] += 1
        return True

    def undo(self):
        """Gives the turn, if that has now been undone."""
        at, found = self.open_turns()[-1], tree(self.work)
        before, after, killed, overlapped = self.turns[at]
        # Nobody saw who made the last changes before a kill.
        report = self.despite_kills("undo", lambda: at not in self.open_turns(), uncertain=killed)
        if self.is_refused(report, found):
            return None
        now, since, agents = tree(self.work), differing(after, found), differing(before, after)
        for path in since:
            if found.get(path, [""])[0] == "file" and b"user" in found[path][2]:
                assert now[path][2] == found[path][2], f"the save of {path} is lost: {report}"
        # A change of the agent's within milliseconds of a save may be in doubt too.
        in_doubt = overlapped and "may be your own" in report
        if not (in_doubt or any(is_near(path, agents) for path in since)):
            assert differing(now, before) == since and not differing(now, found) & since, report
            self.tally["exact undos"] += 1
        else:
            for path in differing(now, found) - since:
                assert now.get(path) == before.get(path) or now[path][0] == "folder", report
            self.tally["undos round a save"] += 1
        return None if at in self.open_turns() else at

    def redo(self, at, wanted):
        saved = self.save() if self.chance.random() < 0.2 else None
        found = tree(self.work)
        report = self.despite_kills("redo", lambda: at in self.open_turns())
        if self.is_refused(report, found):
            return False
        if saved:
            assert tree(self.work)[saved][2] == found[saved][2], report
            return False
        assert tree(self.work) == wanted, report
        self.tally["exact redos"] += 1
        return True

    def run(self, rounds):
        for _ in range(8):
            (self.work / self.new_path()).mkdir()
            self.save()
        for _ in range(rounds):
            for _ in range(self.chance.randint(1, 3)):
                self.turn()
                if self.chance.random() < 0.35:
                    self.save()
            undone, self.was_refused = [], False
            while self.open_turns() and (not undone or self.chance.random() < 0.7):
                found = tree(self.work)
                if (at := self.undo()) is None:
                    break
                undone.append((at, found))
            if self.was_refused:  # a redo would now reverse what that had begun
                continue
            while undone and self.chance.random() < 0.85 and self.redo(*undone.pop()):
                pass


@patient
@pytest.mark.parametrize("seed", range(size(3, 60)))
def test_the_tree_comes_back_and_no_save_is_lost(server, work, tmp_path, seed):
    (outside := tmp_path / "outside").mkdir()
    (outside / "a").write_text("not in the workspace")
    untouched, trial = tree(outside), Trial(seed, server, work, outside)
    with contextlib.closing(trial.session):
        trial.run(size(3, 6))
    assert tree(outside) == untouched
    assert trial.tally["exact undos"] + trial.tally["undos round a save"]
    print(dict(sorted(trial.tally.items())))
