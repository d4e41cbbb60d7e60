import gc
import threading

from moqi.protocol.agent import SubagentActivity
from moqi.protocol.asks import ApprovalRequested, Approve
from moqi.protocol.events import Spent, SubagentsChanged, TurnEnded
from moqi.protocol.messages import AssistantMessage, ToolResult
from moqi.protocol.ops import Interrupt, SetPlan
from moqi.store.listing import newest
from moqi.store.reading import read_log
from moqi.tools.workspace import Workspace
from tests.support.driver import last, sent
from tests.support.model_server import Reply


def hire(*names):
    return Reply(calls=[("subagent", {"name": name, "prompt": f"task {name}"}) for name in names])


def statuses(agent):
    return {each.name: each.status for each in agent.all(SubagentsChanged)[-1].subagents}


def test_subagents_run_side_by_side_with_their_own_logs_and_report_back(drive, server, work):
    both = threading.Barrier(2)

    def report(body):
        both.wait(60)
        return Reply(f"report on {last(body)}", usage={"input": 100, "output": 5})

    server.script(hire("a", "b"), report, report, "all done")
    agent = drive()
    assert agent.ask("a private prompt").outcome == "done"
    assert statuses(agent) == {"a": "done", "b": "done"}
    assert {r.text for r in agent.all(ToolResult)} == {"report on task a", "report on task b"}
    assert [(spent.on, spent.usage.input) for spent in agent.all(Spent)] == [("subagent", 100)] * 2
    child = server.requests[1]
    assert "private prompt" not in sent(child)
    assert not {tool["function"]["name"] for tool in child["tools"]} & {"subagent", "todo"}
    log = read_log(agent.nth(SubagentsChanged).subagents[0].session_id)
    assert (log.header.parent, log.header.subagent) == (agent.id, True)
    assert [e.text for e in log.events if isinstance(e, AssistantMessage)] == ["report on task a"]
    assert newest(str(work)) == agent.id


def test_a_subagents_approval_comes_to_the_user_with_its_name(drive, server, work):
    server.script(hire("scribe"), Reply(calls=[("bash", {"command": "touch made"})]), "made", "ok")
    agent = drive()
    agent.send("go")
    asked = agent.nth(ApprovalRequested)
    assert asked.asker == "scribe"
    assert agent.nth(SubagentActivity).activity == "bash touch made"
    agent.submit(Approve(asked.id, "once"))
    agent.finish()
    assert (work / "made").exists()


def test_plan_mode_binds_a_subagent_too(drive, server, work):
    server.script(hire("a"), Reply(calls=[("write", {"path": "a", "content": ""})]), "no", "ok")
    agent = drive(permissions="full")
    agent.submit(SetPlan(True))
    agent.ask("go")
    assert not (work / "a").exists()


def test_an_interrupt_stops_them_all(drive, server):
    held = [Reply("so far", hold=threading.Event()) for _ in range(2)]
    server.script(hire("a", "b"), *held, "ok")
    agent = drive()
    agent.send("go")
    agent.until(lambda: all(reply.held.is_set() for reply in held))
    agent.submit(Interrupt())
    assert agent.finish().outcome == "interrupted"
    assert statuses(agent) == {"a": "interrupted", "b": "interrupted"}
    agent.until(lambda: all(reply.abandoned.is_set() for reply in held))
    for each in agent.all(SubagentsChanged)[-1].subagents:
        assert isinstance(read_log(each.session_id).events[-1], TurnEnded)
    assert agent.ask("again").outcome == "done"


def test_the_tool_can_be_turned_off(drive, server, home):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text('[tools]\noff = ["subagent"]\n')
    server.script(hire("a"), "ok")
    drive().ask("go")
    assert "no tool `subagent`" in last(server.requests[1])


def test_an_agent_cannot_overwrite_a_subagents_edit_unseen(drive, server, work):
    (work / "a").write_text("old")
    edit = Reply(calls=[("edit", {"path": "a", "old_text": "old", "new_text": "edited"})])
    write = Reply(calls=[("write", {"path": "a", "content": "stale"})])
    server.script(Reply(calls=[("read", {"path": "a"})]), hire("a"), edit, "edited", write, "ok")
    drive(permissions="full").ask("go")
    assert (work / "a").read_text() == "edited"


def test_what_a_subagent_saw_of_files_goes_with_it(drive, server, work):
    server.script(hire("a", "b", "c"), "one", "two", "three", "ok")
    agent = drive()
    agent.ask("go")
    gc.collect()
    assert set(statuses(agent).values()) == {"done"}
    assert sum(type(each) is Workspace and each.root == str(work) for each in gc.get_objects()) == 1


def test_a_failed_subagent_is_a_failed_call(drive, server):
    server.script(hire("a"), Reply(status=400, error="no such thing"), "I will do it myself.")
    agent = drive()
    assert agent.ask("go").outcome == "done"
    assert statuses(agent) == {"a": "failed"}
    assert "no such thing" in last(server.requests[-1])


def test_after_a_crash_none_is_shown_as_running(drive, server):
    server.script(hire("a"), held := Reply("so far", hold=threading.Event()))
    agent = drive()
    agent.send("go")
    agent.until(held.held.is_set)
    agent.crash()
    assert statuses(drive(agent.id)) == {"a": "interrupted"}


def test_a_subagent_that_waits_to_retry_says_why(drive, server):
    server.script(hire("a"), Reply(status=429, error="Slow down", headers={"retry-after": "50"}))
    agent = drive()
    agent.send("go")
    assert agent.nth(SubagentActivity).activity == "Slow down"
