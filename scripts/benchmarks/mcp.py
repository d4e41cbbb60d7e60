"""An MCP server with 200 tools, 100 resources of 100 kB and 20 prompts. It needs the extra.

The server answers at once, from a few lines of Python, so that the times are moqi's.
"""

import sys
from collections.abc import Iterator

from scripts.benchmarks import Figure
from scripts.benchmarks.steps import Step, bench, command, key, play, prompt
from tests.support.model_server import Reply

SERVER = """
import json, sys
scale = int(sys.argv[1])
words = {"type": "string", "description": "The owner of the thing, as the service names them."}
schema = {"type": "object", "properties": dict.fromkeys(("owner", "title", "body"), words)}
tool = {"description": "Does a thing. It needs a token that may do so.", "inputSchema": schema}
text = "A line of a resource.\\n" * (4500 * scale)
offered = dict.fromkeys(("tools", "resources", "prompts"), {})
about = {"capabilities": offered, "serverInfo": {"name": "many", "version": "1"}}
notes = [{"name": f"note{n}", "uri": f"note://{n}"} for n in range(100 * scale)]
results = {
    "initialize": {"protocolVersion": "2025-06-18", **about},
    "tools/list": {"tools": [{"name": f"do_{n}", **tool} for n in range(200 * scale)]},
    "tools/call": {"content": [{"type": "text", "text": text}]},
    "resources/list": {"resources": notes},
    "resources/templates/list": {"resourceTemplates": []},
    "resources/read": {"contents": [{"uri": "note://7", "text": text}]},
    "prompts/list": {"prompts": [{"name": f"ask{n}"} for n in range(20 * scale)]},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        answer = {"jsonrpc": "2.0", "id": request["id"], "result": results[request["method"]]}
        print(json.dumps(answer), flush=True)
"""


def measure(scale: int) -> Iterator[Figure]:
    async def use(session, timed):
        await timed("the first prompt", session.ask("hi"))
        await timed("a call", session.run_tool("mcp__many__do_7", owner="me"))

    with bench() as on:
        (script := on.home / "server.py").write_text(SERVER)
        adding = ("mcp", "add", "many", "--", sys.executable, str(script), str(scale))
        yield on.run("`mcp add`", *adding)
        yield on.run("`mcp list`", "mcp", "list")
        yield on.run("`mcp get`", "mcp", "get", "many")
        yield on.ask("`-p`")
        calls = [("tools", {"query": "do_7"}), ("mcp__many__do_7", {"owner": "me"})]
        replies = [Reply("Hi."), *(Reply(calls=[each]) for each in calls), Reply("Called.")]
        on.server.replies = [Reply("Read."), *replies[::-1]]
        steps = [
            prompt("the first prompt", "Hi."),
            prompt("a turn that finds a tool and calls it", "Called."),
            Step("`@`: the resources", "@many:", "note://", stays=True),
            key("ctrl+c", "clear it"),
            prompt("a prompt with a resource", "Read.", "Read @many:note://7 now"),
            command("/mcp", "many", stays=True),
            key("enter", "what it offers", "do_0"),
            key("esc", "leave"),
            command("/mcp reconnect many"),
        ]
        with on.app() as app:
            yield "the longest stall while it connects", app.gauge.take_ms(), "ms"
            yield from play(app, steps)
        yield from on.api(use)
