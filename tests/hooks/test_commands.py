"""`[[hooks]]` with moqi's own agent: real commands, files and a scripted model."""

import json
import os
import random
import subprocess

import pytest

from moqi.launch import undoing
from moqi.protocol.asks import ApprovalRequested, Approve
from moqi.protocol.events import FilesTouched, Notice, TurnEnded
from moqi.protocol.hooks import HookRunning
from moqi.protocol.messages import ToolResult
from moqi.protocol.ops import Interrupt
from tests.support.driver import last, sent
from tests.support.model_server import Reply
from tests.support.terminal import has_ended

UPPER = {
    "on": "after_edit",
    "match": "*.txt",
    "run": "perl -pi -e '$_ = uc' \"$MOQI_FILE\"",
    "name": "up",
}


def write(path, content):
    return "write", {"path": path, "content": content}


def edit(path, old, new):
    return "edit", {"path": path, "old_text": old, "new_text": new}


def bash(command):
    return "bash", {"command": command}


def undo(agent):
    async def run():
        preview = await undoing.preview_undo(agent.session)
        await undoing.restore(agent.session, preview, preview.plan.files)

    agent._runner.run(run())


def notices(agent):
    return "\n".join(each.text for each in agent.all(Notice))


def is_gone(pid_file):
    return has_ended(int(pid_file.read_text()))


def test_the_model_and_the_row_get_the_formatted_file_and_undo_takes_it_back(
    drive, server, work, hooks
):
    hooks(UPPER)
    (work / "a.txt").write_text("one\ntwo\n")
    agent = drive(permissions="full")
    server.script(
        Reply(calls=[("read", {"path": "a.txt"})]),
        Reply(calls=[edit("a.txt", "two", "three")]),
        Reply(calls=[write("a.txt", "ONE\nfour\n"), write("b.md", "plain\n")]),
        "ok",
    )
    agent.ask("go")
    _, edited, written, _ = agent.all(ToolResult)
    assert "`up` then changed a.txt" in edited.text and "THREE" in edited.text
    assert edited.card.files[0].patch == "@@ -1,2 +1,2 @@\n-one\n-two\n+ONE\n+THREE"
    assert not written.failed and (work / "a.txt").read_text() == "ONE\nFOUR\n"
    assert (work / "b.md").read_text() == "plain\n"
    assert agent.all(FilesTouched)[0].by == "Hook up"
    undo(agent)
    assert (work / "a.txt").read_text() == "one\ntwo\n" and not (work / "b.md").exists()


def test_undo_covers_an_ignored_file_and_others_that_the_hook_changed(drive, server, work, hooks):
    hooks(UPPER, {"on": "after_edit", "run": "echo more >> other.md"})
    subprocess.run(["git", "init", "-q", work], check=True)
    (work / ".gitignore").write_text("build/\n")
    (work / "build").mkdir()
    (work / "build/a.txt").write_text("one\n")
    (work / "other.md").write_text("old\n")
    agent = drive(permissions="full")
    server.script(Reply(calls=[edit("build/a.txt", "one", "two")]), "ok")
    agent.ask("go")
    assert (work / "build/a.txt").read_text() == "TWO\n"
    assert "changed other.md" in last(server.requests[-1])
    undo(agent)
    assert (work / "build/a.txt").read_text() == "one\n"
    assert (work / "other.md").read_text() == "old\n"


@pytest.mark.parametrize("second", ["two", "not there"])
def test_a_file_is_formatted_after_the_last_of_a_replys_edits(drive, server, work, hooks, second):
    hooks(UPPER)
    (work / "a.txt").write_text("one\ntwo\n")
    agent = drive(permissions="full")
    server.script(Reply(calls=[edit("a.txt", "one", "uno"), edit("a.txt", second, "dos")]), "ok")
    agent.ask("go")
    assert (work / "a.txt").read_text() == ("UNO\nDOS\n" if second == "two" else "UNO\nTWO\n")
    assert len(agent.all(FilesTouched)) == 1 and "UNO" in last(server.requests[-1])


def test_a_rewrite_too_long_to_tell_must_be_read_before_it_is_overwritten(
    drive, server, work, hooks
):
    hooks(UPPER)
    agent = drive(permissions="full")
    long = "".join(f"line {n}\n" for n in range(3000))
    server.script(Reply(calls=[write("a.txt", long)]), Reply(calls=[write("a.txt", "x")]), "ok")
    agent.ask("go")
    first, second = agent.all(ToolResult)
    assert "Read it before" in first.text and len(first.text) < 300 and second.failed


