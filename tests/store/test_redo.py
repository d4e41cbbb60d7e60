"""Undo and redo of links, folders and modes, from records such as a command leaves."""

import contextlib
import os
import sqlite3
import subprocess
import zlib

import pytest

from moqi.launch.undo_preview import preview_redo, preview_turns
from moqi.permissions.places import Places
from moqi.protocol.messages import UserMessage
from moqi.store.change_records import ABSENT, UNKNOWN, Changed
from moqi.store.checkpoints import Checkpoints
from moqi.store.redo import past_undos
from moqi.store.versions import look
from tests.support.trees import tree


class Recorded:
    def __init__(self, work):
        self.work, self.checkpoints = work, Checkpoints("one")

    def states(self):
        paths = (str(self.work / name) for name in tree(self.work))
        return {path: (self.checkpoints.keep(path), look(path)[1].mode) for path in paths}

    def shell(self, command):
        subprocess.run(["sh", "-ec", command], cwd=self.work, check=True)

    def turn(self, *commands, uncertain=()):
        """A command that starts with `user:` is run, and not recorded."""
        self.checkpoints.begin_turn(UserMessage("do it"))
        for command in commands:
            before = self.states()
            self.shell(command.removeprefix("user:"))
            after = self.states()
            for path in [] if command.startswith("user:") else sorted(before | after):
                old, new = (states.get(path, (ABSENT, 0)) for states in (before, after))
                change = Changed(path, old[0], new[0], old[1], mode_after=new[1], call=command)
                change.uncertain = os.path.basename(path) in uncertain
                self.checkpoints.append(change)

    def preview(self, count=1):
        return preview_turns(self.checkpoints, count, Places(str(self.work)))

    def undo(self, count=1, choice=0):
        return self.restore(self.preview(count), choice)

    def redo(self, count=1, choice=0):
        return self.restore(preview_redo(self.checkpoints, count, Places(str(self.work))), choice)

    def restore(self, preview, choice):
        files = preview.choices[choice].files if choice else preview.plan.files
        return preview.restore(self.checkpoints, files, False).text


@pytest.fixture
def agent(work):
    agent = Recorded(work)
    agent.shell("mkdir -p d/empty; seq 9 > a; echo inner > d/x; chmod 750 d; ln -s a link")
    return agent


@pytest.mark.parametrize(
    ("command", "headings"),
    [
        ("mv a b", ["b → a (renamed)"]),
        ("chmod 700 a d", ["a (mode 700 → 644)", "d/ (mode 700 → 750)"]),
        ("ln -sfn d link", ["link"]),
        ("rm link; cp a link", ["link (file → link)"]),
        ("rm a; mkdir a; touch a/y", ["a/y (deleted)", "a (folder → file)"]),
        ("rm -r d; echo > d", ["d/ (file → folder)", "d/empty/ (created)", "d/x (created)"]),
        ("mkdir -p e/f", ["e/f/ (deleted)"]),
        ("mkdir e; touch e/f; chmod 500 e", ["e/f (deleted)"]),
        ("mv d/x y; mv a d/x; mv y a", ["a", "d/x"]),
        ("touch \"$(printf 'n\\377\\nx')\"", ["n\ufffd x (deleted)"]),
    ],
)
def test_each_kind_of_change_is_named_and_goes_back_and_forth(agent, work, command, headings):
    (work / "a").chmod(0o644)
    before = tree(work)
    agent.turn(command)
    after = tree(work)
    assert [diff.path for diff in agent.preview().card.files] == headings
    agent.undo()
    assert tree(work) == before
    agent.redo()
    assert tree(work) == after
    agent.undo()
    assert tree(work) == before


def test_a_folder_that_became_a_link_is_restored_without_going_through_it(agent, work, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "x").write_text("inner\n")
    before, untouched = tree(work), tree(outside)
    agent.turn(f"rm -r d; ln -s {outside} d")
    agent.undo()
    assert tree(work) == before
    agent.redo()
    assert (work / "d").is_symlink() and tree(outside) == untouched


def test_a_folder_stays_for_the_users_file_in_it(agent, work):
    agent.turn("mkdir -p new/deep; touch new/deep/theirs", "user:echo mine > new/deep/mine")
    assert "holds something else: new, new/deep" in agent.undo()
    assert os.listdir(work / "new/deep") == ["mine"]


def test_a_save_that_the_agent_then_removed_comes_back_with_its_folder(agent, work):
    agent.turn("mkdir new", "user:echo mine > new/mine", "rm -r new")
    agent.undo()
    assert (work / "new/mine").read_text() == "mine\n"
    agent.redo()
    assert not (work / "new").exists()


