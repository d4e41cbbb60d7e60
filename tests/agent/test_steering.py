import random
import threading

import pytest

from moqi.errors import MoqiError
from moqi.protocol.agent import AsideDelta, AsideEnded, AskAside
from moqi.protocol.events import QueueChanged, Spent, TurnEnded, TurnStarted
from moqi.protocol.messages import UserMessage
from moqi.protocol.model import TextDelta
from moqi.protocol.ops import Compact, Interrupt, Unqueue
from moqi.store.paths import log_path
from tests.support.driver import last, sent
from tests.support.model_server import Reply


@pytest.fixture
def running(drive, server):
    """An agent in the middle of a reply, which `agent.release()` lets go on to a tool call."""
    hold = threading.Event()
    server.script(Reply("Working", hold=hold, calls=[("glob", {"pattern": "*"})]))
    server.otherwise = "ok"
    agent = drive()
    agent.send("first")
    agent.nth(TextDelta)
    agent.release = hold.set
    return agent


def prompts(agent):
    return [(message.text, message.steered) for message in agent.all(UserMessage)]


def waiting(agent):
    queue = agent.all(QueueChanged)[-1]
    return queue.steering, queue.queued


def test_steering_joins_the_next_step_and_a_queued_prompt_waits(running, server):
    running.send("later", "queue")
    running.send("now")
    assert waiting(running) == (["now"], ["later"])
    running.release()
    running.finish()
    assert [last(request) for request in server.requests] == ["first", "now", "later"]
    assert prompts(running) == [("first", False), ("now", True), ("later", False)]
    assert len(running.all(TurnEnded)) == 2
    assert waiting(running) == ([], [])


def test_steering_during_the_last_reply_gets_an_answer(drive, server):
    server.script(Reply("Done", hold=(hold := threading.Event())), "And that.")
    agent = drive()
    agent.send("this")
    agent.nth(TextDelta)
    agent.send("that")
    hold.set()
    agent.finish()
    assert last(server.requests[1]) == "that"


def test_interrupt_and_send_goes_ahead_of_the_queue(running):
    running.send("later", "queue")
    running.send("instead", "interrupt")
    running.nth(TurnEnded, 3)
    assert [text for text, _ in prompts(running)] == ["first", "instead", "later"]
    assert [ended.outcome for ended in running.all(TurnEnded)] == ["interrupted", "done", "done"]


def test_an_interrupt_keeps_what_waits_until_it_is_asked_for(running, server):
    running.send("later", "queue")
    running.send("now")
    running.submit(Interrupt())
    running.finish()
    assert (waiting(running), len(server.requests)) == (([], ["now", "later"]), 1)
    running.submit(Interrupt(send_queue=True))
    running.finish()
    assert [text for text, _ in prompts(running)] == ["first", "now", "later"]


def test_unqueue_drops_the_last_or_all(running):
    for text in "abc":
        running.send(text, "queue")
    running.submit(Unqueue(last_only=True))
    assert waiting(running) == ([], ["a", "b"])
    running.submit(Unqueue())
    running.release()
    running.finish()
    assert prompts(running) == [("first", False)]


def test_compacting_is_refused_during_a_turn(running):
    with pytest.raises(MoqiError, match="working"):
        running.submit(Compact())


def test_a_side_question_sees_the_turn_and_leaves_no_trace(running, server):
    server.script(Reply("Sideways answer", usage={"input": 7, "output": 2}))
    running.submit(AskAside(UserMessage("what are you up to?")))
    assert running.nth(AsideEnded).error == ""
    assert "".join(delta.text for delta in running.all(AsideDelta)) == "Sideways answer"
    assert "tools" not in server.requests[1]
    assert "[User] first" in last(server.requests[1])
    assert "Working" in last(server.requests[1])
    assert running.nth(Spent).usage.input == 7
    running.release()
    running.finish()
    for kept in (sent(server.requests[-1]), log_path(running.id).read_text()):
        assert "Sideways" not in kept
        assert "up to" not in kept


def test_a_side_question_that_gets_no_words_says_so(running, server):
    server.script(Reply(reasoning="Hm.", usage={"input": 7, "output": 2}))
    running.submit(AskAside(UserMessage("well?")))
    assert "no answer" in running.nth(AsideEnded).error


@pytest.mark.parametrize("seed", range(5))
def test_no_prompt_is_lost_or_sent_twice_whatever_the_timing(drive, server, seed):
    chance = random.Random(seed)
    server.otherwise = lambda _: Reply("a reply of a few pieces", delta=4, rate=500)
    agent = drive()
    for number in range(30):
        agent.send(f"p{number}", chance.choice(["steer", "queue", "interrupt"]))
        if chance.random() < 0.3:
            agent.submit(Interrupt())
        polls = iter(range(chance.randrange(12), -1, -1))
        agent.until(lambda polls=polls: not next(polls))
    agent.finish()
    agent.submit(Interrupt(send_queue=True))
    agent.finish()
    assert sorted(text for text, _ in prompts(agent)) == sorted(f"p{n}" for n in range(30))
    frames = [type(event) for event in agent.all(TurnStarted | TurnEnded)]
    assert frames == [TurnStarted, TurnEnded] * (len(frames) // 2)