def test_errors_describe_the_file_as_the_hooks_left_it(drive, server, hooks):
    hooks({"on": "after_edit", "run": 'perl -pi -e \'s/,}/}/; s/sound/"/\' "$MOQI_FILE"'})
    agent = drive(permissions="full")
    mended, broken = write("a.json", '{"a": 1,}'), write("b.json", '["sound", "a.json"]')
    server.script(Reply(calls=[mended, broken]), "ok")
    agent.ask("go")
    first, second = agent.all(ToolResult)
    assert not first.problems and second.problems and '+{"a": 1}' in first.card.files[0].patch


def test_no_file_name_is_obeyed_by_the_shell(drive, server, work, hooks):
    hooks(UPPER)
    pieces = [
        "$(touch x)",
        "`touch x`",
        "'",
        '"',
        ";touch x;",
        " ",
        "-",
        "*",
        "\\",
        "名",
        "&",
        "\n",
    ]
    rolls = random.Random(7)
    names = ["".join(rolls.choices(pieces, k=4)) + f"{n}.txt" for n in range(8)]
    agent = drive(permissions="full")
    server.script(Reply(calls=[write(name, "a\n") for name in names]), "ok")
    agent.ask("go")
    assert {path.name: path.read_text() for path in work.iterdir()} == dict.fromkeys(names, "A\n")


def test_a_guard_reads_the_call_and_blocks_it_in_subagents_too(drive, server, work, hooks):
    run = "tee -a calls | grep -q forbidden && { echo 'Use trash.' >&2; exit 2; }; exit 0"
    hooks({"on": "before_call", "match": "Shell", "run": run})
    agent = drive(permissions="full")
    server.script(
        Reply(calls=[bash("touch forbidden"), ("Bash", {"cmd": "touch fine"})]),
        Reply(calls=[("subagent", {"name": "kid", "prompt": "go"})]),
        Reply(calls=[bash("touch forbidden")]),
        "could not",
        "ok",
    )
    agent.ask("go")
    assert (work / "fine").exists() and not (work / "forbidden").exists()
    assert "Use trash." in agent.all(ToolResult)[0].text and "Use trash." in last(
        server.requests[3]
    )
    first, second, third = map(json.loads, (work / "calls").read_text().splitlines())
    assert first == {
        "hook_event_name": "PreToolUse",
        "session_id": first["session"],
        "tool_name": "Bash",
        "tool_input": {"command": "touch forbidden"},
        "on": "before_call",
        "session": agent.id,
        "cwd": str(work),
        "mode": "full",
        "tool": "bash",
        "arguments": {"command": "touch forbidden"},
    }
    assert second["arguments"] == {"command": "touch fine"} and third["subagent"] == "kid"


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ("exit 1", "exit status 1"),
        ("no-such-program", "is not installed"),
        ("kill -9 $$", "exit status 137"),
        ('echo "open', "unexpected EOF"),
    ],
)
def test_a_guard_that_fails_lets_nothing_through(drive, server, work, hooks, run, cause):
    hooks({"on": "before_call", "run": run})
    agent = drive(permissions="full")
    server.script(Reply(calls=[write("a", "")]), "ok")
    agent.ask("go")
    assert not (work / "a").exists() and "Not run" in last(server.requests[-1])
    assert cause in notices(agent) and "config.toml:1" in notices(agent)


def test_a_guard_that_takes_too_long_is_ended_and_lets_nothing_through(drive, server, work, hooks):
    hooks({"on": "before_call", "run": "sleep 600", "timeout": 0.2})
    agent = drive(permissions="full")
    server.script(Reply(calls=[write("a", "x" * 300_000)]), "ok")  # more than a pipe holds
    agent.ask("go")
    assert not (work / "a").exists() and "Raise its timeout" in notices(agent)


def test_an_interrupt_ends_a_hook_with_all_that_it_started(drive, server, work, hooks):
    hooks({"on": "turn_end", "run": "sleep 600 & echo $! > pid; wait", "name": "tests"})
    agent = drive(permissions="full")
    server.script("ok")
    agent.send("go")
    assert agent.nth(HookRunning).name == "tests"
    agent.until(lambda: (work / "pid").exists() and (work / "pid").read_text())
    agent.submit(Interrupt())
    assert agent.finish().outcome == "interrupted" and is_gone(work / "pid")


