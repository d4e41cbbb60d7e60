"""The real pi, Codex and Claude Code each hold the same conversation with the loopback model.

LOOK, with an image → thinking, and three calls at once: a read, a failing command, an edit
WRONG → taken back
WAIT → interrupted while its command runs
a compaction
LAST → a reply
"""

import base64
import contextlib
import io
import json
import os
import queue
import subprocess
import threading
import time
from pathlib import Path

from PIL import Image

from tests.support import wire_replies
from tests.support.model_server import MODEL, Reply
from tests.support.programs import need
from tests.support.real_agents import Claude, Codex, RealAgent, event_stream, save

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
LOOK, WRONG, WAIT, LAST = "Look at the notes", "A wrong turn", "Wait a while", "And now?"
TITLE, SUMMARY, THOUGHT = "Tidy the notes", "The notes were tidied.", "Three things at once."
FAILING = "cat token.txt; exit 3"
SLOW = "touch started; exec sleep 600"
USAGE = {"input": 1000, "output": 50, "cache_read": 400}
_PATIENCE = 120


def png():
    file = io.BytesIO()
    Image.new("RGB", (40, 30), "teal").save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


class Program:
    """One that speaks JSON Lines on its standard streams."""

    def __init__(self, argv, work, env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen(argv, cwd=work, env=os.environ | env, **pipes)
        self._lines, self._passed = queue.Queue(), []
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        for line in self._process.stdout:
            self._lines.put(line)
        self._lines.put("It has ended.")

    def send(self, **message):
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def until(self, **fields):
        """Takes the first message that has them, even one that came during another wait."""
        at = 0
        while True:
            if at == len(self._passed):
                self._passed.append(json.loads(self._lines.get(timeout=_PATIENCE)))
            if fields.items() <= self._passed[at].items():
                return self._passed.pop(at)
            at += 1

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_PATIENCE)
        self._process.kill()
        self._process.wait()
        self._reader.join()
        self._process.stdout.close()


def _prepare(work):
    save(work / "notes.txt", "one\ntwo\n")
    save(work / "plan.txt", "old\n")
    save(work / "token.txt", f"{SECRET}\n")


def _script(agent, calls, slow):
    look = Reply("I will look.", reasoning=THOUGHT, calls=calls, usage=USAGE)
    agent.will(look, Reply("All tidy."), Reply("A wrong answer."), slow)


def _started(work):
    deadline = time.monotonic() + _PATIENCE
    while not (work / "started").exists():
        assert time.monotonic() < deadline, "the slow command never started"
        time.sleep(0.02)


def _unchecked(api, reply):
    """A route that skips the model server's rules, which are for moqi's requests."""

    def stream(request):
        before, after = wire_replies.events(api, reply(request))
        named = f'"message": {{"model": "{request["model"]}", '.encode()
        body = b"".join([*before, *after]).replace(b'"message": {', named, 1)
        return Reply(raw=body, headers={"Content-Type": "text/event-stream"})

    return stream


_PI_GOES_BACK = """
export default (pi) => pi.registerCommand("back", { handler: async (_, ctx) => {
  const prompt = ctx.sessionManager.getBranch().findLast((e) => e.message?.role === "user");
  await ctx.navigateTree(prompt.id, { summarize: false });
}});
"""


def pi(server, work):
    _prepare(work)
    agent, folder = RealAgent(server, work), Path.home() / ".pi/agent"
    server.routes["/v1/chat/completions"] = _unchecked(
        "chat", lambda request: agent.reply(request) if request.get("tools") else Reply(SUMMARY)
    )
    prices = {"input": 1, "output": 2, "cacheRead": 0, "cacheWrite": 0}
    model = {"id": MODEL, "input": ["text", "image"], "cost": prices}
    provider = {"baseUrl": server.url, "api": "openai-completions", "apiKey": "none"}
    save(folder / "models.json", {"providers": {"loopback": provider | {"models": [model]}}})
    save(folder / "settings.json", {"compaction": {"keepRecentTokens": 1}})
    save(folder / "extensions/back.js", _PI_GOES_BACK)
    edit = {"path": "plan.txt", "edits": [{"oldText": "old", "newText": "new"}]}
    calls = [("read", {"path": "notes.txt"}), ("bash", {"command": FAILING}), ("edit", edit)]
    _script(agent, calls, ("bash", {"command": SLOW}))
    argv = [need("pi"), "--mode", "rpc", "--provider", "loopback", "--model", MODEL]
    with Program(argv, work, {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}) as program:

        def do(command, /, **fields):
            program.send(type=command, **fields)
            answer = program.until(type="response", command=command)
            assert answer["success"], answer

        def say(message, **fields):
            do("prompt", message=message, **fields)
            program.until(type="agent_settled")

        say(LOOK, images=[{"type": "image", "data": png(), "mimeType": "image/png"}])
        say(WRONG)
        do("prompt", message="/back")
        do("prompt", message=WAIT)
        _started(work)
        do("abort")
        program.until(type="agent_settled")
        do("compact")
        do("bash", command="echo mine")
        say(LAST)
        do("set_session_name", name=TITLE)


