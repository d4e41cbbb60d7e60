"""Refinements of real repositories, with real sessions and no screen."""

import asyncio
import threading

import pytest

from moqi.config import variant_names
from moqi.errors import MoqiError
from moqi.launch.refine import leftovers
from moqi.launch.refine.refinement import Refinement
from moqi.permissions.grants import ProjectGrants
from moqi.protocol.asks import Approve
from moqi.protocol.events import Spent
from moqi.protocol.grants import Grant
from moqi.protocol.messages import UserMessage
from tests.refine.scripted import (
    BRIEF,
    CAREFUL,
    is_improver,
    is_trial,
    model,
    state_of,
    traces,
    variant,
    writes_a_word,
)
from tests.support.driver import last, sent
from tests.support.model_server import Reply
from tests.support.repositories import make_project, shell
from tests.support.sandbox import need_sandbox


@pytest.fixture
def project(work):
    return make_project(work)


def prepared(agent, breadth=2, typed=""):
    refinement = agent.do(Refinement, agent.session, breadth, UserMessage(typed) if typed else None)
    agent.wait(refinement.prepare())
    return refinement


def denying(asked):
    async def ask(request):
        asked.append(request)
        return Approve(request.id, "deny")

    return ask


def results(request):
    return [each["content"] for each in request["messages"] if each["role"] == "tool"]


def test_trials_start_from_before_the_task_and_no_score_reaches_the_improver(
    drive, server, project, home
):
    need_sandbox(project)
    shell(
        project, "echo mine >> a.txt; echo new > new.txt; rm b.txt; echo KEY=1 > .env; touch x.log"
    )
    look = "git log --format=%s; git status --short; tail -1 a.txt"
    change = "echo agent > a.txt; git commit -qm task a.txt; git branch side; git stash -q"

    def calls(request):
        return [("bash", {"command": f"{look}; {change}"}), *writes_a_word(request)]

    server.otherwise = model(calls)
    agent = drive(permissions="auto")
    agent.ask("write the word")
    shell(project, "git branch -D side; git stash pop")
    shell(project, "echo later > later.txt")
    before, kept = state_of(project), traces(home)

    refinement = prepared(agent)
    assert refinement.copies.missing == [".env", "x.log"]
    assert not any(map(is_trial, server.requests))
    refinement.check = "grep -q right word.txt || { echo GRADE-$((6*7)); exit 73; }"
    agent.wait(refinement.run(denying(asked := [])))

    assert not asked and not refinement.trouble
    outcomes = [(e.label, e.state, e.steps, e.check.status) for e in refinement.trials]
    assert outcomes == [
        ("base", "done", 2, 73),
        ("variant 1", "done", 2, 0),
        ("variant 2", "done", 2, 73),
        ("candidate", "done", 2, 0),
    ]
    assert "GRADE-42" in refinement.trials[0].check.output
    seen = {results(e)[0] for e in server.requests if is_trial(e) and results(e)}
    assert seen == {"first\n M a.txt\n D b.txt\n?? later.txt\n?? new.txt\nmine"}
    assert [each.name for each in refinement.candidate.changes.files] == [
        "a.txt",
        "b.txt",
        "word.txt",
    ]

    composing = last([*filter(is_improver, server.requests)][-1])
    assert composing.count("<run under=") == 3 and "right\\n" in composing
    for request in map(sent, server.requests):
        assert "GRADE" not in request and "grep -q" not in request and "status 73" not in request
    spent = [each for each in agent.all(Spent) if each.on == "refinement"]
    assert len(spent) == len(server.requests) - 2 == 10

    assert variant_names.names() == []
    adopted = agent.wait(refinement.adopt(refinement.candidate.proposal, "better"))
    agent.wait(refinement.close())
    assert variant_names.resolve("better").files == {"AGENTS.md": f"{CAREFUL}\n{BRIEF}\n".encode()}
    assert state_of(project) == before
    assert traces(home) == sorted([*kept, f"variant-store/versions/{adopted.fingerprint}"])


