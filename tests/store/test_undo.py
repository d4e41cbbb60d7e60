import asyncio
import os
import random

import pytest

from moqi.launch.changes import unpick
from moqi.launch.review.recorded import recorded_changes
from moqi.permissions.places import Places
from moqi.protocol.asks import Access
from moqi.protocol.messages import UserMessage
from moqi.store import versions
from moqi.store.checkpoints import Checkpoints
from moqi.store.undo import carry_out, plan_undo, turns

LINES = b"".join(b"line %d\r\n" % number for number in range(20))


class Agent:
    def __init__(self, work, session="one"):
        self.work, self.checkpoints, self.note = work, Checkpoints(session), ""

    def prompt(self, steered=False):
        message = UserMessage("do it", steered=steered)
        self.note = self.checkpoints.begin_turn(message)
        return message.at

    def write(self, name, content, then=lambda: None):
        async def act():
            path = self.work / name
            async with self.checkpoints.around([Access("write", str(path))]):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.unlink() if content is None else path.write_bytes(content)
                then()

        asyncio.run(act())

    def undo(self, since, unpicking=False):
        plan = plan_undo(self.checkpoints, since, unpick)
        carry_out(self.checkpoints, since, (unpicking and plan.with_unpicked) or plan.files)
        return plan


@pytest.fixture
def agent(work):
    (work / "a").write_bytes(LINES)
    return Agent(work)


def tree(work):
    return {p: p.is_file() and (p.read_bytes(), p.stat().st_mode) for p in work.rglob("*")}


def test_edits_creations_and_deletions_go_back_byte_for_byte(agent, work):
    (work / "bin").mkdir()
    (work / "bin/run").write_bytes(b"\xff\0binary")
    (work / "bin/run").chmod(0o775)
    (work / "link").symlink_to("a")
    before, since = tree(work), agent.prompt()
    agent.write("link", b"one")
    agent.write("a", b"two")
    agent.write("bin/run", None)
    agent.write("new/deep/x", b"")
    agent.write("new/other/y", b"y")
    agent.undo(since)
    assert tree(work) == before and (work / "link").is_symlink()
    assert turns(agent.checkpoints.history()) == []


def test_a_file_that_the_user_has_edited_since_is_left_alone(agent, work):
    since = agent.prompt()
    agent.write("a", LINES.replace(b"line 3\r", b"agent\r"))
    agent.write("new", b"agent")
    (work / "a").write_bytes(LINES.replace(b"line 3\r", b"user\r"))
    (work / "new").write_bytes(b"user")
    before = tree(work)
    assert len(agent.undo(since, unpicking=True).edited) == 2
    assert tree(work) == before


def test_the_agents_edits_can_be_taken_out_from_around_the_users(agent, work):
    since, file = agent.prompt(), work / "a"
    agent.write("a", LINES.replace(b"line 3\r", b"agent\r"))
    file.write_bytes(file.read_bytes().replace(b"line 9", b"user"))
    agent.write("a", file.read_bytes() + b"agent again")
    agent.undo(since, unpicking=True)
    assert file.read_bytes() == LINES.replace(b"line 9", b"user")


def test_an_edit_made_while_the_preview_is_open_survives(agent, work):
    since = agent.prompt()
    agent.write("a", b"agent")
    plan = plan_undo(agent.checkpoints, since)
    (work / "a").write_bytes(b"user")
    assert carry_out(agent.checkpoints, since, plan.files).edited == [str(work / "a")]
    assert (work / "a").read_bytes() == b"user"


def test_undo_does_not_follow_a_new_link(agent, work, tmp_path):
    since = agent.prompt()
    agent.write("docs/x", b"same")
    (work / "docs").rename(tmp_path / "elsewhere")
    (work / "docs").symlink_to(tmp_path / "elsewhere")
    assert agent.undo(since).edited
    assert (tmp_path / "elsewhere/x").exists()


def test_a_failed_restore_can_be_tried_again(agent, work):
    agent.prompt()
    agent.write("sub/x", b"x")
    since = agent.prompt()
    agent.write("sub/x", None)
    (work / "sub").rmdir()
    (work / "sub").touch()
    assert carry_out(agent.checkpoints, since, plan_undo(agent.checkpoints, since).files).failed
    (work / "sub").unlink()
    agent.undo(since)
    assert (work / "sub/x").read_bytes() == b"x"


@pytest.mark.parametrize("left", [None, b"import b\n"])
def test_half_of_a_move_is_not_undone(agent, work, left):
    since = agent.prompt()
    agent.write("b", LINES)
    agent.write("a", left)
    agent.write("c", b"unrelated\n")
    (work / "a").write_bytes(b"import b, mine\n")
    assert agent.undo(since).held == [str(work / "b")]
    assert (work / "b").read_bytes() == LINES and not (work / "c").exists()


