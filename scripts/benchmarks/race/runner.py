"""One entrant in a scratch home, and what a user does with it: start, type, ask and wait.

What is waited for is a mark: a Cyrillic letter, which nothing else draws.
"""

import contextlib
import os
import random
import subprocess
import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from scripts.benchmarks.race.driver import Driver
from scripts.benchmarks.race.entrants import ENTRANTS
from scripts.benchmarks.race.model import Model
from tests.support import markdown
from tests.support.model_server import Reply

PATIENCE = 120  # seconds; a step that takes longer counts as not finished
MARKS = [chr(code) for code in (*range(0x400, 0x482), *range(0x48A, 0x530))]
TOKEN = 4  # characters


class Unfinished(Exception):
    """The entrant did not do the work."""


class Runner:
    def __init__(
        self, name: str, program: str, model: Model, scratch: Path, seed: int, shape: str
    ) -> None:
        home, self.work = scratch / "home", scratch / "work"
        home.mkdir()
        self.model, self.launch = model, ENTRANTS[name](model.url, home, self.work)
        self.rng, self._shape = random.Random(seed), shape
        self.marks, self.last_mark = cycle(MARKS), ""
        self._program = program
        self._env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
        self._env |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", **self.launch.env}
        self.work.mkdir()
        self.git("init", "-q")

    def git(self, *arguments: str) -> None:
        author = ("-c", "user.name=r", "-c", "user.email=r@example.invalid")
        subprocess.run(["git", *author, *arguments], cwd=self.work, env=self._env, check=True)

    def prose(self, size: int) -> str:
        return markdown.reply(self.rng, size, self._shape) + "\n"

    @contextlib.contextmanager
    def spawned(self, *extra: str) -> Iterator[Driver]:
        self.driver = Driver([self._program, *self.launch.always, *extra], self._env, self.work)
        with contextlib.closing(self.driver):
            try:
                yield self.driver
            except OSError as error:
                raise Unfinished(f"{error}. It last drew: {self.driver.last_words()}") from None

    @contextlib.contextmanager
    def warmed(self, *extra: str) -> Iterator[Driver]:
        """At rest, after one short turn."""
        with self.spawned(*extra) as driver:
            self.ready()
            self.turn(Reply("Hello. ", delta=TOKEN))
            self.settle()
            yield driver

    def wait_for(self, mark: str, since: int) -> float:
        if (moment := self.driver.seen(mark, PATIENCE, since)) is None:
            raise TimeoutError(f"nothing was drawn in {PATIENCE} s")
        return moment

    def ready(self) -> float:
        """Type until the program itself draws a key, and give that moment."""
        driver, mark = self.driver, next(self.marks)
        while time.monotonic() < driver.spawned + PATIENCE:
            if driver.echoes():
                driver.pause(0.002)
                continue
            driver.type(mark)
            if moment := driver.seen(mark, 0.05, since=0):
                return moment
        raise TimeoutError("it never took a key")

    def ask(self, reply: Reply) -> str:
        """Send a prompt, and give the mark that ends its reply."""
        self.last_mark = next(self.marks)
        reply.text += f"End {self.last_mark}\n"
        self.model.reply = reply
        self.driver.type("\x1b[200~go on\x1b[201~")
        self.driver.pause(0.02)
        self.driver.type("\r")
        return self.last_mark

    def turn(self, reply: Reply) -> float:
        """The moment at which the end of the reply shows."""
        since = len(self.driver.output)
        mark = self.ask(reply)
        deadline = time.monotonic() + PATIENCE
        while not reply.sent_at:  # a program that is still starting may drop the first enter
            if time.monotonic() > deadline:
                raise TimeoutError("it never sent the prompt")
            if not self.driver.seen(mark, 0.25, since) and not reply.sent_at:
                self.driver.type("\r")
        return self.wait_for(mark, since)

    def key_delays_ms(self, count: int) -> list[float]:
        delays = []
        for _ in range(count):
            mark, since, sent = next(self.marks), len(self.driver.output), time.monotonic()
            self.driver.type(mark)
            delays.append((self.wait_for(mark, since) - sent) * 1000)
            self.driver.pause(self.rng.uniform(0.06, 0.12))
        return delays

    def settle(self) -> None:
        """Wait until the program has finished the work that it put off."""
        for _ in range(40):
            before = self.driver.cpu_seconds()
            self.driver.pause(0.25)
            if self.driver.cpu_seconds() - before < 0.03:
                return