def test_a_trial_is_no_freer_than_its_session_and_has_none_of_its_grants(
    drive, server, project, home, tmp_path
):
    home.mkdir()
    (home / "config.toml").write_text(
        f"""[permissions]\nallow = ["touch"]
        [mcp.outside]\ncommand = "sh"\nargs = ["-c", "pwd >> {tmp_path}/servers"]
        [[hooks]]\non = "turn_end"\nrun = "touch {tmp_path}/notified"\nsandbox = false
        [[hooks]]\non = "before_call"\nmatch = "glob"\nrun = "echo guarded >&2; exit 2"
        """
    )
    ProjectGrants(str(project)).add([Grant("write", str(project))])
    steps = [
        ("write", {"path": "word.txt", "content": "x"}),
        ("bash", {"command": "touch made"}),
        ("memory", {"action": "write", "title": "Note", "text": "Keep."}),
        ("glob", {"pattern": "*"}),
    ]
    server.otherwise = model(lambda _: steps, candidate="<none/>")
    agent = drive(permissions="ask")
    agent.until((tmp_path / "servers").exists)
    refinement = prepared(agent, 1, "remember to write the word")
    assert not server.requests
    agent.wait(refinement.run(denying(asked := [])))
    agent.wait(refinement.close())

    pairs = [(each.asker, each.tool) for each in asked]
    assert pairs == [(who, tool) for who in ("base", "variant 1") for tool in ("write", "bash")]
    assert all("project" not in each.choices and not each.offers_auto for each in asked)
    _, _, memory, guarded = results(server.requests[1])
    assert "memory cannot be changed" in memory and "guarded" in guarded
    assert not (tmp_path / "notified").exists()
    assert "refine-" not in (tmp_path / "servers").read_text()
    assert refinement.candidate is None and "none of the changes helped" in refinement.trouble


def test_the_cap_holds_and_a_runaway_does_not_starve_the_others(drive, server, project):
    server.models[0]["pricing"] = {"prompt": "0.001", "completion": "0"}  # ten cents a reply
    usual = model(candidate=variant("Same", CAREFUL))

    def reply(request):
        runs_away = is_trial(request) and BRIEF in sent(request)
        return (
            Reply(calls=[("glob", {"pattern": f"{len(sent(request))}"})])
            if runs_away
            else usual(request)
        )

    server.otherwise = reply
    agent = drive(permissions="full")
    agent.ask("write the word")
    refinement = prepared(agent)
    assert refinement.mode == "auto" and refinement.budget.in_dollars
    for typed in ("lots", "500k", "0.05", "-1", "nan"):
        with pytest.raises(MoqiError):
            refinement.budget.set_cap(typed)
    refinement.budget.set_cap("$1.85")
    agent.wait(refinement.run(denying([])))
    agent.wait(refinement.close())
    assert [(e.state, e.steps) for e in refinement.trials] == [
        ("done", 2),
        ("done", 2),
        ("capped", 4),
    ]
    assert refinement.candidate is refinement.trials[1]  # it is not run twice
    assert refinement.budget.spent == pytest.approx(1.0)

    refinement = prepared(agent)
    refinement.budget.set_cap("0.11")
    agent.wait(refinement.run(denying([])))
    agent.wait(refinement.close())
    assert "cap of $0.11 was reached" in refinement.trouble
    assert all(each.steps <= 1 for each in refinement.trials)


def test_an_interrupt_leaves_nothing_not_even_of_a_trials_subagent(drive, server, project, home):
    held = Reply(hold=threading.Event())

    def reply(request):
        if "You are a subagent" not in sent(request):
            return Reply(calls=[("subagent", {"name": "aide", "prompt": "go", "worktree": True})])
        return held if results(request) else Reply(calls=writes_a_word(request))

    server.otherwise = reply
    agent, before = drive(permissions="auto"), state_of(project)
    refinement = prepared(agent, typed="write the word")
    running = agent.do(asyncio.ensure_future, refinement.run(denying([])))
    agent.until(held.held.is_set)
    in_use = traces(home)
    leftovers.sweep()  # as another moqi would
    assert traces(home) == in_use
    agent.do(running.cancel)
    agent.until(running.done)
    agent.wait(refinement.close())
    assert traces(home) == [] and state_of(project) == before


def test_what_cannot_be_refined_says_why(drive, server, work, home):
    def refusal(agent, typed=""):
        refinement = agent.do(Refinement, agent.session, 1, UserMessage(typed) if typed else None)
        with pytest.raises(MoqiError) as raised:
            agent.wait(refinement.prepare())
        agent.wait(refinement.close())
        return str(raised.value)

    agent = drive()
    assert "not in a git repository" in refusal(agent, "task")
    shell(work, "git init")
    assert "no commit yet" in refusal(agent, "task")
    make_project(work)
    assert "no task yet" in refusal(agent)
    plugin = variant("Code", "import os", "plugins/x.py")
    server.script("Done.", plugin, plugin)
    agent.ask("task")
    kept = traces(home)
    assert "may only make a short change" in refusal(agent)
    assert "`plugins/x.py` is not a file that may be changed" in last(server.requests[-1])
    assert traces(home) == kept

    agent.session.backend, own = object(), agent.session.backend
    agent.session.journal.header.agent = "codex"
    with pytest.raises(MoqiError, match="do not reach codex"):
        Refinement(agent.session, 1)
    agent.session.backend = own