def test_a_file_goes_back_as_far_as_the_users_own_version_and_keeps_their_mode(agent, work):
    agent.turn("echo one > a", "user:echo mine > a", "echo two > a", "user:chmod 600 a")
    assert "as far as your own last change: a" in agent.undo()
    assert tree(work)["a"] == ("file", 0o600, b"mine\n")


def test_uncertain_changes_are_a_second_choice(agent, work):
    before = tree(work)
    agent.turn("echo maybe > a; touch new", uncertain=["a"])
    preview = agent.preview()
    assert [diff.path for diff in preview.card.files] == ["new (deleted)", "a (uncertain)"]
    assert [each.label for each in preview.choices] == [
        "Delete 1 file",
        "Also undo the uncertain changes",
    ]
    assert "may be your own: a" in agent.undo()
    assert (work / "a").read_text() == "maybe\n" and not (work / "new").exists()
    agent.redo()
    agent.undo(choice=1)
    assert tree(work) == before
    agent.redo()
    assert (work / "a").read_text() == "maybe\n"


def test_half_of_an_uncertain_rename_is_not_undone(agent, work):
    agent.turn("mv a b", uncertain=["a"])
    assert "Nothing was restored" in agent.undo() and (work / "b").exists()


def test_what_was_made_from_a_file_with_no_copy_is_not_deleted(agent, work):
    agent.turn("touch huge.gz", "touch other")
    agent.checkpoints.append(Changed(str(work / "huge"), UNKNOWN, ABSENT, call="touch huge.gz"))
    report = agent.undo()
    assert "no copy could be kept: huge" in report and "cannot go back: huge.gz" in report
    assert (work / "huge.gz").exists() and not (work / "other").exists()


def test_a_repository_that_has_changed_since_stays_whole(agent, work):
    agent.turn("mkdir -p sub/.git/refs; echo 1 > sub/.git/HEAD; echo 2 > sub/.git/config")
    assert [diff.path for diff in agent.preview().card.files] == ["sub/.git/ (deleted)"]
    agent.shell("echo mine > sub/.git/refs/main")
    found = tree(work)
    assert "Left whole" in agent.undo() and tree(work) == found


def test_redo_goes_through_several_levels_and_past_a_later_turn(agent, work):
    trees = []
    for command in ("echo 1 >> a", "mv a b", "rm b"):
        agent.turn(command)
        trees.append(tree(work))
    for _ in trees:
        agent.undo()
    agent.redo()
    assert tree(work) == trees[0]
    agent.turn("touch later")
    agent.redo(2)
    assert tree(work) == trees[2] | {"later": tree(work)["later"]}
    assert past_undos(agent.checkpoints.records()) == []


def test_redo_leaves_a_later_save_and_merges_only_on_request(agent, work):
    agent.turn("sed -i.old s/1/agent/ a; rm a.old")
    agent.undo()
    agent.shell("echo mine >> a")
    assert "Nothing was restored" in agent.redo() and "agent" not in (work / "a").read_text()
    assert "kept the later changes" in agent.redo(choice=-1)
    assert (work / "a").read_text().split() == ["agent", *"23456789", "mine"]


def test_no_version_of_a_secrets_file_is_shown(agent, work):
    agent.shell("echo DB=hunter-two > .env")
    agent.turn("echo DB=swordfish > .env")
    (diff,) = agent.preview().card.files
    assert (diff.added, diff.removed) == (1, 1) and "DB=" not in diff.patch


def test_a_thousand_files_are_summed_up(agent):
    agent.turn("mkdir many; cd many; touch $(seq 1000); echo 0 > ../a; touch ../z")
    preview = agent.preview()
    assert preview.summary == [
        "Deletes 1000 files in many/, z",
        "Restores a",
    ]
    assert preview.choices[0].label == "Restore 1 file, delete 1001"
    assert [diff.path for diff in preview.card.files[:3]] == [
        "z (deleted)",
        "a",
        "many/1 (deleted)",
    ]


def test_a_file_whose_copy_is_damaged_is_not_deleted(agent, work, home):
    agent.turn("echo the only one > new")
    (store,) = (p for p in home.rglob("*") if p.is_file() and p.read_bytes()[:6] == b"SQLite")
    with contextlib.closing(sqlite3.connect(store)) as db, db:
        db.execute("UPDATE chunks SET data = ?", [zlib.compress(b"rot")])
    assert "Could not restore new" in agent.undo() and (work / "new").exists()


def test_a_cache_keeps_no_folder_alive_unless_something_else_is_in_it(agent, work):
    caches = "mkdir p/__pycache__ q/__pycache__; touch p/__pycache__/m.pyc q/__pycache__/notes"
    agent.turn("mkdir p q; touch p/m.py q/m.py", f"user:{caches}")
    agent.undo()
    assert not (work / "p").exists() and (work / "q/__pycache__/notes").exists()