def test_failures_go_back_until_they_are_mended(drive, server, work, hooks):
    hooks(
        {
            "on": "turn_end",
            "match": "*.py",
            "run": "grep -q good a.py || { echo 1 failed >&2; exit 2; }",
        }
    )
    agent = drive(permissions="full")
    server.script("Only talk.", Reply(calls=[write("a.py", "bad")]), "Done.")
    server.script(Reply(calls=[write("a.py", "good")]), "Mended.")
    assert agent.ask("hello").outcome == "done" and len(server.requests) == 1
    assert agent.ask("go").outcome == "done" and "1 failed" in last(server.requests[3])
    assert "(1 of 3): 1 failed" in notices(agent) and "passed" in notices(agent)


def test_a_long_failure_is_distilled_and_sent_back_only_so_often(drive, server, hooks):
    noise = "seq -f 'Compiling crate%g v1.0.0' 20000"
    run = f"{noise}; echo 'error: cannot find value `lost`'; {noise}; exit 2"
    hooks({"on": "turn_end", "run": run, "retries": 2})
    agent = drive(permissions="full")
    server.script("a", "b", "c", "d")
    ended = agent.ask("go")
    assert ended.outcome == "failed" and "no retries left" in ended.error
    assert len(server.requests) == 3
    told = last(server.requests[1])
    assert "cannot find value `lost`" in told and len(told) < 2000 and "whole output is in" in told


