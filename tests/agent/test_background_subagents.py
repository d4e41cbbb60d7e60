import asyncio
import threading
from pathlib import Path

import pytest

from moqi import api
from moqi.errors import MoqiError
from moqi.launch import undoing
from moqi.protocol.agent import StopSubagent
from moqi.protocol.asks import ApprovalRequested, Approve
from moqi.protocol.events import Notice, TurnEnded, TurnStarted
from moqi.protocol.ops import Interrupt
from moqi.store.deletion import delete_session
from moqi.store.reading import read_log
from tests.support.driver import last, sent, system
from tests.support.headless import finish, started
from tests.support.model_server import MODEL, Reply
from tests.support.repositories import make_project, shell
from tests.support.sandbox import need_sandbox
from tests.support.subagents import (
    call,
    entries,
    hire,
    play,
    requests_of,
    results_of,
    tools_of,
    write_profile,
)


def held(text="", **more):
    return Reply(text, hold=threading.Event(), **more)


def folder_of(agent, name):
    return Path(read_log(entries(agent)[name].session_id).header.cwd)


def test_it_asks_across_turns_wakes_its_parent_and_can_be_undone(drive, server, work):
    write = call("write", path="a", content="x")
    play(server, go=[hire("kid", background=True), answer := held()], kid=[write, "the report"])
    agent = drive()
    agent.send("go")
    asked = agent.nth(ApprovalRequested)
    answer.after = "started"
    agent.until(answer.held.is_set)
    agent.submit(Interrupt())
    agent.finish()
    assert asked.asker == "kid" and asked.id in agent.session.transcript.asks
    with pytest.raises(MoqiError):
        agent.wait(undoing.preview_undo(agent.session))
    agent.submit(Approve(asked.id, "once"))
    assert agent.nth(TurnEnded, 2).outcome == "done"
    assert "the report" in last(requests_of(server, "go")[-1])
    preview = agent.wait(undoing.preview_undo(agent.session))
    assert (work / "a").exists()
    agent.wait(undoing.restore(agent.session, preview, preview.plan.files))
    assert not (work / "a").exists()


@pytest.mark.parametrize("calls, turns", [([("glob", {"pattern": "*"})], 1), ([], 2)])
def test_a_report_comes_once_at_the_next_step_or_just_after_the_last(drive, server, calls, turns):
    report, step = held("the report"), held("busy", calls=calls)
    play(server, go=[hire("kid", run_in_background=True), step], kid=[report])
    agent = drive()
    agent.send("go")
    agent.until(step.held.is_set)
    report.hold.set()
    agent.nth(Notice)
    step.hold.set()
    agent.nth(TurnEnded, turns)
    assert "the report" in last(requests_of(server, "go")[-1])
    agent.ask("more")
    assert sent(server.requests[-1]).count("the report") == 1
    assert len(agent.all(TurnStarted)) == turns + 1


def test_the_user_or_the_model_stops_one_and_that_starts_no_turn(drive, server):
    stop = call("stop_subagent", name="b")
    script = [hire("a", background=True), hire("b", background=True), stop]
    play(server, go=script, a=[held()], b=[held()])
    agent = drive()
    agent.ask("go")
    assert ["stop_subagent" in tools_of(e) for e in requests_of(server, "go")[:2]] == [False, True]
    assert [each.status for each in entries(agent).values()] == ["running", "interrupted"]
    agent.submit(StopSubagent(entries(agent)["a"].session_id))
    agent.nth(Notice, 2)
    agent.ask("more")
    assert len(agent.all(TurnStarted)) == 2 and "`a` has ended" in sent(server.requests[-1])


def test_after_a_crash_the_parent_hears_and_the_worktree_is_named(drive, server, work):
    make_project(work)
    steps = [call("write", path="new", content="x"), stuck := held()]
    play(server, go=[hire("kid", background=True, worktree=True)], kid=steps)
    agent = drive(permissions="full")
    agent.ask("go")
    agent.until(stuck.held.is_set)
    agent.crash()
    again = drive(agent.id)
    assert entries(again)["kid"].status == "interrupted" and "moqi/kid" in again.nth(Notice).text
    again.ask("more")
    assert "on the branch moqi/kid" in sent(server.requests[-1])
    assert (folder_of(again, "kid") / "new").exists()


