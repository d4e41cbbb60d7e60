"""Drives a real session, with no UI, from a plain test.

    agent = drive(permissions="full")
    agent.ask("hello")

The event loop runs only while the test waits.
"""

import asyncio
import contextlib
import json
import time

import pytest

from moqi.agent.extensions import Extensions
from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.launch.session import open_session
from moqi.protocol.events import TurnEnded, TurnStarted
from moqi.protocol.messages import UserMessage
from moqi.protocol.ops import Prompt
from moqi.providers import http
from tests.support.model_server import MODEL


class Driver:
    def __init__(self, runner, options, **how):
        self._runner = runner
        self._closed = False
        self.events = []
        self.extensions = Extensions()
        self.session = self.do(
            open_session, options, Settings(options.cwd), extensions=self.extensions, **how
        )
        self.id = self.session.journal.id
        self.session.journal.listen(self.events.append)
        self.do(self.session.start)

    def do(self, function, *arguments, **keywords):
        async def on_the_loop():
            return function(*arguments, **keywords)

        return self._runner.run(on_the_loop())

    def wait(self, coroutine):
        """Its result."""
        task = self.do(asyncio.ensure_future, coroutine)
        self.until(task.done)
        return task.result()

    def submit(self, op):
        self.do(self.session.backend.submit, op)

    def send(self, text, when="steer"):
        self.submit(Prompt(UserMessage(text), when))

    def until(self, condition):
        async def wait():
            deadline = time.monotonic() + 60
            while not (found := condition()):
                assert time.monotonic() < deadline, self.events[-5:]
                await asyncio.sleep(0.002)
            return found

        return self._runner.run(wait())

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def nth(self, kind, count=1):
        """Wait for that many Events of a kind, and give the last of them."""
        return self.until(lambda: self.all(kind)[count - 1 :])[0]

    def finish(self):
        """Wait until no turn runs, and give the end of the last."""
        self.until(lambda: isinstance(self.all(TurnStarted | TurnEnded)[-1], TurnEnded))
        return self.all(TurnEnded)[-1]

    def ask(self, text):
        self.send(text)
        return self.finish()

    def crash(self):
        """Leave the log as `kill -9` would at this moment."""
        self.do(self.session.journal.close)
        self.close()

    def close(self):
        if not self._closed:
            self._closed = True
            self._runner.run(self.session.close())


@contextlib.contextmanager
def drivers(server, work):
    started, faults = [], []

    def start(session_id="", attended=True, **flags):
        flags = {"cwd": str(work), "base_url": server.url, "model": MODEL} | flags
        started.append(Driver(runner, Options(**flags), session_id=session_id, attended=attended))
        return started[-1]

    with asyncio.Runner() as runner:
        runner.get_loop().set_exception_handler(lambda _, context: faults.append(context))
        try:
            yield start
        finally:
            for driver in started:
                driver.close()
            runner.run(http.close())
    assert not faults
    assert not server.rejections


@pytest.fixture
def drive(server, work):
    with drivers(server, work) as start:
        yield start


def sent(request):
    """Everything in a request, as one text to search."""
    return json.dumps(request, ensure_ascii=False)


def last(request):
    """The last message of a Chat Completions request, as text."""
    content = request["messages"][-1]["content"]
    return content if isinstance(content, str) else sent(content)


def system(request):
    return request["messages"][0]["content"]