def test_a_moved_file_stays_until_it_is_back_in_its_place(agent, work):
    agent.write("sub/x", b"x")
    since = agent.prompt()
    agent.write("y", b"x")
    agent.write("sub/x", None)
    (work / "sub").rmdir()
    (work / "sub").touch()
    agent.undo(since)
    assert (work / "y").exists()
    (work / "sub").unlink()
    agent.undo(since)
    assert (work / "sub/x").exists() and not (work / "y").exists()


def test_what_was_not_kept_is_said(agent, work, monkeypatch):
    monkeypatch.setattr(versions, "LARGEST", 10)
    since = agent.prompt()
    agent.write("a", b"small")
    assert agent.undo(since).lost == [str(work / "a")]


def test_an_interrupted_edit_is_recorded(agent, work):
    def cancel():
        raise asyncio.CancelledError

    since = agent.prompt()
    with pytest.raises(asyncio.CancelledError):
        agent.write("a", b"half", cancel)
    agent.undo(since)
    assert (work / "a").read_bytes() == LINES


def test_the_model_is_told_once_even_after_a_restart(agent, work):
    since = agent.prompt()
    agent.write("a", b"agent")
    agent.undo(since)
    resumed = Agent(work)
    resumed.prompt()
    assert str(work / "a") in resumed.note
    resumed.prompt()
    assert resumed.note == ""


def test_going_back_past_a_turn_that_was_already_undone(agent, work):
    first = agent.prompt()
    agent.write("a", b"one")
    agent.undo(first)
    second = agent.prompt()
    agent.prompt(steered=True)
    agent.write("a", b"two")
    assert [turn.at for turn in turns(agent.checkpoints.history())] == [second]
    agent.undo(first)
    assert (work / "a").read_bytes() == LINES


def test_a_fork_keeps_its_checkpoints_when_the_parent_is_deleted(agent, work, home):
    first = agent.prompt()
    agent.write("a", b"one")
    second = agent.prompt()
    agent.write("b", b"two")
    agent.checkpoints.fork("fork", before=second)
    agent.checkpoints.delete()
    Agent(work, "fork").undo(first)
    assert (work / "a").read_bytes() == LINES and (work / "b").exists()
    assert os.listdir(home / "checkpoints") == ["fork"]
    assert all(p.stat().st_mode & 0o077 == 0 for p in (home / "checkpoints").rglob("*"))


def test_a_torn_log_loses_only_the_torn_record(agent, work, home):
    since = agent.prompt()
    with open(home / "checkpoints/one/log.jsonl", "ab") as log:
        log.write(b'\n{"type": "cha\0\0')
    agent.write("a", b"agent")
    agent.undo(since)
    assert (work / "a").read_bytes() == LINES


def test_a_diff_shows_the_agents_edits_and_not_the_users(agent, work):
    agent.prompt()
    agent.write("a", LINES + b"first\n")
    agent.write("a", LINES + b"second\n")
    (work / "a").write_bytes(b"user\n")
    agent.write("image", b"\x89PNG\0\0\0")
    changes = recorded_changes(agent.checkpoints, "session", Places(str(work)))
    changes.compare_from(0, 100)
    text, image = changes.files
    assert (text.heading, text.comparison.added, text.comparison.removed) == ("a", 1, 0)
    assert text.comparison.new[-1] == "second\n"
    assert (image.heading, image.comparison.notes) == ("image (created)", ["Binary file"])


@pytest.mark.parametrize("seed", range(30))
def test_no_undo_loses_a_line_that_the_user_wrote(agent, work, seed):
    chance, file, since = random.Random(seed), work / "a", agent.prompt()
    for step in range(6):
        lines = file.read_bytes().splitlines(keepends=True)
        who, at = chance.choice([b"agent", b"user"]), chance.randrange(len(lines))
        lines[at : at + chance.randrange(2)] = [b"%s %d\n" % (who, step)]
        agent.write("a", b"".join(lines)) if who == b"agent" else file.write_bytes(b"".join(lines))
        if who == b"user":
            users_last = file.read_bytes()
    now = file.read_bytes()
    plan = agent.undo(since, unpicking=True)
    assert {line for line in now.splitlines() if b"user" in line} <= {
        *file.read_bytes().splitlines()
    }
    if plan.edited or plan.partly:
        assert file.read_bytes() == users_last
    else:
        assert b"agent" not in file.read_bytes()
