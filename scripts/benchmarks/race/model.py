"""The model that every entrant talks to: it makes some shell calls, and then gives one reply."""

import json
import time
from itertools import pairwise

from scripts.benchmarks.rig import Server
from tests.support import wire_replies
from tests.support.model_server import MODEL, Reply

CONTEXT = 4_000_000  # tokens, so that no entrant compacts
THINKING = 0.2  # seconds before each call, which an entrant may use, as it could a real model's
SHELLS = {"bash": "command", "exec_command": "cmd"}  # an entrant's shell tool, and its argument


class Model(Server):
    def __init__(self) -> None:
        super().__init__()
        listed = [{"id": MODEL, "object": "model", "context_length": CONTEXT}]
        self.routes["/v1/models"] = {"object": "list", "data": listed, "models": []}
        self.commands: list[str] = []  # to be run one a step, before `reply` is given
        self.reply: Reply | None = None
        self.request = b""  # the one that the last reply answered
        self._steps: list[tuple[float, Reply]] = []  # when each call was asked for, and the call

    def take(self, api, data, headers):
        reply = self._choose(data)
        before, after = wire_replies.events(api, reply)
        if api == "responses":  # it opens with two events and Chat with one; both take one tick
            before[:2] = [b"".join(before[:2])]
        reply.raw = before + after  # so that no entrant waits for the encoding
        reply.headers = {"Connection": "close"}
        return reply

    def take_step_times(self) -> list[float]:
        """Seconds from each call to the request that brought its result, but for the last."""
        steps, self._steps = self._steps, []
        return [asked - call.sent_at for (_, call), (asked, _) in pairwise(steps)]

    def _choose(self, data: bytes) -> Reply:
        asked = time.monotonic()
        if not (self.reply and (tools := json.loads(data).get("tools"))):
            return Reply("Race")  # to a request on the side, such as for a title
        if not self.commands:
            reply, self.reply, self.request = self.reply, None, data
            return reply
        names = (tool.get("function", tool).get("name") for tool in tools)
        shell = next(name for name in names if name in SHELLS)
        arguments = json.dumps({SHELLS[shell]: self.commands.pop(0)})
        self._steps.append((asked, call := Reply(calls=[(shell, (arguments,))])))
        time.sleep(THINKING)
        return call
