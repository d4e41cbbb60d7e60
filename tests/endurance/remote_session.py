"""A session of the Python API in a process of its own, which can be killed at a chosen step."""

import asyncio
import json
import os
import subprocess
import sys

from moqi.api import MoqiError, open_session

# What Python reports just before it changes the file system.
STEPS = {f"os.{name}" for name in "remove rmdir mkdir chmod link symlink rename".split()} | {"open"}


class Countdown:
    """Kills this process just before it takes the last of `left` steps in `folder`."""

    def __init__(self, left=0, folder="", steps=STEPS):
        self.left, self._folder, self._steps = left, folder, steps
        sys.addaudithook(self._count)

    def _count(self, event, arguments):
        writes = event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if self.left and event in self._steps and writes and self._folder in str(arguments):
            self.left -= 1
            if not self.left:
                os.kill(os.getpid(), 9)


class Killed(Exception):
    pass


class RemoteSession:
    """After a kill, the next call resumes the session in a new process."""

    def __init__(self, url, work):
        self.id, self._url, self._work, self._process = "", url, work, None

    def call(self, method, *arguments, kill_at=0, **keywords):
        """With `kill_at`, it dies before that many steps are done, if it takes so many."""
        if not self._process:
            argv = [sys.executable, "-P", __file__, self._url, str(self._work), self.id]
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                argv, stdin=pipe, stdout=pipe, text=True, cwd=self._work
            )
            self.id = json.loads(self._process.stdout.readline())
        request = json.dumps([method, arguments, keywords, kill_at])
        print(request, file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            assert self.close() == -9
            raise Killed
        return json.loads(line)

    def close(self):
        process, self._process = self._process, None
        if process:
            process.communicate()
            return process.returncode
        return 0


async def serve(url, work, resume):
    countdown = Countdown()
    flags = {"base_url": url, "model": "test-model", "permissions": "full", "resume": resume}
    async with open_session(work, **flags) as session:
        print(json.dumps(session.id), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            method, arguments, keywords, countdown.left = json.loads(line)
            try:
                answer = str(await getattr(session, method)(*arguments, **keywords))
            except MoqiError as error:
                answer = f"refused: {error}"
            countdown.left = 0
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