def test_a_hook_gets_no_key_and_what_it_prints_is_redacted(drive, server, work, hooks, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-dummy-0123456789abcdef")
    (work / "note").write_text(key)
    hooks({"on": "after_call", "run": "env > seen; cat >> seen; cat note >&2; exit 2"})
    agent = drive(permissions="full")
    server.script(Reply(calls=[bash("cat note; echo ran")]), "ok")
    agent.ask("go")
    assert "ran" in (seen := (work / "seen").read_text()) and key not in seen
    assert "objects" in last(server.requests[-1])
    assert key not in sent(server.requests) + repr(agent.events)


def test_what_start_and_prompt_hooks_print_goes_to_the_model(drive, server, hooks):
    hooks(
        {"on": "session_start", "run": "grep -o 'new\\|resume'"},
        {"on": "prompt", "run": "echo Monday"},
    )
    agent = drive()
    server.script("a", "b", "c")
    agent.ask("one")
    agent.ask("two")
    told = sent(server.requests[1]["messages"][1:])
    assert told.count(":\\nnew") == 1 and told.count(":\\nMonday") == 2
    agent.close()
    drive(agent.id).ask("three")
    assert ":\\nresume" in sent(server.requests[2])


@pytest.mark.parametrize("status", [1, 2])
def test_a_refused_prompt_never_reaches_the_model(drive, server, hooks, status):
    hooks({"on": "prompt", "run": f"! grep -q payroll || exit {status}"})
    agent = drive()
    server.script("a", "b")
    assert agent.ask("the payroll").outcome == "failed" and not server.requests
    agent.ask("hello")
    agent.close()
    drive(agent.id).ask("again")
    assert len(server.requests) == 2 and "the payroll" not in sent(server.requests)


def test_needs_you_hears_of_an_approval_and_of_the_end(drive, server, work, hooks):
    hooks({"on": "needs_you", "run": 'echo "$MOQI_MESSAGE" >> heard'})
    agent = drive(permissions="ask")
    server.script(Reply(calls=[write("a", "")]), "ok", "and the queued one")
    agent.send("go")
    agent.send("then this", "queue")
    asked = agent.nth(ApprovalRequested)
    agent.until(lambda: os.path.exists(work / "heard"))
    agent.submit(Approve(asked.id, "once"))
    agent.nth(TurnEnded, 2)
    agent.close()
    assert (work / "heard").read_text() == "Needs your approval\nFinished\n"


def test_a_steering_prompt_is_checked_too(drive, server, work, hooks):
    hooks({"on": "prompt", "run": "! grep -q payroll || exit 2"})
    agent = drive(permissions="full")
    server.script(Reply(calls=[bash("touch began; until test -e go; do sleep 0.02; done")]), "ok")
    agent.send("work")
    agent.until((work / "began").exists)
    agent.send("the payroll")
    (work / "go").touch()
    assert agent.finish().outcome == "failed"
    assert agent.ask("go on").outcome == "done" and "the payroll" not in sent(server.requests)


def test_a_subagents_edit_is_formatted_and_counts_at_the_turns_end(drive, server, work, hooks):
    hooks(UPPER, {"on": "turn_end", "match": "*.txt", "run": "cat >> ends"})
    agent = drive(permissions="full")
    server.script(
        Reply(calls=[("subagent", {"name": "kid", "prompt": "go"})]),
        Reply(calls=[write("c.txt", "c\n")]),
        "wrote them",
        "ok",
    )
    agent.ask("go")
    assert (work / "c.txt").read_text() == "C\n"
    (ended,) = map(json.loads, (work / "ends").read_text().splitlines())
    assert str(work / "c.txt") in ended["files"] and ended["reply"] == "ok"


def test_a_patch_is_guarded_and_formatted_file_by_file(drive, server, work, home, hooks):
    hooks(UPPER, {"on": "before_call", "run": "[[ $MOQI_FILE != */locked.txt ]] || exit 2"})
    with open(home / "config.toml", "a") as file:
        file.write("[tools]\napply_patch = true\n")
    (work / "old.txt").write_text("one\n")

    def patch(name):
        parts = "*** Update File: old.txt\n*** Move to: new.txt\n@@\n-one\n+two\n"
        parts += f"*** Add File: {name}\n+b"
        return Reply(calls=[("apply_patch", {"patch": f"*** Begin Patch\n{parts}\n*** End Patch"})])

    agent = drive(permissions="full")
    server.script(patch("locked.txt"), patch("b.txt"), "ok")
    agent.ask("go")
    blocked, done = agent.all(ToolResult)
    assert "blocked" in blocked.text
    assert {p.name: p.read_text() for p in work.iterdir()} == {"new.txt": "TWO\n", "b.txt": "B\n"}
    assert done.card.files[0].patch == "@@ -1,1 +1,1 @@\n-one\n+TWO"
    undo(agent)
    assert {p.name: p.read_text() for p in work.iterdir()} == {"old.txt": "one\n"}


def test_a_missing_program_neither_passes_a_guard_nor_sends_the_model_back(
    drive, server, work, hooks
):
    (work / "node_modules/.bin").mkdir(parents=True)
    (work / "node_modules/.bin/no-tests").touch(0o755)
    hooks(
        {"on": "before_call", "run": "if no-jq .tool | grep -q bash; then exit 2; fi"},
        {"on": "turn_end", "run": "no-tests >&2 || exit 2"},
    )
    server.script(Reply(calls=[bash("touch ran")]), "ok")
    agent = drive(permissions="full")
    agent.ask("go")
    guard, tests = (each.text for each in agent.all(Notice))
    assert "no-jq is not installed" in guard and not (work / "ran").exists()
    assert "write node_modules/.bin/no-tests" in tests and len(server.requests) == 2


@pytest.mark.parametrize(
    ("match", "matched"),
    [
        ("*.js", "a.js src/b.js src/deep/c.js"),
        ("src/*.js", "src/b.js"),
        ("src/**/*.js", "src/b.js src/deep/c.js"),
        ("**/deep/**", "src/deep/c.js"),
        ("src/|next.js", "src/b.js src/deep/c.js next.js/d.md"),
    ],
)
def test_a_star_stays_within_one_name(drive, server, work, hooks, match, matched):
    hooks({"on": "after_edit", "match": match, "run": 'echo "${MOQI_FILE#$PWD/}" >> seen'})
    names = ("a.js", "src/b.js", "src/deep/c.js", "next.js/d.md")
    server.script(Reply(calls=[write(name, "a") for name in names]), "ok")
    drive(permissions="full").ask("go")
    assert (work / "seen").read_text().split() == matched.split()


def test_what_a_notifier_starts_in_the_background_may_finish(drive, server, work, hooks):
    hooks({"on": "needs_you", "run": "(sleep 0.4; touch rang) &"})
    server.script("ok")
    agent = drive(permissions="full")
    agent.ask("go")
    agent.until((work / "rang").exists)
