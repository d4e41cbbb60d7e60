"""`--max-turns` and `--max-cost`, in `-p` and the Python API."""

import asyncio
import json
import re
from functools import partial

import pytest

from moqi.api import LimitError
from moqi.cli.arguments import parse_options
from moqi.errors import MoqiError, UsageError
from moqi.protocol.events import TurnEnded
from moqi.protocol.ops import Compact, SetModel
from tests.support.command_line import moqi, start
from tests.support.driver import sent
from tests.support.files import put
from tests.support.library import in_session
from tests.support.model_server import MODEL, Reply

__all__ = ["moqi", "start"]


def look(number):
    return Reply("Looking.", calls=[("glob", {"pattern": f"*.{number}"})])


def delegate(**more):
    return Reply(calls=[("subagent", {"name": "helper", "prompt": "Look", **more})])


@pytest.fixture
def priced(server):
    """Each reply costs ten cents."""
    server.models[0]["pricing"] = {"prompt": "0.001", "completion": "0"}


@pytest.fixture
def using(server, work):
    yield partial(in_session, server, work)
    assert not server.rejections


async def stopped(session):
    with pytest.raises(LimitError) as raised:
        await session.ask("go")
    return raised.value


def test_a_limit_says_what_was_spent_and_the_session_goes_on(moqi, server, priced):
    server.script(look(1), look(2), "Done.")
    status, out, err = moqi("-p", "--max-turns", "2", "go")
    assert (status, out, len(server.requests)) == (1, "", 2)
    assert "Stopped at the limit of 2 turns, having spent $0.20 on 240 tokens." in err
    id = re.search(r"--resume (\S+)", err)[1]
    assert moqi("-p", "--resume", id, "--max-turns", "1", "--max-cost", "$0.05", "on")[:2] == (
        0,
        "Done.\n",
    )
    assert "Not run" not in sent(server.requests[2])


def test_json_tells_which_limit(moqi, server, priced):
    server.script(look(1), look(2))
    status, out, _ = moqi("-p", "--json", "--max-cost", "0.2", "go")
    *_, reached, ended = map(json.loads, out.splitlines())
    assert (status, ended["outcome"]) == (1, "failed")
    assert (reached["type"], reached["limit"], reached["turns"]) == ("limit_reached", "cost", 2)
    assert reached["cost"] == pytest.approx(0.2)


def test_what_cannot_be_enforced_is_refused_before_any_request(moqi, server, using, home):
    status, out, err = moqi("-p", "--max-cost", "1", "go")
    assert (status, out) == (2, "") and f"{MODEL} is not known" in err
    with pytest.raises(UsageError, match="price"):
        using(None, max_cost=1)
    put(home / "config.toml", 'agent = "mine"\n[agents.mine]\ncommand = ["true"]\n')
    status, _, err = moqi("-p", "--max-turns", "1", "go", model=False)
    assert status == 2 and "--max-turns works only with moqi's own agent" in err
    with pytest.raises(UsageError, match="max_turns works only"):
        using(None, max_turns=1)
    assert not server.requests


def test_turns_are_counted_for_each_prompt_without_those_of_subagents(using, server):
    async def script(session):
        assert await session.ask("go") == "Done."
        return await stopped(session)

    server.script(delegate(), look(1), look(2), "Report.", "Done.", look(3), look(4))
    reached = using(script, max_turns=2).reached
    assert (reached.limit, reached.turns, reached.cost) == ("turns", 2, None)


def test_nested_subagents_spend_from_the_same_allowance(using, server, priced):
    server.script(delegate(), delegate(), look(1), look(2))
    error = using(stopped, max_cost=0.35)
    assert len(server.requests) == 4 and error.reached.cost == pytest.approx(0.4)
    assert "limit of $0.35, having spent $0.40" in str(error)


def test_a_background_subagent_is_stopped_too(using, server, priced):
    def reply(request):
        is_parent = request["messages"][1]["content"] == "go"
        return "Waiting." if is_parent else look(len(server.requests))

    server.script(delegate(background=True))
    server.otherwise = reply
    assert using(stopped, max_cost=0.5).reached.cost == pytest.approx(len(server.requests) / 10)
    assert len(server.requests) <= 6


def test_summaries_and_forks_spend_from_it_too(using, server, priced):
    async def script(session):
        await session.ask("one")
        await session.ask("two")
        session.submit(Compact())
        while sum(isinstance(each, TurnEnded) for each in session.events) < 3:
            await asyncio.sleep(0.002)
        async with session.fork() as other:
            return await stopped(other)

    server.script("One.", "Two.", "A summary.")
    assert using(script, max_cost=0.3).reached.turns == 0 and len(server.requests) == 3


def test_a_summary_in_a_turn_can_use_up_the_rest(using, server, priced):
    async def script(session):
        await session.ask("one " * 4000)
        return await stopped(session)

    server.script(
        "One.", Reply(status=400, error="maximum context length is 10 tokens"), "Summary."
    )
    assert using(script, max_cost=0.2).reached.cost == pytest.approx(0.2)


def test_a_model_or_reply_with_no_cost_is_never_taken_as_free(using, server, priced):
    async def switch(session):
        session.submit(SetModel("unpriced"))
        await session.ask("go")

    server.models.append({"id": "unpriced"})
    with pytest.raises(MoqiError, match="unpriced is not known"):
        using(switch, max_cost=5)
    server.script(Reply(calls=look(1).calls, usage={"input": 0, "output": 0}))
    assert "did not say" in str(using(stopped, max_cost=5))


@pytest.mark.parametrize("value", ["0", "-1", "nan", "inf", "two", ""])
@pytest.mark.parametrize("flag", ["--max-turns", "--max-cost"])
def test_a_limit_is_a_number_above_zero(flag, value):
    with pytest.raises(UsageError, match=flag):
        parse_options(["-p", f"{flag}={value}", "go"])


@pytest.mark.parametrize(
    "given", [{"max_turns": 0}, {"max_turns": 1.5}, {"max_cost": "1"}, {"max_cost": -1}]
)
def test_so_it_is_in_python(using, given):
    with pytest.raises(UsageError, match="above zero"):
        using(None, **given)


def test_the_app_takes_no_limit():
    with pytest.raises(UsageError, match="--max-cost goes with -p"):
        parse_options(["--max-cost", "1"])