class _Codex(RealAgent):
    """Its patches are calls of a kind that the model server does not make."""

    def __init__(self, server, work):
        super().__init__(server, work)
        server.routes["/v1/responses"] = self._stream

    def _stream(self, request):
        reply = self.reply(request) if request.get("tools") else Reply(SUMMARY)
        text = [{"type": "output_text", "text": reply.text}]
        thought = {"summary": [{"type": "summary_text", "text": reply.reasoning}]}
        items = [{"type": "reasoning", "encrypted_content": "sealed", **thought}]
        items = items if reply.reasoning else []
        items += [{"type": "message", "role": "assistant", "content": text}] if reply.text else []
        for name, given in reply.calls:
            call = {"type": "function_call", "arguments": json.dumps(given)}
            call = {"type": "custom_tool_call", "input": given} if name == "apply_patch" else call
            items.append(call | {"name": name, "call_id": f"call_{os.urandom(4).hex()}"})
        used = {"input": 100, "output": 20, "cache_read": 0} | reply.usage
        usage = {
            "input_tokens": used["input"],
            "input_tokens_details": {"cached_tokens": used["cache_read"]},
            "output_tokens": used["output"],
            "total_tokens": used["input"] + used["output"],
        }
        return event_stream(
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": {"id": "resp", "usage": usage}},
        )


def codex(server, work):
    _prepare(work)
    agent = _Codex(server, work)
    provider = f'name = "loopback", base_url = "{server.url}", wire_api = "responses"'
    config = f'model_provider = "loopback"\nmodel_providers.loopback = {{{provider}}}'
    save(Path.home() / ".codex/config.toml", config + Codex.QUIET)
    patch = "*** Begin Patch\n*** Update File: plan.txt\n@@\n-old\n+new\n*** End Patch"
    calls = [("exec_command", {"cmd": each, "login": False}) for each in ("cat notes.txt", FAILING)]
    slow = "exec_command", {"cmd": SLOW, "login": False, "yield_time_ms": 30_000}
    _script(agent, [*calls, ("apply_patch", patch)], slow)
    with Program([need("codex"), "app-server"], work, {}) as program:

        def do(method, **params):
            program.send(id=method, method=method, params=params)
            answer = program.until(id=method)
            assert "result" in answer, answer
            return answer["result"]

        def begin(text, *more):
            content = [{"type": "text", "text": text}, *more]
            return do("turn/start", threadId=thread, input=content)["turn"]["id"]

        def finish(turn=None):
            program.until(method="turn/completed")
            return turn

        client = {"name": "test", "version": "1"}
        do("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        loose = {"approvalPolicy": "never", "sandbox": "danger-full-access"}
        thread = do("thread/start", cwd=str(work), **loose)["thread"]["id"]
        finish(begin(LOOK, {"type": "image", "url": f"data:image/png;base64,{png()}"}))
        do("thread/revert", threadId=thread, beforeTurnId=finish(begin(WRONG)))
        turn = begin(WAIT)
        _started(work)
        program.send(id=0, method="turn/interrupt", params={"threadId": thread, "turnId": turn})
        finish()
        finish(do("thread/compact/start", threadId=thread))
        finish(do("thread/shellCommand", threadId=thread, command="echo mine"))
        finish(begin(LAST))
        do("thread/name/set", threadId=thread, name=TITLE)


def claude_program():
    """It comes with the adapter, in a package that is named for the platform."""
    modules = Path(need("claude-agent-acp")).parents[1]
    return str(next(modules.glob("@anthropic-ai/claude-agent-sdk-*/claude")))


def claude(server, work):
    _prepare(work)
    agent = Claude(server, work)
    server.routes["/v1/messages"] = _unchecked("messages", agent.reply)
    agent.loosen()
    edit = {"file_path": str(work / "plan.txt"), "old_string": "old", "new_string": "new"}
    calls = [("Read", {"file_path": str(work / "notes.txt")}), agent.run(FAILING), ("Edit", edit)]
    _script(agent, calls, agent.run(SLOW))
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    argv = [claude_program(), "-p", *streams]

    def begin(content):
        program.send(type="user", message={"role": "user", "content": content})

    def say(content):
        begin(content)
        return program.until(type="result")

    with Program(argv, work, agent.set_up()) as program:
        image = {"type": "base64", "media_type": "image/png", "data": png()}
        begin([{"type": "image", "source": image}, {"type": "text", "text": f"{LOOK} @plan.txt"}])
        while "All tidy." not in str(last := program.until(type="assistant")):
            pass
        program.until(type="result")
        say(WRONG)
    back = ["--resume", last["session_id"], "--resume-session-at", last["uuid"]]
    with Program([*argv, *back], work, agent.set_up()) as program:
        begin(WAIT)
        _started(work)
        program.send(type="control_request", request_id="1", request={"subtype": "interrupt"})
        program.until(type="result")
        agent.will(Reply(f"<summary>{SUMMARY}</summary>"))
        say("/compact")
        say(LAST)
        say(f"/rename {TITLE}")