def test_scripts_wait_for_the_report(server, work):
    def script():
        report = held("the report")

        def answer(_):
            return report.hold.set() or "waiting"

        def conclude(body):
            return f"got it: {'the report' in sent(body)}"

        play(server, go=[hire("kid", background=True), answer, conclude], kid=[report])

    async def ask():
        async with api.open_session(work, base_url=server.url, model=MODEL) as session:
            return await session.ask("go")

    script()
    assert asyncio.run(ask()) == "got it: True"
    script()
    with started(server, work) as process:
        assert finish(process)[0].strip() == "got it: True"


def test_a_worktree_is_removed_if_unchanged_and_else_can_be_merged(drive, server, home, work):
    make_project(work)
    (hook := work / ".git/hooks/post-checkout").write_text(f"#!/bin/sh\ntouch {work}/ran\n")
    hook.chmod(0o755)
    write_profile(home / "agents", "apart", "isolation: worktree")
    edits = [call("write", path=path, content="x") for path in ("new", str(work / "stray"))]
    play(server, go=[hire("idle", isolation="worktree"), hire("kid", agent="apart")], kid=edits)
    agent = drive(permissions="full")
    agent.ask("go")
    unchanged, changed = results_of(server, "go")
    assert "removed" in unchanged and not folder_of(agent, "idle").exists()
    assert "`git merge moqi/kid`" in changed and shell(work, "git status --porcelain") == ""
    assert str(folder := folder_of(agent, "kid")) in system(requests_of(server, "kid")[0])
    shell(work, "git merge moqi/kid")
    assert (work / "new").read_text() == "x"
    agent.close()
    assert not folder.exists() and shell(work, "git branch").split() == ["*", "main"]


def test_the_sandbox_and_hooks_follow_it_and_deleting_keeps_its_work(drive, server, home, work):
    need_sandbox(make_project(work))
    (work / ".env").write_text("A=1\n")
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(
        '[[hooks]]\non = "after_edit"\nmatch = "src/*.py"\nrun = \'echo hook >> "$MOQI_FILE"\'\n'
    )
    (script := work / "try.sh").write_text(f"touch here {work}/there; wc -c < {work}/.env")
    shell(work, f"git add {script}; git commit -m script")
    steps = [call("bash", command="sh try.sh"), call("write", path="src/new.py", content="")]
    steps.append(call("bash", command="git add here && git commit -qm mine"))
    play(server, go=[hire("kid", worktree=True)], kid=steps)
    agent = drive(permissions="auto", attended=False)
    agent.ask("go")
    folder = folder_of(agent, "kid")
    assert "0" in results_of(server, "kid")[0].split("\n")
    assert (folder / "here").exists() and not (work / "there").exists()
    assert (folder / "src/new.py").read_text() == "hook\n"
    assert shell(work, "git log --format=%s -2 moqi/kid").split() == ["kid", "mine"]
    agent.close()
    assert str(folder) in delete_session(agent.id) and folder.exists()


def test_a_repositorys_own_filter_is_not_run_unasked(drive, server, work):
    shell(make_project(work), "git config filter.x.clean ./strip.sh")
    play(server, go=[hire("kid", worktree=True)])
    drive(permissions="auto", attended=False).ask("go")
    assert "approval" in results_of(server, "go")[0] and "moqi/" not in shell(work, "git branch")


def test_with_no_repository_the_call_fails_and_says_why(drive, server):
    play(server, go=[hire("kid", worktree=True, background=True)])
    agent = drive()
    assert agent.ask("go").outcome == "done"
    assert "git" in results_of(server, "go")[0] and not entries(agent)


def test_the_app_lists_profiles_warns_on_quitting_stops_and_merges(app, server, work):
    make_project(work)
    write_profile(work / ".claude/agents", "mender", "isolation: worktree\nbackground: true")
    write_profile(work / ".claude/agents", "broken", "maxTurns: lots")
    steps = [call("write", path="new", content="x"), stuck := held()]
    play(server, Use=[hire("kid", agent="mender")], kid=steps)
    screen = app("--permissions", "full")
    screen.say("/agents")
    screen.wait_for("Does mender.", "explorer", "reviewer", "broken.md:3")
    screen.press("enter")
    screen.wait_for("Use the mender subagent to")
    screen.say("mend")
    screen.until(stuck.held.is_set)
    screen.wait_for("1 subagent")
    screen.say("/exit")
    screen.wait_for("still working")
    screen.press("esc")
    screen.until(lambda: "still working" not in screen.text)
    screen.say("/subagents stop kid")
    screen.wait_for("kid changed 1 file", "was stopped")
    screen.say("/subagents merge kid")
    screen.wait_for("Merge into main")
    screen.press("enter")
    screen.until((work / "new").exists)
